"""Fits a validated draft into its partition: as evidence for a memory, as its successor, or beside it."""

from slowwave.extract.builtin_judge import judge
from slowwave.records.candidate import Outcome, Reason, Result
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Basis, Hold, Kind, Memory, Relation, Status
from slowwave.rules.access import PROPOSED
from slowwave.rules.merging import absorb, can_absorb, comparable, judged_by_model
from slowwave.rules.timeline import PUBLISHED, last_said, moment
from slowwave.service.links import connect, linked, refresh
from slowwave.service.publish.neighbours import Verdicts, audience_of, nearest, twin_of
from slowwave.store import UnitOfWork
from slowwave.text.memo import memo

OPEN = (Status.PENDING, Status.DEFERRED)
Related = list[tuple[Memory, Verdict]]
_judge = memo(16_384)(judge)
"""A write is previewed first, and then finds its verdicts here."""


def store_draft(uow: UnitOfWork, draft: Memory, verdicts: Verdicts | None = None) -> Result:
    """Store a draft, or merge it into the memory that it repeats. Where no model judged it, the built-in judge does."""
    twin, related = twin_of(uow, draft), []
    if twin is None:
        related = relations(uow, draft, verdicts)
        repeated = (other for other, verdict in related if verdict is Verdict.SAME)
        twin = next((other for other in repeated if can_absorb(other, draft)), None)
    if twin is None:
        uow.memories.save(draft)
        link_and_save(uow, draft, related)
        return _result(draft, None)
    status = twin.status
    if absorb(twin, draft):
        link_and_save(
            uow, twin, related or ([] if twin.status is status else relations(uow, draft, verdicts))
        )
    return _result(twin, status)


def relations(uow: UnitOfWork, memory: Memory, verdicts: Verdicts | None = None) -> Related:
    """Return the stored memories around this one, each with the verdict on the two."""
    if memory.kind is Kind.EPISODE or memory.recorded_by:
        return []
    if (judged := verdicts.on(audience_of(uow, memory), memory.text) if verdicts else None) is not None:
        worded = (
            (other, verdict)
            for text, verdict in judged.items()
            for other in uow.memories.worded(memory.scope, text)
        )
        return [(other, verdict) for other, verdict in worded if comparable(other, memory)]
    rivals = {link.id for link in memory.links if link.relation is Relation.REPLACES}
    related = [(other, Verdict.CONFLICT) for other in linked(uow, memory) if other.id in rivals]
    near = nearest(uow, memory)
    uow.search.share_vectors(uow.ids.partition_of(memory.scope), (other.id for other, _ in near))
    for other, cosine in near:
        if other.id not in rivals:
            earlier, later = _in_order(other, memory)
            verdict = _judge(earlier.text, later.text, round(cosine, 4))
            # A model has had its say on the two, here or in the system that both were imported from.
            judged_before = judged_by_model(memory, other) or memory.basis is other.basis is Basis.IMPORTED
            if verdict is not Verdict.UNSURE or not judged_before:
                related.append((other, verdict))
    return related


def link_and_save(uow: UnitOfWork, memory: Memory, related: Related) -> None:
    """Link a memory to those that it contradicts, and save it. What was said later then wins (guarantee 5)."""
    known = {link.id: link.relation for link in memory.links}
    for other, verdict in related:
        if other is memory or verdict in (Verdict.SAME, Verdict.UNRELATED):
            continue
        earlier, later = _in_order(other, memory)
        weaker = earlier.basis.outweighs(later.basis)
        sure = verdict is Verdict.CONFLICT and not other.canonical
        sure &= known.get(other.id) is not Relation.COMPATIBLE and not (
            weaker and later.basis in (Basis.IMPORTED, Basis.OBSERVED)
        )
        if sure and weaker and later.extracted and later.status is earlier.status is Status.ACTIVE:
            later.status, later.held, later.replaces = Status.PENDING, Hold.OVERRULES_SAID, earlier.id
        elif sure and later is memory and memory.status not in PUBLISHED and other.status is Status.ACTIVE:
            if not memory.replaces and len(memory.evidence) > 1:  # A reviewer may have seen it with no diff.
                memory.version += 1
            memory.replaces = memory.replaces or other.id
        if other.id in known:
            continue
        # A proposal's link takes effect once both are in use. The built-in judge doubts again at approval.
        linkable = {*PUBLISHED, *OPEN} if sure or judged_by_model(memory, other) else {*PUBLISHED}
        if {memory.status, other.status} <= linkable:
            connect(memory, other, Relation.REPLACES if sure else Relation.POSSIBLE_CONFLICT)
    refresh(uow, memory)


def _in_order(one: Memory, other: Memory) -> list[Memory]:
    """Return the one said earlier first. Within an undated session the turns decide, and not the arrival."""
    pieces = (*one.statements, *other.statements)
    undated_session = len({(piece.user, piece.session) for piece in pieces}) == 1 and all(
        said.session and said.at is None for said in map(moment, pieces)
    )
    return sorted(
        (one, other), key=lambda memory: last_said(memory)[1:] if undated_session else last_said(memory)
    )


def _result(memory: Memory, before: Status | None) -> Result:
    """Return the outcome for a draft. `before` is the memory's earlier status, or None if the draft is the memory."""
    outcome, reason = Outcome.MERGED, None
    if memory.status is Status.REJECTED:
        outcome, reason = Outcome.REJECTED, Reason.ALREADY_REJECTED.value
    elif memory.status is Status.TENTATIVE:
        outcome, reason = Outcome.REJECTED, Reason.NOT_YET_REPEATED.value
    elif memory.status is Status.PENDING and before is not Status.PENDING:
        outcome, reason = Outcome.QUEUED, memory.held
    elif memory.status not in PROPOSED and (before is None or before in PROPOSED):
        outcome = Outcome.PUBLISHED
    return Result(outcome=outcome, reason=reason, id=memory.id)
