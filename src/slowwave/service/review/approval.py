"""What an approval does to the memories and proposals around it."""

from slowwave.errors import Conflict
from slowwave.records.access import Right
from slowwave.records.base import now
from slowwave.records.memory import Kind, Memory, Relation, Status
from slowwave.rules.access import require
from slowwave.rules.merging import absorb, can_absorb, comparable
from slowwave.rules.timeline import is_current
from slowwave.service import links
from slowwave.service.events import log_event
from slowwave.service.publish.reconcile import OPEN, dispute, relations
from slowwave.service.review.writing import (
    aim_proposals,
    confirmation,
    name_skill,
)
from slowwave.service.views import visible
from slowwave.store import UnitOfWork
from slowwave.text.sentences import normalise

_MERGED = "merged with"


def take_effect(uow: UnitOfWork, memory: Memory) -> None:
    _replace(uow, memory)
    _reconcile(uow, memory)
    _close_repeats(uow, memory)


def aim(uow: UnitOfWork, memory: Memory, id: str) -> None:
    """Make a proposal the next version of a memory or, with an empty id, of none."""
    earlier = visible(uow, id) if id else None
    if earlier and (earlier.scope != memory.scope or earlier.status is not Status.ACTIVE):
        raise Conflict(
            f"It can only replace a memory in use in the same scope. That one is {earlier.status}, for {earlier.scope}."
        )
    if earlier and earlier.canonical:
        raise Conflict("Canonical knowledge changes only by an edit or an import.")
    if earlier and earlier.skill:
        memory.kind = Kind.PROCEDURE
    if not earlier and (spared := uow.memories.get(memory.replaces or "")):
        links.connect(memory, spared, Relation.COMPATIBLE)
    memory.replaces = id or None


def _replace(uow: UnitOfWork, memory: Memory) -> None:
    """Supersede the memory that a proposal replaces, whatever the dates, since the reviewer saw that."""
    if earlier := uow.memories.get(memory.replaces or ""):
        require(uow.caller, Right.REVIEW, earlier.scope, earlier.sensitivity)
        links.connect(memory, earlier, Relation.REPLACES)
        links.refresh(uow, memory)
        if earlier.status is Status.ACTIVE:
            memory.evidence = [*memory.evidence, confirmation(uow, memory)]
            links.refresh(uow, memory)
        aim_proposals(uow, earlier.id, memory)


def _reconcile(uow: UnitOfWork, memory: Memory) -> None:
    """Link an approved memory to its rivals. The proposals that contradict it become its next versions."""
    related = relations(uow, memory)
    in_use = [other for other, _ in related if other.skill and other.status is Status.ACTIVE]
    dispute(uow, memory, related)
    replaced = next((other for other in in_use if other.status is Status.SUPERSEDED), None)
    if replaced and memory.skill and not memory.replaces:
        memory.replaces, memory.skill = replaced.id, None
        name_skill(uow, memory)
        uow.memories.save(memory)
        aim_proposals(uow, replaced.id, memory)
    for other, verdict in related if memory.status is Status.ACTIVE else ():
        if other.status in OPEN and not other.replaces:
            version = other.version
            dispute(uow, other, [(memory, verdict)])
            other.version = version + 1 if other.replaces else version
            uow.memories.save(other)


def settled_with(memory: Memory) -> list[str]:
    return [event.reason for event in memory.events if event.action == _MERGED and event.reason]


def _close_repeats(uow: UnitOfWork, memory: Memory) -> None:
    """Merge into an approved memory the proposals that have the same words and scope."""
    for other in list(uow.memories.worded(memory.scope, memory.text)):
        waits = other.status in OPEN and other.sensitivity.rank <= memory.sensitivity.rank
        if waits and comparable(other, memory) and can_absorb(memory, other):
            merge(uow, memory, other)


def twin_in_use(uow: UnitOfWork, memory: Memory) -> Memory | None:
    """Return the approved memory in the same words and scope, if another person's proposal made one."""
    for other in () if memory.replaces else uow.memories.worded(memory.scope, memory.text):
        same = (normalise(other.text), other.sensitivity) == (normalise(memory.text), memory.sensitivity)
        in_use = other is not memory and other.approved and is_current(other, now())
        if same and in_use and comparable(other, memory) and can_absorb(other, memory):
            return other
    return None


def merge(uow: UnitOfWork, memory: Memory, repeat: Memory) -> None:
    uow.memories.complete([memory, repeat])
    absorb(memory, repeat)
    links.detach(uow, repeat)
    uow.memories.remove(repeat)
    log_event(uow, memory, _MERGED, repeat.id)
    links.refresh(uow, memory)
