"""The DuckDB file. One transaction writes at a time, and readers see what is committed without waiting for it."""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb

from slowwave.errors import Conflict, Unavailable
from slowwave.store import files
from slowwave.store.ids import Ids
from slowwave.store.schema import FORMAT, creation_script

_LEAST_MEMORY, _MOST_MEMORY = 160 << 20, 512 << 20
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": f"{_MOST_MEMORY}B",
    "allocator_bulk_deallocation_flush_threshold": "32MB",
    "threads": 1,
    "force_compression": "uncompressed",  # Fetching compressed rows through an index is 50 times slower.
    "checkpoint_threshold": "1TB",  # A checkpoint inside a commit would hold up the audit log, and so all reads.
}
_LOG_BYTES = 16 << 20
"""The size of the write-ahead log at which a transaction is followed by a checkpoint."""
_CATCH_UPS = 3
"""How often a rewritten copy catches up with other writers before they are made to wait."""

Rows = list[tuple[Any, ...]]
SqlWrite = tuple[str, Sequence[Any]]


class OlderFormat(Exception):
    """The record has to be upgraded before it is opened."""


class Transaction:
    """It begins with its first write, so one that only reads has nothing to commit."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.written: list[SqlWrite] = []
        self.committed = False

    def rows(self, query: str, *parameters: Any) -> Rows:
        if _parsed(query).type != duckdb.StatementType.SELECT:
            if not self.written:
                self._connection.begin()
            self.written.append((query, parameters))
        return _execute(self._connection, query, parameters)

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            columns = ", ".join(f'unnest(?) AS "{name}"' for name in rows[0])
            values = ([_plain(row[name]) for row in rows] for name in rows[0])
            self.rows(f"INSERT INTO {table} BY NAME SELECT {columns}", *values)

    def commit(self) -> None:
        if self.written:
            self._connection.commit()
        self.committed = True


class Database:
    def __init__(self, path: Path, key: bytes | None = None) -> None:
        """Open the file. A new one gets `key` for its opaque ids, or a random key."""
        self.path, self._key = path, key or secrets.token_bytes(32)
        self._writer = threading.RLock()
        self._readers = files.SharedLock()
        self._writing = self._closed = False
        self._missed: list[list[SqlWrite]] | None = None
        """While the file is being rewritten: the transactions that its copy lacks."""
        self._open()

    def _open(self) -> None:
        try:
            with ExitStack() as unless_ready:
                connection = unless_ready.enter_context(duckdb.connect(self.path, config=SETTINGS))
                if not connection.execute("SHOW TABLES").fetchall():
                    connection.execute(f"BEGIN; {creation_script()}")
                    connection.execute("INSERT INTO secret VALUES (?)", [self._key]).commit()
                if format_of(connection, "This data directory") < FORMAT:
                    raise OlderFormat
                self.ids = Ids(connection.execute("FROM secret").fetchall()[0][0])
                self._connection, self._source = connection, connection.cursor()
                self._fit_memory()
                unless_ready.pop_all()
        except duckdb.Error as error:
            raise Unavailable(f"Cannot open {self.path}: {error}") from None

    def close(self) -> None:
        with self._writer, self._readers.exclusive():
            self._closed = True
            self._connection.close()

    def rows(self, query: str, *parameters: Any) -> Rows:
        """Run a query on what is committed."""
        with self._recovering(), self._readers.shared(), self._source.cursor() as cursor:
            return _execute(cursor, query, parameters)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Wait for the other writers, and roll back whatever the block does not commit."""
        with self._writer, self._recovering():
            if self._writing:
                raise RuntimeError("Transactions do not nest.")
            self._writing, transaction = True, Transaction(self._connection)
            try:
                yield transaction
            except duckdb.ConstraintException:
                raise Conflict("A record changed while this request was under way. Send it again.") from None
            finally:
                self._writing = False
                if transaction.written and not transaction.committed:
                    with suppress(duckdb.Error):  # A failed commit has already rolled back.
                        self._connection.rollback()
                elif transaction.written and self._missed is not None:
                    self._missed.append(transaction.written)
            log = files.write_ahead_log(self.path)
            if transaction.written and log.exists() and log.stat().st_size > _LOG_BYTES:
                with suppress(Unavailable):  # The change is safe in the log.
                    self.checkpoint()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep other threads from writing."""
        with self._writer:
            yield

    def checkpoint(self) -> None:
        """Move the write-ahead log into the file, unless a running query still needs a value that was updated."""
        with self._writer, self._recovering(), suppress(duckdb.TransactionException):
            self._connection.execute("CHECKPOINT")
            self._fit_memory()

    def _fit_memory(self) -> None:
        """Limit DuckDB's memory to a third of the file. It fills what it gets, and only its indexes must fit."""
        limit = min(max(self.path.stat().st_size // 3, _LEAST_MEMORY), _MOST_MEMORY)
        with suppress(duckdb.OutOfMemoryException):  # A lower limit has to wait until less is in use.
            self._connection.execute(f"SET memory_limit = '{limit}B'")

    def copy_to(self, target: Path) -> None:
        """Write one consistent copy of the live rows, while other threads read and write."""
        with self._readers.shared(), self._source.cursor() as cursor:
            copy_database(cursor, target)

    def rewrite(self, folder: Path) -> None:
        """Replace the file, which keeps deleted bytes, with a copy made in `folder`.

        Others read and write meanwhile. What they commit is repeated on the copy, and only the last of that
        makes writers wait.
        """
        target = folder / "rewritten.duckdb"
        missed: list[list[SqlWrite]] = []
        try:
            with self._source.cursor() as cursor, _attached(cursor, target) as source:
                with self._writer:
                    cursor.begin().execute("FROM secret").fetchall()  # The first read fixes the snapshot.
                    self._missed = missed
                cursor.execute(f'COPY FROM DATABASE "{source}" TO target').commit()
            with duckdb.connect(target, config=SETTINGS) as copy:
                for _ in range(_CATCH_UPS):
                    _repeat(missed, copy)
                    self.checkpoint()
                with suppress(OSError):  # A large file is slow to free. Under a second name, that can wait.
                    (folder / "replaced.duckdb").hardlink_to(self.path)
                with self._writer:
                    _repeat(missed, copy)
                    copy.close()
                    self.reopen(target)
        finally:
            self._missed = None

    def reopen(self, replacement: Path | None = None) -> None:
        """Close the file and open it again, or another in its place."""
        with self._writer:
            self.checkpoint()  # Ahead of closing, for which readers wait.
            with self._readers.exclusive():
                self._connection.close()
                try:
                    if replacement:
                        files.put_in_place(replacement, self.path)
                finally:
                    self._open()

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """Open the file anew after a fatal error, as on a full disk, since DuckDB refuses all work until then."""
        connection = self._connection
        try:
            yield
        except (duckdb.OperationalError, duckdb.FatalException, duckdb.ConnectionException) as error:
            broken = isinstance(error, duckdb.FatalException | duckdb.ConnectionException)
            if broken and self._writer.acquire(blocking=False):  # Otherwise the writer meets it too.
                try:
                    with self._readers.exclusive():
                        if connection is self._connection and not self._closed:
                            connection.close()
                            self._open()
                finally:
                    self._writer.release()
            raise Unavailable(f"Cannot write to {self.path}: {error}") from None


def format_of(connection: duckdb.DuckDBPyConnection, name: str) -> int:
    """Return a record's format, unless it is newer than this release."""
    found: int = connection.execute("SELECT count(*) FROM migrations").fetchall()[0][0]
    if found > FORMAT:
        raise Unavailable(
            f"{name} has format {found}, written by a newer Slowwave. "
            f"This one reads up to format {FORMAT}: upgrade it. Nothing was changed."
        )
    return found


def copy_database(connection: duckdb.DuckDBPyConnection, target: Path) -> None:
    with _attached(connection, target) as source:
        connection.execute(f'COPY FROM DATABASE "{source}" TO target')
    target.chmod(0o600)


def literal(path: Path) -> str:
    """Quote a path for ATTACH, which takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"


@contextmanager
def _attached(connection: duckdb.DuckDBPyConnection, target: Path) -> Iterator[str]:
    """Attach a new file as `target`, and give the name of the connection's own database."""
    [(source,)] = connection.execute("SELECT current_database()").fetchall()
    connection.execute(f"ATTACH {literal(target)} AS target")
    try:
        yield source
        connection.execute("CHECKPOINT target")
    finally:
        with suppress(duckdb.Error):  # There is a transaction only if the block failed in it.
            connection.rollback()
        connection.execute("DETACH target")


def _repeat(transactions: list[list[SqlWrite]], connection: duckdb.DuckDBPyConnection) -> None:
    """Run the transactions listed so far on another database, and take them off the list."""
    connection.begin()
    for _ in range(len(transactions)):
        for query, parameters in transactions.pop(0):
            _execute(connection, query, parameters)
    connection.commit().execute("CHECKPOINT")


def _execute(connection: duckdb.DuckDBPyConnection, query: str, parameters: Sequence[Any]) -> Rows:
    return connection.execute(_parsed(query), list(map(_plain, parameters))).fetchall()


@lru_cache(512)
def _parsed(query: str) -> duckdb.Statement:
    [statement] = duckdb.extract_statements(query)
    return statement


def _plain(value: Any) -> Any:
    """Drop the zone of a time. Columns hold UTC without one, so the machine's own zone never enters."""
    return value.replace(tzinfo=None) if isinstance(value, datetime) else value
