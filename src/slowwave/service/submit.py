"""What a worker extracted becomes memory. Guarantee 7: a session's progress commits with its results."""

from dataclasses import dataclass

from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.records.candidate import Outcome, Reason
from slowwave.records.extraction import Extraction, Pair, Verdict
from slowwave.records.memory import Memory
from slowwave.records.session import Session
from slowwave.records.work import Progress, Questions, Run, State, Submission, Tally
from slowwave.rules.access import require
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.episodes import episode_of
from slowwave.rules.routing import route
from slowwave.runtime.config import Config
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.publish import Checked, check, conclude, prepare
from slowwave.service.reconcile import anticipate, open_pairs, settle
from slowwave.service.runs import open_run
from slowwave.store.tables import RUNS, SESSIONS, TRANSCRIPTS, VERDICTS, Judged
from slowwave.text.redaction import redact

MAX_ATTEMPTS = 3
"""A session that fails this often is set aside."""


@dataclass
class _Reading:
    extraction: Extraction
    checked: list[Checked]
    episode: Memory | None

    @property
    def drafts(self) -> list[Memory]:
        return [each.draft for each in self.checked if isinstance(each.draft, Memory)]


@dataclass
class _Batch:
    """Validated extractions. They wait in their lease while a model judges, so as to be validated once."""

    config: Config
    readings: list[_Reading]
    pairs: list[Pair] | None = None

    @property
    def drafts(self) -> list[Memory]:
        return [draft for reading in self.readings for draft in reading.drafts]

    def holds_for(self, config: Config, extractions: list[Extraction]) -> bool:
        """A key changes when words are forgotten. Who may edit a shared scope can change at any time."""
        same = config is self.config and extractions == [reading.extraction for reading in self.readings]
        return same and all(draft.scope.user for draft in self.drafts)


def submit(owner: Owner, caller: Caller, run: str, submission: Submission) -> Questions:
    """Hand in extractions. Sending one twice changes nothing.

    With `model_judges`, the answer may hold pairs to judge. Nothing is stored then: send the same
    extractions again with the `verdicts`.
    """
    require(caller, Right.WORK)
    batch = _validated(owner, submission)
    with owner.operation(caller, "run.submit") as op:
        record = open_run(op, run)
        current = _current(owner, submission.extractions)
        if any(reading.extraction.key not in current for reading in batch.readings):
            batch = _Batch(batch.config, [one for one in batch.readings if one.extraction.key in current])
        verdicts, unjudged = _verdicts(op, submission, batch)
        if unjudged and submission.verdicts is None:
            owner.leases.attach(submission.lease, batch)
            return Questions(pairs=unjudged)
        failed = {pair.shelf for pair in unjudged if (submission.verdicts or {}).get(pair.id, "") is None}
        anticipate(op, batch.drafts)
        for reading in batch.readings:
            progress = current[reading.extraction.key]
            held = progress.shelf in failed and reading.drafts and progress.attempts + 1 < MAX_ATTEMPTS
            _settle(op, record, _unjudged(reading) if held else reading, progress, verdicts)
        record.model = submission.spend
        op.db.put(RUNS, record)
        owner.leases.release(submission.lease)
    return Questions()


def _validated(owner: Owner, submission: Submission) -> _Batch:
    config = owner.config
    extractions = list({extraction.key: extraction for extraction in submission.extractions}.values())
    with owner.lock:
        waiting = owner.leases.attached.pop(submission.lease, None)
        if isinstance(waiting, _Batch) and waiting.holds_for(config, extractions):
            return waiting
        current = _current(owner, extractions)
        transcripts = owner.db.get_many(TRANSCRIPTS, [progress.id for progress in current.values()])
    readings = [
        _read(owner, extraction, progress, transcripts[progress.id].session)
        for extraction in extractions
        if (progress := current.get(extraction.key))
    ]
    prepare(owner, (draft for reading in readings for draft in (*reading.drafts, reading.episode)))
    return _Batch(config, readings)


