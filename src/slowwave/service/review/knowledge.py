"""Canonical knowledge: what an editor writes or imports from Markdown. Extraction never changes it."""

from typing import Annotated

from pydantic import Field, StringConstraints

from slowwave.errors import Conflict, Denied, Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.candidate import Reason
from slowwave.records.memory import Act, Kind, Memory, Sensitivity, Status
from slowwave.records.scope import Level, Scope
from slowwave.rules.access import allows, require
from slowwave.rules.passages import DocumentPassage, passages
from slowwave.rules.routing import guess_kind, route
from slowwave.rules.timeline import PUBLISHED
from slowwave.search.likeness import ALIKE, Likeness
from slowwave.service import links
from slowwave.service.events import log_event
from slowwave.service.publish.reconcile import link_and_save, relations
from slowwave.service.review.writing import MAX_WRITTEN, Place, act_of, name_skill, reaffirm, reword
from slowwave.service.server import Server, previewed
from slowwave.store import UnitOfWork
from slowwave.text.plural import plural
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
    origin: Annotated[str | None, StringConstraints(max_length=8192)] = None
    """Where the file lives. Documents of one name and different origins leave each other alone."""
    replace: bool | None = None
    """Whether the text is the whole document, or only adds to it. Needed if, with no `origin`, most of it would go."""
    sensitivity: Sensitivity = Sensitivity.INTERNAL


class WouldRetire(Conflict):
    """A text would retire most of the document whose name it is written under."""


class ImportedPassages(Record):
    """The ids of the passages."""

    added: list[str] = Field(default_factory=list)
    changed: list[str] = Field(default_factory=list)
    unchanged: list[str] = Field(default_factory=list)
    retired: list[str] = Field(default_factory=list)


@previewed
def write_knowledge(server: Server, caller: Caller, document: Document) -> ImportedPassages:
    """Publish Markdown as canonical passages, or bring those of a named document up to date."""
    scope = document.resolve(caller.tenant, caller.user, server.checked_config().projects)
    drafts = []
    if allows(caller, Right.REVIEW, scope, document.sensitivity):
        drafts = [_draft(server, caller, document, scope, passage) for passage in _passages(document.text)]
    with server.write(caller, "knowledge.write") as uow:
        _require_author(uow, scope, document.sensitivity)
        uow.embed([draft.text for draft in drafts])
        held = _earlier_passages(uow, scope, drafts)
        for memory in held if document.name else ():
            require(caller, Right.REVIEW, scope, memory.sensitivity)
            if memory.origin != drafts[0].origin:
                memory.origin = drafts[0].origin
                uow.memories.save(memory)
        whole = document.name is not None and document.replace is not False
        in_use = sum(memory.status in PUBLISHED for memory in held)
        last = 0 if whole else max((memory.evidence[0].position for memory in held), default=0)
        for position, draft in enumerate(drafts, last + 1):
            draft.evidence[0].position = position
        report = _update(uow, drafts, held, whole)
        if 2 * len(report.retired) > in_use and not (document.replace or document.origin):
            raise WouldRetire(
                f"{document.name} has {plural(in_use, 'passage')}, and this would retire {len(report.retired):,}. "
                "Say whether it is to `replace` the document or to be added to it."
            )
        return report


def _earlier_passages(uow: UnitOfWork, scope: Scope, drafts: list[Memory]) -> list[Memory]:
    """Return the passages of the same document. Where one side has no origin, the name or the text decides."""
    named = [memory for memory in uow.memories.canonical(scope) if memory.document == drafts[0].document]
    if same := [memory for memory in named if memory.origin == drafts[0].origin]:
        return same
    if drafts[0].origin is None:
        return named if len({memory.origin for memory in named}) == 1 else []
    unplaced, texts = [memory for memory in named if memory.origin is None], {draft.text for draft in drafts}
    kept = [memory.text in texts for memory in unplaced if memory.status in PUBLISHED]
    return unplaced if 2 * sum(kept) >= len(kept) else []


