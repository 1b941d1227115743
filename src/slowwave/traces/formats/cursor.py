"""Cursor's agent transcripts, as JSON Lines or as text. They record calls, and the first kind no results."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from pathlib import Path

from slowwave.records.session import Session
from slowwave.traces.base import DocumentFormat, Found, Row, TextFormat, attempt
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import distrusted, read_message, role_of, text_of
from slowwave.traces.values import Json, as_object, dig, id_from

NAME = "cursor"

_TIME = re.compile(r"<timestamp>\w+, (\w+ \d+, \d+, \d+:\d+ [AP]M) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)")
_SPEAKER = re.compile(r"^(user(?=:\n<)|assistant):\n", re.M)
_STEP = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.M)


def _session(records: list[Json], path: Path) -> Session:
    builder, at = SessionBuilder(), None
    for position, record in enumerate(records):
        content = dig(record, "message", "content")
        parts, calls = read_message({"role": record.get("role"), "content": content})
        at = (role_of(record) == "user" and _time(text_of(content))) or at
        parts = distrusted(parts) if path.parent.name == "subagents" else parts
        builder.add(str(position), parts, at, [call._replace(failed=False) for call in calls])
    folder = next((parent.parent for parent in path.parents if parent.name == "agent-transcripts"), None)
    id = path.stem if folder or re.fullmatch(r"[\da-f-]{36}", path.stem) else id_from(builder.turns[:1])
    return builder.session(NAME, id=id, agent=NAME, project=folder and _workspace(folder.name))


def _time(prompt: str) -> datetime | None:
    with suppress(ValueError):
        if match := _TIME.search(prompt):
            clock, sign, hours, minutes = match.groups("")
            return datetime.strptime(
                f"{clock} {sign or '+'}{hours:0>2}{minutes:0>2}", "%b %d, %Y, %I:%M %p %z"
            )
    return None


def _workspace(name: str) -> str:
    """Find the folder whose path Cursor wrote with dashes. Without one on this disk, the name is the project."""
    folder, words = Path("/"), name.split("-")
    while words:
        names = accumulate(words, lambda name, word: f"{name}-{word}")
        found = [(count, name) for count, name in enumerate(names, 1) if (folder / name).is_dir()]
        if not found:
            return name
        folder, words = folder / found[-1][1], words[found[-1][0] :]
    return str(folder)


def _read(rows: Iterable[Row], path: Path) -> Found:
    return attempt(None, _session, [as_object(row.value) for row in rows], path)


def _read_text(text: str, path: Path) -> Found:
    records: list[Json] = []
    pieces = _SPEAKER.split(text)
    for role, body in zip(pieces[1::2], pieces[2::2], strict=True):
        said, *steps = _STEP.split(body) if role == "assistant" else [body]
        blocks = [{"type": "text", "text": said.strip()}]
        for step, rest in zip(steps[::2], steps[1::2], strict=True):
            if step == "Tool call":
                name, _, arguments = rest.partition("\n\n")[0].partition("\n")
                named = dict(re.findall(r"^  (\w+): (.*)", arguments, re.M))
                blocks.append({"type": "tool_use", "name": name, "input": named})
        records.append({"role": role, "message": {"content": blocks}})
    return attempt(None, _session, records, path)


def _detects(record: Json) -> bool:
    return record.keys() == {"role", "message"} and isinstance(dig(record, "message", "content"), list)


FORMAT = TextFormat(NAME, _detects, _read, personal=True, folders=("~/.cursor/projects",))
TEXT = DocumentFormat(NAME, lambda head: head.startswith("user:\n<"), _read_text, personal=True)
