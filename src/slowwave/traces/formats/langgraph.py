"""LangGraph's SQLite checkpoints, decoded as plain data. Nothing that they name is imported."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

import msgpack

from slowwave.errors import Invalid
from slowwave.records.session import Author, Session
from slowwave.traces.base import DatabaseFormat, Found, Tables, attempt
from slowwave.traces.branches import ancestry
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import ROLES, distrusted, read_message, role_of
from slowwave.traces.payloads import request_in
from slowwave.traces.values import (
    Json,
    as_list,
    as_name,
    as_object,
    as_time,
    decoded,
    dig,
    do_not_remember,
    labels,
    too_deep,
)

NAME = "langgraph-sqlite"

_COLUMNS = {"thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "checkpoint", "metadata"}
_THREAD = "thread_id = ? AND checkpoint_ns = ''"
_CHANNELS = ("messages", "__root__")
_DELTA_SNAPSHOT = 7


class _ThreadReader:
    """Collects the new messages of each step, since summarising removes old ones from the state."""

    def __init__(self) -> None:
        self.builder = SessionBuilder()
        self._ids: set[str | None] = set()
        self._texts: set[object] = set()

    def add(self, id: str, value: object, at: datetime | None, *, entering: bool) -> None:
        """Add the new messages in a value. Any node can write a human message, so only input is trusted."""
        messages = request_in(dig(value, "__overwrite__") or value)
        replied = [n for n, message in enumerate(messages) if ROLES.get(role_of(message)) is Author.ASSISTANT]
        for n, message in enumerate(messages):
            parts, calls = read_message(message)
            own = as_name(message.get("id"))
            text = (*((part.text, part.call) for part in parts), *((call.name, call.id) for call in calls))
            fresh = entering and n > max(replied, default=-1)
            repeated = (own and own in self._ids) or (text in self._texts and not fresh)
            self._ids.add(own)
            self._texts.add(text)
            if not repeated:
                self.builder.add(f"{id}-{n}", parts if entering else distrusted(parts), at, calls)


def _read(database: sqlite3.Connection, tables: Tables) -> Found:
    for (thread,) in database.execute(
        "SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY min(rowid)"
    ).fetchall():
        yield from attempt(None, _session, database, thread)


def _session(database: sqlite3.Connection, thread: object) -> Session | None:
    reader, users = _ThreadReader(), set()
    context: Json = {}
    for id, checkpoint, metadata, writes in _steps(database, thread):
        if do_not_remember([metadata]):
            return None
        at, state = as_time(checkpoint.get("ts")), as_object(checkpoint.get("channel_values"))
        for channel in _CHANNELS:
            reader.add(f"{id}/state", state.get(channel), at, entering=False)
        if metadata.get("source") == "input":
            reader.add(f"{id}/input", state.get("__start__", writes), at, entering=True)
        for n, value in enumerate(writes):
            reader.add(f"{id}/write-{n}", value, at, entering=False)
        users.add(as_name(metadata.get("user_id")))
        context |= {
            key: v for key, v in metadata.items() if key not in ("source", "step", "parents", "writes")
        }
    if len(users := users - {None}) > 1:
        raise Invalid("a thread was run for more than one `user_id`, so it was not read")
    return reader.builder.session(
        NAME, id=as_name(thread), user=next(iter(users), None), metadata=labels(context)
    )


def _steps(database: sqlite3.Connection, thread: object) -> Iterator[tuple[str, Json, Json, list[Any]]]:
    """Yield the checkpoints that lead to the newest, with their metadata and the messages written next."""
    listing = f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {_THREAD} ORDER BY 1"
    parents = dict(database.execute(listing, [thread]).fetchall())
    step = f"WHERE {_THREAD} AND checkpoint_id = ?"
    for id in ancestry(next(reversed(parents), None), parents):
        writes = database.execute(
            f"SELECT type, value FROM writes {step} AND channel IN (?, ?) ORDER BY task_id, idx",
            [thread, id, *_CHANNELS],
        ).fetchall()
        query = f"SELECT type, checkpoint, CAST(metadata AS TEXT) FROM checkpoints {step}"
        for kind, blob, metadata in database.execute(query, [thread, id]).fetchall():
            checkpoint = as_object(_load(kind, blob))
            yield as_name(id) or "", checkpoint, as_object(decoded(metadata)), [_load(*w) for w in writes]


def _load(kind: object, blob: object) -> Any:
    if kind == "null":
        return None
    if kind not in ("msgpack", "json") or not isinstance(blob, bytes):
        raise Invalid("a thread is pickled or encrypted; only msgpack and JSON checkpoints are read")
    try:
        value = _unpack(blob) if kind == "msgpack" else decoded(blob.decode())
    except (ValueError, TypeError, msgpack.UnpackException):
        raise Invalid("a thread has a damaged checkpoint") from None
    if too_deep(value):
        raise Invalid("a thread has a checkpoint that is nested too deeply")
    return value


def _unpack(blob: bytes, depth: int = 0) -> Any:
    if depth > 16:
        raise ValueError("too deep")
    return msgpack.unpackb(blob, ext_hook=partial(_extension, depth + 1), strict_map_key=False)


def _extension(depth: int, code: int, data: bytes) -> Any:
    """Decode a stored object as its fields alone, without its module and class."""
    value = _unpack(data, depth)
    if code == _DELTA_SNAPSHOT:
        return value
    return value[2] if len(as_list(value)) > 2 else None


def _detects(tables: Tables) -> bool:
    return tables.get("checkpoints", set()) >= _COLUMNS and "writes" in tables


FORMAT = DatabaseFormat(NAME, _detects, _read)
