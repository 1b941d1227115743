"""All that a person needs to judge one proposal or memory."""

from pydantic import Field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, now
from slowwave.records.memory import Memory
from slowwave.records.session import Session
from slowwave.rules.access import PROPOSED, allows, may, may_read
from slowwave.rules.dialogue import with_replies
from slowwave.rules.diffs import Change, diff
from slowwave.rules.excerpts import Excerpt, excerpt
from slowwave.rules.timeline import has_expired
from slowwave.service.review.queue import Support, support_of
from slowwave.service.review.rivals import Rival, Rivals
from slowwave.service.server import Server
from slowwave.service.views import shown, visible
from slowwave.store import UnitOfWork

_WITH_TURNS = 5
"""The latest pieces of evidence come with their surrounding turns."""


class ProposalDetail(Record):
    memory: Memory
    backing: Support
    excerpts: list[Excerpt]
    """Newest first."""
    related: list[Memory]
    """What it replaces, what replaced it, and what may conflict with it."""
    diff: list[Change] = Field(default_factory=list)
    """From the memory that it replaces."""
    rivals: list[Rival] = Field(default_factory=list)
    """For a proposal: the skills, passages and other proposals that it would replace, contradict or repeat."""
    can_review: bool


def proposal_detail(server: Server, caller: Caller, id: str) -> ProposalDetail:
    """Return a proposal or memory with its evidence in context, its diff, and what already covers it."""
    with server.read(caller, "dossier") as uow:
        memory = visible(uow, id)
        uow.note(memory.scope.tenant, memory.id)
        found = _gather(uow, memory)
        found.rivals = Rivals(uow).in_full(memory) if memory.status in PROPOSED else []
        return found


def _gather(uow: UnitOfWork, memory: Memory) -> ProposalDetail:
    seen = shown(uow.caller, memory)
    related = _readable(uow, [*filter(None, [memory.replaces]), *(link.id for link in memory.links)])
    earlier = next((other for other in related if other.id == memory.replaces), None)
    return ProposalDetail(
        memory=seen,
        backing=support_of(memory),
        excerpts=_excerpts(uow, seen),
        related=related,
        diff=diff(earlier.text, memory.text) if earlier else [],
        can_review=may(uow.caller, Right.REVIEW, memory),
    )


def _excerpts(uow: UnitOfWork, seen: Memory) -> list[Excerpt]:
    pieces = seen.statements[::-1] + [piece for piece in seen.evidence if piece.question]
    cited = [index for index, piece in enumerate(pieces) if piece.user and piece.session][:_WITH_TURNS]
    ids = {i: uow.ids.session(seen.scope.tenant, str(pieces[i].user), str(pieces[i].session)) for i in cited}
    stored = uow.transcripts.many(set(ids.values()))
    sessions = {index: stored[id].session for index, id in ids.items() if id in stored}
    withheld = {index: _withheld_turns(uow, session) for index, session in sessions.items()}
    excerpts = [
        excerpt(uow.caller, seen, piece, sessions.get(index), withheld.get(index, ()))
        for index, piece in enumerate(pieces)
    ]
    uow.note(seen.scope.tenant, *(id for index, id in ids.items() if excerpts[index].turns))
    return excerpts


def _withheld_turns(uow: UnitOfWork, session: Session) -> set[str | None]:
    """Return the turns behind a memory that has expired or lies above the caller's ceiling, with their replies."""
    cited = {
        piece.turn
        for memory in uow.memories.citing(session.scope.tenant, str(session.user), session.id)
        for piece in memory.statements
        if piece.session == session.id
        and (
            has_expired(memory, now()) or not allows(uow.caller, Right.LIST, session.scope, memory.clearance)
        )
    }
    positions = {at for at, turn in enumerate(session.turns) if turn.id in cited}
    return {session.turns[at].id for at in with_replies(session.turns, positions)}


def _readable(uow: UnitOfWork, ids: list[str]) -> list[Memory]:
    stored = uow.memories.many(ids)
    found = [stored[id] for id in dict.fromkeys(ids) if id in stored and may_read(uow.caller, stored[id])]
    for memory in found:
        uow.note(memory.scope.tenant, memory.id)
    return [shown(uow.caller, memory) for memory in found]
