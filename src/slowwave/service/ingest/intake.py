"""Takes sessions in: redacted, turn by turn, and each turn once."""

from typing import Any

from slowwave.errors import Denied, Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.enums import LEFT_OUT
from slowwave.records.extraction import PendingSession
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.records.work import (
    Backlog,
    Delivery,
    Intake,
    SessionState,
    SourceCursor,
    State,
    Tombstone,
    Transcript,
)
from slowwave.rules.access import allows, require
from slowwave.rules.dialogue import blanked, with_replies
from slowwave.rules.source import STORED_OF_UNTRUSTED, echoes
from slowwave.service.server import Server
from slowwave.service.tombstones import TombstoneSet
from slowwave.store import UnitOfWork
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
    known = {rule.source: False for rule in server.config.policy}
    known |= {source.name: source.customers for source in server.config.sources}
    source = next((name for name in known if name == session.get("source")), None)
    delivery = Delivery(
        sessions=[read] if read else [], source=source, customers=known.get(source, False), trigger=True
    )
    counts = deliver(server, caller, delivery)
    return Accepted(id=read and read.id, **counts.model_dump())


def deliver(server: Server, caller: Caller, delivery: Delivery) -> Intake:
    """Store sessions whose turns already have their authors."""
    sessions = _prepared(server, caller, delivery)
    with server.write(caller, "intake") as uow:
        _check(caller, delivery, sessions)
        counts = _Merge(uow, delivery, sessions).store()
    if delivery.trigger and counts.stored > counts.unowned:
        server.on_post()
    return counts


def preview(server: Server, caller: Caller, delivery: Delivery) -> Backlog:
    """What a worker would be given if these sessions were stored. Nothing is stored."""
    sessions = _prepared(server, caller, delivery)
    with server.read(caller, "intake.preview") as uow:
        require(caller, Right.OPERATE)
        merge = _Merge(uow, delivery, sessions)
    changed = [(merge.progress[id], merge.transcripts[id].session) for id in merge.changed]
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
        if unknown := set(assignment.sessions) - {progress.session for progress in waiting}:
            raise NotFound(f"No session {min(unknown)!r} waits for an owner in tenant {caller.tenant!r}.")
        if len(waiting) > len(set(aliases)):
            raise Invalid("Several waiting sessions share an id. Ingest each one's file again with --user.")
        transcripts = uow.transcripts.many([progress.id for progress in waiting])
        stored = 0
        for progress in waiting:
            session = transcripts[progress.id].session.model_copy(update={"user": assignment.user})
            delivery = Delivery(sessions=[], source=progress.source, customers=progress.from_customer)
            stored += _Merge(uow, delivery, [session]).store().stored
    return Intake(stored=stored, unchanged=len(waiting) - stored)


def read_cursor(server: Server, caller: Caller, id: str) -> SourceCursor:
    """How much of a source has been stored."""
    with server.read(caller, "source.read") as uow:
        require(caller, Right.OPERATE)
        return uow.cursors.get(id) or SourceCursor(id=id)


def save_cursor(server: Server, caller: Caller, cursor: SourceCursor) -> Record:
    """Record how much of a source has been stored."""
    with server.write(caller, "source.mark") as uow:
        require(caller, Right.OPERATE)
        uow.cursors.put(cursor)
    return Record()


def _prepared(server: Server, caller: Caller, delivery: Delivery) -> list[Session]:
    """Guarantees 3 and 6: the key fills in the context, and secrets go before anything is kept."""
    aliases = server.config.projects
    return [
        session.model_copy(
            update={
                "tenant": session.tenant or caller.tenant,
                "user": session.user or caller.user,
                "agent": caller.agent or session.agent,
                "project": session.project and aliases.get(session.project, session.project),
                "turns": _storable(session),
                "metadata": {},
            }
        )
        for session in delivery.sessions
        if alias_of(session.project or "", aliases) != LEFT_OUT and session.project != LEFT_OUT
    ]


