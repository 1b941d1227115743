"""The repositories of sessions: their state, their text, and the runs and replays that read them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import TypeAdapter

from slowwave.records.base import now
from slowwave.records.extraction import Spend
from slowwave.records.lifecycle import Replayed
from slowwave.records.scope import Scope
from slowwave.records.session import Turn
from slowwave.records.work import Run, SessionState, State, Transcript
from slowwave.search.history_index import HistoryIndex
from slowwave.store.database import Rows
from slowwave.store.filters import Condition, all_of, where
from slowwave.store.repository import WHOLE, Connection, Repository
from slowwave.store.schema import TRANSCRIPTS
from slowwave.store.vectors import HISTORY
from slowwave.text.embedding import Vectors
from slowwave.text.memo import memo

EMBEDDED_AT_ONCE = 8000
"""A search of history waits for this many new texts, newest first. The rest are found by keyword until indexed."""
_BLOCK = 16_384
"""In characters of JSON."""
_TURNS = TypeAdapter(list[Turn])


@dataclass(frozen=True)
class Due:
    """Which sessions a run may read."""

    id: str
    failed_before: datetime
    posted_only: bool
    resumed: list[str]
    """The tenants that a spent budget had stopped, whose waiting sessions count as posted."""
    partition: str | None


@dataclass(frozen=True)
class Queue:
    """One tenant's backlog."""

    waiting: int
    failed: int
    oldest_waiting: datetime | None
    last_intake: datetime


class Sessions(Repository[SessionState]):
    def named(self, aliases: Collection[str]) -> list[SessionState]:
        """Return the sessions with these aliases, whoever their user."""
        return self._find("WHERE alias IN ?", list(aliases)) if aliases else []

    def holding(self, partitions: Collection[str], keys: Collection[str]) -> list[SessionState]:
        """Return the sessions with no id of their own that hold a turn with one of these keys."""
        return self._find("WHERE partition IN ? AND list_has_any(turn_keys, ?)", list(partitions), list(keys))

    def in_state(self, *states: State, limit: int | None = None) -> list[SessionState]:
        """Return the sessions in any of these states, in the order of their intake."""
        return self._find("WHERE state IN ? ORDER BY received_at LIMIT ?", list(states), limit)

    def of_tenant(self, tenant: str, *states: State, limit: int) -> tuple[int, list[SessionState]]:
        """Return how many of a tenant's sessions are in these states, and the latest of them."""
        clause, values = "WHERE tenant = ? AND state IN ?", (tenant, list(states))
        count = self._value(f"SELECT count(*) FROM sessions {clause}", *values)
        return count, self._find(
            f"{clause} ORDER BY failed_at DESC, received_at DESC LIMIT ?", *values, limit
        )

    def due(self, run: Due, tenants: list[str], leased: Collection[str], limit: int) -> list[SessionState]:
        """Return what a run may read, by tenant, user and age, less the `leased` sessions and partitions."""
        condition, values = _due(run)
        clause = f"""WHERE {condition} AND tenant IN ? AND partition NOT IN ? AND id NOT IN ?
            ORDER BY list_position(?, tenant), "user", ended_at, session LIMIT ?"""
        return self._find(clause, *values, tenants, list(leased), list(leased), tenants, limit)

    def due_tenants(self, run: Due) -> list[str]:
        """Return the tenants of which a run may read something, the longest waiting first."""
        condition, values = _due(run)
        query = (
            f"SELECT tenant FROM sessions WHERE {condition} GROUP BY tenant ORDER BY min(received_at), tenant"
        )
        return self._column(query, *values)

    def queues(self) -> dict[str, Queue]:
        query = """SELECT tenant, count(*) FILTER (state = 'waiting'),
            count(*) FILTER (state IN ('failed', 'set_aside')),
            min(received_at) FILTER (state = 'waiting'), max(received_at) FROM sessions GROUP BY tenant"""
        return {
            tenant: Queue(waiting, failed, oldest and oldest.replace(tzinfo=UTC), latest.replace(tzinfo=UTC))
            for tenant, waiting, failed, oldest, latest in self._rows(query)
        }

    def any_due(self, run: Due, tenants: list[str], partitions: Collection[str]) -> bool:
        within = where("tenant IN ? AND partition IN ?", tenants, list(partitions))
        condition, values = all_of(_due(run), within)
        return bool(self._rows(f"SELECT 1 FROM sessions WHERE {condition} LIMIT 1", *values))

    def backlog(self, after: str, limit: int) -> list[SessionState]:
        """Return the sessions that wait or failed, by partition and id, from just past those two joined."""
        clause = "WHERE state IN ? AND partition || id > ? ORDER BY partition, id LIMIT ?"
        return self._find(clause, [State.WAITING, State.FAILED], after, limit)

    def with_text(self, states: Collection[State], before: datetime, tenants: list[str]) -> list[str]:
        """Return the ids of these tenants' sessions that were taken in before a time, and still have text."""
        query = """SELECT id FROM sessions SEMI JOIN transcripts USING (id)
            WHERE received_at < ? AND state IN ? AND tenant IN ?"""
        return self._column(query, before, list(states), tenants)

    def counts(self, run: str | None = None) -> dict[State, int]:
        """Count all sessions by state, or those that a run read last."""
        query = "SELECT state, count(*) FROM sessions WHERE ? ISNULL OR run = ? GROUP BY state"
        return dict.fromkeys(State, 0) | dict(self._rows(query, run, run))

    def by_user(self, tenant: str) -> dict[str, int]:
        query = 'SELECT "user", count(*) FROM sessions WHERE tenant = ? AND "user" NOTNULL GROUP BY ALL'
        return dict(self._rows(query, tenant))

    def pins(self) -> dict[str, int]:
        return dict(self._rows("SELECT pin, count(*) FROM sessions WHERE pin NOTNULL GROUP BY pin"))

    def people(self) -> set[tuple[str, str | None]]:
        """Return each tenant and user that has a session."""
        return set(self._rows('SELECT DISTINCT tenant, "user" FROM sessions'))


