"""The sessions of pi, and of OpenClaw, which keeps the same entries in files or in a database."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

import zstandard

from slowwave.records.session import Session
from slowwave.traces import limits
from slowwave.traces.base import DatabaseFormat, Found, Row, Tables, TextFormat, attempt
from slowwave.traces.branches import ancestry
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import role_of, text_of
from slowwave.traces.values import Json, as_name, as_object, as_time, decoded, dig

NAME = "pi"

_FROM_A_GROUP = ('"is_group_chat": true', "\n[from: ", "[Chat messages since your last reply")


def _session(entries: list[Json], agent: str, private: bool = True) -> Session:
    """Build a session. Unless it is `private`, a prompt is the person's only where it is marked as the owner's."""
    header, builder = next(filter(_detects, entries), {}), SessionBuilder()
    forked_at = as_time(header.get("timestamp")) if header.get("parentSession") else None
    for id, entry in _current(entries).items():
        message, at = as_object(entry.get("message")), as_time(entry.get("timestamp"))
        role = role_of(message)
        if forked_at and at and at < forked_at:
            continue  # Copied from the session that this one was forked from.
        if role == "toolresult":
            builder.add_message(id, {"role": "user", "content": [message | {"type": "tool_result"}]}, at)
        elif role in ("user", "assistant"):
            builder.add_message(id, message, at, trusted=_is_typed(message, private))
            builder.interrupted |= message.get("stopReason") == "aborted"
    project = as_name(header.get("cwd")) if agent == NAME else None
    return builder.session(NAME, id=as_name(header.get("id")), agent=agent, project=project)


def _current(entries: list[Json]) -> dict[str, Json]:
    """Return the entries on the branch that was written last. The first version has no branches."""
    by_id = {
        as_name(entry.get("id")) or str(n): entry for n, entry in enumerate(entries) if not _detects(entry)
    }
    parents = {id: as_name(entry["parentId"]) for id, entry in by_id.items() if "parentId" in entry}
    if len(parents) < len(by_id) or not all(parent in by_id for parent in parents.values() if parent):
        return by_id
    return {id: by_id[id] for id in ancestry(next(reversed(by_id), None), parents)}


def _is_typed(message: Json, private: bool) -> bool:
    if dig(message, "provenance", "kind") not in (None, "external_user"):
        return False
    if (is_owner := dig(message, "__openclaw", "senderIsOwner")) is not None:
        return is_owner is True
    text = text_of(message.get("content"))
    return private and not any(mark in text for mark in _FROM_A_GROUP)


def _read(rows: Iterable[Row], path: Path) -> Found:
    return attempt(
        None,
        _session,
        [as_object(row.value) for row in rows],
        "openclaw" if ".openclaw" in path.parts else NAME,
    )


def _read_database(database: sqlite3.Connection, tables: Tables) -> Found:
    listing = """SELECT session_id, coalesce(spawned_by, hook_external_content_source) IS NULL
        AND coalesce(chat_type, 'direct') = 'direct' FROM session_windows"""
    compressed = "event_zstd" if "event_zstd" in tables["transcript_events"] else "NULL"
    events = f"SELECT event_json, {compressed} FROM transcript_events WHERE session_id = ? ORDER BY seq"
    for id, private in database.execute(listing).fetchall():
        entries = [
            as_object(decoded(text or _unpacked(blob))) for text, blob in database.execute(events, [id])
        ]
        if entries:
            yield from attempt(None, _session, entries, "openclaw", private)


def _unpacked(blob: object) -> str:
    with zstandard.ZstdDecompressor().stream_reader(blob if isinstance(blob, bytes) else b"") as stream:
        return stream.read(limits.RECORD_CHARACTERS // 16).decode(errors="replace")


def _detects(record: Json) -> bool:
    return record.get("type") == "session" and "id" in record and "cwd" in record


def _detects_tables(tables: Tables) -> bool:
    return "transcript_events" in tables and "session_windows" in tables


FORMAT = TextFormat(
    NAME, _detects, _read, personal=True, folders=("~/.pi/agent/sessions", "~/.openclaw/agents/*/sessions")
)
DATABASE = DatabaseFormat(
    NAME,
    _detects_tables,
    _read_database,
    personal=True,
    folders=("~/.openclaw/agents/*/agent/openclaw-agent.sqlite",),
)
