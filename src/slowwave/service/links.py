"""Links between memories that disagree, and the status that follows from them."""

from collections.abc import Callable, Collection

from slowwave.records.base import now
from slowwave.records.memory import Link, Memory, Relation, Status
from slowwave.rules.merging import abridged
from slowwave.rules.timeline import PUBLISHED, can_retire, derive_status, is_current, later_wins, moment
from slowwave.service.events import log_event
from slowwave.store import UnitOfWork


def connect(memory: Memory, other: Memory, relation: Relation) -> None:
    """Link two memories both ways. `refresh` then makes it take effect."""
    for one, two in ((memory, other), (other, memory)):
        one.links = [*(link for link in one.links if link.id != two.id), Link(id=two.id, relation=relation)]


def refresh(uow: UnitOfWork, memory: Memory) -> None:
    """Save a memory whose evidence, status or links changed, and bring its rivals up to date."""
    _save_derived(uow, memory)
    for other in linked(uow, memory):
        _save_derived(uow, other)


def detach(uow: UnitOfWork, memory: Memory, but: Collection[str] = ()) -> None:
    """Drop a memory's links. What it alone had replaced comes back, unless `keep_replaced_out` ran first."""
    others = [other for other in linked(uow, memory) if other.id not in but]
    memory.links = [link for link in memory.links if link.id in but]
    for other in others:
        other.links = [link for link in other.links if link.id != memory.id]
        _save_derived(uow, other)


def unlink_reworded(uow: UnitOfWork, memory: Memory) -> None:
    """Drop the links that a memory's earlier text had, but those to its other versions. Nothing comes back."""
    versions = {o.id for o in linked(uow, memory) if o.id == memory.replaces or memory.id == o.replaces}
    keep_replaced_out(uow, memory, lambda link, other: link if other.id in versions else None)
    detach(uow, memory, versions)


def refresh_with_less(uow: UnitOfWork, memory: Memory) -> None:
    """Save a memory that lost evidence. What only the lost statements had replaced stays out of use."""
    keep_replaced_out(uow, memory, lambda link, other: _timed(link, memory, other))
    refresh(uow, memory)


def linked(uow: UnitOfWork, memory: Memory) -> list[Memory]:
    return list(uow.memories.many([link.id for link in memory.links]).values())


def with_open_conflicts(uow: UnitOfWork, memory: Memory) -> Memory:
    """Return a memory as a reader gets it: linked only where neither time nor a person has settled a conflict."""
    if not memory.links:
        return memory
    at = now()
    disputed = [link.id for link in memory.links if link.relation is not Relation.COMPATIBLE]
    others = uow.memories.many(disputed).values() if is_current(memory, at) else ()
    links = [
        Link(id=other.id, relation=Relation.POSSIBLE_CONFLICT) for other in others if is_current(other, at)
    ]
    return memory.model_copy(update={"links": links})


def with_whole_timeline(uow: UnitOfWork, memory: Memory) -> Memory:
    """Return a copy that knows every time at which it or a rival was said, as a question about the past needs."""
    _, *rivals = uow.memories.complete([memory, *linked(uow, memory)])
    by_id = {rival.id: rival for rival in rivals}
    return memory.model_copy(
        update={"links": [_timed(link, by_id.get(link.id), memory) for link in memory.links]}
    )


def keep_replaced_out(
    uow: UnitOfWork, memory: Memory, remains: Callable[[Link, Memory], Link | None] = lambda *_: None
) -> None:
    """Retire what a departing memory alone had replaced, which stopped being true and must not come back.

    For a memory that stays, `remains` gives what is left of another's link to it.
    """
    leaving, gone = [memory], {memory.id}
    while leaving:  # What is retired here stops holding back its own predecessors.
        for other in linked(uow, leaving.pop()):
            kept = [link for link in other.links if link.id not in gone]
            kept += filter(None, (remains(link, other) for link in other.links if link.id == memory.id))
            rest = other.model_copy(update={"links": kept})
            if other.id not in gone and other.status is Status.SUPERSEDED and not later_wins(rest):
                other.status, other.valid_until = Status.RETIRED, other.valid_until or now()
                uow.memories.save(other)
                leaving.append(other)
                gone.add(other.id)


def retire(uow: UnitOfWork, memory: Memory, reason: str | None) -> None:
    keep_replaced_out(uow, memory)
    memory.status, memory.valid_until = Status.RETIRED, memory.valid_until or now()
    memory.version += 1
    log_event(uow, memory, "retired", reason)
    refresh(uow, memory)


def _save_derived(uow: UnitOfWork, memory: Memory) -> None:
    ids = [link.id for link in memory.links if link.relation is Relation.REPLACES]
    rivals = {id: abridged(rival) for id, rival in uow.memories.many(ids).items()}
    memory.links = [_timed(link, rivals.get(link.id), memory) for link in memory.links]
    if memory.status in PUBLISHED:
        memory.status, memory.valid_until = derive_status(memory, now())
    uow.memories.save(memory)


def _timed(link: Link, rival: Memory | None, memory: Memory) -> Link:
    """Return a link with the times at which the rival was said, if the rival can retire the memory."""
    said = []
    if (
        rival
        and link.relation is Relation.REPLACES
        and rival.status in PUBLISHED
        and can_retire(rival, memory)
    ):
        said = [moment(piece) for piece in rival.statements]
        if rival.omitted_evidence:  # The statement that ended the memory may be among those left out.
            said += [each for each in link.said if each.at == memory.valid_until and each not in said]
    return link if said == link.said else Link(id=link.id, relation=link.relation, said=said)
