"""Google ADK sessions, as JSON or in the `session.db` of its SQLite and database services."""

import sqlite3

from slowwave.errors import Invalid
from slowwave.records.session import Session
from slowwave.traces.base import DatabaseFormat, Found, Tables, attempt, session_per_row
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.values import (
    Json,
    as_name,
    as_object,
    as_text,
    as_time,
    decoded,
    dig,
    do_not_remember,
    first,
    labels,
    objects,
)

NAME = "google-adk"


def read_session(record: Json) -> Session | None:
    if do_not_remember([record, record.get("state")]):
        return None
    if not (id := as_name(first(record, "id", "session_id", "sessionId"))):
        raise Invalid("an ADK session has no id")
    builder = SessionBuilder(split_replies=True)
    for position, event in _current_events(objects(record.get("events"))):
        author, role = as_text(event.get("author")).lower(), as_text(dig(event, "content", "role")).lower()
        typed = author.strip() == "user" and role != "model"
        message = {
            "role": "user" if typed or role == "user" else "model",
            "parts": dig(event, "content", "parts"),
        }
        at = as_time(event.get("timestamp"))
        builder.add_message(as_name(event.get("id")) or str(position), message, at, trusted=typed)
    state = {key: value for key, value in as_object(record.get("state")).items() if as_name(value)}
    return builder.session(
        NAME,
        id=id,
        user=as_name(first(record, "user_id", "userId")),
        ended_at=as_time(first(record, "last_update_time", "lastUpdateTime")),
        metadata=labels({"app_name": first(record, "app_name", "appName")}, state),
    )


def _current_events(events: list[Json]) -> list[tuple[int, Json]]:
    """Return the events without what was rewound, summaries, and the pieces of a streamed reply."""
    kept: list[tuple[int, Json]] = []
    for position, event in enumerate(events):
        actions = as_object(event.get("actions"))
        if rewind := first(actions, "rewind_before_invocation_id", "rewindBeforeInvocationId"):
            starts = (
                n for n, (_, old) in enumerate(kept) if first(old, "invocation_id", "invocationId") == rewind
            )
            del kept[next(starts, len(kept)) :]
        elif not actions.get("compaction") and not event.get("partial"):
            kept.append((position, event))
    return kept


def _detects(record: Json) -> bool:
    if not isinstance(record.get("events"), list):
        return False
    return bool(first(record, "app_name", "appName")) or any("author" in e for e in objects(record["events"]))


def _read_database(database: sqlite3.Connection, tables: Tables) -> Found:
    """Read each session. The first schema has a column for each field of an event, and pickles its actions."""
    fields = (
        "'id', id, 'author', author, 'timestamp', timestamp, 'partial', partial, 'content', json(content)"
    )
    event = "event_data" if "event_data" in tables["events"] else f"json_object({fields})"
    query = f"SELECT {event} FROM events WHERE (app_name, user_id, session_id) = (?, ?, ?) ORDER BY timestamp, rowid"
    for app, user, id, state in database.execute(
        "SELECT app_name, user_id, id, state FROM sessions"
    ).fetchall():
        events = [decoded(data) for (data,) in database.execute(query, [app, user, id])]
        record = {"app_name": app, "user_id": user, "id": id, "state": decoded(state), "events": events}
        yield from attempt(None, read_session, record)


def _detects_tables(tables: Tables) -> bool:
    return tables.get("events", set()) >= {"app_name", "user_id", "session_id", "invocation_id"}


DATABASE = DatabaseFormat(NAME, _detects_tables, _read_database)
FORMAT = session_per_row(NAME, _detects, read_session, personal=False)
