"""Memories as a caller may have them."""

from datetime import datetime

from slowwave.errors import NotFound
from slowwave.records.access import Caller
from slowwave.records.base import now
from slowwave.records.memory import Act, Memory
from slowwave.rules.access import as_seen_by, may_read, may_read_version, may_see, published_versions
from slowwave.rules.merging import abridged
from slowwave.rules.skills import as_skill
from slowwave.rules.timeline import PUBLISHED, derive_status, said_by
from slowwave.store import UnitOfWork


def visible(uow: UnitOfWork, id: str, *, hidden: bool = False) -> Memory:
    """Return a memory that the caller may see. Any other does not exist for them, nor by default a hidden one."""
    memory = uow.memories.get(id)
    if memory is None or not (may_see if hidden else may_read)(uow.caller, memory):
        raise NotFound(f"There is no memory {id!r}.")
    return memory


def as_it_was(caller: Caller, memory: Memory, at: datetime) -> Memory | None:
    """Return a copy with the text and evidence of an earlier time, or None if the caller may not read that text."""
    versions = published_versions(memory)
    past = memory.model_copy(
        update={"links": [], "evidence": [p for p in memory.evidence if said_by(p) <= at]}
    )
    edits = [piece.recorded_at for piece in memory.evidence if piece.act is Act.EDITED]
    if not versions or max([versions[-1].at if len(versions) > 1 else at, *edits]) <= at:
        return past
    version = next((event for event in reversed(versions) if event.at <= at), versions[0])
    forgotten = version.at > at and version.action == Act.EDITED and not memory.approved
    if forgotten or not version.text or not may_read_version(caller, memory, version):
        return None
    past.text, past.version = version.text, version.version
    if memory.skill:
        past.skill = as_skill(past.text, set(), memory.skill.name, memory.skill.owner)
    return past


def shown(caller: Caller, memory: Memory, *, all_evidence: bool = False) -> Memory:
    """Return a copy for a reply: with its status as of now, and a bounded part of the evidence."""
    seen = as_seen_by(caller, memory if all_evidence else abridged(memory, every_voice=False))
    if seen.status in PUBLISHED:
        seen.status, seen.valid_until = derive_status(memory, now())
    return seen