def _due(run: Due) -> Condition:
    """Select what waits, and what failed in another run. A failure that lies in the future counts as an old one."""
    retried = "state = ? OR (state = ? AND run != ? AND failed_at NOT BETWEEN ? AND ?)"
    conditions = [where(retried, State.WAITING, State.FAILED, run.id, run.failed_before, now())]
    if run.posted_only:
        conditions.append(where("posted OR (state = ? AND tenant IN ?)", State.WAITING, run.resumed))
    if run.partition:
        conditions.append(where("partition = ?", run.partition))
    return all_of(*conditions)


@dataclass(frozen=True)
class StoredHistory:
    """A person's stored words, ready to search."""

    index: HistoryIndex
    received: dict[str, datetime]
    scopes: dict[str, Scope]
    """By session id: when it was taken in, and where it was said."""
    embedded: bool
    """Every passage has its vector."""

    def __len__(self) -> int:
        return len(self.index.texts)


class Transcripts(Repository[Transcript]):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, TRANSCRIPTS)
        self._said: dict[str, list[str]] = {}
        """The text of each turn, as it was read."""

    def in_partition(self, partition: str) -> list[Transcript]:
        return self._find("WHERE partition = ?", partition)

    def latest(self, partition: str, project: str | None, before: datetime, limit: int) -> list[str]:
        """Return the ids of a person's last stored sessions in a project, newest first."""
        query = """SELECT id FROM transcripts JOIN sessions USING (id, partition)
            WHERE partition = ? AND project IS NOT DISTINCT FROM ? AND coalesce(ended_at, received_at) < ?
            ORDER BY coalesce(ended_at, received_at) DESC, id LIMIT ?"""
        return self._column(query, partition, project, before, limit)

    def with_speaker(self, tenant: str, name: str) -> list[Transcript]:
        return self._find("WHERE list_contains(speakers, ?) AND tenant = ?", name, tenant)

    def shared(self, ids: Collection[str]) -> dict[str, Transcript]:
        """Like `many`, but the early turns of a long session are cached, and shared: add turns, and change none."""
        return {each.id: each for each in self._parse(self._by_id(ids), _with_shared_turns)}

    def with_pending(self, ids: Collection[str]) -> list[Transcript]:
        """Return those that hold an extraction. The others, which may be long, are not parsed."""
        return self._parse([row for row in self._by_id(ids) if not row[2].endswith('"pending":{}}')])

    def stored(self, ids: Collection[str]) -> set[str]:
        """Return the ids of those sessions whose text is still there."""
        return set(self._column("SELECT id FROM transcripts WHERE id IN ?", list(ids)))

    def people(self) -> set[tuple[str, str | None]]:
        """Return each tenant and name that speaks in a session."""
        return set(self._rows("SELECT DISTINCT tenant, unnest(speakers) FROM transcripts"))

    def history(self, partition: str) -> StoredHistory:
        """Return a person's words, indexed. It may have to embed them, so use it only in a unit that reads."""
        source = (self._table.name, partition)
        return self._connection.cache.get(
            source, "history", lambda: self._index(partition), lambda h: h.embedded
        )

    def _index(self, partition: str) -> StoredHistory:
        query = """SELECT t.body, received_at FROM (FROM transcripts WHERE partition = ?) t JOIN sessions USING (id)
            ORDER BY coalesce(ended_at, received_at), session"""
        stored = [
            (Transcript.model_validate_json(body).session, at) for body, at in self._rows(query, partition)
        ]
        vectors, name, found = self._connection.vectors, partition + HISTORY, set[str]()
        if name not in vectors.searched:
            vectors.searched.add(name)
            vectors.lacking.add(name)

        def embed(texts: list[str]) -> dict[str, Vectors]:
            found.update(known := vectors.stored(name, texts, most=EMBEDDED_AT_ONCE))
            return known

        index = HistoryIndex([session for session, _ in stored], embed)
        received = {session.id: at.replace(tzinfo=UTC) for session, at in stored}
        scopes = {session.id: session.scope for session, _ in stored}
        return StoredHistory(index, received, scopes, found.issuperset(index.texts))

    def _parse(self, rows: Rows, read: Callable[[str], Transcript] | None = None) -> list[Transcript]:
        found = super()._parse(rows, read)
        self._said |= {each.id: [turn.text for turn in each.session.turns] for each in found}
        return found

    def _write(self, changes: dict[str, Transcript | None]) -> None:
        """Write, and have the index drop the vectors of any words that have gone."""
        if deleted := [id for id, transcript in changes.items() if transcript is None]:
            query = "SELECT DISTINCT partition FROM transcripts WHERE id IN ?"
            self._connection.unindexed |= {(name + HISTORY, WHOLE) for name in self._column(query, deleted)}
        for transcript in filter(None, changes.values()):
            before = self._said.get(transcript.id, [])
            if before != [turn.text for turn in transcript.session.turns[: len(before)]]:
                self._connection.unindexed.add((transcript.partition + HISTORY, WHOLE))
        super()._write(changes)


