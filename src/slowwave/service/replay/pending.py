"""A replay: another extractor reads the stored sessions, and what it finds waits to be applied or discarded."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import Field

from slowwave.errors import Conflict, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.candidate import Candidate
from slowwave.records.extraction import Extraction, Questions
from slowwave.records.lifecycle import ReplayComparison, Replayed
from slowwave.records.work import Answers, Backlog, State
from slowwave.rules.access import require
from slowwave.service.ingest.runs import for_worker
from slowwave.service.operation import Rehearsed, UnitOfWork
from slowwave.service.publish.requests import blank_secrets
from slowwave.service.replay.plan import ReplayPlan
from slowwave.service.server import Server
from slowwave.store.tables import REPLAYED, SESSIONS
from slowwave.text.redaction import redact

_SESSIONS_AT_ONCE = 100
_READ = [State.DONE, State.EMPTY]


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


class Answered(Answers):
    after: str = ""


class OpenQuestions(Record):
    questions: Questions = Field(default_factory=Questions)
    next: str | None = None


class Discarded(Record):
    sessions: int


def replay_backlog(server: Server, caller: Caller, wanted: Wanted) -> Backlog:
    """A page of the tenant's stored sessions that the replay with this pin has yet to read."""
    with server.operation(caller, "replay.read") as uow:
        _require_pin(uow, wanted.pin)
        shelf = wanted.user and uow.db.shelf(caller.tenant, wanted.user)
        query = """
            SELECT s.id, shelf || s.id AS place, coalesce(r.end, 0) AS start
            FROM sessions s LEFT JOIN replayed r USING (id, shelf)
            WHERE s.tenant = ? AND shelf = coalesce(?, shelf) AND state = ANY(?) AND place > ?
            AND start < (s.body ->> '$.extracted')::INTEGER ORDER BY place LIMIT ?"""
        rows = uow.db.sql(query, caller.tenant, shelf, _READ, wanted.after, wanted.limit)
        stored = uow.db.get_many(SESSIONS, [id for id, _, _ in rows])
        due = [stored[id].model_copy(update={"extracted": start}) for id, _, start in rows]
        return Backlog(sessions=for_worker(uow, due), next=rows[-1][1] if rows else None)


def keep_findings(server: Server, caller: Caller, findings: Findings) -> Record:
    """Store a replay's candidates. Live memory stays as it is."""
    with server.operation(caller, "replay.keep") as uow:
        _require_pin(uow, findings.pin)
        for extraction in findings.extractions:
            progress = uow.db.get(SESSIONS, extraction.key.partition(".")[0])
            if progress is None or (progress.key, progress.tenant) != (extraction.key, caller.tenant):
                continue  # Its words were forgotten or erased meanwhile.
            extraction = blank_secrets(uow, progress, extraction)
            blank = Replayed(
                id=progress.id,
                shelf=progress.shelf,
                tenant=progress.tenant,
                pin=findings.pin,
                checked=findings.checked,
            )
            kept = uow.db.get(REPLAYED, progress.id) or blank
            if kept.end == extraction.start < extraction.end <= progress.extracted:
                kept.end = extraction.end
                kept.candidates += [each for each in extraction.candidates if not _holds_secret(each)]
                uow.db.put(REPLAYED, kept)
                uow.note(progress.tenant, progress.id)
    return Record()


def replay_questions(server: Server, caller: Caller, answered: Answered) -> OpenQuestions:
    """Take a model's answers for one page of the pending replay, and return that page's open questions."""
    with server.operation(caller, "replay.ask") as uow:
        _require_pin(uow, answered.pin)
        page = _page(uow, answered.after)
    if not page:
        return OpenQuestions()
    plan = ReplayPlan(server, page, caller.tenant, answered.given)
    with suppress(Rehearsed), server.operation(caller, "replay.ask") as uow:
        questions = plan.open_questions(uow)
        raise Rehearsed
    with server.operation(caller, "replay.ask") as uow:
        if plan.inquiry and _pin(uow):
            plan.inquiry.save(uow)
    return OpenQuestions(questions=questions, next=page[-1])


def show_replay(server: Server, caller: Caller) -> ReplayComparison:
    """What applying the pending replay would add, lose and change."""
    return _compare(server, caller, "replay.show", apply=False)


def apply_replay(server: Server, caller: Caller) -> ReplayComparison:
    """Make the pending replay live. No model is called."""
    comparison = _compare(server, caller, "replay.apply", apply=True)
    with server.operation(caller, "replay.apply") as uow:
        uow.db.sql("DELETE FROM replayed WHERE tenant = ?", caller.tenant)
        uow.db.sql("DELETE FROM answers WHERE tenant = ? AND replay", caller.tenant)
    return comparison


def discard_replay(server: Server, caller: Caller) -> Discarded:
    """Drop the pending replay."""
    with server.operation(caller, "replay.discard") as uow:
        _pending(uow)
        uow.db.sql("DELETE FROM answers WHERE tenant = ? AND replay", caller.tenant)
        return Discarded(sessions=uow.db.value("DELETE FROM replayed WHERE tenant = ?", caller.tenant))


def _compare(server: Server, caller: Caller, action: str, *, apply: bool) -> ReplayComparison:
    """Showing is applying and rolling back, so the two cannot disagree."""
    with server.operation(caller, action) as uow:
        comparison = ReplayComparison(pin=_pending(uow), applied=apply)
        pages = list(_pages(uow))
    for page in pages:
        plan = ReplayPlan(server, page, caller.tenant)
        with suppress(Rehearsed), server.operation(caller, action) as uow:
            plan.apply(uow, comparison)
            if not apply:
                raise Rehearsed
    return comparison


def _pages(uow: UnitOfWork) -> Iterator[list[str]]:
    after = ""
    while page := _page(uow, after):
        yield page
        after = page[-1]


def _page(uow: UnitOfWork, after: str) -> list[str]:
    """Whole shelves, since a person's sessions must be compared together."""
    query = "SELECT shelf FROM replayed WHERE tenant = ? AND shelf > ? ORDER BY shelf LIMIT ?"
    return sorted({shelf for (shelf,) in uow.db.sql(query, uow.caller.tenant, after, _SESSIONS_AT_ONCE)})


def _pin(uow: UnitOfWork) -> str | None:
    require(uow.caller, Right.OPERATE)
    pin: str | None = uow.db.value("SELECT min(pin) FROM replayed WHERE tenant = ?", uow.caller.tenant)
    return pin


def _pending(uow: UnitOfWork) -> str:
    if (pin := _pin(uow)) is None:
        raise NotFound(f"No replay is pending in tenant {uow.caller.tenant!r}.")
    return pin


def _require_pin(uow: UnitOfWork, pin: str) -> None:
    if _pin(uow) not in (None, pin):
        raise Conflict("A replay with another model or prompt is pending. Apply or discard it first.")


def _holds_secret(candidate: Candidate) -> bool:
    """Guarantee 6: validation would reject it, and until then it must not be stored."""
    return any(
        redact(text) != text for text in (candidate.text, *(cited.quote for cited in candidate.evidence))
    )
