"""Candidates in, outcomes out: validation and reconciliation for workers and for users' own extractors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import Field, ValidationError

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, Strict, explain
from slowwave.records.candidate import MAX_TEXT, Candidate, Citation, Outcome, Reason, Result
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Memory
from slowwave.records.policy import Rule
from slowwave.records.scope import Scope
from slowwave.records.work import Progress, Rejection
from slowwave.rules.access import allows, require
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.validation import validate
from slowwave.service.intake import alias_of
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.reconcile import settle
from slowwave.service.tombstones import was_deleted
from slowwave.store.tables import REJECTIONS, SESSIONS, TRANSCRIPTS
from slowwave.text.redaction import redact

OWN_EXTRACTOR = "proposed"
"""The pin of a candidate that names none."""


@dataclass
class Checked:
    candidate: Candidate
    progress: Progress | None
    draft: Memory | Reason


class Candidates(Strict):
    candidates: list[Any] = Field(max_length=1000)


class Results(Record):
    results: list[Result]


def check(
    owner: Owner, policy: Sequence[Rule], candidate: Candidate, progress: Progress, dialogue: Dialogue
) -> Checked:
    def is_editor(scope: Scope) -> bool:
        return not progress.from_customer and owner.keyring.is_editor(str(progress.user), scope)

    draft = validate(candidate, dialogue, policy=policy, source=progress.source, is_editor=is_editor)
    if isinstance(draft, Memory):
        draft.from_customer = progress.from_customer
    return Checked(candidate, progress, draft)


def prepare(owner: Owner, drafts: Iterable[Memory | Reason | None]) -> None:
    """Does the slow part of settling ahead of the transaction."""
    memories = [draft for draft in drafts if isinstance(draft, Memory)]
    for tenant, user in {(memory.scope.tenant, memory.scope.user) for memory in memories}:
        owner.warm(owner.db.shelf(tenant, user))
    owner.vectors.embed([memory.text for memory in memories])


def conclude(op: Operation, checked: Checked, verdicts: Mapping[str, Verdict] | None = None) -> Result:
    if isinstance(checked.draft, Memory):
        if checked.progress and was_deleted(op, checked.progress.shelf, checked.draft):
            return Result(outcome=Outcome.REJECTED, reason=Reason.DELETED)
        return settle(op, checked.draft, verdicts)
    candidate, progress = checked.candidate, checked.progress
    tenant, user = (progress.tenant, progress.user) if progress else (str(candidate.tenant), None)
    # With no stored words behind it, the text may be what someone had forgotten or erased.
    keep = _kept if progress and progress.user and not progress.scrubbed else lambda _: ""
    evidence = [Citation(turn=redact(cited.turn), quote=keep(cited.quote)) for cited in candidate.evidence]
    update = {"text": keep(candidate.text), "evidence": evidence, "tenant": tenant, "user": user}
    kept = candidate.model_copy(update=update | {"session": progress.session if progress else "unknown"})
    id = op.db.digest("rejection", kept.model_dump_json(), checked.draft)[:12]
    shelf = op.db.shelf(tenant, user)
    op.db.put(
        REJECTIONS,
        Rejection(id=id, shelf=shelf, tenant=tenant, user=user, candidate=kept, reason=checked.draft),
    )
    op.note(tenant, id)
    return Result(outcome=Outcome.REJECTED, reason=checked.draft, id=id)


def _kept(text: str) -> str:
    return redact(text[: 2 * MAX_TEXT])[:MAX_TEXT]


def propose(owner: Owner, caller: Caller, posted: Candidates) -> Results:
    """Validate, reconcile and publish the candidates of your own extractor."""
    owner.checked_config()
    parsed = [_parse(caller, record) for record in posted.candidates]
    candidates = [candidate for candidate in parsed if isinstance(candidate, Candidate)]
    with owner.lock:
        checked = _check_all(owner, caller, candidates)
    prepare(owner, (each.draft for each in checked))
    with owner.operation(caller, "propose") as op:
        for tenant in {caller.tenant, *(str(candidate.tenant) for candidate in candidates)}:
            require(caller, Right.REPORT, Scope(tenant=tenant, user=caller.user))
        cited = {each.progress.id: each.progress.key for each in checked if each.progress}
        if {id: progress.key for id, progress in op.db.get_many(SESSIONS, cited).items()} != cited:
            checked = _check_all(owner, caller, candidates)
        results = map(partial(conclude, op), checked)
        return Results(results=[item if isinstance(item, Result) else next(results) for item in parsed])


def _parse(caller: Caller, record: Any) -> Candidate | Result:
    if not isinstance(record, dict):
        return Result(outcome=Outcome.REJECTED, reason=Reason.MALFORMED, detail="it is not a JSON object")
    try:
        candidate = Candidate.model_validate(record)
    except ValidationError as error:
        return Result(outcome=Outcome.REJECTED, reason=Reason.MALFORMED, detail=explain(error.errors()))
    candidate.tenant, candidate.pin = candidate.tenant or caller.tenant, candidate.pin or OWN_EXTRACTOR
    return candidate


def _check_all(owner: Owner, caller: Caller, candidates: list[Candidate]) -> list[Checked]:
    aliases = [alias_of(owner.db, str(candidate.tenant), candidate.session) for candidate in candidates]
    named: dict[str, list[Progress]] = {}
    for progress in owner.db.find(SESSIONS, "WHERE alias = ANY(?)", aliases) if aliases else []:
        if allows(caller, Right.REPORT, Scope(tenant=progress.tenant, user=progress.user)):
            named.setdefault(progress.alias, []).append(progress)
    transcripts = owner.db.get_many(TRANSCRIPTS, [p.id for found in named.values() for p in found])
    dialogues = {id: Dialogue(transcript.session) for id, transcript in transcripts.items()}
    checked, policy = [], owner.config.policy
    for candidate, alias in zip(candidates, aliases, strict=True):
        stored = [progress for progress in named.get(alias, []) if progress.id in transcripts]
        match [progress for progress in stored if progress.user and candidate.user in (None, progress.user)]:
            case [progress]:
                checked.append(check(owner, policy, candidate, progress, dialogues[progress.id]))
            case []:
                unowned = any(progress.user is None for progress in stored)
                checked.append(
                    Checked(candidate, None, Reason.NO_OWNER if unowned else Reason.UNKNOWN_SESSION)
                )
            case _:
                checked.append(Checked(candidate, None, Reason.AMBIGUOUS_SESSION))
    return checked
