"""Joins reported sessions to what is stored of them, so that each turn is taken in once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from slowwave.records.base import now
from slowwave.records.scope import PLACE, Context
from slowwave.records.session import Author, Session, Turn
from slowwave.records.work import Delivery, Intake, SessionState, State, Tombstone, Transcript
from slowwave.rules.dialogue import blanked
from slowwave.rules.turn_identity import Alignment, id_hash, read_marks, search_key, words_hash
from slowwave.service.tombstones import SENTENCE, TimeSpan, TombstoneSet
from slowwave.store import Ids, UnitOfWork

LONGEST_SESSION = timedelta(days=1)
"""How long before its end a turn may have been said, when nothing else tells."""
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_SPOKEN = (Author.HUMAN, Author.ASSISTANT)
_BRANCH = 3
"""A report that opens with this many turns of a session with forgotten words is a branch of that session."""


class Report(NamedTuple):
    session: Session
    words: list[str]
    """The hash of each turn's words, taken before any was blanked as off the record."""

    @classmethod
    def of(cls, ids: Ids, session: Session, turns: list[Turn]) -> "Report":
        return cls(session, [words_hash(ids.digest, turn) for turn in turns])


class SessionMerge:
    """Merges reported sessions into the stored ones. Nothing is written before `store`."""

    def __init__(self, uow: UnitOfWork, delivery: Delivery, reports: list[Report]) -> None:
        self._uow, self._delivery = uow, delivery
        reports = [report for report in reports if report.session.turns]
        sessions = [report.session for report in reports]
        blanks = [self._blank(session) for session in sessions]
        ids = {blank.id for blank in blanks}
        self._adopted = {self._unowned_id(session) for session in sessions if session.user}
        self._adopted |= self._strays(sessions) - ids
        self.states = uow.sessions.many(ids | self._adopted)
        self.transcripts = uow.transcripts.shared(ids & self.states.keys())
        partitions = {each for blank in blanks for each in (blank.partition, uow.ids.tenant(blank.tenant))}
        self._tombstones = TombstoneSet(uow, partitions, ids)
        self._silenced: dict[str, Tombstone] = {}
        self._silenced_turns = 0
        self.changed: set[str] = set()
        self._reported: set[str] = set()
        self._holders = self._find_holders(reports, partitions)
        assigned = self._assigned([blank for blank in blanks if blank.user is None])
        for blank, report in zip(blanks, reports, strict=True):
            if any(not self._align(each.id, each, report).new_marks() for each in assigned.get(blank.id, ())):
                self._reported.add(blank.id)
            else:
                self._add(self._continued(blank, report), report)

    def store(self) -> Intake:
        uow = self._uow
        for id in self.changed:
            state = self.states[id]
            uow.sessions.save(state)
            uow.transcripts.save(self.transcripts[id])
            uow.note(state.tenant, id)
        for id in self._adopted & self.states.keys():
            uow.sessions.delete(id)
            uow.transcripts.delete(id)
        for tombstone in self._silenced.values():
            uow.tombstones.put(tombstone)
        unowned = sum(self.states[id].user is None for id in self.changed - self._adopted)
        return Intake(
            stored=len(self.changed),
            unchanged=len(self._reported - self.changed),
            unowned=unowned,
            silenced=self._silenced_turns,
        )

    # Which session a report belongs to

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

    def _unowned_id(self, session: Session) -> str:
        """Return the id of a session with no owner. Its first words tell it from a stranger's of the same id."""
        first = next((turn.text for turn in session.turns if turn.author is Author.HUMAN), None)
        return self._uow.ids.digest("unowned", session.tenant, session.id, first)

    def _assigned(self, unowned: list[SessionState]) -> dict[str | None, list[SessionState]]:
        """Return the sessions that were given an owner, so that their trace does not wait again."""
        found = defaultdict(list)
        for state in self._uow.sessions.named([blank.alias for blank in unowned]):
            if state.assigned:
                found[state.unowned].append(state)
        return found

    def _strays(self, sessions: list[Session]) -> set[str]:
        """Return the copies that wait in the default tenant, from when this source's mapping found no tenant."""
        if not (source := self._delivery.source):
            return set()
        tenant = self._uow.caller.tenant
        ids = [
            self._unowned_id(s.model_copy(update={"tenant": tenant})) for s in sessions if s.tenant != tenant
        ]
        return {id for id, stray in self._uow.sessions.many(ids).items() if stray.source == source}

    def _opening(self, report: Report) -> list[str]:
        """Return the keys of the first thing said in a person's report that has no session id."""
        if report.session.anonymous and report.session.user:
            for turn, words in zip(report.session.turns, report.words, strict=True):
                if turn.author in _SPOKEN:
                    human = turn.author is Author.HUMAN
                    return [words, id_hash(self._uow.ids.digest, turn)] if human else [words]
        return []

    def _find_holders(self, reports: list[Report], partitions: set[str]) -> dict[tuple[str, str], set[str]]:
        """Return the ids of the stored or deleted sessions that hold each opening, by partition and opening."""
        holders: dict[tuple[str, str], set[str]] = defaultdict(set)
        if not (keys := {key for report in reports for key in self._opening(report)}):
            return holders
        stored = self._uow.sessions.holding(partitions, keys)
        marked = [(each.id, each.partition, each.seen) for each in stored] + [
            (each.id, each.partition, each.hashes)
            for each in self._tombstones.tombstones.values()
            if not each.id.startswith(SENTENCE)
        ]
        for id, partition, marks in marked:
            for key in keys.intersection(map(search_key, marks)):
                holders[partition, key].add(id)
        known = {each.id: each for each in stored} | self.states
        self.states |= self._uow.sessions.many(set().union(*holders.values()) - known.keys()) | known
        return holders

    def _continued(self, blank: SessionState, report: Report) -> SessionState:
        """Return a report's session. One with no id belongs to the session that it is a copy or a sequel of."""
        if blank.id not in self.states and not self._gone(blank.id):
            held = {
                id for key in self._opening(report) for id in self._holders.get((blank.partition, key), ())
            }
            overlaps = ((self._overlap(id, report), id in self.states, id) for id in held)
            overlap, stored, id = max(overlaps, default=(0, False, ""))
            if overlap and stored:
                return self.states[id]
            if overlap:
                self._silence(blank, self._gone(id))
        state = self.states.setdefault(blank.id, blank)
        state.assigned |= bool(blank.user) and blank.unowned in self.states
        return state

    def _overlap(self, id: str, report: Report) -> int:
        """Return how many turns a report shares with a session, or 0 if it is a conversation that only opens alike."""
        session, state = report.session, self.states.get(id)
        alignment = self._align(id, state, report)
        found = zip(session.turns, report.words, alignment.found, strict=True)
        spoken = [(turn, words, mark) for turn, words, mark in found if turn.author in _SPOKEN]
        same = [mark is not None and mark.words in (None, words) for _, words, mark in spoken]
        shared = [*same, False].index(False)
        if all(same):
            # A lone exchange with a date of its own is a person saying the same again.
            lone = sum(turn.author is Author.HUMAN for turn, *_ in spoken) < 2
            joins = not (lone and (shared == 1 or alignment.from_start) and self._is_redated(id, session))
        else:
            sequel = alignment.reaches_end and not any(mark for *_, mark in spoken[shared:])
            joins = sequel or (shared >= _BRANCH and (state is None or state.scrubbed))
        if joins and state and id not in self.transcripts:
            self.transcripts |= self._uow.transcripts.shared([id])
        stored = self.transcripts[id].session if id in self.transcripts else session
        return (
            shared if joins and all(getattr(stored, name) == getattr(session, name) for name in PLACE) else 0
        )

    def _is_redated(self, id: str, session: Session) -> bool:
        """Return whether a report has another date than a stored session, or a later one than a deleted one."""
        latest = self._latest(id, self.states.get(id))
        if session.ended_at is None or latest is None:
            return session.ended_at is not None
        return session.ended_at != latest if id in self.states else session.ended_at > latest

    # Which of its turns are new

    def _gone(self, id: str) -> list[str]:
        return self._silenced[id].hashes if id in self._silenced else self._tombstones.hashes(id)

    def _silence(self, state: SessionState, marks: Iterable[str]) -> None:
        hashes = [*self._gone(state.id), *marks]
        self._silenced[state.id] = Tombstone(
            id=state.id, partition=state.partition, hashes=hashes, until=now()
        )

    def _latest(self, id: str, state: SessionState | None) -> datetime | None:
        """Return the time by which every turn that a session has had was said, if that is known."""
        tombstone = self._tombstones.tombstones.get(id)
        return max(
            filter(None, (state.ended_at if state else None, tombstone.until if tombstone else None)),
            default=None,
        )

    def _align(self, id: str, state: SessionState | None, report: Report) -> Alignment:
        marks = read_marks(state.seen if state else (), self._gone(id))
        return Alignment(
            self._uow.ids.digest, marks, report.session.turns, report.words, self._latest(id, state)
        )

    def _add(self, state: SessionState, report: Report) -> None:
        self._reported.add(state.id)
        session, at = report.session.model_copy(update={"id": state.session}), now()
        alignment = self._align(state.id, state, report)
        partitions = (state.partition, self._uow.ids.tenant(state.tenant))
        spans, latest = list(self._spans(state, session, at)), self._latest(state.id, state)
        held = len(state.seen)
        last_known = max((n for n, mark in enumerate(alignment.found) if mark), default=-1)
        continues, erased = alignment.reaches_end, any(mark and mark.gone for mark in alignment.found)
        turns, silenced, silent = [], [], False
        for position, mark in alignment.new_marks().items():
            turn = session.turns[position].model_copy(update={"formerly": None})
            inserted = (
                mark.human and position < last_known and not turn.at and alignment.is_inserted(position)
            )
            later = (continues and position > last_known) or bool(turn.at and latest and turn.at > latest)
            turn.at = (inserted and self._before_all(state)) or session.time_of(turn)
            silent = (
                (silent and not mark.human)
                or mark.gone
                or (inserted and erased)
                or self._tombstones.silences(partitions, turn.at, spans[position])
            )
            if silent:
                silenced.append(str(mark))
                continue
            state.seen.append(str(mark))
            turns.append(self._tombstones.scrub(state.partition, session, turn, follows=held * later))
            state.scrubbed |= turns[-1] is not turn
            turns[-1].at = turn.at or (at if self._delivery.trigger else None)
            if session.anonymous:
                self._holders[state.partition, report.words[position]].add(state.id)
        if silenced:
            self._silence(state, silenced)
            self._silenced_turns += len(silenced)
        state.scrubbed |= bool(self._gone(state.id))
        if turns:
            self._append(state, session, turns, at)

    def _spans(self, state: SessionState, session: Session, at: datetime) -> Iterator[TimeSpan]:
        """Yield the earliest and latest time at which each turn can have been said, if it is new."""
        tombstone, end = self._tombstones.tombstones.get(state.id), session.ended_at or at
        reported = (state.received_at if state.seen else None, tombstone.until if tombstone else None)
        since = max(filter(None, reported), default=None)
        last = max((n for n, turn in enumerate(session.turns) if turn.author is Author.HUMAN), default=0)
        for position, turn in enumerate(session.turns):
            if turn.at:
                since = max(turn.at, since or turn.at)
                yield turn.at, turn.at
            elif since or (session.ended_at and position >= last):
                yield min(since or end, end), end
            elif session.ended_at or self._delivery.trigger:
                yield max(end, _LONG_AGO + LONGEST_SESSION) - LONGEST_SESSION, end
            else:
                yield _LONG_AGO, end

    def _before_all(self, state: SessionState) -> datetime | None:
        """Return a time just before a session's stored turns."""
        stored = self.transcripts[state.id].session.turns if state.id in self.transcripts else []
        first = min((turn.at for turn in stored if turn.at and turn.at > _LONG_AGO), default=None)
        return first and first - timedelta(microseconds=1)

    def _append(self, state: SessionState, session: Session, turns: list[Turn], at: datetime) -> None:
        earlier = self.transcripts.get(state.id)
        whole = earlier.session if earlier else session.model_copy(update={"turns": []})
        given = {name: value for name in (*PLACE, "team") if (value := getattr(session, name))}
        moved = any(value != getattr(whole, name) for name, value in given.items())
        taken = {turn.id for turn in whole.turns}
        asked = next((turn for turn in reversed(whole.turns) if turn.author is Author.HUMAN), None)
        for turn in turns:
            if turn.id in taken:
                turn.id = f"{turn.id[:1000]}~{len(whole.turns)}"
            taken.add(turn.id)
            turn.place = Context(**given) if moved else turn.place
            asked = turn if turn.author is Author.HUMAN else asked
            whole.turns.append(blanked(turn) if asked and asked is not turn and asked.forgotten else turn)
        whole.ended_at = session.ended_at or whole.ended_at
        # A session that two agents reported belongs to neither, so that each stays within its ceiling.
        if session.agent not in (None, whole.agent):
            whole.agent = None
        self.transcripts[state.id] = earlier or Transcript(
            id=state.id, partition=state.partition, session=whole
        )
        state.ended_at = session.ended_at or turns[-1].at or state.ended_at
        state.turns, state.received_at = len(whole.turns), at
        state.state = State.WAITING if state.user else State.UNOWNED
        state.from_customer |= self._delivery.customers or session.customers
        state.posted |= self._delivery.trigger
        self.changed.add(state.id)
