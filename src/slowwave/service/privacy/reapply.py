"""Guarantee 8 for a restore: an older record is told what has been forgotten, erased and revoked since."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from slowwave.records.base import now
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.service.privacy.erase import Receipt, remove
from slowwave.service.removal import discard, drop_session, forget_sentences
from slowwave.service.tombstones import LOST, REVOKED, SENTENCE
from slowwave.store import UnitOfWork


def reapply(uow: UnitOfWork, tombstones: Iterable[Tombstone]) -> int:
    """Add the tombstones that the record lacks, remove what they stand for, and count them."""
    new = _missing(uow, tombstones)
    # An erasure that the record has been through may only lack marks. What came after it stays.
    applied = {(each.id, each.until) for each in uow.tombstones.many([each.id for each in new]).values()}
    for tombstone in new:
        uow.tombstones.put(tombstone)
    people = _people(uow) if new else {}
    sentences: dict[str, set[str]] = defaultdict(set)
    for tombstone in new:
        if tombstone.id == tombstone.partition and (who := people.get(tombstone.partition)):
            if (tombstone.id, tombstone.until) not in applied:
                remove(uow, Receipt(tenant=who.tenant, user=who.user, at=tombstone.until))
        elif tombstone.partition == REVOKED:
            _revoke(uow, tombstone.id)
        elif tombstone.id.startswith(SENTENCE) and tombstone.partition in people:
            sentences[tombstone.partition].add(tombstone.id)
    _mark_lost_sessions(uow, [tombstone for tombstone in new if tombstone.id.startswith(SENTENCE)])
    for partition, ids in sentences.items():
        forget_sentences(uow, people[partition], ids)
    _forget(uow, {tombstone.id: tombstone for tombstone in new})
    return len(new)


def _mark_lost_sessions(uow: UnitOfWork, sentences: list[Tombstone]) -> None:
    """Mark the forgotten sentences that were said in a session which the backup lacks."""
    sessions = {each.id: {place.partition(".")[0] for place in each.hashes} - {LOST} for each in sentences}
    stored = uow.sessions.many(set().union(*sessions.values())).keys()
    for tombstone in sentences:
        if not sessions[tombstone.id] <= stored and LOST not in tombstone.hashes:
            uow.tombstones.put(tombstone.model_copy(update={"hashes": [*tombstone.hashes, LOST]}))


def _missing(uow: UnitOfWork, tombstones: Iterable[Tombstone]) -> list[Tombstone]:
    """Return each tombstone, joined with its other versions, where that differs from the record's."""
    stored = {tombstone.id: tombstone for tombstone in uow.tombstones.all()}
    joined = dict(stored)
    for tombstone in tombstones:
        versions = (joined.get(tombstone.id, tombstone), tombstone)
        joined[tombstone.id] = Tombstone(
            id=tombstone.id,
            partition=tombstone.partition,
            hashes=list(dict.fromkeys(mark for version in versions for mark in version.hashes)),
            since=max(filter(None, (version.since for version in versions)), default=None),
            until=max(filter(None, (version.until for version in versions)), default=None),
        )
    for id in _ended_pauses(joined.values()):
        del joined[id]
        uow.tombstones.delete(id)
    return [tombstone for tombstone in joined.values() if tombstone != stored.get(tombstone.id)]


def _people(uow: UnitOfWork) -> dict[str, Scope]:
    """Return by partition every tenant and person that the record names. A tombstone holds only the partition."""
    named = uow.sessions.people() | uow.transcripts.people() | uow.memories.people()
    named |= {(key.tenant, key.principal.name) for key in uow.keys.all() if key.tenant}
    named |= {(g.scope.tenant, name) for g in uow.grants.all() for name in (g.principal.name, g.scope.user)}
    named |= {(tenant, None) for tenant in (*uow.rejections.tenants(), *(tenant for tenant, _ in named))}
    return {
        uow.ids.partition(tenant, user): Scope.model_construct(tenant=tenant, user=user)
        for tenant, user in named
    }


def _revoke(uow: UnitOfWork, id: str) -> None:
    uow.grants.delete(id)
    if key := uow.keys.get(id):
        key.revoked_at = key.revoked_at or now()
        uow.keys.put(key)


def _ended_pauses(tombstones: Collection[Tombstone]) -> list[str]:
    ended = {
        (tombstone.partition, tombstone.since)
        for tombstone in tombstones
        if tombstone.since and tombstone.until
    }
    return [
        tombstone.id
        for tombstone in tombstones
        if tombstone.until is None and (tombstone.partition, tombstone.since) in ended
    ]


def _forget(uow: UnitOfWork, tombstones: dict[str, Tombstone]) -> None:
    for memory in uow.memories.many(tombstones).values():
        discard(uow, memory)
    for id, state in uow.sessions.many(tombstones).items():
        # A tombstone can also list turns that were said during a pause, and never stored.
        if not set(state.seen).isdisjoint(tombstones[id].hashes):
            drop_session(uow, state)
