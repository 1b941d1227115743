"""Links between memories that disagree, and the status that follows from them."""

from slowwave.records.base import now
from slowwave.records.memory import Link, Memory, Relation, Status
from slowwave.rules.timeline import PUBLISHED, can_retire, derive_status, is_current, later_wins, moment
from slowwave.service.operation import UnitOfWork
from slowwave.service.shelves import Shelf


def connect(memory: Memory, other: Memory, relation: Relation) -> None:
    """Links both ways. `refresh` then makes it take effect."""
    for one, two in ((memory, other), (other, memory)):
        one.links = [*(link for link in one.links if link.id != two.id), Link(id=two.id, relation=relation)]


def refresh(uow: UnitOfWork, memory: Memory) -> None:
    """Saves a memory whose evidence, standing or links changed, and brings its rivals up to date."""
    shelf = uow.shelf_of(memory.scope)
    _derive(shelf, memory)
    uow.save(memory)
    for other in linked(shelf, memory):
        _derive(shelf, other)
        uow.save(other)


def detach(uow: UnitOfWork, memory: Memory, *, keep_replaced: bool = False) -> None:
    """Drops a memory's links, which brings back whatever it alone had retired, or all but its earlier versions."""
    shelf = uow.shelf_of(memory.scope)
    kept = {other.id for other in linked(shelf, memory) if keep_replaced and _same_line(memory, other)}
    others = [other for other in linked(shelf, memory) if other.id not in kept]
    memory.links = [link for link in memory.links if link.id in kept]
    for other in others:
        other.links = [link for link in other.links if link.id != memory.id]
        _derive(uow.shelf_of(other.scope), other)
        uow.save(other)


def _same_line(memory: Memory, other: Memory) -> bool:
    return other.id == memory.replaces or memory.id == other.replaces


def linked(shelf: Shelf, memory: Memory) -> list[Memory]:
    return [shelf.memories[link.id] for link in memory.links if link.id in shelf.memories]


def open_conflicts(shelf: Shelf, memory: Memory) -> list[Memory]:
    """The memories that disagree with this one where neither time nor a person has settled it."""
    at = now()
    disputed = {link.id for link in memory.links if link.relation is not Relation.COMPATIBLE}
    others = linked(shelf, memory) if is_current(memory, at) else []
    return [other for other in others if other.id in disputed and is_current(other, at)]


def with_open_conflicts(shelf: Shelf, memory: Memory) -> Memory:
    """As a reader is shown it: with no other links."""
    if not memory.links:
        return memory
    links = [
        Link(id=other.id, relation=Relation.POSSIBLE_CONFLICT) for other in open_conflicts(shelf, memory)
    ]
    return memory.model_copy(update={"links": links})


def _derive(shelf: Shelf, memory: Memory) -> None:
    memory.links = [_with_times(link, shelf.memories.get(link.id), memory) for link in memory.links]
    if memory.status in PUBLISHED:
        memory.status, memory.valid_until = derive_status(memory, now())


def _with_times(link: Link, rival: Memory | None, memory: Memory) -> Link:
    said = []
    if (
        rival
        and link.relation is Relation.REPLACES
        and rival.status in PUBLISHED
        and can_retire(rival, memory)
    ):
        said = [moment(piece) for piece in rival.statements]
    return link if said == link.said else Link(id=link.id, relation=link.relation, said=said)


def seal(uow: UnitOfWork, memory: Memory) -> None:
    """Keeps what a departing memory alone had replaced from coming back: it stopped being true."""
    leaving, gone = [memory], {memory.id}
    while leaving:  # What is retired here stops holding back its own predecessors.
        for other in linked(uow.shelf_of(memory.scope), leaving.pop()):
            rest = other.model_copy(update={"links": [link for link in other.links if link.id not in gone]})
            if other.id not in gone and other.status is Status.SUPERSEDED and not later_wins(rest):
                other.status, other.valid_until = Status.RETIRED, other.valid_until or now()
                uow.save(other)
                leaving.append(other)
                gone.add(other.id)


def retire(uow: UnitOfWork, memory: Memory, reason: str | None) -> None:
    seal(uow, memory)
    memory.status, memory.valid_until = Status.RETIRED, memory.valid_until or now()
    memory.version += 1
    uow.log(memory, "retired", reason)
    refresh(uow, memory)
