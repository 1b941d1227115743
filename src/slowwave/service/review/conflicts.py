"""The pairs of memories that may conflict, and wait for a person to settle them."""

from typing import Annotated

from pydantic import Field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, now
from slowwave.records.memory import Memory, Status
from slowwave.rules.access import may, may_see, require_list_access
from slowwave.rules.timeline import is_current
from slowwave.service.server import Server
from slowwave.service.views import shown
from slowwave.store import MemoryFilter


class Dispute(Record):
    memories: list[Memory]
    """The two, newest first."""
    can_settle: bool


class Conflicts(Record):
    conflicts: list[Dispute]
    total: int
    next: int | None
    """The `start` of the next page."""


def list_conflicts(
    server: Server,
    caller: Caller,
    limit: Annotated[int, Field(ge=1, le=1000)] = 50,
    start: Annotated[int, Field(ge=0, le=10**9)] = 0,
) -> Conflicts:
    """List the latest pairs of memories in use that may conflict."""
    with server.read(caller, "conflicts") as uow:
        require_list_access(caller)
        every = uow.memories.conflicts(MemoryFilter(caller, status=Status.ACTIVE))
        pairs, end = every[start : start + limit], start + limit
        stored = uow.memories.many({id for pair in pairs for id in pair})
        seen = {id: m for id, m in stored.items() if may_see(caller, m) and is_current(m, now())}
        uow.note(caller.tenant, *seen)
        return Conflicts(
            conflicts=[_dispute(caller, [seen[a], seen[b]]) for a, b in pairs if a in seen and b in seen],
            total=len(every),
            next=end if end < len(every) else None,
        )


def _dispute(caller: Caller, pair: list[Memory]) -> Dispute:
    right = Right.REVIEW if any(memory.approved for memory in pair) else Right.WRITE
    pair.sort(key=lambda memory: memory.confirmed_at or memory.recorded_at, reverse=True)
    allowed = all(may(caller, right, memory) for memory in pair)
    return Dispute(memories=[shown(caller, memory) for memory in pair], can_settle=allowed)
