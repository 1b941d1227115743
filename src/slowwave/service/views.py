"""Memories as a caller may have them."""

from slowwave.errors import NotFound
from slowwave.records.access import Caller
from slowwave.records.base import now
from slowwave.records.memory import Memory
from slowwave.rules.access import as_seen_by, may_see
from slowwave.rules.merging import abridged
from slowwave.rules.timeline import PUBLISHED, derive_status
from slowwave.store import UnitOfWork


def visible(uow: UnitOfWork, id: str) -> Memory:
    """Return a memory that the caller may see. Any other does not exist for them."""
    memory = uow.memories.get(id)
    if memory is None or not may_see(uow.caller, memory):
        raise NotFound(f"There is no memory {id!r}.")
    return memory


def shown(caller: Caller, memory: Memory, *, all_evidence: bool = False) -> Memory:
    """Return a copy for a reply: with its status as of now, and a bounded part of the evidence."""
    seen = as_seen_by(caller, memory if all_evidence else abridged(memory, every_voice=False))
    if seen.status in PUBLISHED:
        seen.status, seen.valid_until = derive_status(memory, now())
    return seen