def _with_shared_turns(body: str) -> Transcript:
    """Parse a transcript, whose turns are cut into blocks that stay the same as it grows.

    JSON escapes each quote within a string, so no text can pass for the marks at which this cuts.
    """
    first = start = body.index('"turns":[') + len('"turns":[')
    last, turns = body.index('],"metadata":', first), []
    while (end := body.find('},{"id":', start + _BLOCK, last) + 1) > 0:
        turns += _parsed_turns(body[start:end])
        start = end + 1
    transcript = Transcript.model_validate_json(body[:first] + body[start:])
    transcript.session.turns[:0] = turns
    return transcript


@memo(512)
def _parsed_turns(block: str) -> list[Turn]:
    return _TURNS.validate_json(f"[{block}]")


class Replays(Repository[Replayed]):
    """What a tenant's pending replay has found, session by session."""

    def pin(self, tenant: str) -> str | None:
        pin: str | None = self._value("SELECT min(pin) FROM replayed WHERE tenant = ?", tenant)
        return pin

    def backlog(
        self, tenant: str, partition: str | None, after: str, limit: int
    ) -> list[tuple[str, str, int]]:
        """Return the sessions that the replay has not read to their end: an id, a cursor and the next turn."""
        query = """
            SELECT s.id, partition || s.id AS cursor, coalesce(r.end, 0) AS start
            FROM sessions s LEFT JOIN replayed r USING (id, partition)
            WHERE s.tenant = ? AND partition = coalesce(?, partition) AND state IN ? AND cursor > ?
            AND start < extracted ORDER BY cursor LIMIT ?"""
        return self._rows(query, tenant, partition, [State.DONE, State.EMPTY], after, limit)

    def next_partitions(self, tenant: str, after: str, sessions: int) -> list[str]:
        """Return the next partitions in order, as many as the next so many sessions lie in."""
        query = "SELECT partition FROM replayed WHERE tenant = ? AND partition > ? ORDER BY partition LIMIT ?"
        return sorted(set(self._column(query, tenant, after, sessions)))

    def discard(self, tenant: str) -> int:
        return len(self._delete("WHERE tenant = ?", tenant))


class Runs(Repository[Run]):
    def latest(self) -> Run | None:
        return next(iter(self._find("ORDER BY started_at DESC LIMIT 1")), None)

    def outcomes(self, since: datetime) -> dict[str, int]:
        """Count the runs since a time by how they ended. An unfinished one is running, or its process died."""
        query = """SELECT CASE WHEN ending[1] ISNULL THEN 'unfinished' WHEN ending[2] NOTNULL THEN 'stopped'
            ELSE 'completed' END, count(*)
            FROM (SELECT body ->> ['ended_at', 'stopped'] AS ending FROM runs WHERE started_at >= ?) GROUP BY ALL"""
        return {"completed": 0, "stopped": 0, "unfinished": 0} | dict(self._rows(query, since))

    def since(self, at: datetime) -> list[Run]:
        return self._find("WHERE started_at >= ?", at)

    def total_spend(self) -> Spend:
        [sums] = self._rows(f"SELECT {', '.join(f'sum({name})' for name in Spend.model_fields)} FROM runs")
        totals = zip(Spend.model_fields, sums, strict=True)
        return Spend(**{name: min(value, 10**15) for name, value in totals if value is not None})
