"""What all repositories share: reading by id, and writes that name the version that they replace."""

import time
from collections import ChainMap
from collections.abc import Callable, Collection, Sized
from typing import Any, Generic, TypeVar

from slowwave.errors import Conflict
from slowwave.store.cache import Cache, RowSource, Written
from slowwave.store.database import Database, Rows, Transaction
from slowwave.store.schema import R, Table
from slowwave.store.vectors import VectorSource

V = TypeVar("V", bound=Sized)
WHOLE = ""
"""In the outbox, the id that stands for all of a partition."""


class Connection:
    """How the repositories of one unit of work reach the store. Without a transaction they only read.

    In a preview they also take writes, and never send them.
    """

    def __init__(
        self,
        database: Database,
        cache: Cache,
        vectors: VectorSource,
        transaction: Transaction | None,
        preview: bool = False,
    ) -> None:
        self.database, self.ids, self.cache, self.vectors = database, database.ids, cache, vectors
        self._transaction, self.preview = transaction, preview
        self.only_reads = not (transaction or preview)
        self.rows: Callable[..., Rows] = transaction.rows if transaction else database.rows
        self.repositories: list[Repository[Any]] = []
        self.touched: set[RowSource] = set()
        """What the commit invalidates."""
        self.written: Written = {}
        self.subjects: dict[str, dict[str, None]] = {}
        """By tenant, the ids for the audit entry."""
        self.unindexed: set[tuple[str, str]] = set()
        """The partitions and ids that the commit adds to the outbox."""

    @property
    def transaction(self) -> Transaction:
        if self._transaction is None:
            raise RuntimeError("This unit of work only reads.")
        return self._transaction

    def note(self, tenant: str, *ids: str) -> None:
        self.subjects.setdefault(tenant, {}).update(dict.fromkeys(ids))

    def flush(self) -> None:
        """Send every gathered write to the transaction."""
        for repository in self.repositories:
            repository.flush()
        if self.unindexed:
            enqueue(self.transaction, self.unindexed)
            self.unindexed = set()


def enqueue(transaction: Transaction, entries: Collection[tuple[str, str]]) -> None:
    seq = time.time_ns()
    transaction.insert(
        "outbox", [{"partition": partition, "id": id, "seq": seq} for partition, id in entries]
    )


