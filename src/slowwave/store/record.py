"""The DuckDB file that is the record. One thread uses it at a time."""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import duckdb

from slowwave.errors import Unavailable
from slowwave.records.memory import Memory
from slowwave.rules.facets import facets_of
from slowwave.store.migrations import migrate
from slowwave.store.tables import MEMORIES, T, Table

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "512MB",
    "threads": 1,
}


class Database:
    """Writes are gathered, and sent as one statement a table before that table is read or at commit."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unwritten: dict[Table[Any], dict[str, tuple[Any, Mapping[str, Any]] | None]] = {}
        self._in_transaction = self._begun = False
        self.open()

    def open(self) -> None:
        self._in_use = True
        try:
            with ExitStack() as unless_ready:
                self._connection = unless_ready.enter_context(duckdb.connect(self.path, config=SETTINGS))
                self._parse = lru_cache(256)(self._connection.extract_statements)
                migrate(self._connection)
                query = "INSERT INTO secret SELECT ? WHERE NOT EXISTS (FROM secret)"
                self._connection.execute(query, [secrets.token_bytes(32)])
                [(self._secret,)] = self._connection.execute("FROM secret").fetchall()
                unless_ready.pop_all()
        except duckdb.Error as error:
            raise Unavailable(f"Cannot open {self.path}: {error}") from None

    def close(self) -> None:
        self._in_use = False
        self._connection.close()

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A connection of its own, for a long read beside the thread that writes."""
        return self._connection.cursor()

    def digest(self, *parts: str | None) -> str:
        """An opaque id: a hash under this data directory's own key."""
        return blake2b(ascii(parts).encode(), key=self._secret, digest_size=12).hexdigest()

    def shelf(self, tenant: str, user: str | None) -> str:
        """The id under which one user's data is kept or, with no user, a tenant's shared data."""
        return self.digest("shelf", tenant, user)

    def tenant(self, tenant: str) -> str:
        """The opaque id of a tenant, which is also its shared shelf."""
        return self.shelf(tenant, None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """It begins with its first write, so one that only reads has nothing to commit."""
        if self._in_transaction:
            raise RuntimeError("Transactions do not nest.")
        self._in_transaction = True
        try:
            yield
            self._flush()
            if self._begun:
                self._connection.commit()
        except BaseException as error:
            self._unwritten.clear()
            with suppress(duckdb.Error):  # A failed commit has already rolled back.
                self._connection.rollback()
            self._recover(error)
            raise
        finally:
            self._in_transaction = self._begun = False

    @property
    def writing(self) -> bool:
        """Whether the transaction has changed anything."""
        return self._begun or bool(self._unwritten)

    def _recover(self, error: BaseException) -> None:
        """DuckDB refuses all work after a fatal error, as on a full disk, until the file is opened anew."""
        if self._in_use and isinstance(error, duckdb.FatalException | duckdb.ConnectionException):
            self.close()
            self.open()
        if isinstance(error, duckdb.OperationalError | duckdb.FatalException):
            raise Unavailable(f"Cannot write to {self.path}: {error}") from None

    def sql(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        self._flush()
        return self._execute(query, parameters)

    def stream(self, query: str, parameters: Mapping[str, Any]) -> Iterator[Any]:
        """One column of committed rows, a few at a time. It needs no lock."""
        with self.cursor() as cursor:
            cursor.execute(query, {name: _plain(value) for name, value in parameters.items()})
            while rows := cursor.fetchmany(2048):
                yield from (value for (value,) in rows)

    def value(self, query: str, *parameters: Any) -> Any:
        [(value,)] = self.sql(query, *parameters)
        return value

    def find(self, table: Table[T], clause: str = "", *parameters: Any) -> list[T]:
        """The records that an SQL clause such as `WHERE shelf = ?` selects."""
        self._write(table)
        rows = self._execute(f"SELECT body FROM {table.name} {clause}", parameters)
        return [table.model.model_validate_json(body) for (body,) in rows]

    def get(self, table: Table[T], id: str) -> T | None:
        return next(iter(self.find(table, "WHERE id = ?", id)), None)

    def get_many(self, table: Table[T], ids: Collection[str]) -> dict[str, T]:
        found: list[Any] = self.find(table, "WHERE id IN ?", list(ids)) if ids else []
        return {record.id: record for record in found}

    def put(self, table: Table[T], record: T, **columns: Any) -> None:
        self._unwritten.setdefault(table, {})[record.id] = (record, columns)  # type: ignore[attr-defined]

    def put_memory(self, memory: Memory) -> None:
        scope = memory.scope
        shelf = self.shelf(scope.tenant, scope.user)
        self.put(
            MEMORIES,
            memory,
            shelf=shelf,
            tenant=scope.tenant,
            project=scope.project,
            facets=facets_of(memory),
        )

    def delete(self, table: Table[T], id: str) -> None:
        self._unwritten.setdefault(table, {})[id] = None

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        columns = ", ".join(f'unnest(?) AS "{name}"' for name in rows[0])
        values = [[_plain(row[name]) for row in rows] for name in rows[0]]
        self._execute(f"INSERT INTO {table} BY NAME SELECT {columns}", values)

    def _execute(self, query: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
        try:
            [statement] = self._parse(query)
            if self._in_transaction and not self._begun and statement.type != duckdb.StatementType.SELECT:
                self._connection.begin()
                self._begun = True
            return self._connection.execute(statement, [_plain(value) for value in parameters]).fetchall()
        except duckdb.Error as error:
            self._recover(error)
            raise

    def _flush(self) -> None:
        for table in list(self._unwritten):
            self._write(table)

    def _write(self, table: Table[Any]) -> None:
        if not (changes := self._unwritten.pop(table, None)):
            return
        self._execute(f"DELETE FROM {table.name} WHERE id IN ?", [list(changes)])
        rows = [
            {name: getattr(record, name) for name in ("id", *table.columns)}
            | {**columns, "body": record.model_dump_json(exclude_computed_fields=True)}
            for record, columns in filter(None, changes.values())
        ]
        if rows:
            self.insert(table.name, rows)


def _plain(value: Any) -> Any:
    """Time columns hold UTC without a zone, so the machine's own zone never enters."""
    return value.replace(tzinfo=None) if isinstance(value, datetime) else value
