"""What a proposal would replace, contradict or repeat, so that a reviewer sees it before deciding."""

from collections.abc import Collection, Sequence
from typing import Literal, get_args

from pydantic import Field

from slowwave.extract.builtin_judge import judge
from slowwave.records.base import Record
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Memory, Relation, Status
from slowwave.records.scope import Scope
from slowwave.rules.access import may_read
from slowwave.rules.diffs import Change, diff
from slowwave.rules.merging import judged_by_model
from slowwave.rules.passages import without_heading
from slowwave.rules.timeline import last_said
from slowwave.search.likeness import Likeness
from slowwave.service.publish.reconcile import OPEN, relations
from slowwave.store import MemoryFilter, UnitOfWork
from slowwave.text.memo import memo

Bearing = Literal["replaces", "outdated", "contradicts", "may_contradict", "covers", "related"]
"""Gravest first. `outdated` means that the other was said later, and would replace the proposal."""

_BY_VERDICT: dict[Verdict, Bearing] = {
    Verdict.CONFLICT: "contradicts",
    Verdict.UNSURE: "may_contradict",
    Verdict.SAME: "covers",
    Verdict.UNRELATED: "related",
}
_COMPARED = (((Status.ACTIVE,), 0.25, 4), (OPEN, 0.5, 1))
"""For rules in use and for proposals: the share of words that they need in common, and how many are judged."""
_Similar = list[tuple[Collection[Status], int, list[str]]]
"""For each comparison: its statuses, how many are judged, and the ids that share enough words with the proposal."""
_RULES_READ = 2000
_judge = memo(16_384)(judge)


class Rival(Record):
    id: str
    relation: Bearing
    text: str
    scope: Scope
    status: Status
    canonical: bool
    replaceable: bool
    """The proposal can become its next version."""
    diff: list[Change] = Field(default_factory=list)
    """From it to the proposal. Lists leave it out."""

    @property
    def clashes(self) -> bool:
        """Whether it is in use, and might not hold beside the proposal."""
        return self.status is Status.ACTIVE and self.relation not in ("covers", "related")


class Rivals:
    """Finds the rivals that the caller may read: linked memories, and similar rules with an overlapping scope."""

    def __init__(self, uow: UnitOfWork) -> None:
        self._uow = uow
        self._rules: dict[str, tuple[list[str], Likeness]] = {}

    def in_brief(self, proposals: Sequence[Memory]) -> dict[str, list[Rival]]:
        """Return by id those that a list marks. It searches no vectors, and reads for all proposals at once."""
        self._read_rules(proposals)
        similar = [self._similar(proposal) for proposal in proposals]
        self._uow.memories.many([id for own in similar for _, _, ids in own for id in ids])
        return {
            proposal.id: [rival for rival in self._rivals(proposal, own, {}) if rival.relation != "related"]
            for proposal, own in zip(proposals, similar, strict=True)
        }

    def in_full(self, proposal: Memory) -> list[Rival]:
        """Return them with their diffs, and with all that an approval would link the proposal to."""
        self._read_rules([proposal])
        near = relations(self._uow, proposal)
        verdicts: dict[str, Verdict] = {m.id: v for m, v in near if v is not Verdict.UNRELATED}
        rivals = self._rivals(proposal, self._similar(proposal), verdicts)
        for rival in rivals:
            rival.diff = diff(rival.text, proposal.text) if rival.replaceable else []
        return rivals

    def _rivals(self, proposal: Memory, similar: _Similar, verdicts: dict[str, Verdict]) -> list[Rival]:
        uow, settled = self._uow, {proposal.id}
        for link in proposal.links:
            if link.relation is Relation.COMPATIBLE:
                settled.add(link.id)
            else:
                verdicts[link.id] = Verdict.CONFLICT if link.relation is Relation.REPLACES else Verdict.UNSURE
        if proposal.replaces:
            verdicts[proposal.replaces] = Verdict.CONFLICT
        others = uow.memories.many(verdicts) | {other.id: other for other in self._alike(proposal, similar)}
        rivals = [
            _rival(proposal, other, _verdict(proposal, other, verdicts.get(id)))
            for id, other in others.items()
            if id not in settled and other.status in (Status.ACTIVE, *OPEN) and may_read(uow.caller, other)
        ]
        uow.note(proposal.scope.tenant, *(rival.id for rival in rivals))
        return sorted(
            rivals, key=lambda r: (get_args(Bearing).index(r.relation), r.status in OPEN, not r.canonical)
        )

    def _alike(self, proposal: Memory, similar: _Similar) -> list[Memory]:
        """Return the skills, passages and proposals that share most words with it: its user's, and shared ones."""
        found = []
        for statuses, most, near in similar:
            others = (m for m in self._uow.memories.many(near).values() if m.status in statuses)
            found += [m for m in others if m.id != proposal.id and _overlap(m.scope, proposal.scope)][:most]
        return found

    def _similar(self, proposal: Memory) -> _Similar:
        rules = (self._rules[partition] for partition in self._partitions(proposal))
        return [
            (statuses, most, [ids[row] for row in likeness.nearest(proposal.text, floor, 20)])
            for ids, likeness in rules
            for statuses, floor, most in _COMPARED
        ]

    def _partitions(self, proposal: Memory) -> list[str]:
        users = dict.fromkeys((proposal.scope.user, None))
        return [self._uow.ids.partition(proposal.scope.tenant, user) for user in users]

    def _read_rules(self, proposals: Sequence[Memory]) -> None:
        for tenant in {proposal.scope.tenant for proposal in proposals}:
            own = {id for each in proposals if each.scope.tenant == tenant for id in self._partitions(each)}
            if unread := own - self._rules.keys():
                caller = self._uow.caller.model_copy(update={"tenant": tenant})
                wanted = MemoryFilter(caller, partitions=unread, only="rule")
                texts = self._uow.memories.newest_texts(wanted, _RULES_READ)
                self._rules |= {id: (list(texts[id]), Likeness(list(texts[id].values()))) for id in unread}


def _overlap(one: Scope, other: Scope) -> bool:
    """Return whether some agent could be told both. Only another value for the same field rules that out."""
    theirs = dict(one)
    return all(value is None or theirs[field] in (None, value) for field, value in other)


def _verdict(proposal: Memory, other: Memory, known: Verdict | None) -> Verdict:
    if known and (
        known is Verdict.CONFLICT or not other.canonical
    ):  # A passage is judged without its heading.
        return known
    earlier, later = map(without_heading, sorted((other, proposal), key=last_said))
    verdict = _judge(earlier, later, 1.0)  # They share words, so no distance rules a verdict out.
    return Verdict.UNRELATED if verdict is Verdict.UNSURE and judged_by_model(proposal, other) else verdict


def _rival(proposal: Memory, other: Memory, verdict: Verdict) -> Rival:
    replaceable = other.status is Status.ACTIVE and other.scope == proposal.scope and not other.canonical
    relation = _BY_VERDICT[verdict]
    if replaceable and verdict is Verdict.CONFLICT:
        later = other.id == proposal.replaces or last_said(proposal) > last_said(other)
        relation = "replaces" if later else "outdated"
    fields = other.model_dump(include={"id", "text", "scope", "status", "canonical"})
    return Rival(relation=relation, replaceable=replaceable, **fields)