class Repository(Generic[R]):
    """The records of one table. Writes are gathered, and sent together before the next query or the commit."""

    def __init__(self, connection: Connection, table: Table[R]) -> None:
        self._connection, self._table, self._ids = connection, table, connection.ids
        self._versions: dict[str, int] = {}
        """The version of each row that this unit of work has read or written."""
        self._unwritten: dict[str, R | None] = {}
        self._unread: set[str] = set()
        connection.repositories.append(self)

    def get(self, id: str) -> R | None:
        return self.many([id]).get(id)

    def many(self, ids: Collection[str]) -> dict[str, R]:
        found: list[Any] = self._parse(self._by_id(ids))
        return {record.id: record for record in found}

    def all(self) -> list[R]:
        return self._find("")

    def in_partitions(self, partitions: Collection[str], limit: int | None = None) -> list[R]:
        return self._find("WHERE partition IN ? LIMIT ?", list(partitions), limit)

    def partitions(self, tenant: str) -> list[str]:
        return self._column(f"SELECT DISTINCT partition FROM {self._table.name} WHERE tenant = ?", tenant)

    def tenants(self) -> list[str]:
        return self._column(f"SELECT DISTINCT tenant FROM {self._table.name}")

    def count(self) -> int:
        return int(self._value(f"SELECT count(*) FROM {self._table.name}"))

    def save(self, record: R) -> None:
        """Store a new record, or replace the version that this unit of work read. Any other is a conflict."""
        self._stage(record.id, record)  # type: ignore[attr-defined]

    def put(self, record: R) -> None:
        """Store a record that owes nothing to an earlier one with its id, whose version is looked up."""
        self.save(record)
        self._unread.add(record.id)  # type: ignore[attr-defined]

    def delete(self, id: str) -> None:
        self._stage(id, None)
        self._unread.add(id)

    def erase(self, partitions: Collection[str]) -> Collection[str]:
        """Delete every record of these partitions, and return their ids."""
        return self._delete("WHERE partition IN ?", list(partitions))

    def flush(self) -> None:
        if self._connection.preview or not (changes := self._unwritten):
            return
        self._unwritten = {}
        if unread := [id for id in self._unread if id not in self._versions]:
            query = f"SELECT id, version FROM {self._table.name} WHERE id IN ?"
            self._versions.update(self._connection.rows(query, unread))
        self._unread.clear()
        self._write(changes)

    def _stage(self, id: str, record: R | None) -> None:
        assert self._connection.preview or self._connection.transaction
        self._unwritten[id] = record

    def _write(self, changes: dict[str, R | None]) -> None:
        rows = [
            self._table.row(record, self._versions.get(id, 0) + 1) for id, record in changes.items() if record
        ]
        self._replace(changes, rows)
        self._connection.written |= {
            (self._table.name, row["id"]): (row["version"], row["body"]) for row in rows
        }

    def _replace(self, ids: Collection[str], rows: list[dict[str, Any]]) -> None:
        """Delete the known versions of these ids, and insert the rows."""
        expected = {id: self._versions[id] for id in ids if id in self._versions}
        if expected and self._delete("WHERE id IN ?", list(expected)) != expected:
            raise Conflict("A record changed while this request was under way. Send it again.")
        self._connection.transaction.insert(self._table.name, rows)
        for row in rows:
            self._versions[row["id"]] = row["version"]
            self._touch(row.get("partition", ""))

    def _delete(self, clause: str, *parameters: Any) -> dict[str, int]:
        """Delete the rows that an SQL clause selects, and return the version that each had."""
        self.flush()
        partition = "partition" if "partition" in self._table.columns else "''"
        query = f"DELETE FROM {self._table.name} {clause} RETURNING id, version, {partition}"
        deleted = self._connection.transaction.rows(query, *parameters)
        for id, _, partition in deleted:
            self._versions.pop(id, None)
            self._connection.written[self._table.name, id] = None
            self._touch(partition)
        return {id: version for id, version, _ in deleted}

    def _touch(self, partition: str) -> None:
        self._connection.touched.add((self._table.name, partition))

    def _find(self, clause: str, *parameters: Any) -> list[R]:
        """Return the records that an SQL clause such as `WHERE partition = ?` selects."""
        return self._parse(
            self._rows(f"SELECT id, version, body FROM {self._table.name} {clause}", *parameters)
        )

    def _by_id(self, ids: Collection[str]) -> Rows:
        """Return the id, version and body of those rows that exist. The latest ones need no query."""
        self.flush()
        table, known = self._table.name, ChainMap(self._connection.written, self._connection.cache.latest)
        rows: Rows = [(id, *row) for id in dict.fromkeys(ids) if (row := known.get((table, id)))]
        if unknown := [id for id in ids if (table, id) not in known]:
            rows += self._rows(f"SELECT id, version, body FROM {table} WHERE id IN ?", unknown)
        return rows

    def _parse(self, rows: Rows, read: Callable[[str], R] | None = None) -> list[R]:
        self._versions.update((id, version) for id, version, _ in rows)
        return [(read or self._table.model.model_validate_json)(body) for _, _, body in rows]

    def _rows(self, query: str, *parameters: Any) -> Rows:
        self.flush()
        return self._connection.rows(query, *parameters)

    def _column(self, query: str, *parameters: Any) -> list[Any]:
        return [value for (value,) in self._rows(query, *parameters)]

    def _value(self, query: str, *parameters: Any) -> Any:
        return self._column(query, *parameters)[0]

    def _cached(self, partition: str, name: str, load: Callable[[], V]) -> V:
        """Return something made from a partition's rows: from the cache, unless this unit has changed them."""
        self.flush()
        source = (self._table.name, partition)
        return (
            load() if source in self._connection.touched else self._connection.cache.get(source, name, load)
        )
