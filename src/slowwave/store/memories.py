"""The repository of memories."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from datetime import UTC, datetime
from functools import partial
from secrets import token_hex
from typing import Any, Literal

from slowwave.records.memory import SHORT_ID, Basis, Evidence, Memory, Relation, Status
from slowwave.records.scope import Scope
from slowwave.rules.merging import abridged
from slowwave.store.cache import RowSource
from slowwave.store.evidence import load_omitted, write_details
from slowwave.store.filters import MemoryFilter
from slowwave.store.partition import MemoryRow, Partition
from slowwave.store.repository import WHOLE, Connection, Repository
from slowwave.store.schema import MEMORIES, wording_key, wording_keys
from slowwave.text.memo import memo

SMALL = 2000
"""Up to this many memories, a partition is loaded whole for its first reader."""

_COLUMNS = ", ".join(MemoryRow._fields)
_BY_ID = f"SELECT id, {_COLUMNS} FROM memories WHERE id IN ?"
_RANKS = {"newest": "epoch_us(recorded_at)", "support": "support", "decided": "decided"}

Order = Literal["newest", "support", "decided"]
Quotes = dict[tuple[str | None, str | None], list[tuple[str, str]]]
"""By session and turn: each quote, with the id of the memory that rests on it."""


_parsed = memo(2048)(Memory.model_validate_json)


def _shared(body: str) -> Memory:
    """Return a memory whose lists other readers hold too. Every recall reads every rule, and parsing is slow."""
    return copy(_parsed(body))


class Memories(Repository[Memory]):
    """Each memory is one object within a unit of work, and no other unit sees it. Change it, then `save` it.

    A memory that was said very often is read with a part of its evidence and a count of the rest. `get`,
    `citing`, `naming` and `complete` give all of it.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, MEMORIES)
        self._objects: dict[str, Memory | None] = {}
        self._stored: dict[str, MemoryRow] = {}
        self._partitions: dict[str, Partition] = {}
        self._wordings: dict[str, dict[str, None]] = defaultdict(dict)
        self.saved: dict[str, dict[str, Memory]] = defaultdict(dict)
        """By partition and id, what this unit has saved."""
        self.unsearched: dict[str, list[Memory]] = defaultdict(list)
        """The same, until a search takes them into its index."""
        self._written: dict[str, dict[str, MemoryRow | None]] = defaultdict(dict)
        """By partition and id, the rows that the commit puts in the cache."""
        self._erased: set[str] = set()

    # By id

    def get(self, id: str) -> Memory | None:
        """Return a memory by its id, or a procedure by the short form that names it alone."""
        if len(id) == SHORT_ID:
            query = "SELECT id FROM memories WHERE kind = 'procedure' AND starts_with(id, ?)"
            id = found[0] if len(found := self._column(query, id)) == 1 else id
        return next(iter(self.complete(self.many([id]).values())), None)

    def many(self, ids: Collection[str]) -> dict[str, Memory]:
        """Return those of the memories that exist, in the order given."""
        unread = []
        for id in ids:
            if id and id not in self._objects and id not in self._stored:
                for partition in self._partitions.values():
                    if row := partition.rows.get(id):
                        self._stored[id] = row
                        break
                else:
                    unread.append(id)
        if unread:
            self.fetch(unread)
        return {id: memory for id in ids if (memory := self.read(id))}

    def complete(self, memories: Iterable[Memory]) -> list[Memory]:
        """Load the evidence that was left out of these memories, and return them."""
        memories = list(memories)
        if abridged_ones := [memory for memory in memories if memory.omitted_evidence]:
            self.flush()
            load_omitted(self._connection, abridged_ones)
        return memories

    def save(self, record: Memory) -> None:
        """Store a new memory, which gets an id, or replace the version that this unit of work read."""
        record.id = record.id or token_hex(6)
        self._stage(record.id, record)
        partition = self._ids.partition_of(record.scope)
        self.saved[partition][record.id] = record
        self.unsearched[partition].append(record)
        for key in wording_keys(record):
            self._wordings[key][record.id] = None
        self._connection.note(record.scope.tenant, record.id)

    def record_use(self, ids: Sequence[str], at: datetime) -> None:
        """Store that recalls have used these memories, which this unit has not read. They stop being stale."""
        self._connection.transaction.rows("UPDATE memories SET used_at = ? WHERE id IN ?", at, ids)
        for stale, id, *columns in self._rows(_BY_ID.replace("SELECT", "SELECT stale,"), ids):
            row = MemoryRow._make(columns)
            self._written[row.partition][id] = row
            self._touch(row.partition)
            if stale and (memory := self.read(id, row)):
                memory.stale = False
                self.save(memory)

    def remove(self, memory: Memory) -> None:
        self._stage(memory.id, None)
        self._connection.note(memory.scope.tenant, memory.id)

    def erase(self, partitions: Collection[str]) -> Collection[str]:
        deleted = super().erase(partitions)
        for table in ("evidence", "links"):
            self._connection.transaction.rows(f"DELETE FROM {table} WHERE partition IN ?", list(partitions))
        self._objects |= dict.fromkeys(deleted)
        self._erased.update(partitions)
        self._connection.unindexed.update((partition, WHOLE) for partition in partitions)
        return deleted

    def update_cache(self) -> dict[RowSource, tuple[str, Callable[[Partition], Partition | None]]]:
        """Return how the commit changes each cached partition."""
        return {
            (MEMORIES.name, id): ("rows", partial(Partition.after, changes=rows))
            for id, rows in self._written.items()
            if id not in self._erased
        }

    # By partition

    def in_partition(self, partition: str) -> list[Memory]:
        return list(self._within(partition, self.partition(partition).rows, self.saved[partition]))

    def worded(self, scope: Scope, text: str) -> list[Memory]:
        """Return the memories of a scope's partition that have been put in these words."""
        partition, key = self._ids.partition_of(scope), wording_key(text)
        found = self._within(partition, self.partition(partition).wordings.get(key, ()), self._wordings[key])
        return [memory for memory in found if memory.text == text or key in wording_keys(memory)]

    def skills(self, scope: Scope) -> list[Memory]:
        """Return the skills of a scope's partition."""
        partition = self._ids.partition_of(scope)
        found = self._within(partition, self.outline(partition).core, self.saved[partition])
        return [memory for memory in found if memory.skill]

    def core(self, context: Scope, statuses: Collection[Status] = tuple(Status)) -> Iterator[Memory]:
        """Yield the core memories and skills that apply in a context: best supported first, then newest.

        In a unit that only reads, their lists are shared with other units, and must not be changed in place.
        """
        scopes, found = self._ids.scopes_covering(context), []
        for user in {context.user, None}:
            outline = self.outline(self._ids.partition(context.tenant, user))
            found += [(id, row) for id in outline.core if (row := outline.rows[id]).scope in scopes]
        found.sort(key=lambda pair: pair[1].rank)
        parse = _shared if self._connection.only_reads else Memory.model_validate_json
        return filter(None, (self.read(id, row, parse) for id, row in found if row.status in statuses))

    def of_project(self, context: Scope, limit: int) -> list[Memory]:
        """Return a project's active memories that are not core, best supported first. Large partitions give none."""
        scopes = self._ids.scopes_covering(context)
        scopes -= self._ids.scopes_covering(context.model_copy(update={"project": None}))
        outlines = (self.outline(self._ids.partition(context.tenant, user)) for user in {context.user, None})
        rows = (pair for outline in outlines if len(outline) <= SMALL for pair in outline.rows.items())
        found = [(id, r) for id, r in rows if r.scope in scopes and r.status == Status.ACTIVE and not r.core]
        return list(
            self.many([id for id, _ in sorted(found, key=lambda pair: pair[1].rank)[:limit]]).values()
        )

    def latest(
        self,
        context: Scope,
        statuses: Collection[Status],
        before: datetime,
        limit: int,
        tags: Sequence[str] = (),
    ) -> list[Memory]:
        """Return the memories that apply in a context: those last said before a time, newest first, then the rest."""
        tagged = "AND list_has_all(tags, ?)" if tags else ""
        query = f"""SELECT id FROM memories WHERE partition IN ? AND scope IN ? AND status IN ? {tagged}
            ORDER BY confirmed >= ?, confirmed DESC, id LIMIT ?"""
        partitions = [self._ids.partition(context.tenant, user) for user in {context.user, None}]
        scopes = list(self._ids.scopes_covering(context))
        return self._by_query(
            query,
            partitions,
            scopes,
            list(statuses),
            *([tags] if tags else ()),
            int(before.timestamp() * 10**6),
            limit,
        )

    def tagged(self, partition: str, context: Scope, tags: Sequence[str]) -> list[str]:
        """Return the ids of a partition's memories that apply in a context and have all these pairs of metadata."""
        query = "SELECT id FROM memories WHERE partition = ? AND scope IN ? AND list_has_all(tags, ?)"
        return self._column(query, partition, list(self._ids.scopes_covering(context)), tags)

    def hidden(self, partition: str) -> list[Memory]:
        rows = self.outline(partition).rows
        return list(self.many([id for id, row in rows.items() if row.status == Status.HIDDEN]).values())

    def samples(self, partition: str) -> list[Memory]:
        """Return one memory for each scope, status and sensitivity, out of at least the first 2,000."""
        kinds = {
            (row.scope, row.status, row.clearance): id for id, row in self.outline(partition).rows.items()
        }
        return list(self.many(kinds.values()).values())

    def quotes(self, partition: str) -> Quotes:
        def load() -> Quotes:
            quotes: Quotes = {}
            query = "SELECT memory, body FROM evidence WHERE partition = ? AND NOT question"
            for id, body in self._rows(query, partition):
                if (piece := Evidence.model_validate_json(body)).quote:
                    quotes.setdefault((piece.session, piece.turn), []).append((piece.quote, id))
            return quotes

        return self._cached(partition, "quotes", load)

    def partition(self, id: str) -> Partition:
        """Return all of a partition as it is committed, loading it into the cache if need be."""
        return self._pinned(id, lambda: self._load(id), lambda partition: partition.whole)

    def outline(self, id: str) -> Partition:
        """Return a partition whole if it is small or cached. Otherwise it has at least its core and hidden rows."""
        return self._pinned(id, lambda: self._load(id, SMALL), lambda _: True)

    def _pinned(
        self, id: str, load: Callable[[], Partition], enough: Callable[[Partition], bool]
    ) -> Partition:
        """Return a cached partition, and keep to that version for the rest of this unit."""
        if id not in self._partitions or not enough(self._partitions[id]):
            self._partitions[id] = self._connection.cache.get((MEMORIES.name, id), "rows", load, enough)
        return self._partitions[id]

    def _load(self, id: str, most: int | None = None) -> Partition:
        query, read = (
            f"SELECT id, {_COLUMNS} FROM memories WHERE partition = ?",
            self._connection.database.rows,
        )
        rows = read(f"{query} LIMIT {most + 1}" if most else query, id)
        if not (whole := most is None or len(rows) <= most):
            always = read(
                "SELECT id FROM memories WHERE partition = ? AND (core OR status = ?)", id, Status.HIDDEN
            )
            rows += read(_BY_ID, [each for (each,) in always])
        return Partition(id, {row[0]: MemoryRow._make(row[1:]) for row in rows}, whole)

    # By query

    def citing(self, tenant: str, user: str, session: str | None = None) -> list[Memory]:
        """Return the memories with evidence from a user, or from one of their sessions."""
        query = 'SELECT DISTINCT memory FROM evidence WHERE tenant = ? AND "user" = ? AND (? ISNULL OR session = ?)'
        return self.complete(self._by_query(f"{query} ORDER BY 1", tenant, user, session, session))

    def external_evidence(self, tenant: str, user: str | None) -> list[Evidence]:
        """Return what was recorded or imported for a user or, with none, in a whole tenant."""
        query = 'SELECT body FROM evidence WHERE tenant = ? AND session ISNULL AND (? ISNULL OR "user" = ?)'
        pieces = map(Evidence.model_validate_json, self._column(query, tenant, user, user))
        return [piece for piece in pieces if piece.basis in (Basis.RECORDED, Basis.IMPORTED)]

    def naming(self, tenant: str, user: str) -> list[Memory]:
        """Return the shared memories and other people's in which a user's name is recorded."""
        query = "SELECT id FROM memories WHERE list_contains(people, ?) AND tenant = ?"
        return self.complete(self._by_query(query, user, tenant))

    def replacing(self, id: str) -> list[Memory]:
        """Return the memories and proposals that are a next version of this one."""
        return self._by_query("SELECT id FROM memories WHERE replaces = ?", id)

    def merged_into(self, id: str) -> Memory | None:
        """Return the approved memory that took over a proposal's evidence."""
        mark = f'"proposed":{{"id":"{id}"'
        return next(
            iter(self._find("WHERE id IN (SELECT memory FROM evidence WHERE contains(body, ?))", mark)), None
        )

    def by_user(self, tenant: str) -> dict[str, int]:
        """Count the memories in use of each user who has any of their own, in use or not."""
        query = """SELECT "user", count(*) FILTER (status = 'active') FROM memories
            WHERE tenant = ? AND "user" NOTNULL GROUP BY ALL"""
        return dict(self._rows(query, tenant))

    def teams(self, tenant: str) -> list[str]:
        """Return the teams that a tenant's memories and stored sessions name."""
        query = """SELECT team FROM (SELECT tenant, review_team AS team FROM memories
            UNION SELECT tenant, team FROM transcripts) WHERE tenant = ? AND team NOTNULL"""
        return self._column(query, tenant)

    def in_project(self, project: str, partitions: Collection[str]) -> list[Memory]:
        return self._find("WHERE project = ? AND partition IN ?", project, list(partitions))

    def projects(self, names: Collection[str] | None = None) -> list[tuple[str, str, str | None]]:
        """Return each tenant, project and user that has memories or stored sessions, for these projects or for all."""
        query = """SELECT DISTINCT * FROM (SELECT tenant, project, "user" FROM memories UNION ALL
            SELECT t.tenant, t.project, s."user" FROM transcripts t JOIN sessions s USING (id)) WHERE project"""
        return self._rows(f"{query} IN ?", list(names)) if names else self._rows(f"{query} NOTNULL")

    def canonical(self, scope: Scope) -> list[Memory]:
        query = "SELECT id FROM memories WHERE canonical AND scope = ? ORDER BY recorded_at"
        return self.complete(self._by_query(query, self._ids.scope(scope)))

    def page(
        self, wanted: MemoryFilter, order: Order, limit: int, after: tuple[int, str] = (2**62, "")
    ) -> list[tuple[int, Memory]]:
        """Return memories by falling rank and id, each with its rank, from just past a rank and id."""
        condition, values = wanted.condition()
        query = f"""SELECT {_RANKS[order]} AS rank, id FROM memories
            WHERE {condition} AND (rank < ? OR (rank = ? AND id < ?)) ORDER BY rank DESC, id DESC LIMIT ?"""
        ranks = {id: rank for rank, id in self._rows(query, *values, after[0], *after, limit)}
        return [(ranks[id], memory) for id, memory in self.many(ranks).items()]

    def texts(
        self, wanted: MemoryFilter, order: Order, limit: int, skip: int = 0
    ) -> list[tuple[str, str, int]]:
        """Return the id, text and support of memories, by falling rank and then oldest first."""
        condition, values = wanted.condition()
        query = f"SELECT id, text, support FROM memories WHERE {condition} ORDER BY {_RANKS[order]} DESC"
        return self._rows(f"{query}, recorded_at, id LIMIT ? OFFSET ?", *values, limit, skip)

    def newest_texts(self, wanted: MemoryFilter, each: int) -> dict[str, dict[str, str]]:
        """Return by partition the texts of so many of its newest memories, by id."""
        condition, values = wanted.condition()
        place = (
            f"row_number() OVER (PARTITION BY partition ORDER BY {_RANKS['newest']} DESC, recorded_at, id)"
        )
        query = f"SELECT partition, id, text, {place} AS place FROM memories WHERE {condition}"
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for partition, id, text, _ in self._rows(f"{query} QUALIFY place <= ? ORDER BY place", *values, each):
            found[partition][id] = text
        return found

    def counts(self, wanted: MemoryFilter | None = None) -> dict[tuple[Status, bool], int]:
        """Count memories by status, and by whether they came from a customer."""
        condition, values = wanted.condition() if wanted else ("TRUE", ())
        query = f"SELECT status, from_customer, count(*) FROM memories WHERE {condition} GROUP BY ALL"
        return {(Status(status), customer): count for status, customer, count in self._rows(query, *values)}

    def conflicts(self, wanted: MemoryFilter) -> list[tuple[str, str]]:
        """Return, newest first, the pairs of ids that are linked as disagreeing, where both pass the filter."""
        condition, values = wanted.condition()
        query = f"""
            WITH seen AS (SELECT id, recorded_at FROM memories WHERE id IN (SELECT memory FROM links) AND {condition})
            SELECT one.id, two.id FROM links JOIN seen one ON one.id = memory JOIN seen two ON two.id = other
            WHERE relation != ? AND (one.recorded_at, one.id) > (two.recorded_at, two.id)
            ORDER BY one.recorded_at DESC, one.id, two.id"""
        return self._rows(query, *values, Relation.COMPATIBLE)

    def queue_lengths(self) -> list[tuple[str, str, int]]:
        """Count the pending proposals by tenant and by queue, which is `staff` or `customers`."""
        query = """SELECT tenant, if(from_customer, 'customers', 'staff'), count(*) FROM memories
            WHERE status = ? GROUP BY ALL"""
        return self._rows(query, Status.PENDING)

    def awaiting_staff(self) -> dict[str, str]:
        """Return the tenant of each pending proposal that came from no customer, by id."""
        return dict(
            self._rows(
                "SELECT id, tenant FROM memories WHERE status = ? AND NOT from_customer", Status.PENDING
            )
        )

    def unconsolidated(self, tenant: str, after: str, limit: int, only: str | None = None) -> list[str]:
        """Return a tenant's partitions past `after` with a proposed procedure that no model has tried to merge."""
        query = """SELECT DISTINCT partition FROM memories WHERE status = 'pending' AND kind = 'procedure'
            AND NOT consolidated AND tenant = ? AND partition > ? AND partition = coalesce(?, partition)
            ORDER BY 1 LIMIT ?"""
        return self._column(query, tenant, after, only, limit)

    def unconsolidated_tenants(self) -> list[str]:
        return self._column("""SELECT DISTINCT tenant FROM memories
            WHERE status = 'pending' AND kind = 'procedure' AND NOT consolidated ORDER BY 1""")

    def ids(self) -> list[str]:
        return self._column("SELECT id FROM memories")

    def aging(self, at: datetime, unconfirmed_before: datetime, stale_before: datetime) -> list[str]:
        """Return the ids of the memories that time may have expired, made stale or left unconfirmed too long."""
        query = """SELECT id FROM memories WHERE (status IN ('unverified', 'tentative') AND recorded_at < ?)
            OR (status = 'active' AND (ends_at <= ? OR (NOT stale AND coalesce(used_at, recorded_at) < ?)))"""
        return self._column(query, unconfirmed_before, at, stale_before)

    def to_clear(self, at: datetime, limit: int) -> list[str]:
        """Return the ids of expired memories whose replies are still stored."""
        return self._column("SELECT id FROM memories WHERE clear_at <= ? LIMIT ?", at, limit)

    def unrated(self, limit: int) -> list[Memory]:
        """Return some of the memories that an upgrade left to be rated."""
        return self.complete(self._by_query("SELECT id FROM memories WHERE NOT rated LIMIT ?", limit))

    def people(self) -> set[tuple[str, str | None]]:
        """Return each tenant and user that a memory names."""
        return set(self._rows('SELECT DISTINCT tenant, unnest(list_append(people, "user")) FROM memories'))

    # Between rows and objects

    def fetch(self, ids: Sequence[str]) -> dict[str, MemoryRow]:
        """Read rows from the record, ready for `read`."""
        found = self._connection.rows(_BY_ID, ids) if ids else []
        return {row[0]: self._stored.setdefault(row[0], MemoryRow._make(row[1:])) for row in found}

    def read(
        self,
        id: str,
        row: MemoryRow | None = None,
        parse: Callable[[str], Memory] = Memory.model_validate_json,
    ) -> Memory | None:
        """Return this unit's object for a row, or None if the unit has deleted it."""
        if id not in self._objects:
            if (row := self._stored.get(id, row)) is None:
                return None
            self._stored[id], self._versions[id] = row, row.version
            self._objects[id] = memory = parse(row.body)
            if row.used_at:
                memory.used_at = row.used_at.replace(tzinfo=UTC)
        return self._objects[id]

    def _within(self, partition: str, stored: Iterable[str], saved: Iterable[str]) -> Iterator[Memory]:
        """Yield those of these memories that are still in a partition."""
        rows = self._partitions[partition].rows
        for id in dict.fromkeys((*stored, *saved)):
            if (memory := self.read(id, rows.get(id))) and self._ids.partition_of(memory.scope) == partition:
                yield memory

    def _by_query(self, query: str, *parameters: Any) -> list[Memory]:
        return list(self.many(self._column(query, *parameters)).values())

    def _find(self, clause: str, *parameters: Any) -> list[Memory]:
        return self.complete(self._by_query(f"SELECT id FROM memories {clause}", *parameters))

    def _stage(self, id: str, record: Memory | None) -> None:
        super()._stage(id, record)
        self._objects[id] = record

    def _write(self, changes: dict[str, Memory | None]) -> None:
        earlier = {id: self._stored.pop(id) for id in changes if id in self._versions}
        before = {id: Memory.model_validate_json(row.body) for id, row in earlier.items()}
        write_details(self._connection, [(before.get(id), memory) for id, memory in changes.items()])
        rows = {id: self._row(memory) for id, memory in changes.items() if memory}
        self._replace(changes, list(rows.values()))
        self._stored |= {id: MemoryRow._make(map(row.get, MemoryRow._fields)) for id, row in rows.items()}
        for id in changes:
            old, new = earlier.get(id), self._stored[id] if id in rows else None
            reindexed = not (old and new) or (old.scope, old.text) != (new.scope, new.text)
            for partition in {row.partition for row in (old, new) if row}:
                self._written[partition][id] = new if new and new.partition == partition else None
                if reindexed:
                    self._connection.unindexed.add((partition, id))

    def _row(self, memory: Memory) -> dict[str, Any]:
        place = {"partition": self._ids.partition_of(memory.scope), "scope": self._ids.scope(memory.scope)}
        return MEMORIES.row(abridged(memory), self._versions.get(memory.id, 0) + 1, **place)
