"""The candidates of a user's own extractor."""

from typing import Any

from pydantic import Field, ValidationError

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, Strict, explain
from slowwave.records.candidate import Candidate, Outcome, Reason, Result
from slowwave.records.extraction import Questions
from slowwave.records.scope import Scope
from slowwave.records.work import Answers, SessionState
from slowwave.rules.access import allows, require
from slowwave.rules.dialogue import Dialogue
from slowwave.service.publish.candidates import TrackedCandidate, compare, publish, validate
from slowwave.service.publish.inquiry import Inquiry
from slowwave.service.server import Server
from slowwave.store import UnitOfWork

OWN_EXTRACTOR = "proposed"
"""The pin of a candidate that names none."""


class Candidates(Strict):
    candidates: list[Any] = Field(max_length=1000)
    answers: Answers | None = None
    """From an operator whose model checks the wording. Without it, the cited sentences become the text."""


class Results(Record):
    results: list[Result] = Field(default_factory=list)
    questions: Questions = Field(default_factory=Questions)
    """Only with `answers`. Nothing is stored while there are any: answer them, and send the candidates again."""


def propose(server: Server, caller: Caller, posted: Candidates) -> Results:
    """Validate, reconcile and publish the candidates of your own extractor."""
    server.checked_config()
    parsed = [_parse(caller, record) for record in posted.candidates]
    candidates = [candidate for candidate in parsed if isinstance(candidate, Candidate)]
    while True:
        inquiry = Inquiry(server, posted.answers) if posted.answers else None
        with server.read() as uow:
            items = _items(uow, caller, candidates)
        validate(server, items, inquiry)
        with server.write(caller, "propose") as uow:
            for tenant in {caller.tenant, *(str(candidate.tenant) for candidate in candidates)}:
                require(caller, Right.REPORT, Scope(tenant=tenant, user=caller.user))
            if inquiry:
                require(caller, Right.WORK)
            cited = {item.state.id: item.state.key for item in items if item.state}
            if {id: state.key for id, state in uow.sessions.many(cited).items()} != cited:
                continue  # Words were forgotten meanwhile.
            verdicts = compare(uow, items, None if inquiry and inquiry.open else inquiry)
            if inquiry:
                inquiry.save(uow)
                if any(item.waits for item in items):
                    return Results(questions=inquiry.open)
            results = (publish(uow, item, verdicts) for item in items)
            return Results(results=[each if isinstance(each, Result) else next(results) for each in parsed])


def _parse(caller: Caller, record: Any) -> Candidate | Result:
    if not isinstance(record, dict):
        return Result(outcome=Outcome.REJECTED, reason=Reason.MALFORMED, detail="it is not a JSON object")
    try:
        candidate = Candidate.model_validate(record)
    except ValidationError as error:
        return Result(outcome=Outcome.REJECTED, reason=Reason.MALFORMED, detail=explain(error.errors()))
    candidate.tenant, candidate.pin = candidate.tenant or caller.tenant, candidate.pin or OWN_EXTRACTOR
    candidate.request = None
    return candidate


def _items(uow: UnitOfWork, caller: Caller, candidates: list[Candidate]) -> list[TrackedCandidate]:
    """Return each candidate tied to the stored session that it names."""
    aliases = [uow.ids.alias(str(candidate.tenant), candidate.session) for candidate in candidates]
    named: dict[str, list[SessionState]] = {}
    for state in uow.sessions.named(aliases):
        if allows(caller, Right.REPORT, Scope(tenant=state.tenant, user=state.user)):
            named.setdefault(state.alias, []).append(state)
    transcripts = uow.transcripts.many([p.id for found in named.values() for p in found])
    dialogues = {id: Dialogue(transcript.session) for id, transcript in transcripts.items()}
    items = []
    for candidate, alias in zip(candidates, aliases, strict=True):
        stored = [state for state in named.get(alias, []) if state.id in transcripts]
        match [state for state in stored if state.user and candidate.user in (None, state.user)]:
            case [state]:
                items.append(TrackedCandidate.of(candidate, state, dialogues[state.id]))
            case []:
                unowned = any(state.user is None for state in stored)
                items.append(
                    TrackedCandidate(candidate, None, Reason.NO_OWNER if unowned else Reason.UNKNOWN_SESSION)
                )
            case _:
                items.append(TrackedCandidate(candidate, None, Reason.AMBIGUOUS_SESSION))
    return items
