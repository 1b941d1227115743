"""Canonical knowledge: what an owner writes or imports from Markdown. Extraction never changes it."""

from typing import Annotated

from pydantic import Field, StringConstraints

from slowwave.errors import Denied, Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.candidate import Reason
from slowwave.records.memory import Act, Kind, Memory, Sensitivity, Status
from slowwave.records.scope import Level, Scope
from slowwave.rules.access import allows, require
from slowwave.rules.passages import Passage, passages
from slowwave.rules.routing import guess_kind, route
from slowwave.rules.timeline import PUBLISHED
from slowwave.search.likeness import ALIKE, Likeness
from slowwave.service import links
from slowwave.service.candidates import prepare
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.reconcile import dispute, relations
from slowwave.service.writing import MAX_WRITTEN, Place, act_of, name_skill, reaffirm, reword
from slowwave.text.redaction import redact

MAX_DOCUMENT = 500_000
MAX_PASSAGES = 1000
_LEFT = "It left its document."


class Document(Place, Strict):
    scope: Level = Level.ORGANIZATION
    text: Annotated[str, StringConstraints(max_length=MAX_DOCUMENT)]
    """Markdown."""
    name: Name | None = None
    """The passages replace those last imported under this name and scope. Without it, they are only added."""
    sensitivity: Sensitivity = Sensitivity.INTERNAL


class Imported(Record):
    """The ids of the passages."""

    added: list[str] = Field(default_factory=list)
    changed: list[str] = Field(default_factory=list)
    unchanged: list[str] = Field(default_factory=list)
    retired: list[str] = Field(default_factory=list)


def write_knowledge(owner: Owner, caller: Caller, document: Document) -> Imported:
    """Publish Markdown as canonical passages, or bring those of a named document up to date."""
    scope = document.resolve(caller.tenant, caller.user, owner.checked_config().projects)
    drafts = []
    if allows(caller, Right.REVIEW, scope, document.sensitivity):
        drafts = [_draft(owner, caller, document, scope, passage) for passage in _passages(document.text)]
        prepare(owner, drafts)
    with owner.operation(caller, "knowledge.write") as op:
        _require_owner(op, scope, document.sensitivity)
        shelved = op.shelf_of(scope).memories.values()
        held = [m for m in shelved if m.canonical and (m.scope, m.document) == (scope, drafts[0].document)]
        for memory in held if document.name else ():
            require(caller, Right.REVIEW, scope, memory.sensitivity)
        return _update(op, drafts, held, whole=document.name is not None)


def _require_owner(op: Operation, scope: Scope, sensitivity: Sensitivity) -> None:
    """It takes effect at once, so it needs someone who could both write it and approve it."""
    for right in (Right.REVIEW, Right.WRITE):
        require(op.caller, right, scope, sensitivity)
    if op.owner.config.review.second_person and not (scope.user or allows(op.caller, Right.GRANT, scope)):
        raise Denied(
            "The policy requires a second person, so only an admin may write canonical knowledge here."
        )


def _passages(markdown: str) -> list[Passage]:
    if "\0" in markdown:
        raise Invalid("The document is not text. Save it as UTF-8.")
    found = passages(redact(markdown))
    if not found:
        raise Invalid("The document holds no passage: no paragraph, list, table or code.")
    if len(found) > MAX_PASSAGES:
        raise Invalid(
            f"The document has {len(found):,} passages, and {MAX_PASSAGES:,} is the most. Split it."
        )
    if long := next((passage for passage in found if len(passage.text) > MAX_WRITTEN), None):
        raise Invalid(f"The passage at line {long.line} is over {MAX_WRITTEN:,} characters. Split it.")
    return found


def _draft(owner: Owner, caller: Caller, document: Document, scope: Scope, passage: Passage) -> Memory:
    text = redact(passage.text)
    piece = act_of(caller, Act.IMPORTED if document.name else Act.WROTE, text, scope.user)
    piece.wording = passage.body if text == passage.text else text
    kind = Kind.PROCEDURE if passage.steps else guess_kind(passage.body)
    draft = Memory(kind=kind, text=text, scope=scope, evidence=[piece], sensitivity=document.sensitivity)
    if route(draft, policy=owner.config.policy) is Reason.POLICY:
        raise Denied(f"The policy rejects the passage at line {passage.line}, a {kind} for {scope}.")
    draft.approved = draft.canonical = True
    draft.document = document.name and redact(document.name)
    return draft


def _update(op: Operation, drafts: list[Memory], held: list[Memory], whole: bool) -> Imported:
    report, by_text = Imported(), {memory.text: memory for memory in held}
    wanted = {draft.text for draft in drafts}
    left = [m for m in held if whole and m.text not in wanted and m.status in PUBLISHED]
    likeness, revised = Likeness([memory.text for memory in left]), set()
    for draft in drafts:
        if same := by_text.get(draft.text):
            (report.changed if _keep(op, same, draft) else report.unchanged).append(same.id)
        elif rows := [row for row in likeness.nearest(draft.text, ALIKE, 5) if row not in revised]:
            revised.add(rows[0])
            report.changed.append(_revise(op, left[rows[0]], draft))
        else:
            report.added.append(_add(op, draft))
    for row, memory in enumerate(left):
        if row not in revised:
            links.retire(op, memory, _LEFT)
            report.retired.append(memory.id)
    return report


def _keep(op: Operation, memory: Memory, draft: Memory) -> bool:
    """Says whether it changed. What a person retired by hand stays retired, and no sensitivity is lowered."""
    returns = memory.status is Status.RETIRED and (memory.events[-1].reason == _LEFT or not memory.document)
    raised = draft.sensitivity.rank > memory.sensitivity.rank
    if raised:
        memory.sensitivity = draft.sensitivity
        op.save(memory)
    if returns:
        reaffirm(op, memory, "It was written again.")
    return returns or raised


def _revise(op: Operation, memory: Memory, draft: Memory) -> str:
    had_skill, level = memory.skill, max(memory.sensitivity, draft.sensitivity, key=lambda level: level.rank)
    memory.kind = draft.kind
    reword(op, memory, draft.text, f"Imported again from {memory.document}.")
    memory.evidence, memory.sensitivity = draft.evidence, level
    if draft.kind is not Kind.PROCEDURE or not (had_skill or "\n" in draft.text):
        memory.skill = None
    links.detach(op, memory)
    _link(op, memory)
    return memory.id


def _add(op: Operation, memory: Memory) -> str:
    if memory.kind is Kind.PROCEDURE and "\n" in memory.text:
        name_skill(op, memory)
    op.log(memory, memory.evidence[0].act)
    memory.events[-1].text = memory.text
    op.save(memory)
    op.index(memory)
    _link(op, memory)
    return memory.id


def _link(op: Operation, memory: Memory) -> None:
    """The passages of one document are meant to stand together."""
    related = relations(op, memory)
    dispute(
        op, memory, [pair for pair in related if not memory.document or pair[0].document != memory.document]
    )