def _storable(session: Session) -> list[Turn]:
    """Return the turns as they may be stored: without secrets, and without what was said off the record."""
    turns = [_redacted(turn, session) for turn in session.turns]
    whole = [
        told if told.author is Author.TOOL else kept for told, kept in zip(session.turns, turns, strict=True)
    ]
    for position, spans in echoes(whole).items():
        turns[position].echoes = spans
    for position in with_replies(turns, off_the_record(turns)):
        turns[position] = blanked(turns[position])
    for told, kept in zip(session.turns, turns, strict=True):
        if (
            told.author is Author.HUMAN and told.text != kept.text
        ):  # An earlier version may have stored it whole.
            kept.formerly = told.formerly or (told.author, told.text)
    return turns


def _redacted(turn: Turn, session: Session) -> Turn:
    if turn.author in (Author.HUMAN, Author.ASSISTANT):
        text = redact(turn.text)
    elif len(turn.text) <= 2 * STORED_OF_UNTRUSTED:
        text = redact(turn.text)[:STORED_OF_UNTRUSTED]
    else:  # The word at the cut is dropped: half a secret would not be recognised.
        text = redact(turn.text[: 2 * STORED_OF_UNTRUSTED].rpartition(" ")[0])[:STORED_OF_UNTRUSTED]
    arguments = turn.arguments and redact(turn.arguments[: 2 * STORED_OF_UNTRUSTED])[:STORED_OF_UNTRUSTED]
    return turn.model_copy(
        update={"text": text, "arguments": arguments, "echoes": [], "at": session.time_of(turn)}
    )


def _as_first_read(turn: Turn) -> Turn:
    return (
        turn.model_copy(update={"author": turn.formerly[0], "text": turn.formerly[1]})
        if turn.formerly
        else turn
    )


def _check(caller: Caller, delivery: Delivery, sessions: list[Session]) -> None:
    if delivery.source and not allows(caller, Right.OPERATE, caller.organization):
        raise Denied("Only an operator may name the source of a session.")
    for session in sessions:
        require(caller, Right.REPORT, Scope(tenant=session.tenant, user=session.user, agent=session.agent))
    if not sessions:
        require(caller, Right.REPORT, Scope(tenant=caller.tenant, user=caller.user))


