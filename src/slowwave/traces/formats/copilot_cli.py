"""The event logs of GitHub Copilot CLI."""

import re
from collections.abc import Iterable
from pathlib import Path

from slowwave.records.session import Author, Session
from slowwave.traces.base import Found, Row, TextFormat, attempt
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, ToolCall, read_message, text_of
from slowwave.traces.values import Json, as_name, as_object, as_time, dig, objects

NAME = "copilot-cli"

_NONZERO_EXIT = re.compile(r"exit code [1-9]\d*>\s*\Z")


def _session(events: Iterable[Json]) -> Session:
    builder = SessionBuilder(split_replies=True)
    start: Json = {}
    for position, event in enumerate(events):
        kind, data = event.get("type"), as_object(event.get("data"))
        id, at = as_name(event.get("id")) or str(position), as_time(event.get("timestamp"))
        if event.get("agentId") or data.get("parentToolCallId"):
            continue  # A sub-agent's events. Its answer comes back as a result.
        if kind == "session.start":
            start = start or data
        elif kind == "user.message":
            typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
            builder.add_message(id, {"role": "user", "content": data.get("content")}, at, trusted=typed)
        elif kind == "assistant.message":
            parts, _ = read_message({"role": "assistant", "content": data.get("content")})
            builder.add(
                id, parts, at, [_call(request, "name") for request in objects(data.get("toolRequests"))]
            )
        elif kind == "tool.execution_start":
            builder.note_calls([_call(data, "toolName")])
        elif kind == "tool.execution_complete":
            text = text_of(data.get("result") or dig(data, "error", "message"))
            failed = data.get("success") is False or bool(_NONZERO_EXIT.search(text))
            builder.add(
                id, [MessagePart(Author.TOOL, text, call=as_name(data.get("toolCallId")), failed=failed)], at
            )
        builder.interrupted |= kind == "abort"
    project = as_name(dig(start, "context", "cwd"))
    return builder.session(NAME, id=as_name(start.get("sessionId")), agent=NAME, project=project)


def _call(record: Json, name: str) -> ToolCall:
    return ToolCall(as_name(record.get("toolCallId")), as_name(record.get(name)), record.get("arguments"))


def _read(rows: Iterable[Row], path: Path) -> Found:
    return attempt(None, _session, (as_object(row.value) for row in rows))


def _detects(record: Json) -> bool:
    return record.get("type") == "session.start" and "sessionId" in as_object(record.get("data"))


FORMAT = TextFormat(
    NAME, _detects, _read, personal=True, folders=("~/.copilot/session-state", "$COPILOT_HOME/session-state")
)
