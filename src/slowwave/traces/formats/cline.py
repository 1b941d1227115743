"""The tasks of Cline and Roo Code: `api_conversation_history.json`, and the `messages.json` of Cline's CLI."""

import re
from collections.abc import Iterable
from pathlib import Path

from slowwave.records.session import Author, Session
from slowwave.traces.base import Found, Row, TextFormat, attempt
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, ToolCall, distrusted, read_message, role_of, text_of
from slowwave.traces.tools import reports_failure
from slowwave.traces.values import Json, as_list, as_name, as_object, as_time, dig, id_from, objects
from slowwave.traces.wrappers import CLINE_RESULT, answer_in

NAME = "cline"

_EXTENSIONS = ("saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline")
_EDITOR_DATA = ("~/.config", "~/Library/Application Support", "$APPDATA")
_PROMPTS = ("<task>", "<user_message>", "<user_input")
_FAILURES = ("The user denied this operation", "The tool execution failed", "Skipping tool")
_FOLDER = re.compile(r"# Current Work(?:ing|space) Directory \(([^\n]+)\) Files")
_XML_CALL = re.compile(
    r"^<(?!attempt_completion|ask_followup|plan_mode)(thinking|[a-z]+_[a-z_]+)>.*?(?:</\1>|\Z)", re.S | re.M
)
"""Reasoning, or a call that is written into the reply. Those that speak to the person stay."""


def _session(header: Json, messages: list[Json], path: Path) -> Session:
    builder, calls = SessionBuilder(), list[ToolCall]()
    delegated = dig(header, "origin", "mode") not in (None, "user", "import") or header.get("agent") not in (
        None,
        "lead",
    )
    for position, message in enumerate(messages):
        id, at = (
            as_name(message.get("id")) or as_name(message.get("ts")) or str(position),
            as_time(message.get("ts")),
        )
        earlier_calls = calls
        parts, calls = read_message(message)
        if role_of(message) == "assistant":
            said = (part._replace(text=_XML_CALL.sub("", part.text).strip()) for part in parts)
            parts = [part for part in said if part.text]
        elif not header:
            parts = _user_parts(as_list(message.get("content")), earlier_calls)
        generated = delegated or message.get("isSummary")
        for turn in builder.add(id, distrusted(parts) if generated else parts, at, calls):
            if turn.author is Author.TOOL and not generated and (answer := answer_in(turn.name, turn.text)):
                builder.add_message(f"{turn.id}/answer", {"role": "user", "content": answer}, at)
    folder = _FOLDER.search(text_of([message.get("content") for message in messages[:1]]))
    task = path.parent.name if path.name == "api_conversation_history.json" else None
    id = as_name(header.get("sessionId")) or task or id_from(builder.turns[:2])
    ended_at = as_time(header.get("updated_at")) or (
        None if any(t.at for t in builder.turns) else as_time(task)
    )
    return builder.session(NAME, id=id, agent=NAME, project=folder and as_name(folder[1]), ended_at=ended_at)


def _user_parts(blocks: list[object], calls: list[ToolCall]) -> list[MessagePart]:
    """Read a user message of the extensions. Text is a result after a header, and a prompt only in its tag."""
    parts: list[MessagePart] = []
    call_ids, has_header = (call.id for call in calls), False
    for block in blocks:
        text = text_of(block)
        if dig(block, "type") == "tool_result":
            parts += read_message({"role": "user", "content": [block]})[0]
        elif has_header and not parts[-1].text:
            parts[-1] = parts[-1]._replace(text=text)
        elif header := CLINE_RESULT.match(text):
            call, has_header = next(call_ids, None), True
            arguments = None if call else (header[2] or "").strip("'")
            parts.append(
                MessagePart(Author.TOOL, text[header.end() :].strip(), header[1], call, arguments=arguments)
            )
        else:
            typed = text.lstrip().startswith(_PROMPTS) and not has_header
            parts += read_message({"role": "user" if typed else "system", "content": text})[0]
    return [part._replace(failed=part.failed or _failed(part.text)) for part in parts]


def _failed(result: str) -> bool:
    header = CLINE_RESULT.match(result)
    result = result[header.end() :].lstrip() if header else result
    return result.startswith(_FAILURES) or reports_failure(result)


def _read(rows: Iterable[Row], path: Path) -> Found:
    records = [as_object(row.value) for row in rows]
    header = records[0] if "messages" in records[0] else {}
    return attempt(None, _session, header, objects(header["messages"]) if header else records, path)


def _detects(record: Json) -> bool:
    if "sessionId" in record and "messages" in record:
        return "version" in record and "updated_at" in record
    texts = [text_of(block) for block in as_list(record.get("content"))]
    return (
        bool(texts)
        and texts[0].startswith(_PROMPTS)
        and any(t.startswith("<environment_details>") for t in texts)
    )


_FOLDERS = [f"{data}/Code/User/globalStorage/{name}/tasks" for data in _EDITOR_DATA for name in _EXTENSIONS]
FORMAT = TextFormat(NAME, _detects, _read, personal=True, folders=("~/.cline/data/sessions", *_FOLDERS))