def _current(owner: Owner, extractions: list[Extraction]) -> dict[str, Progress]:
    """By key, the sessions that still stand where these extractions began."""
    stored = owner.db.get_many(SESSIONS, [extraction.key.partition(".")[0] for extraction in extractions])
    keyed = {p.key: p for p in stored.values() if p.state in (State.WAITING, State.FAILED)}
    return {
        extraction.key: progress
        for extraction in extractions
        if (progress := keyed.get(extraction.key))
        and progress.extracted == extraction.start <= extraction.end <= progress.turns
    }


def _read(owner: Owner, extraction: Extraction, progress: Progress, session: Session) -> _Reading:
    dialogue, policy = Dialogue(session), owner.config.policy
    checked = [check(owner, policy, candidate, progress, dialogue) for candidate in extraction.candidates]
    episode = episode_of(dialogue, extraction.start, extraction.end)
    routed = episode and route(episode, policy=policy, source=progress.source)
    return _Reading(extraction, checked, None if isinstance(routed, Reason) else routed)


def _verdicts(op: Operation, submission: Submission, batch: _Batch) -> tuple[dict[str, Verdict], list[Pair]]:
    """The model's verdicts, old and new, and the pairs that it has not been asked."""
    if not submission.model_judges:
        return {}, []
    pairs = batch.pairs = batch.pairs or open_pairs(op, batch.drafts)
    verdicts = {id: judged.verdict for id, judged in op.db.get_many(VERDICTS, [p.id for p in pairs]).items()}
    for pair in pairs:
        if pair.id not in verdicts and (verdict := (submission.verdicts or {}).get(pair.id)):
            verdicts[pair.id] = verdict
            op.db.put(VERDICTS, Judged(id=pair.id, shelf=pair.shelf, verdict=verdict))
    return verdicts, [pair for pair in pairs if pair.id not in verdicts]


def _unjudged(reading: _Reading) -> _Reading:
    """An outage must not decide what is remembered. Only on the last attempt does the built-in judge step in."""
    key, start = reading.extraction.key, reading.extraction.start
    failure = "the model failed when it was asked to compare statements"
    return _Reading(Extraction(key=key, start=start, end=start, failure=failure), [], None)


def _settle(
    op: Operation, run: Run, reading: _Reading, progress: Progress, verdicts: dict[str, Verdict]
) -> None:
    share = run.tenants.setdefault(op.db.tenant(progress.tenant), Tally())
    results = [conclude(op, checked, verdicts) for checked in reading.checked]
    if reading.episode:
        settle(op, reading.episode)
    for tally in (run, share):
        tally.candidates.update(result.outcome for result in results)
        tally.reasons.update(str(result.reason) for result in results if result.outcome is Outcome.REJECTED)
    progress.fruitful = bool(results) or (progress.fruitful and progress.run == run.id)
    _advance(progress, reading.extraction, run)
    progress.run, progress.pin = run.id, run.pin
    share.sessions.done += progress.state is State.DONE
    share.sessions.empty += progress.state is State.EMPTY
    share.sessions.failed += progress.cause is not None
    op.db.put(SESSIONS, progress)
    op.note(progress.tenant, progress.id)


def _advance(progress: Progress, extraction: Extraction, run: Run) -> None:
    """Posted sessions are tried every few minutes, so one outage would use up all their attempts."""
    progress.extracted = extraction.end
    progress.cause = extraction.failure and redact(extraction.failure[:1000])
    if progress.cause:
        progress.attempts += not (run.posted_only and extraction.outage)
        progress.failed_at = now()
        progress.state = State.FAILED if progress.attempts < MAX_ATTEMPTS else State.SET_ASIDE
    elif progress.extracted < progress.turns:
        progress.state = State.WAITING
    else:
        progress.state = State.DONE if progress.fruitful else State.EMPTY
        progress.attempts, progress.posted = 0, False
