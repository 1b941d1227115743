"""Gemini CLI's chats: one JSON object, or JSON Lines in which a message is written again when it changes."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from slowwave.records.session import Author, Session
from slowwave.traces.base import Found, Row, TextFormat, attempt
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import distrusted, read_message
from slowwave.traces.values import Json, as_name, as_object, as_text, as_time, dig, first, objects

NAME = "gemini-cli"

_FINISHED = ("success", "error", "cancelled")


def _session(records: list[Json], path: Path) -> Session:
    header = next(filter(_detects, records))
    builder = SessionBuilder()
    for id, message in _current(records).items():
        at, kind = as_time(message.get("timestamp")), message.get("type")
        if kind in ("user", "gemini"):
            content = first(message, "displayContent", "content")
            parts, _ = read_message({"role": "user" if kind == "user" else "model", "content": content})
            parts = [part for part in parts if not (part.author is Author.TOOL and part.name)]
            builder.add(id, distrusted(parts) if header.get("kind") == "subagent" else parts, at)
        for n, call in enumerate(objects(message.get("toolCalls"))):
            if call.get("status") in _FINISHED:
                responses = (
                    dig(part, "functionResponse", "response") for part in objects(call.get("result"))
                )
                result = first(as_object(next(responses, None)), "output", "error")
                failed = call["status"] != "success" or "\nExit Code: " in as_text(result).replace(
                    "\nExit Code: 0", ""
                )
                builder.add_call(f"{id}/{n}", call.get("name"), call.get("args"), result, at, failed=failed)
    return builder.session(NAME, id=as_name(header["sessionId"]), agent=NAME, project=_project(path))


def _current(records: list[Json]) -> dict[str, Json]:
    """Return each message as it was last written, without those that were rewound."""
    messages: dict[str, Json] = {}
    for record in records:
        if rewound := record.get("$rewindTo"):
            while messages and messages.popitem()[0] != rewound:
                pass
        for message in objects(record.get("messages")) or [record]:
            if id := as_name(message.get("id")):
                messages[id] = message
    return messages


def _project(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        return as_name((path.parent.parent / ".project_root").read_text("utf-8").strip())
    return None


def _read(rows: Iterable[Row], path: Path) -> Found:
    return attempt(None, _session, [as_object(row.value) for row in rows], path)


def _detects(record: Json) -> bool:
    return "sessionId" in record and "projectHash" in record


FORMAT = TextFormat(NAME, _detects, _read, personal=True, folders=("~/.gemini/tmp",))
