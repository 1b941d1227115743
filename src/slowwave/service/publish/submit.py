"""What a worker extracted becomes memory. Guarantee 7: a session's state commits with its results."""

from dataclasses import dataclass

from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.records.candidate import Outcome, Reason, Request
from slowwave.records.extraction import Extraction, Questions
from slowwave.records.work import Run, SessionState, State, Submission, Tally
from slowwave.rules.access import require
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.validation import Statement
from slowwave.service.ingest.runs import open_run
from slowwave.service.publish.candidates import (
    TrackedCandidate,
    compare,
    drafts_of,
    publish,
    reject,
    validate,
)
from slowwave.service.publish.inquiry import Inquiry
from slowwave.service.publish.neighbours import Verdicts
from slowwave.service.publish.requests import blank_secrets, hide, take_off_the_record
from slowwave.service.recall.exports import rewrite_exports
from slowwave.service.server import Server
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact

MAX_ATTEMPTS = 3
"""A session that fails this often is set aside."""


@dataclass(eq=False)
class _Reading:
    """One session's extraction, and its candidates on their way."""

    extraction: Extraction
    state: SessionState
    items: list[TrackedCandidate]

    @property
    def requests(self) -> list[tuple[TrackedCandidate, Statement]]:
        return [(item, item.result) for item in self.items if isinstance(item.result, Statement)]


def submit(server: Server, caller: Caller, run: str, submission: Submission) -> Questions:
    """Hand in extractions. Sending one twice changes nothing.

    With `answers`, the reply may hold questions for the model. Nothing is published then: send the same
    extractions again with their answers added.
    """
    require(caller, Right.WORK)
    answers = submission.answers
    inquiry = Inquiry(server, answers) if answers else None
    readings = _readings(server, caller, submission.extractions)
    validate(server, [item for reading in readings for item in reading.items], inquiry)
    with server.write(caller, "run.submit") as uow:
        stored_run = open_run(uow, run)
        current = _current(uow, [reading.extraction for reading in readings])
        readings = [
            _Reading(one.extraction, state, one.items)
            for one in readings
            if (state := current.get(one.extraction.key))
        ]
        items = [item for reading in readings for item in reading.items]
        can_ask = answers is not None and not answers.final
        # The judge is asked only once every check is answered, so that it sees no draft that will be refused.
        checks_open = can_ask and inquiry and inquiry.open
        verdicts = compare(uow, items, None if checks_open else inquiry)
        stored_run.model, pin = submission.spend, submission.pin or stored_run.pin
        if inquiry:
            inquiry.save(uow)
        if can_ask and inquiry and inquiry.open:
            _keep_for_later(uow, pin, readings)
            uow.runs.save(stored_run)
            return inquiry.open
        _conclude(uow, stored_run, pin, readings, verdicts)
        uow.runs.save(stored_run)
        server.leases.release(submission.lease)
    if any(reading.requests for reading in readings):
        rewrite_exports(server)
    return Questions()


def _readings(server: Server, caller: Caller, extractions: list[Extraction]) -> list[_Reading]:
    extractions = list({extraction.key: extraction for extraction in extractions}.values())
    if any(extraction.secrets for extraction in extractions):
        with server.write(caller, "run.redact") as uow:
            current = _current(uow, extractions)
            extractions = [
                blank_secrets(uow, current[one.key], one) for one in extractions if one.key in current
            ]
    with server.read() as uow:
        current = _current(uow, extractions)
        transcripts = uow.transcripts.shared([state.id for state in current.values()])
    readings = []
    for extraction in extractions:
        if (state := current.get(extraction.key)) and state.id in transcripts:
            dialogue = Dialogue(transcripts[state.id].session)
            items = [TrackedCandidate.of(candidate, state, dialogue) for candidate in extraction.candidates]
            readings.append(_Reading(extraction, state, items))
    return readings


def _current(uow: UnitOfWork, extractions: list[Extraction]) -> dict[str, SessionState]:
    """Return by key the sessions whose state has not changed since these extractions began."""
    stored = uow.sessions.many([extraction.key.partition(".")[0] for extraction in extractions])
    keyed = {p.key: p for p in stored.values() if p.state in (State.WAITING, State.FAILED)}
    return {
        extraction.key: state
        for extraction in extractions
        if (state := keyed.get(extraction.key))
        and state.extracted == extraction.start <= extraction.end <= state.turns
    }


