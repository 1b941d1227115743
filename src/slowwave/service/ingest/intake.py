"""Takes sessions in: redacted, turn by turn, and each turn once."""

from typing import Any

from slowwave.errors import Denied, Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.enums import LEFT_OUT
from slowwave.records.extraction import PendingSession
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.records.work import (
    Backlog,
    Delivery,
    Intake,
    SourceCursor,
    State,
)
from slowwave.rules.access import allows, require
from slowwave.rules.dialogue import blanked, with_replies
from slowwave.rules.source import STORED_OF_UNTRUSTED, echoes
from slowwave.service.ingest.merge import Report, SessionMerge
from slowwave.service.server import Server
from slowwave.text.cues import off_the_record
from slowwave.text.redaction import redact
from slowwave.traces.formats.chat import read_session
from slowwave.traces.projects import alias_of


class Accepted(Intake):
    id: str | None = None


class Assignment(Strict):
    user: Name
    sessions: list[Name]


def post_session(server: Server, caller: Caller, session: dict[str, Any]) -> Accepted:
    """Store one session, as OpenAI chat messages with context, and start its consolidation."""
    read = read_session(session)
    # A `source` that the configuration does not know is only a label of the harness's.
    known = {rule.source: False for rule in server.config.policy_of(caller.tenant)}
    known |= {source.name: source.customers for source in server.config.sources}
    source = next((name for name in known if name == session.get("source")), None)
    delivery = Delivery(
        sessions=[read] if read else [], source=source, customers=known.get(source, False), trigger=True
    )
    counts = deliver(server, caller, delivery)
    return Accepted(id=read and read.id, **counts.model_dump())


def deliver(server: Server, caller: Caller, delivery: Delivery) -> Intake:
    """Store sessions whose turns already have their authors."""
    reports = _prepared(server, caller, delivery)
    with server.write(caller, "intake") as uow:
        _check(caller, delivery, [report.session for report in reports])
        counts = SessionMerge(uow, delivery, reports).store()
    if delivery.trigger and counts.stored > counts.unowned:
        server.on_post()
    return counts


def preview(server: Server, caller: Caller, delivery: Delivery) -> Backlog:
    """Return what a worker would be given if these sessions were stored. Nothing is stored."""
    reports = _prepared(server, caller, delivery)
    with server.read(caller, "intake.preview") as uow:
        require(caller, Right.OPERATE)
        merge = SessionMerge(uow, delivery, reports)
    changed = [(merge.states[id], merge.transcripts[id].session) for id in merge.changed]
    return Backlog(
        sessions=[
            PendingSession(key=p.key, session=session, start=p.extracted) for p, session in changed if p.user
        ]
    )


def assign(server: Server, caller: Caller, assignment: Assignment) -> Intake:
    """Give sessions that wait for an owner to a user."""
    with server.write(caller, "intake.assign") as uow:
        require(caller, Right.OPERATE)
        aliases = [uow.ids.alias(caller.tenant, id) for id in assignment.sessions]
        waiting = [each for each in uow.sessions.named(aliases) if each.state is State.UNOWNED]
        if unknown := set(assignment.sessions) - {state.session for state in waiting}:
            raise NotFound(f"No session {min(unknown)!r} waits for an owner in tenant {caller.tenant!r}.")
        if len(waiting) > len(set(aliases)):
            raise Invalid("Several waiting sessions share an id. Ingest each one's file again with --user.")
        transcripts = uow.transcripts.many([state.id for state in waiting])
        stored = 0
        for state in waiting:
            session = transcripts[state.id].session.model_copy(update={"user": assignment.user})
            delivery = Delivery(sessions=[], source=state.source, customers=state.from_customer)
            stored += SessionMerge(uow, delivery, [Report.of(uow.ids, session, session.turns)]).store().stored
    return Intake(stored=stored, unchanged=len(waiting) - stored)


def read_cursor(server: Server, caller: Caller, id: str) -> SourceCursor:
    """Return how much of a source has been stored."""
    with server.read(caller, "source.read") as uow:
        require(caller, Right.OPERATE)
        return uow.cursors.get(id) or SourceCursor(id=id)


def save_cursor(server: Server, caller: Caller, cursor: SourceCursor) -> Record:
    """Record how much of a source has been stored."""
    with server.write(caller, "source.mark") as uow:
        require(caller, Right.OPERATE)
        uow.cursors.put(cursor)
    return Record()


def _prepared(server: Server, caller: Caller, delivery: Delivery) -> list[Report]:
    """Return the sessions with the key's context filled in and their secrets redacted (guarantees 3 and 6)."""
    aliases, reports = server.config.projects, []
    for session in delivery.sessions:
        if LEFT_OUT in (session.project, alias_of(session.project or "", aliases)):
            continue
        redacted = [_redacted(turn) for turn in session.turns]
        update: dict[str, object] = {
            "tenant": session.tenant or caller.tenant,
            "user": session.user or caller.user,
            "agent": caller.agent or session.agent,
            "project": session.project and aliases.get(session.project, session.project),
            "turns": _storable(session, redacted),
            "metadata": {},
        }
        reports.append(Report.of(server.ids, session.model_copy(update=update), redacted))
    return reports


def _storable(session: Session, redacted: list[Turn]) -> list[Turn]:
    """Return the turns as they may be stored: without what was said off the record."""
    turns = list(redacted)
    whole = [
        told if told.author is Author.TOOL else kept for told, kept in zip(session.turns, turns, strict=True)
    ]
    for position, spans in echoes(whole).items():
        turns[position].echoes = spans
    for position in with_replies(turns, off_the_record(turns)):
        turns[position] = blanked(turns[position])
    for told, kept in zip(session.turns, turns, strict=True):
        # An earlier version may have stored it whole.
        if told.author is Author.HUMAN and told.text != kept.text:
            kept.formerly = told.formerly or (told.author, told.text)
    return turns


def _redacted(turn: Turn) -> Turn:
    if turn.author in (Author.HUMAN, Author.ASSISTANT):
        text = redact(turn.text)
    elif len(turn.text) <= 2 * STORED_OF_UNTRUSTED:
        text = redact(turn.text)[:STORED_OF_UNTRUSTED]
    else:  # The word at the cut is dropped: half a secret would not be recognised.
        text = redact(turn.text[: 2 * STORED_OF_UNTRUSTED].rpartition(" ")[0])[:STORED_OF_UNTRUSTED]
    arguments = turn.arguments and redact(turn.arguments[: 2 * STORED_OF_UNTRUSTED])[:STORED_OF_UNTRUSTED]
    return turn.model_copy(update={"text": text, "arguments": arguments, "echoes": [], "place": None})


def _check(caller: Caller, delivery: Delivery, sessions: list[Session]) -> None:
    if delivery.source and not allows(caller, Right.OPERATE, caller.organization):
        raise Denied("Only an operator may name the source of a session.")
    for session in sessions:
        require(caller, Right.REPORT, Scope(tenant=session.tenant, user=session.user, agent=session.agent))
    if not sessions:
        require(caller, Right.REPORT, Scope(tenant=caller.tenant, user=caller.user))
