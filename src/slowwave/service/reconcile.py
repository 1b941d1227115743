"""Fits a validated draft into its shelf, from cheap to dear: equal wording, neighbours, a judge."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from slowwave.extract.builtin_judge import judge
from slowwave.records.candidate import Outcome, Reason, Result
from slowwave.records.extraction import Pair, Verdict
from slowwave.records.memory import Kind, Memory, Relation, Status
from slowwave.rules.access import PROPOSED
from slowwave.rules.merging import absorb, can_absorb, comparable, predates_edit
from slowwave.rules.supersession import NEIGHBOUR_FLOOR, may_merge, may_retire, worth_judging
from slowwave.rules.timeline import PUBLISHED, said_by
from slowwave.search.finder import Finder
from slowwave.service.links import connect, refresh
from slowwave.service.operation import Operation
from slowwave.text.sentences import normalise

NEAREST = 24
"""How many live neighbours a draft is compared with."""
NEAREST_ENDED = 8
_SCANNED = 400
_LARGE = 1000

Related = list[tuple[Memory, Verdict]]


def settle(op: Operation, draft: Memory, verdicts: Mapping[str, Verdict] | None = None) -> Result:
    """`verdicts` are a model's, by pair id. The built-in judge decides the pairs that it lacks."""
    if draft.kind is Kind.EPISODE:
        op.save(draft)
        op.index(draft)
        return _result(draft, None)
    twin, related = _twin(op, draft), []
    if twin is None:
        related = relations(op, draft, verdicts)
        twin = next((other for other, verdict in related if _repeats(draft, other, verdict)), None)
    if twin is None:
        op.save(draft)
        op.index(draft)
        dispute(op, draft, related)
        return _result(draft, None)
    status, text = twin.status, twin.text
    if absorb(twin, draft):
        if twin.text != text:
            op.index(twin)
        dispute(op, twin, related if twin.status is status else relations(op, twin, verdicts))
    return _result(twin, status)


def anticipate(op: Operation, drafts: Sequence[Memory]) -> None:
    """Spares a large shelf one whole search for each of the drafts that are about to be settled."""
    texts = defaultdict(list)
    for draft in drafts:
        texts[op.shelf_of(draft.scope)].append(draft.text)
    for shelf, own in texts.items():
        if len(shelf.memories) + len(own) > _LARGE:
            vectors = op.owner.vectors.embed(own)
            op.owner.finder(shelf).expect(vectors[text] for text in own)


def relations(op: Operation, draft: Memory, verdicts: Mapping[str, Verdict] | None = None) -> Related:
    audience = _audience(op, draft)

    def verdict(other: Memory, cosine: float) -> Verdict:
        given = verdicts and verdicts.get(_pair_id(op, audience, draft, other))
        return given or judge(draft.text, other.text, cosine)

    return [(other, verdict(other, cosine)) for other, cosine in _neighbours(op, draft)]


def dispute(op: Operation, memory: Memory, related: Related) -> None:
    """Guarantee 5: retiring needs the judge's verdict and code's check. With less, both stay, linked."""
    known = {memory.id, *(link.id for link in memory.links)}
    for other, verdict in related:
        if other.id in known or other.status not in PUBLISHED or verdict in (Verdict.SAME, Verdict.UNRELATED):
            continue
        sure = verdict is Verdict.CONFLICT and may_retire(memory.text, other.text) and not other.canonical
        if memory.status in PUBLISHED:
            connect(memory, other, Relation.REPLACES if sure else Relation.POSSIBLE_CONFLICT)
        elif sure and not memory.replaces and other.status is Status.ACTIVE and _last(memory) >= _last(other):
            memory.replaces = other.id
            memory.version += len(memory.evidence) > 1
    refresh(op, memory)


def open_pairs(op: Operation, drafts: Sequence[Memory]) -> list[Pair]:
    """The pairs that settling these drafts can raise, among themselves and with what is stored."""
    pairs: dict[str, Pair] = {}
    earlier: dict[object, tuple[Finder, dict[str, Memory]]] = defaultdict(lambda: (Finder(), {}))
    anticipate(op, drafts)
    for draft in drafts:
        audience = _audience(op, draft)
        finder, batch = earlier[draft.scope, draft.speaker, audience]
        wording = normalise(draft.text)
        if (
            draft.kind is Kind.EPISODE
            or draft.status is Status.TENTATIVE
            or wording in batch
            or _twin(op, draft)
        ):
            continue
        vector = op.owner.vectors.embed([draft.text])[draft.text]
        near = (
            (batch[id], cosine) for id, cosine in islice(finder.neighbours(vector, NEIGHBOUR_FLOOR), NEAREST)
        )
        for other, cosine in (*_neighbours(op, draft), *near):
            # Guarantee 3: a proposal is its speaker's private text until it is approved.
            shareable = other.status not in PROPOSED or _audience(op, other) == audience
            if shareable and worth_judging(draft.text, other.text, cosine):
                id, (first, second) = _pair_id(op, audience, draft, other), sorted((draft.text, other.text))
                pairs[id] = Pair(id=id, shelf=audience, first=first, second=second)
        batch[wording] = draft
        finder.put([wording], [draft.text], np.array([vector]))
    return list(pairs.values())


def _audience(op: Operation, memory: Memory) -> str:
    """The shelf of the person whose words the text is."""
    speaker = memory.scope.user or next((piece.user for piece in memory.evidence if piece.user), None)
    return op.db.shelf(memory.scope.tenant, speaker)


def _pair_id(op: Operation, audience: str, draft: Memory, other: Memory) -> str:
    return op.db.digest("pair", audience, *sorted((draft.text, other.text)))


def _twin(op: Operation, draft: Memory) -> Memory | None:
    for other in op.shelf_of(draft.scope).worded(draft.text):
        if comparable(other, draft) and can_absorb(other, draft) and predates_edit(other, draft):
            return other
    # A reviewer may have widened this very proposal, and a repeat must not queue it again.
    shared = op.shelf(op.db.tenant(draft.scope.tenant)).worded(draft.text) if draft.status in PROPOSED else ()
    widened = (other for other in shared if other.approved and other.scope.covers(draft.scope))
    return next((other for other in widened if can_absorb(other, draft)), None)


def _neighbours(op: Operation, draft: Memory) -> Iterator[tuple[Memory, float]]:
    shelf = op.shelf_of(draft.scope)
    vector = op.owner.vectors.embed([draft.text])[draft.text]
    room = {True: NEAREST, False: NEAREST_ENDED}
    for id, cosine in islice(op.owner.finder(shelf).neighbours(vector, NEIGHBOUR_FLOOR), _SCANNED):
        other = shelf.memories[id]
        live = other.status not in (Status.SUPERSEDED, Status.EXPIRED, Status.RETIRED)
        if room[live] and other is not draft and comparable(other, draft):
            room[live] -= 1
            yield other, cosine
        if not room[True]:
            return


def _repeats(draft: Memory, other: Memory, verdict: Verdict) -> bool:
    return verdict is Verdict.SAME and can_absorb(other, draft) and may_merge(draft.text, other.text)


def _last(memory: Memory) -> float:
    return max((said_by(piece).timestamp() for piece in memory.statements), default=0)


def _result(memory: Memory, before: Status | None) -> Result:
    """`before` is its status ahead of this draft, or None if the draft is the memory."""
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