class _Merge:
    """Sessions joined to what is stored of them. Nothing is written before `store`."""

    def __init__(self, uow: UnitOfWork, delivery: Delivery, sessions: list[Session]) -> None:
        self._uow, self._delivery, self._at = uow, delivery, now()
        sessions = [session for session in sessions if session.turns]
        blanks = [self._blank(session) for session in sessions]
        ids = {blank.id for blank in blanks}
        self._adopted = {self._unowned_id(session) for session in sessions if session.user}
        self._adopted |= self._strays(sessions) - ids
        self.progress = uow.sessions.many(ids | self._adopted)
        self.transcripts = uow.transcripts.many(ids & self.progress.keys())
        partitions = {
            partition for blank in blanks for partition in (blank.partition, uow.ids.tenant(blank.tenant))
        }
        self._tombstones = TombstoneSet(uow, partitions, ids)
        self._silenced: list[Tombstone] = []
        self.changed: set[str] = set()
        self._total = len(ids)
        assigned = self._assigned([blank for blank in blanks if blank.user is None])
        for blank, session in zip(blanks, sessions, strict=True):
            if any(
                all(self._is_known(turn, seen) for turn in session.turns)
                for seen in assigned.get(blank.id, ())
            ):
                continue
            progress = self.progress.setdefault(blank.id, blank)
            progress.assigned |= bool(session.user) and blank.unowned in self.progress
            if turns := self._new_turns(progress, session):
                self._append(progress, session, turns)

    def store(self) -> Intake:
        uow = self._uow
        for id in self.changed:
            progress = self.progress[id]
            uow.sessions.save(progress)
            uow.transcripts.save(self.transcripts[id])
            uow.note(progress.tenant, id)
        for id in self._adopted & self.progress.keys():
            uow.sessions.delete(id)
            uow.transcripts.delete(id)
        for tombstone in self._silenced:
            uow.tombstones.put(tombstone)
        unowned = sum(self.progress[id].user is None for id in self.changed - self._adopted)
        return Intake(stored=len(self.changed), unchanged=self._total - len(self.changed), unowned=unowned)

    def _assigned(self, unowned: list[SessionState]) -> dict[str | None, list[set[str]]]:
        """Return the turns of sessions that were given an owner, so that their trace does not wait again."""
        aliases, found = [blank.alias for blank in unowned], dict[str | None, list[set[str]]]()
        for progress in self._uow.sessions.named(aliases):
            if progress.assigned:
                found.setdefault(progress.unowned, []).append(set(progress.seen))
        return found

    def _turn_hash(self, turn: Turn) -> str:
        """Return a turn's hash. Only a person's text counts, since exporters reformat that of other turns."""
        return self._uow.ids.digest(turn.id, turn.author, turn.text if turn.author is Author.HUMAN else None)

    def _is_known(self, turn: Turn, hashes: set[str]) -> bool:
        """Tell whether a turn is among these, as it is now or as an earlier version read it."""
        return any(self._turn_hash(reading) in hashes for reading in (turn, _as_first_read(turn)))

    def _strays(self, sessions: list[Session]) -> set[str]:
        """Return the copies that wait in the default tenant, from when this source's mapping found no tenant."""
        if not (source := self._delivery.source):
            return set()
        tenant = self._uow.caller.tenant
        ids = [
            self._unowned_id(s.model_copy(update={"tenant": tenant})) for s in sessions if s.tenant != tenant
        ]
        return {id for id, stray in self._uow.sessions.many(ids).items() if stray.source == source}

    def _unowned_id(self, session: Session) -> str:
        """Return the id of a session with no owner. Its first words tell it from a stranger's of the same id."""
        first = next((turn.text for turn in session.turns if turn.author is Author.HUMAN), None)
        return self._uow.ids.digest("unowned", session.tenant, session.id, first)

    def _blank(self, session: Session) -> SessionState:
        ids, tenant, user = self._uow.ids, str(session.tenant), session.user
        return SessionState(
            id=ids.session(tenant, user, session.id) if user else self._unowned_id(session),
            partition=ids.partition(tenant, user),
            alias=ids.alias(tenant, session.id),
            unowned=self._unowned_id(session),
            tenant=tenant,
            user=user,
            session=session.id,
            source=self._delivery.source,
        )

    def _new_turns(self, progress: SessionState, session: Session) -> list[Turn]:
        ids, tombstones = self._uow.ids, self._tombstones
        forgotten = tombstones.hashes(progress.id)
        known = {*progress.seen, *forgotten}
        partitions = (progress.partition, ids.tenant(progress.tenant))
        turns, silenced = [], []
        for turn in session.turns:
            if self._is_known(turn, known):
                continue
            mark, turn = self._turn_hash(turn), turn.model_copy(update={"formerly": None})
            known.add(mark)
            if tombstones.silences(partitions, turn.at):
                silenced.append(mark)
                continue
            progress.seen.append(mark)
            turns.append(tombstones.scrub(progress.partition, progress.id, turn))
            progress.scrubbed |= turns[-1] is not turn
        if silenced:
            self._silenced.append(
                Tombstone(id=progress.id, partition=progress.partition, hashes=[*forgotten, *silenced])
            )
        progress.scrubbed |= bool(forgotten or silenced)
        return turns

    def _append(self, progress: SessionState, session: Session, turns: list[Turn]) -> None:
        earlier = self.transcripts[progress.id].session if progress.id in self.transcripts else None
        kept = earlier.turns if earlier else []
        taken = {turn.id for turn in kept}
        for turn in turns:
            if turn.id in taken:
                turn.id = f"{turn.id[:1000]}~{len(kept)}"
            taken.add(turn.id)
            kept.append(turn)
        ended_at = session.ended_at or progress.ended_at
        whole = (earlier or session).model_copy(update={"turns": kept, "ended_at": ended_at})
        # A session that two agents reported belongs to neither, so that each stays within its ceiling.
        if session.agent not in (None, whole.agent):
            whole.agent = None
        pending = self.transcripts[progress.id].pending if earlier else {}
        self.transcripts[progress.id] = Transcript(
            id=progress.id, partition=progress.partition, session=whole, pending=pending
        )
        progress.turns, progress.ended_at, progress.received_at = len(kept), ended_at, self._at
        progress.state = State.WAITING if progress.user else State.UNOWNED
        progress.from_customer |= self._delivery.customers or session.customers
        progress.posted |= self._delivery.trigger
        self.changed.add(progress.id)
