"""The SQLite sessions of the OpenAI Agents SDK, whose tables may have any names."""

import sqlite3
from collections import Counter
from hashlib import sha256

from slowwave.errors import Invalid
from slowwave.records.session import Session
from slowwave.traces.base import DatabaseFormat, Found, Tables, attempt, problem
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.values import as_name, as_object, as_time, decoded

NAME = "openai-agents-sqlite"

_COLUMNS = {"id", "session_id", "message_data", "created_at"}
_ON_THE_LAST_BRANCH = """
    SELECT message_data, m.created_at FROM message_structure s JOIN {table} m ON m.id = s.message_id
    WHERE s.session_id = :id AND m.session_id = :id AND branch_id =
        (SELECT branch_id FROM message_structure WHERE session_id = :id ORDER BY id DESC LIMIT 1)
    ORDER BY sequence_number
"""
_IN_ORDER = "SELECT message_data, created_at FROM {table} WHERE session_id = :id ORDER BY id"


def _read(database: sqlite3.Connection, tables: Tables) -> Found:
    queries = [_ON_THE_LAST_BRANCH, _IN_ORDER] if "message_structure" in tables else [_IN_ORDER]
    for name in (name for name, columns in tables.items() if columns >= _COLUMNS):
        table = '"' + name.replace('"', '""') + '"'
        for (id,) in database.execute(
            f"SELECT session_id FROM {table} GROUP BY 1 ORDER BY min(id)"
        ).fetchall():
            results = (
                database.execute(query.format(table=table), {"id": id}).fetchall() for query in queries
            )
            rows = [(decoded(data), at) for data, at in next(filter(None, results), [])]
            if damaged := sum(not isinstance(item, dict) for item, _ in rows):
                yield problem(f"{damaged} of a session's messages are not valid JSON")
            yield from attempt(None, _session, id, rows)


def _session(id: object, rows: list[tuple[object, object]]) -> Session:
    """Build a session whose turn ids come from their content, since compaction renumbers rows."""
    builder = SessionBuilder(split_replies=True)
    seen: Counter[str] = Counter()
    for item, at in rows:
        if "__enc__" in as_object(item):
            raise Invalid("a session is encrypted; post it to Slowwave from the application instead")
        digest = sha256(ascii(item).encode()).hexdigest()[:16]
        seen[digest] += 1
        builder.add_message(f"{digest}-{seen[digest]}", as_object(item), as_time(at))
    return builder.session(NAME, id=as_name(id))


def _detects(tables: Tables) -> bool:
    return any(columns >= _COLUMNS for columns in tables.values())


FORMAT = DatabaseFormat(NAME, _detects, _read)
