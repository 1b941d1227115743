"""All that a person needs to judge one proposal or memory."""

from typing import Literal

from pydantic import Field

from slowwave.extract.builtin_judge import judge
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Memory, Status
from slowwave.rules.access import PROPOSED, may, may_see
from slowwave.rules.diffs import Change, diff
from slowwave.rules.excerpts import Excerpt, excerpt
from slowwave.rules.passages import without_heading
from slowwave.search.likeness import Likeness
from slowwave.service.browse import shown
from slowwave.service.intake import session_id
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.queue import Backing, backing_of
from slowwave.service.selection import Condition, having, visible
from slowwave.store.tables import MEMORIES, TRANSCRIPTS

_WITH_TURNS = 5
"""The latest pieces of evidence come with their surrounding turns."""
_SOMEWHAT_ALIKE = 0.25
_RELATED_COSINE = 0.5
_COMPARED = 2000


class Passage(Record):
    memory: Memory
    relation: Literal["contradicts", "covers", "related"]


class Dossier(Record):
    memory: Memory
    backing: Backing
    excerpts: list[Excerpt]
    """Newest first."""
    related: list[Memory]
    """What it replaces, what replaced it, and what may conflict with it."""
    diff: list[Change] = Field(default_factory=list)
    """From the memory that it replaces."""
    canonical: list[Passage] = Field(default_factory=list)
    """For a proposal: the canonical knowledge that bears on it."""
    skills: list[Memory] = Field(default_factory=list)
    """For a proposal: similar skills, of which a reviewer can make it the next version."""
    can_review: bool


def dossier(owner: Owner, caller: Caller, id: str) -> Dossier:
    """A proposal or memory with its evidence in the surrounding turns, its diff, and what already covers it."""
    with owner.operation(caller, "dossier") as op:
        memory = op.visible(id)
        op.note(memory.scope.tenant, id)
        found, passages = _gather(op, memory), []
        if memory.status in PROPOSED:
            passages = [p for p in _alike(op, memory, having("canonical")) if _overlap(p, memory)][:3]
            skills = _alike(op, memory, having("skill"))
            found.skills = [s for s in skills if not s.canonical and s.scope.covers(memory.scope)][:3]
    found.canonical = _weighed(owner, memory, passages)
    return found


def _gather(op: Operation, memory: Memory) -> Dossier:
    seen = shown(op.caller, memory)
    related = _readable(op, [*filter(None, [memory.replaces]), *(link.id for link in memory.links)])
    earlier = next((other for other in related if other.id == memory.replaces), None)
    return Dossier(
        memory=seen,
        backing=backing_of(memory),
        excerpts=_excerpts(op, seen),
        related=related,
        diff=diff(earlier.text, memory.text) if earlier else [],
        can_review=may(op.caller, Right.REVIEW, memory),
    )


def _excerpts(op: Operation, seen: Memory) -> list[Excerpt]:
    pieces = seen.statements[::-1] + [piece for piece in seen.evidence if piece.question]
    cited = [index for index, piece in enumerate(pieces) if piece.user and piece.session][:_WITH_TURNS]
    ids = {
        i: session_id(op.db, seen.scope.tenant, str(pieces[i].user), str(pieces[i].session)) for i in cited
    }
    stored = op.db.get_many(TRANSCRIPTS, set(ids.values()))
    sessions = {index: stored[id].session for index, id in ids.items() if id in stored}
    excerpts = [excerpt(op.caller, seen, piece, sessions.get(index)) for index, piece in enumerate(pieces)]
    op.note(seen.scope.tenant, *(id for index, id in ids.items() if excerpts[index].turns))
    return excerpts


def _alike(op: Operation, memory: Memory, condition: Condition) -> list[Memory]:
    """Among the shared memories and those of the proposal's user."""
    shelves = [op.db.shelf(memory.scope.tenant, user) for user in (memory.scope.user, None)]
    caller = op.caller.model_copy(update={"tenant": memory.scope.tenant})
    clause, values = visible(caller, [("status = ?", Status.ACTIVE), ("shelf = ANY(?)", shelves), condition])
    query = f"SELECT id, text FROM memories WHERE {clause} ORDER BY recorded_at DESC LIMIT ?"
    rows = op.db.sql(query, *values, _COMPARED)
    nearest = Likeness([text for _, text in rows]).nearest(memory.text, _SOMEWHAT_ALIKE, 12)
    return _readable(op, [rows[row][0] for row in nearest])


def _readable(op: Operation, ids: list[str]) -> list[Memory]:
    stored = op.db.get_many(MEMORIES, ids)
    found = [stored[id] for id in dict.fromkeys(ids) if id in stored and may_see(op.caller, stored[id])]
    for memory in found:
        op.note(memory.scope.tenant, memory.id)
    return [shown(op.caller, memory) for memory in found]


def _overlap(passage: Memory, proposal: Memory) -> bool:
    """Whether some agent could be told both. Only another value for the same field rules that out."""
    theirs = dict(passage.scope)
    return all(value is None or theirs[field] in (None, value) for field, value in proposal.scope)


def _weighed(owner: Owner, proposal: Memory, passages: list[Memory]) -> list[Passage]:
    texts = [without_heading(passage) for passage in passages]
    vectors = owner.vectors.embed([proposal.text, *texts]) if passages else {}
    weighed = []
    for passage, text in zip(passages, texts, strict=True):
        cosine = float(vectors[text] @ vectors[proposal.text])
        verdict = judge(proposal.text, text, cosine)
        if verdict in (Verdict.SAME, Verdict.CONFLICT):
            weighed.append(
                Passage(memory=passage, relation="covers" if verdict is Verdict.SAME else "contradicts")
            )
        elif cosine >= _RELATED_COSINE:
            weighed.append(Passage(memory=passage, relation="related"))
    return sorted(weighed, key=lambda passage: passage.relation == "related")
