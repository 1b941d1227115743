"""Guarantee 8 for a restore: an older record is told what has been forgotten, erased and revoked since."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from slowwave.records.base import now
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.service.erase import Receipt, remove
from slowwave.service.forget import discard, drop_session, forget_sentences
from slowwave.service.operation import Operation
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


def reapply(op: Operation, stones: Iterable[Tombstone]) -> int:
    """Lays the tombstones that the record lacks, removes what they stand for, and counts them."""
    new = _news(op, stones)
    for stone in new:
        bury(op, stone)
    people = _people(op) if new else {}
    sentences: dict[str, set[str]] = defaultdict(set)
    for stone in new:
        if stone.id == stone.shelf and (who := people.get(stone.shelf)):
            remove(op, Receipt(tenant=who.tenant, user=who.user, at=stone.until))
        elif stone.shelf == REVOKED:
            _revoke(op, stone.id)
        elif stone.id.startswith(SENTENCE) and stone.shelf in people:
            sentences[stone.shelf].add(stone.id)
    _forget(op, {stone.id: stone for stone in new})
    for shelf, ids in sentences.items():
        forget_sentences(op, people[shelf], ids)
    return len(new)


def _news(op: Operation, stones: Iterable[Tombstone]) -> list[Tombstone]:
    """Each tombstone, joined with its other versions, where that differs from the record's."""
    stored = {stone.id: stone for stone in op.db.find(TOMBSTONES)}
    joined = dict(stored)
    for stone in stones:
        versions = (joined.get(stone.id, stone), stone)
        joined[stone.id] = Tombstone(
            id=stone.id,
            shelf=stone.shelf,
            hashes=list(dict.fromkeys(mark for version in versions for mark in version.hashes)),
            since=max(filter(None, (version.since for version in versions)), default=None),
            until=max(filter(None, (version.until for version in versions)), default=None),
        )
    for id in _ended_pauses(joined.values()):
        del joined[id]
        op.db.delete(TOMBSTONES, id)
    return [stone for stone in joined.values() if stone != stored.get(stone.id)]


def _people(op: Operation) -> dict[str, Scope]:
    """By shelf, every tenant and person that the record names. A tombstone holds only the shelf."""
    named = {(tenant, user or None) for tenant, name in op.db.sql(_PEOPLE) for user in (name, None) if tenant}
    return {op.db.shelf(*pair): Scope.model_construct(tenant=pair[0], user=pair[1]) for pair in named}


def _revoke(op: Operation, id: str) -> None:
    op.db.delete(GRANTS, id)
    if key := op.db.get(KEYS, id):
        key.revoked_at = key.revoked_at or now()
        op.db.put(KEYS, key)


def _ended_pauses(stones: Collection[Tombstone]) -> list[str]:
    ended = {(stone.shelf, stone.since) for stone in stones if stone.since and stone.until}
    return [stone.id for stone in stones if stone.until is None and (stone.shelf, stone.since) in ended]


def _forget(op: Operation, stones: dict[str, Tombstone]) -> None:
    for id, stored in op.db.get_many(MEMORIES, stones).items():
        discard(op, op.shelf_of(stored.scope).memories[id])
    for id, progress in op.db.get_many(SESSIONS, stones).items():
        # A tombstone can also list turns that were said during a pause, and never stored.
        if not set(progress.seen).isdisjoint(stones[id].hashes):
            drop_session(op, progress)
