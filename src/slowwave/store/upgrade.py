"""Brings a record of format 1 up to date.

Its records are copied into a new file, and one rename puts that in place. So an upgrade that is killed leaves
the old file as it was, and the next start begins again.
"""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
from pydantic import ValidationError

from slowwave.errors import Unavailable
from slowwave.records.memory import Memory
from slowwave.records.session import Author
from slowwave.store import files, schema
from slowwave.store.cache import Cache
from slowwave.store.database import SETTINGS, Database, OlderFormat, literal
from slowwave.store.memories import Memories
from slowwave.store.repository import Connection, Repository
from slowwave.store.vectors import VectorSource
from slowwave.text.embedding import LocalEmbedder

_RECORDS_AT_ONCE = 2000
_FORMAT_1: dict[str, schema.Table[Any]] = {
    "memories": schema.MEMORIES,
    "sessions": schema.SESSIONS,
    "transcripts": schema.TRANSCRIPTS,
    "rejections": schema.REJECTIONS,
    "runs": schema.RUNS,
    "replayed": schema.REPLAYS,
    "tombstones": schema.TOMBSTONES,
    "keys": schema.KEYS,
    "grants": schema.GRANTS,
    "marks": schema.CURSORS,
    "chores": schema.TASKS,
}
"""Where each table went. `verdicts` held only a cache, and `outbox` only work for an index that is built anew."""


def open_record(path: Path) -> Database:
    """Open a record, upgrading it first if it is older than this release."""
    try:
        return Database(path)
    except OlderFormat:
        logging.getLogger(__name__).warning("Upgrading %s to format %d.", path, schema.FORMAT)
    try:
        with files.scratch(path.with_name("upgrade")) as folder:
            _copy(path, folder / path.name)
            files.put_in_place(folder / path.name, path)
    except (duckdb.Error, ValidationError) as error:
        cause = str(error).splitlines()[0]
        raise Unavailable(f"Cannot upgrade {path}. Nothing was changed. {cause}") from None
    return Database(path)


def _copy(path: Path, target: Path) -> None:
    with duckdb.connect(path, config=SETTINGS) as old:
        [(key,)] = old.execute("CHECKPOINT; FROM secret").fetchall()
        with closing(Database(target, key)) as new:
            for name, table in _FORMAT_1.items():
                for bodies in _batches(old, name):
                    _store(new, table, [table.model.model_validate_json(body) for body in bodies])
        old.execute(
            f"ATTACH {literal(target)} AS new; INSERT INTO new.audit FROM audit; CHECKPOINT new; DETACH new"
        )


def _batches(old: duckdb.DuckDBPyConnection, table: str) -> Iterator[list[str]]:
    old.execute(f"SELECT body FROM {table}")
    while rows := old.fetchmany(_RECORDS_AT_ONCE):
        yield [body for (body,) in rows]


def _store(database: Database, table: schema.Table[Any], records: list[Any]) -> None:
    with database.transaction() as transaction:
        unused = VectorSource(database.path.parent, LocalEmbedder())
        connection = Connection(database, Cache(lambda: 0), unused, transaction)
        repository: Repository[Any] = (
            Memories(connection) if table is schema.MEMORIES else Repository(connection, table)
        )
        for record in records:
            repository.save(_unrated(record) if isinstance(record, Memory) else record)
        repository.flush()
        transaction.commit()


def _unrated(memory: Memory) -> Memory:
    """Mark a memory to be rated by today's classifiers, and its questions as the assistant's."""
    memory.rated = False
    for piece in memory.evidence:
        if piece.question:
            piece.author = Author.ASSISTANT
    return memory