def _require_author(uow: UnitOfWork, scope: Scope, sensitivity: Sensitivity) -> None:
    """Require the rights both to write and to approve, since the knowledge takes effect at once."""
    for right in (Right.REVIEW, Right.WRITE):
        require(uow.caller, right, scope, sensitivity)
    if uow.config.review.second_person and not (scope.user or allows(uow.caller, Right.GRANT, scope)):
        raise Denied(
            "The policy requires a second person, so only an admin may write canonical knowledge here."
        )


def _passages(markdown: str) -> list[DocumentPassage]:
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


def _draft(
    server: Server, caller: Caller, document: Document, scope: Scope, passage: DocumentPassage
) -> Memory:
    text = redact(passage.text)
    piece = act_of(caller, Act.IMPORTED if document.name else Act.WROTE, text, scope.user)
    piece.wording = passage.body if text == passage.text else text
    kind = Kind.PROCEDURE if passage.steps else guess_kind(passage.body)
    draft = Memory(kind=kind, text=text, scope=scope, evidence=[piece], sensitivity=document.sensitivity)
    if route(draft, policy=server.config.policy_of(draft.scope.tenant)) is Reason.POLICY:
        raise Denied(f"The policy rejects the passage at line {passage.line}, a {kind} for {scope}.")
    draft.approved = draft.canonical = True
    draft.document = document.name and redact(document.name)
    draft.origin = document.name and document.origin and server.ids.digest("origin", document.origin)
    return draft


def _update(uow: UnitOfWork, drafts: list[Memory], held: list[Memory], whole: bool) -> ImportedPassages:
    report, by_text = ImportedPassages(), {memory.text: memory for memory in held}
    wanted = {draft.text for draft in drafts}
    left = [m for m in held if whole and m.text not in wanted and m.status in PUBLISHED]
    likeness, revised = Likeness([memory.text for memory in left]), set()
    for draft in drafts:
        if same := by_text.get(draft.text):
            if whole and same.evidence[0].position != (position := draft.evidence[0].position):
                same.evidence[0].position = position
                uow.memories.save(same)
            (report.changed if _keep(uow, same, draft) else report.unchanged).append(same.id)
        elif rows := [row for row in likeness.nearest(draft.text, ALIKE, 5) if row not in revised]:
            revised.add(rows[0])
            report.changed.append(_revise(uow, left[rows[0]], draft))
        else:
            report.added.append(_add(uow, draft))
    for row, memory in enumerate(left):
        if row not in revised:
            links.retire(uow, memory, _LEFT)
            report.retired.append(memory.id)
    return report


def _keep(uow: UnitOfWork, memory: Memory, draft: Memory) -> bool:
    """Keep a passage, and return whether it changed. It stays retired if a person did that, and no less sensitive."""
    returns = memory.status is Status.RETIRED and (memory.events[-1].reason == _LEFT or not memory.document)
    raised = draft.sensitivity.rank > memory.sensitivity.rank
    if raised:
        memory.sensitivity = draft.sensitivity
        uow.memories.save(memory)
    if returns:
        reaffirm(uow, memory, "It was written again.")
    return returns or raised


def _revise(uow: UnitOfWork, memory: Memory, draft: Memory) -> str:
    had_skill, level = memory.skill, max(memory.sensitivity, draft.sensitivity, key=lambda level: level.rank)
    memory.kind = draft.kind
    reword(uow, memory, draft.text, f"Imported again from {memory.document}.")
    memory.evidence, memory.sensitivity = draft.evidence, level
    if draft.kind is not Kind.PROCEDURE or not (had_skill or "\n" in draft.text):
        memory.skill = None
    links.unlink_reworded(uow, memory)
    _link(uow, memory)
    return memory.id


def _add(uow: UnitOfWork, memory: Memory) -> str:
    if memory.kind is Kind.PROCEDURE and "\n" in memory.text:
        name_skill(uow, memory)
    log_event(uow, memory, memory.evidence[0].act)
    memory.events[-1].text = memory.text
    uow.memories.save(memory)
    _link(uow, memory)
    return memory.id


def _link(uow: UnitOfWork, memory: Memory) -> None:
    """Link a passage to the memories that it contradicts, other than those of its own document."""
    own = (memory.document, memory.origin) if memory.document else None
    related = relations(uow, memory)
    link_and_save(uow, memory, [pair for pair in related if (pair[0].document, pair[0].origin) != own])