def _conclude(
    uow: UnitOfWork, run: Run, pin: str | None, readings: list[_Reading], verdicts: Verdicts
) -> None:
    """Publish the sessions that have all their answers. The others wait, or fail with the model's failure."""
    waiting = [reading for reading in readings if any(item.waits for item in reading.items)]
    behind = {reading.state.partition: reading for reading in waiting}
    # A request to forget must not overtake the statement that it is about.
    causes = {
        reading: reading if reading in waiting else behind[reading.state.partition]
        for reading in readings
        if reading in waiting or (reading.requests and reading.state.partition in behind)
    }
    ready = [reading for reading in readings if reading not in causes]
    _keep_for_later(uow, pin, [reading for reading in readings if reading in causes])
    uow.search.expect(drafts_of(item for reading in ready for item in reading.items))
    for reading in readings:
        cause, reading.state.pin = causes.get(reading), pin
        _publish_session(uow, run, _postponed(reading, cause) if cause else reading, verdicts)
    for transcript in uow.transcripts.with_pending([one.state.id for one in ready if one.items]):
        uow.transcripts.save(transcript.model_copy(update={"pending": {}}))
    for reading in ready:
        _honour(uow, run, reading, verdicts)


def _keep_for_later(uow: UnitOfWork, pin: str | None, readings: list[_Reading]) -> None:
    """Store extractions that wait for answers, so that no later run pays for them again."""
    extractions = {reading.state.id: reading.extraction for reading in readings if reading.items}
    for id, transcript in uow.transcripts.shared(extractions).items():
        candidates = [each for each in extractions[id].candidates if redact(each.text) == each.text]
        kept = extractions[id].model_copy(update={"candidates": candidates, "failure": None})
        if transcript.pending != (pending := {str(pin): kept}):
            uow.transcripts.save(transcript.model_copy(update={"pending": pending}))


def _postponed(reading: _Reading, cause: _Reading) -> _Reading:
    key, start = reading.extraction.key, reading.extraction.start
    extraction = Extraction(key=key, start=start, end=start)
    if failed := next((item.failure for item in cause.items if item.failure), None):
        extraction.failure, extraction.outage = failed.failure, failed.outage
    return _Reading(extraction, reading.state, [])


def _publish_session(uow: UnitOfWork, run: Run, reading: _Reading, verdicts: Verdicts) -> None:
    """Publish a session's drafts, and store its state and its share of the run's counts."""
    state = reading.state
    share = run.tenants.setdefault(uow.ids.tenant(state.tenant), Tally())
    results = [
        publish(uow, item, verdicts) for item in reading.items if not isinstance(item.result, Statement)
    ]
    for tally in (run, share):
        tally.unreadable += reading.extraction.unreadable
        tally.candidates.update(result.outcome for result in results)
        tally.reasons.update(str(result.reason) for result in results if result.outcome is Outcome.REJECTED)
    state.fruitful = bool(reading.items) or (state.fruitful and state.run == run.id)
    _advance(state, reading.extraction)
    state.run = run.id
    if state.cause is not None:
        share.sessions.failed += 1
    if state.state is State.DONE:
        share.sessions.done += 1
    elif state.state is State.EMPTY:
        share.sessions.empty += 1
    uow.sessions.save(state)
    uow.note(state.tenant, state.id, run.id)


def _honour(uow: UnitOfWork, run: Run, reading: _Reading, verdicts: Verdicts) -> None:
    """Carry out a session's requests to forget, and to keep something off the record."""
    for item, request in reading.requests:
        if item.candidate.request is Request.OFF_THE_RECORD:
            take_off_the_record(uow, reading.state, request)
            continue
        if not (hidden := hide(uow, request, verdicts)):
            reject(uow, item, Reason.NOTHING_TO_FORGET)
        for tally in (run, run.tenants[uow.ids.tenant(reading.state.tenant)]):
            tally.hidden += hidden
            tally.candidates[Outcome.REJECTED] += 0 if hidden else 1
            if not hidden:
                tally.reasons[Reason.NOTHING_TO_FORGET.value] += 1


def _advance(state: SessionState, extraction: Extraction) -> None:
    """Set a session's state from its extraction. An outage says nothing about a session, so it is no attempt."""
    state.extracted, state.bookmark = extraction.end, extraction.bookmark or state.bookmark
    state.cause = extraction.failure and redact(extraction.failure[:1000])
    if state.cause:
        state.attempts += 0 if extraction.outage else 1
        state.failed_at = now()
        state.state = State.FAILED if state.attempts < MAX_ATTEMPTS else State.SET_ASIDE
    elif state.extracted < state.turns:
        state.state = State.WAITING
    else:
        state.state = State.DONE if state.fruitful else State.EMPTY
        state.attempts, state.posted = 0, False
