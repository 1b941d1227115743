"""Taking an approval back: each proposal returns to the queue as it was, and what it replaced returns to use."""

from collections import defaultdict
from secrets import token_hex

from slowwave.errors import Conflict
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Act, Evidence, Memory, Proposed, Relation, Sensitivity, Status
from slowwave.records.session import Author
from slowwave.rules.merging import comparable
from slowwave.service import links
from slowwave.service.events import log_event
from slowwave.service.publish.reconcile import link_and_save, relations
from slowwave.service.review.approval import AIMED
from slowwave.service.review.writing import name_skill
from slowwave.store import UnitOfWork


def take_back(uow: UnitOfWork, memory: Memory, reason: str | None) -> None:
    """Turn an approved memory into the proposals that it was made of."""
    successors = uow.memories.replacing(memory.id)
    if memory.canonical:
        raise Conflict("Canonical knowledge was never a proposal. Edit or retire it.")
    if later := next((other for other in successors if other.approved), None):
        raise Conflict(f"It has a later version, {later.id}. Take that approval back first.")
    rivals = _release_rivals(uow, memory)
    for waiting in successors:
        waiting.replaces, waiting.version = memory.replaces, waiting.version + 1
        uow.memories.save(waiting)
    parts = _parts(memory)
    origin, pieces = parts.pop(memory.id, (None, memory.evidence))
    for part in parts.values():
        _split_off(uow, memory, *part, reason)
    if any(piece.act is Act.EDITED for piece in memory.evidence):
        memory.text = next((event.text for event in memory.events if event.text), memory.text)
    uow.memories.remove(memory)
    memory.scope = origin.scope if origin else memory.scope
    chosen = {event.reason for event in memory.events if event.action == AIMED}
    _queue(uow, memory, pieces, reason, [rival for rival in rivals if rival.id not in chosen])
    for rival in rivals:
        if rival.skill and rival.status is Status.ACTIVE:  # Another skill may have taken its name.
            name_skill(uow, rival)
            uow.memories.save(rival)


def take_out(uow: UnitOfWork, memory: Memory, id: str, reason: str | None) -> Memory:
    """Return to the queue one proposal that an approval merged into a memory, which stays in use."""
    origin, pieces = _parts(memory)[id]
    memory.evidence = [piece for piece in memory.evidence if piece not in pieces]
    links.refresh_with_less(uow, memory)
    return _split_off(uow, memory, origin, pieces, reason)


def _release_rivals(uow: UnitOfWork, memory: Memory) -> list[Memory]:
    """Unlink a memory, and return those that cannot hold beside it. The ones that it replaced come back."""
    opposed = uow.memories.many([link.id for link in memory.links if link.relation is Relation.REPLACES])
    if memory.status is Status.SUPERSEDED:
        links.keep_replaced_out(uow, memory)
    earlier = opposed.get(memory.replaces or "")
    # Retiring a memory retires its earlier version too, and leaves no event there.
    by_hand = earlier and any(event.action == "retired" for event in earlier.events[-1:])
    if earlier and earlier.status is memory.status is Status.RETIRED and not by_hand:
        earlier.status = Status.SUPERSEDED
    links.detach(uow, memory)
    return list(opposed.values())


def _parts(memory: Memory) -> dict[str, tuple[Proposed, list[Evidence]]]:
    """Return the evidence by proposal, without the reviewers' own. What others said since makes one more."""
    origins = {piece.proposed.id: piece.proposed for piece in memory.evidence if piece.proposed}
    own = origins.setdefault(memory.id, Proposed(id=memory.id, scope=memory.scope))
    since = Proposed(id=token_hex(6), scope=memory.scope)
    origins[since.id] = since
    parts = defaultdict(list)
    for piece in memory.evidence:
        if piece.act not in (Act.EDITED, Act.CONFIRMED):
            parts[(piece.proposed or (own if own.scope.user in (None, piece.user) else since)).id].append(
                piece
            )
    return {id: (origins[id], pieces) for id, pieces in parts.items()}


def _split_off(
    uow: UnitOfWork, memory: Memory, origin: Proposed, pieces: list[Evidence], reason: str | None
) -> Memory:
    text = next((piece.wording for piece in pieces if piece.wording and not piece.question), memory.text)
    proposal = memory.model_copy(update=dict(origin) | {"text": text, "events": [], "links": []})
    _queue(uow, proposal, pieces, reason, [])
    return proposal


def _queue(
    uow: UnitOfWork, proposal: Memory, pieces: list[Evidence], reason: str | None, rivals: list[Memory]
) -> None:
    proposal.evidence = [piece.model_copy(update={"proposed": None}) for piece in pieces]
    rated = (piece.sensitivity or Sensitivity.PUBLIC for piece in pieces if piece.author is Author.HUMAN)
    proposal.sensitivity = max([proposal.sensitivity, *rated], key=lambda level: level.rank)
    proposal.status, proposal.approved, proposal.version = Status.PENDING, False, proposal.version + 1
    proposal.skill = proposal.replaces = proposal.valid_until = None
    log_event(uow, proposal, "reopened", reason)
    proposal.events[-1].text = proposal.text
    uow.memories.save(proposal)
    known = [(rival, Verdict.CONFLICT) for rival in rivals if comparable(rival, proposal)]
    link_and_save(uow, proposal, known + relations(uow, proposal))
