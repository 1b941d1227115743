"""A replay: another extractor reads the stored sessions, and what it finds waits to be applied or discarded."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import Field

from slowwave.errors import Conflict, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.candidate import Candidate
from slowwave.records.extraction import Extraction, Questions
from slowwave.records.lifecycle import Comparison, Replayed
from slowwave.records.work import Answers, Backlog, State
from slowwave.rules.access import require
from slowwave.service.operation import Operation, Rehearsed
from slowwave.service.owner import Owner
from slowwave.service.requests import blank_secrets
from slowwave.service.revision import Revision
from slowwave.service.runs import as_unread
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


def replay_backlog(owner: Owner, caller: Caller, wanted: Wanted) -> Backlog:
    """A page of the tenant's stored sessions that the replay with this pin has yet to read."""
    with owner.operation(caller, "replay.read") as op:
        _require_pin(op, wanted.pin)
        shelf = wanted.user and op.db.shelf(caller.tenant, wanted.user)
        query = """
            SELECT s.id, shelf || s.id AS place, coalesce(r.end, 0) AS start
            FROM sessions s LEFT JOIN replayed r USING (id, shelf)
            WHERE s.tenant = ? AND shelf = coalesce(?, shelf) AND state = ANY(?) AND place > ?
            AND start < (s.body ->> '$.extracted')::INTEGER ORDER BY place LIMIT ?"""
        rows = op.db.sql(query, caller.tenant, shelf, _READ, wanted.after, wanted.limit)
        stored = op.db.get_many(SESSIONS, [id for id, _, _ in rows])
        due = [stored[id].model_copy(update={"extracted": start}) for id, _, start in rows]
        return Backlog(sessions=as_unread(op, due), next=rows[-1][1] if rows else None)


def keep_findings(owner: Owner, caller: Caller, findings: Findings) -> Record:
    """Store a replay's candidates. Live memory stays as it is."""
    with owner.operation(caller, "replay.keep") as op:
        _require_pin(op, findings.pin)
        for extraction in findings.extractions:
            progress = op.db.get(SESSIONS, extraction.key.partition(".")[0])
            if progress is None or (progress.key, progress.tenant) != (extraction.key, caller.tenant):
                continue  # Its words were forgotten or erased meanwhile.
            extraction = blank_secrets(op, progress, extraction)
            blank = Replayed(
                id=progress.id,
                shelf=progress.shelf,
                tenant=progress.tenant,
                pin=findings.pin,
                checked=findings.checked,
            )
            kept = op.db.get(REPLAYED, progress.id) or blank
            if kept.end == extraction.start < extraction.end <= progress.extracted:
                kept.end = extraction.end
                kept.candidates += [each for each in extraction.candidates if not _holds_secret(each)]
                op.db.put(REPLAYED, kept)
                op.note(progress.tenant, progress.id)
    return Record()


def replay_questions(owner: Owner, caller: Caller, answered: Answered) -> OpenQuestions:
    """Take a model's answers for one page of the pending replay, and return that page's open questions."""
    with owner.operation(caller, "replay.ask") as op:
        _require_pin(op, answered.pin)
        page = _page(op, answered.after)
    if not page:
        return OpenQuestions()
    revision = Revision(owner, page, caller.tenant, answered.given)
    with suppress(Rehearsed), owner.operation(caller, "replay.ask") as op:
        questions = revision.open_questions(op)
        raise Rehearsed
    with owner.operation(caller, "replay.ask") as op:
        if revision.inquiry and _pin(op):
            revision.inquiry.save(op)
    return OpenQuestions(questions=questions, next=page[-1])


def show_replay(owner: Owner, caller: Caller) -> Comparison:
    """What applying the pending replay would add, lose and change."""
    return _compare(owner, caller, "replay.show", apply=False)


def apply_replay(owner: Owner, caller: Caller) -> Comparison:
    """Make the pending replay live. No model is called."""
    comparison = _compare(owner, caller, "replay.apply", apply=True)
    with owner.operation(caller, "replay.apply") as op:
        op.db.sql("DELETE FROM replayed WHERE tenant = ?", caller.tenant)
        op.db.sql("DELETE FROM answers WHERE tenant = ? AND replay", caller.tenant)
    return comparison


def discard_replay(owner: Owner, caller: Caller) -> Discarded:
    """Drop the pending replay."""
    with owner.operation(caller, "replay.discard") as op:
        _pending(op)
        op.db.sql("DELETE FROM answers WHERE tenant = ? AND replay", caller.tenant)
        return Discarded(sessions=op.db.value("DELETE FROM replayed WHERE tenant = ?", caller.tenant))


def _compare(owner: Owner, caller: Caller, action: str, *, apply: bool) -> Comparison:
    """Showing is applying and rolling back, so the two cannot disagree."""
    with owner.operation(caller, action) as op:
        comparison = Comparison(pin=_pending(op), applied=apply)
        pages = list(_pages(op))
    for page in pages:
        revision = Revision(owner, page, caller.tenant)
        with suppress(Rehearsed), owner.operation(caller, action) as op:
            revision.apply(op, comparison)
            if not apply:
                raise Rehearsed
    return comparison


def _pages(op: Operation) -> Iterator[list[str]]:
    after = ""
    while page := _page(op, after):
        yield page
        after = page[-1]


def _page(op: Operation, after: str) -> list[str]:
    """Whole shelves, since a person's sessions must be compared together."""
    query = "SELECT shelf FROM replayed WHERE tenant = ? AND shelf > ? ORDER BY shelf LIMIT ?"
    return sorted({shelf for (shelf,) in op.db.sql(query, op.caller.tenant, after, _SESSIONS_AT_ONCE)})


def _pin(op: Operation) -> str | None:
    require(op.caller, Right.OPERATE)
    pin: str | None = op.db.value("SELECT min(pin) FROM replayed WHERE tenant = ?", op.caller.tenant)
    return pin


def _pending(op: Operation) -> str:
    if (pin := _pin(op)) is None:
        raise NotFound(f"No replay is pending in tenant {op.caller.tenant!r}.")
    return pin


def _require_pin(op: Operation, pin: str) -> None:
    if _pin(op) not in (None, pin):
        raise Conflict("A replay with another model or prompt is pending. Apply or discard it first.")


def _holds_secret(candidate: Candidate) -> bool:
    """Guarantee 6: validation would reject it, and until then it must not be stored."""
    return any(
        redact(text) != text for text in (candidate.text, *(cited.quote for cited in candidate.evidence))
    )
