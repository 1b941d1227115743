"""A replay: another extractor reads the stored sessions, and what it finds waits to be applied or discarded."""

from collections.abc import Iterator

from pydantic import Field

from slowwave.errors import Conflict, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.candidate import Candidate
from slowwave.records.extraction import Extraction
from slowwave.records.lifecycle import ReplayComparison, Replayed
from slowwave.records.work import Backlog, PageAnswers, PageQuestions
from slowwave.rules.access import require
from slowwave.service.ingest.runs import for_worker
from slowwave.service.publish.requests import blank_secrets
from slowwave.service.replay.plan import ReplayPlan
from slowwave.service.server import Server
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact

_SESSIONS_AT_ONCE = 100


class Wanted(Strict):
    pin: Name
    user: Name | None = None
    after: str = ""
    limit: int = Field(default=32, ge=1, le=1000)


class Findings(Strict):
    pin: Name
    extractions: list[Extraction] = Field(default_factory=list)
    checked: bool = False
    """A model will check and judge them."""


class Discarded(Record):
    sessions: int


def replay_backlog(server: Server, caller: Caller, wanted: Wanted) -> Backlog:
    """Return a page of the tenant's stored sessions that the replay with this pin has yet to read."""
    with server.read(caller, "replay.read") as uow:
        _require_pin(uow, wanted.pin)
        partition = wanted.user and uow.ids.partition(caller.tenant, wanted.user)
        rows = uow.replays.backlog(caller.tenant, partition, wanted.after, wanted.limit)
        stored = uow.sessions.many([id for id, _, _ in rows])
        due = [stored[id].model_copy(update={"extracted": start}) for id, _, start in rows if id in stored]
        return Backlog(sessions=for_worker(uow, due), next=rows[-1][1] if rows else None)


def keep_findings(server: Server, caller: Caller, findings: Findings) -> Record:
    """Store a replay's candidates. Live memory stays as it is."""
    with server.write(caller, "replay.keep") as uow:
        _require_pin(uow, findings.pin)
        for extraction in findings.extractions:
            state = uow.sessions.get(extraction.key.partition(".")[0])
            if state is None or (state.key, state.tenant) != (extraction.key, caller.tenant):
                continue  # Its words were forgotten or erased meanwhile.
            extraction = blank_secrets(uow, state, extraction)
            blank = Replayed(
                id=state.id,
                partition=state.partition,
                tenant=state.tenant,
                pin=findings.pin,
                checked=findings.checked,
            )
            kept = uow.replays.get(state.id) or blank
            if kept.end == extraction.start < extraction.end <= state.extracted:
                kept.end = extraction.end
                kept.candidates += [each for each in extraction.candidates if not _holds_secret(each)]
                uow.replays.save(kept)
                uow.note(state.tenant, state.id)
    return Record()


def replay_questions(server: Server, caller: Caller, answered: PageAnswers) -> PageQuestions:
    """Take a model's answers for one page of the pending replay, and return that page's open questions."""
    with server.read(caller, "replay.ask") as uow:
        _require_pin(uow, answered.pin)
        page = _page(uow, answered.after)
    if not page:
        return PageQuestions()
    plan = ReplayPlan(server, page, caller.tenant, answered.given)
    with server.store.preview(caller) as uow:
        questions = plan.open_questions(uow)
    with server.write(caller, "replay.ask") as uow:
        if plan.inquiry and _pin(uow):
            plan.inquiry.save(uow)
    return PageQuestions(questions=questions, next=page[-1])


def show_replay(server: Server, caller: Caller) -> ReplayComparison:
    """Return what applying the pending replay would add, lose and change."""
    return _compare(server, caller, "replay.show", apply=False)


def apply_replay(server: Server, caller: Caller) -> ReplayComparison:
    """Make the pending replay live. No model is called."""
    comparison = _compare(server, caller, "replay.apply", apply=True)
    with server.write(caller, "replay.apply") as uow:
        uow.replays.discard(caller.tenant)
        uow.answers.discard_replay(caller.tenant)
    return comparison


def discard_replay(server: Server, caller: Caller) -> Discarded:
    """Drop the pending replay."""
    with server.write(caller, "replay.discard") as uow:
        _pending(uow)
        uow.answers.discard_replay(caller.tenant)
        return Discarded(sessions=uow.replays.discard(caller.tenant))


def _compare(server: Server, caller: Caller, action: str, *, apply: bool) -> ReplayComparison:
    """Apply the replay, or preview that. Both run the same code, so they cannot disagree."""
    with server.read(caller, action) as uow:
        preview = ReplayComparison(pin=_pending(uow), applied=False)
        pages = list(_pages(uow))
    applied = ReplayComparison(pin=preview.pin, applied=True)
    for page in pages:
        with server.store.preview(caller) as uow:  # Before a write too, which then finds its verdicts cached.
            ReplayPlan(server, page, caller.tenant).apply(uow, preview)
        if apply:
            plan = ReplayPlan(server, page, caller.tenant)
            with server.write(caller, action) as uow:
                plan.apply(uow, applied)
    return applied if apply else preview


def _pages(uow: UnitOfWork) -> Iterator[list[str]]:
    after = ""
    while page := _page(uow, after):
        yield page
        after = page[-1]


def _page(uow: UnitOfWork, after: str) -> list[str]:
    """Return the next partitions. They come whole, since a person's sessions must be compared together."""
    return uow.replays.next_partitions(uow.caller.tenant, after, _SESSIONS_AT_ONCE)


def _pin(uow: UnitOfWork) -> str | None:
    require(uow.caller, Right.OPERATE)
    return uow.replays.pin(uow.caller.tenant)


def _pending(uow: UnitOfWork) -> str:
    if (pin := _pin(uow)) is None:
        raise NotFound(f"No replay is pending in tenant {uow.caller.tenant!r}.")
    return pin


def _require_pin(uow: UnitOfWork, pin: str) -> None:
    if _pin(uow) not in (None, pin):
        raise Conflict("A replay with another model or prompt is pending. Apply or discard it first.")


def _holds_secret(candidate: Candidate) -> bool:
    """Return whether a candidate holds a secret, and so must not be stored even until validation rejects it."""
    return any(
        redact(text) != text for text in (candidate.text, *(cited.quote for cited in candidate.evidence))
    )
