"""Guarantee 8 for a restore: an older record is told what has been forgotten, erased and revoked since."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from slowwave.records.base import now
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.service.operation import UnitOfWork
from slowwave.service.privacy.erase import Receipt, remove
from slowwave.service.privacy.forget import discard, drop_session, forget_sentences
from slowwave.service.tombstones import REVOKED, SENTENCE, bury
from slowwave.store.tables import GRANTS, KEYS, MEMORIES, SESSIONS, TOMBSTONES

_PEOPLE = """
    SELECT tenant, body ->> '$.user' FROM sessions
    UNION SELECT tenant, NULL FROM rejections
    UNION SELECT tenant, unnest(flatten([
        [body ->> '$.scope.user', body ->> '$.speaker', body ->> '$.skill.owner'],
        body ->> '$.evidence[*].user',
        [actor[6:] FOR actor IN (body ->> '$.events[*].actor')]
    ])) FROM memories
    UNION SELECT body ->> '$.session.tenant', unnest(body ->> '$.session.turns[*].name') FROM transcripts
    UNION SELECT body ->> '$.tenant', body ->> '$.principal.name' FROM keys
    UNION SELECT body ->> '$.scope.tenant', unnest([body ->> '$.principal.name', body ->> '$.scope.user'])
    FROM grants
"""


def reapply(uow: UnitOfWork, tombstones: Iterable[Tombstone]) -> int:
    """Lays the tombstones that the record lacks, removes what they stand for, and counts them."""
    new = _news(uow, tombstones)
    for tombstone in new:
        bury(uow, tombstone)
    people = _people(uow) if new else {}
    sentences: dict[str, set[str]] = defaultdict(set)
    for tombstone in new:
        if tombstone.id == tombstone.shelf and (who := people.get(tombstone.shelf)):
            remove(uow, Receipt(tenant=who.tenant, user=who.user, at=tombstone.until))
        elif tombstone.shelf == REVOKED:
            _revoke(uow, tombstone.id)
        elif tombstone.id.startswith(SENTENCE) and tombstone.shelf in people:
            sentences[tombstone.shelf].add(tombstone.id)
    _forget(uow, {tombstone.id: tombstone for tombstone in new})
    for shelf, ids in sentences.items():
        forget_sentences(uow, people[shelf], ids)
    return len(new)


def _news(uow: UnitOfWork, tombstones: Iterable[Tombstone]) -> list[Tombstone]:
    """Each tombstone, joined with its other versions, where that differs from the record's."""
    stored = {tombstone.id: tombstone for tombstone in uow.db.find(TOMBSTONES)}
    joined = dict(stored)
    for tombstone in tombstones:
        versions = (joined.get(tombstone.id, tombstone), tombstone)
        joined[tombstone.id] = Tombstone(
            id=tombstone.id,
            shelf=tombstone.shelf,
            hashes=list(dict.fromkeys(mark for version in versions for mark in version.hashes)),
            since=max(filter(None, (version.since for version in versions)), default=None),
            until=max(filter(None, (version.until for version in versions)), default=None),
        )
    for id in _ended_pauses(joined.values()):
        del joined[id]
        uow.db.delete(TOMBSTONES, id)
    return [tombstone for tombstone in joined.values() if tombstone != stored.get(tombstone.id)]


def _people(uow: UnitOfWork) -> dict[str, Scope]:
    """By shelf, every tenant and person that the record names. A tombstone holds only the shelf."""
    named = {
        (tenant, user or None) for tenant, name in uow.db.sql(_PEOPLE) for user in (name, None) if tenant
    }
    return {uow.db.shelf(*pair): Scope.model_construct(tenant=pair[0], user=pair[1]) for pair in named}


def _revoke(uow: UnitOfWork, id: str) -> None:
    uow.db.delete(GRANTS, id)
    if key := uow.db.get(KEYS, id):
        key.revoked_at = key.revoked_at or now()
        uow.db.put(KEYS, key)


def _ended_pauses(tombstones: Collection[Tombstone]) -> list[str]:
    ended = {
        (tombstone.shelf, tombstone.since) for tombstone in tombstones if tombstone.since and tombstone.until
    }
    return [
        tombstone.id
        for tombstone in tombstones
        if tombstone.until is None and (tombstone.shelf, tombstone.since) in ended
    ]


def _forget(uow: UnitOfWork, tombstones: dict[str, Tombstone]) -> None:
    for id, stored in uow.db.get_many(MEMORIES, tombstones).items():
        discard(uow, uow.shelf_of(stored.scope).memories[id])
    for id, progress in uow.db.get_many(SESSIONS, tombstones).items():
        # A tombstone can also list turns that were said during a pause, and never stored.
        if not set(progress.seen).isdisjoint(tombstones[id].hashes):
            drop_session(uow, progress)
