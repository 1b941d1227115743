"""LangGraph's SQLite checkpoints, decoded as plain data. Nothing that they name is imported."""

import re
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import Any

import msgpack

from slowwave.errors import Invalid
from slowwave.records.session import Author, Session
from slowwave.traces import limits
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
    id_from,
    labels,
    leaves,
    safe,
    too_deep,
)

NAME = "langgraph-sqlite"

_COLUMNS = {"thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "checkpoint", "metadata"}
_THREAD = "thread_id = ? AND checkpoint_ns = ''"
_CHANNELS = ("messages", "__root__")
_DELTA_SNAPSHOT = 7
_ANSWER = re.compile(r"[\d.]*|[\da-f]{32}|(?:.*\.)?(?:message|answer|feedback|response|args)")
"""Where in a resumed value the person's words are: on their own, by an interrupt's id, or in a decision."""


class _ThreadReader:
    """Collects the new messages of each step, since summarising removes old ones from the state."""

    def __init__(self) -> None:
        self.builder = SessionBuilder()
        self._ids: set[str | None] = set()
        self._texts: set[object] = set()
        self.expected = 0
        """How many of the next new messages came from outside the graph, with no input checkpoint to show it."""

    def add(self, id: str, value: object, at: datetime | None, *, entering: bool) -> None:
        """Add the new messages in a value. Any node can write a human message, so only input is trusted."""
        messages = request_in(dig(value, "__overwrite__") or value)
        replied = [n for n, message in enumerate(messages) if ROLES.get(role_of(message)) is Author.ASSISTANT]
        for n, message in enumerate(messages):
            parts, calls = read_message(message)
            own = as_name(message.get("id"))
            text = (*((part.text, part.call) for part in parts), *((call.name, call.id) for call in calls))
            fresh = (entering and n > max(replied, default=-1)) or (self.expected and own)
            repeated = (own and own in self._ids) or (text in self._texts and not fresh)
            self._ids.add(own)
            self._texts.add(text)
            if not repeated:
                turns = self.builder.add(f"{id}-{n}", parts if entering else distrusted(parts), at, calls)
                if self.expected and role_of(message) != "system":
                    self.expected -= 1
                    for turn, part in zip(turns, parts, strict=False):
                        if part.author is Author.HUMAN:
                            self.builder.correct(turn, Author.HUMAN, safe(part.text))

    def add_answer(self, id: str, value: object, at: datetime | None) -> None:
        """Add the words in a value that was given to `Command(resume=...)`."""
        for path, text in leaves(value):
            if isinstance(text, str) and _ANSWER.fullmatch(path) and (id, text) not in self._texts:
                self._texts.add((id, text))
                self.builder.add_message(
                    f"{id}/resume-{id_from([text])[:8]}", {"role": "user", "content": text}, at
                )


def _read(database: sqlite3.Connection, tables: Tables) -> Found:
    for (thread,) in database.execute(
        "SELECT thread_id FROM checkpoints GROUP BY 1 ORDER BY min(rowid)"
    ).fetchall():
        yield from attempt(None, _session, database, thread)


def _session(database: sqlite3.Connection, thread: object) -> Session | None:
    reader, users = _ThreadReader(), set[str | None]()
    context: Json = {}
    for id, checkpoint, metadata, writes, answers, following in _steps(database, thread):
        if do_not_remember([metadata]):
            return None
        at, state = as_time(checkpoint.get("ts")), as_object(checkpoint.get("channel_values"))
        if not users:  # The first checkpoint. A thread's first input would be step -1.
            reader.expected = _from_outside({"step": -2}, metadata)
        for channel in _CHANNELS:
            reader.add(f"{id}/state", state.get(channel), at, entering=False)
        if metadata.get("source") == "input":
            reader.add(f"{id}/input", state.get("__start__", writes), at, entering=True)
        for answer in answers:
            reader.add_answer(id, answer, at)
        reader.expected = _from_outside(metadata, following)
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


def _from_outside(earlier: Json, later: Json) -> int:
    """Count the new messages between two checkpoints that the application gave the graph.

    `update_state` gave all of them. A gap in the steps is a run that saved only its end, and its input is first.
    """
    if later.get("source") == "update":
        return limits.TURNS
    first, last = earlier.get("step"), later.get("step")
    has_gap = isinstance(first, int) and isinstance(last, int) and last - first > 1
    return 1 if has_gap and later.get("source") == "loop" else 0


def _steps(
    database: sqlite3.Connection, thread: object
) -> Iterator[tuple[str, Json, Json, list[Any], list[Any], Json]]:
    """Yield the checkpoints that lead to the newest.

    With each come its metadata, the messages and answers written after it, and the next one's metadata.
    """
    columns = "checkpoint_id, parent_checkpoint_id, CAST(metadata AS TEXT)"
    listing = f"SELECT {columns} FROM checkpoints WHERE {_THREAD} ORDER BY 1"
    rows = database.execute(listing, [thread]).fetchall()
    parents = {id: parent for id, parent, _ in rows}
    metadata = {id: as_object(decoded(text)) for id, _, text in rows}
    step = f"WHERE {_THREAD} AND checkpoint_id = ?"
    written = f"SELECT type, value FROM writes {step} AND channel IN (?, ?) ORDER BY task_id, idx"
    for id, following in pairwise([*ancestry(next(reversed(parents), None), parents), None]):
        writes, answers = (
            [_load(*write) for write in database.execute(written, [thread, id, *channels])]
            for channels in (_CHANNELS, ("__resume__", None))
        )
        for stored in database.execute(
            f"SELECT type, checkpoint FROM checkpoints {step}", [thread, id]
        ).fetchall():
            yield (
                as_name(id) or "",
                as_object(_load(*stored)),
                metadata[id],
                writes,
                answers,
                metadata.get(following, {}),
            )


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
