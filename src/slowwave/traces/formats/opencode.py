"""OpenCode's database, in both of its layouts, and the JSON of `opencode export`."""

import sqlite3
from collections.abc import Iterator

from slowwave.records.session import Session
from slowwave.traces.base import DatabaseFormat, Found, Tables, attempt, session_per_row
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.values import Json, as_name, as_object, as_time, decoded, dig, first, objects

NAME = "opencode"


def _session(export: Json) -> Session:
    about, builder = as_object(export.get("info")), SessionBuilder()
    for position, message in enumerate(objects(export.get("messages"))):
        info, parts = as_object(message.get("info")), objects(message.get("parts"))
        id, at = as_name(info.get("id")) or str(position), as_time(dig(info, "time", "created"))
        for n, part in enumerate(parts):
            state = as_object(part.get("state"))
            if part.get("type") == "text":
                generated = part.get("synthetic") or part.get("ignored") or info.get("summary") is True
                said = {"role": "system" if generated else info.get("role"), "content": part.get("text")}
                builder.add_message(f"{id}/{n}", said, at, trusted=not about.get("parentID"))
            elif state.get("status") in ("completed", "error"):
                failed = state["status"] == "error" or bool(dig(state, "metadata", "exit"))
                name, result = first(part, "tool", "name"), first(state, "error", "output", "content")
                builder.add_call(f"{id}/{n}", name, state.get("input"), result, at, failed=failed)
    return builder.session(
        NAME, id=as_name(about.get("id")), agent=NAME, project=as_name(about.get("directory"))
    )


def _read(database: sqlite3.Connection, tables: Tables) -> Found:
    listings = [
        f"SELECT id, parent_id, directory FROM {name}" for name in ("session", "session_v2") if name in tables
    ]
    for id, parent, folder in database.execute(" UNION ".join(listings)).fetchall():
        messages = list(_messages(database, id)) if "part" in tables else []
        if not messages and "session_message" in tables:
            messages = list(_inline_messages(database, id))
        yield from attempt(
            None,
            _session,
            {"info": {"id": id, "parentID": parent, "directory": folder}, "messages": messages},
        )


def _messages(database: sqlite3.Connection, session: object) -> Iterator[Json]:
    query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    for id, data in database.execute(query, [session]).fetchall():
        parts = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [id])
        yield {"info": as_object(decoded(data)) | {"id": id}, "parts": [decoded(part) for (part,) in parts]}


def _inline_messages(database: sqlite3.Connection, session: object) -> Iterator[Json]:
    """Yield the messages of the second layout, which hold their own parts."""
    query = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
    for id, role, data in database.execute(query, [session]).fetchall():
        info = as_object(decoded(data)) | {"id": id, "role": role}
        yield {"info": info, "parts": info.get("content") or [{"type": "text", "text": info.get("text")}]}


def _detects_tables(tables: Tables) -> bool:
    columns = tables.get("session") or tables.get("session_v2") or set()
    return columns >= {"parent_id", "directory"} and ("part" in tables or "session_message" in tables)


def _detects(record: Json) -> bool:
    return "directory" in as_object(record.get("info")) and "messages" in record


FORMAT = DatabaseFormat(
    NAME, _detects_tables, _read, personal=True, folders=("~/.local/share/opencode/opencode.db",)
)
EXPORT = session_per_row(NAME, _detects, _session, personal=True)
