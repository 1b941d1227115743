"""Claude Code transcripts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from slowwave.records.session import Author, Session
from slowwave.traces.base import Found, Row, TextFormat, attempt
from slowwave.traces.branches import ancestry
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, ToolCall, distrusted, read_message, scripted
from slowwave.traces.values import (
    Json,
    as_name,
    as_object,
    as_text,
    as_time,
    clipped,
    dig,
    first,
    labels,
    objects,
)

NAME = "claude-code"

_FLAGS = ("isMeta", "isSidechain", "agentId", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent")
_REFUSED = (
    "The user doesn't want to proceed with this tool use.",
    "Permission for this tool use was denied.",
)
_FEEDBACK = re.compile(r"[^\n]{0,400}?[Tt]he user said:\s(.*?)(?:\n\nNote: The user's next message.*)?", re.S)
_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>)?", re.S)
_CANNED = ("The user wants to clarify", "The user has indicated", "The user doesn't want")


@dataclass(slots=True)
class _LogEntry:
    id: str
    at: datetime | None
    parts: list[MessagePart]
    calls: Sequence[ToolCall] = ()
    parent: str | None = None
    prompt: bool = False
    command: bool = False
    """A slash command that the person typed."""
    interrupts: bool = False
    queued: str | None = None
    """The text of a prompt that is known only from the queue."""


@dataclass
class _Log:
    """The records of one session id."""

    header: Json = field(default_factory=dict)
    entries: dict[str, _LogEntry] = field(default_factory=dict)
    queue: list[Json] = field(default_factory=list)
    delivered: set[str] = field(default_factory=set)
    tools: dict[str | None, str | None] = field(default_factory=dict)
    leaf: str | None = None
    is_scripted: bool = False
    """A program sent the last prompt, and so also those in the queue."""
    aliases: dict[str | None, str | None] = field(default_factory=dict)
    """For a record that says nothing, the nearest ancestor that does."""

    def take(self, record: Json) -> None:
        if record.get("type") == "queue-operation":
            self._queue(record)
            return
        id = as_name(record.get("uuid"))
        parent = as_name(first(record, "parentUuid", "logicalParentUuid"))
        parent = self.aliases.get(parent, parent)
        if (message := _message(record)) is None:
            self.aliases[id] = parent if id else None
        elif (id := id or str(len(self.entries))) not in self.entries:
            self.entries[id] = self._entry(id, parent, record, message)
            self.leaf = self.leaf if record.get("isSidechain") else id
            if "cwd" not in self.header:
                self.header = {key: record[key] for key in ("cwd", "gitBranch", "version") if key in record}

    def _entry(self, id: str, parent: str | None, record: Json, message: Json) -> _LogEntry:
        parts, calls = read_message(message)
        for call in calls:
            self.tools[call.id] = call.name
        entry = _LogEntry(id, as_time(record.get("timestamp")), [], calls, parent)
        for part in parts:
            if part.author is Author.TOOL:
                result = part._replace(name=self.tools.get(part.call), failed=_is_error(part, record))
                entry.parts += _result(result, record)
                entry.interrupts |= part.text.startswith(_REFUSED) and not entry.parts[-1].correction
            else:
                entry.parts.append(part)
                entry.interrupts |= part.text.startswith("[Request interrupted by user")
                self.delivered.add(part.text.strip())
        if message["role"] == "user" and any(part.author is Author.HUMAN for part in entry.parts):
            typed = _is_typed(record)
            entry.parts = entry.parts if typed else distrusted(entry.parts)
            entry.parts = scripted(entry.parts) if _is_scripted(record) else entry.parts
            entry.prompt = typed and "attachment" not in record and parts[0].author is not Author.TOOL
        opens_a_command = bool(parts) and parts[0].text.startswith(("<command-name>", "<command-message>"))
        entry.command = (
            opens_a_command and message["role"] == "user" and _is_typed(record) and not _is_scripted(record)
        )
        self.is_scripted = _is_scripted(record) if entry.prompt else self.is_scripted
        return entry

    def _queue(self, record: Json) -> None:
        """Follow the prompt queue. A prompt that is removed from it was handed over mid-turn."""
        operation = record.get("operation")
        if operation == "enqueue":
            self.queue.append(record)
        elif operation == "popAll":
            self.queue.clear()
        elif self.queue:
            queued = self.queue.pop(0)
            text = as_text(record.get("content") or queued.get("content")).strip()
            if operation == "remove" and text[:1] not in "/!<{[" and _is_typed(queued):
                id = f"queued-{as_name(queued.get('timestamp'))}"
                parts, _ = read_message({"role": "user", "content": text})
                parts = scripted(parts) if self.is_scripted else parts
                self.entries[id] = _LogEntry(
                    id, as_time(queued.get("timestamp")), parts, parent=self.leaf, queued=text
                )

    def kept(self) -> Iterator[_LogEntry]:
        """Yield the entries, without prompts that the person rewound and replaced, or what followed them."""
        parents = {id: entry.parent for id, entry in self.entries.items()}
        live = {id: self.entries[id] for id in ancestry(self.leaf, parents)}
        replaced = {entry.parent for entry in live.values() if entry.prompt and entry.parent}
        abandoned: set[str] = set()
        for entry in self.entries.values():
            if entry.id not in live and (
                entry.parent in abandoned or (entry.prompt and entry.parent in replaced)
            ):
                abandoned.add(entry.id)
            elif entry.queued not in self.delivered:
                yield entry


def _message(record: Json) -> Json | None:
    kind = as_text(record.get("type")).strip().lower()
    if kind == "attachment" and dig(record, "attachment", "type") == "queued_command":
        return {"role": "user", "content": record["attachment"].get("prompt")}
    if kind in ("user", "assistant"):
        message = as_object(record.get("message"))
        agrees = as_text(message.get("role") or kind).strip().lower() == kind
        return {"role": kind if agrees else "system", "content": message.get("content")}
    return None


def _is_typed(record: Json) -> bool:
    return all(
        not any(source.get(flag) for flag in _FLAGS)
        and dig(source, "origin", "kind") in (None, "human")
        and source.get("promptSource") != "system"
        and source.get("commandMode") in (None, "prompt")
        for source in (record, as_object(record.get("attachment")))
    )


def _is_scripted(record: Json) -> bool:
    """Return whether `claude -p` or an SDK sent the prompt. Editors use the SDK too, under their own entry point."""
    if "human" in (dig(record, "origin", "kind"), record.get("turnOrigin")):
        return False
    entry_point = as_text(record.get("entrypoint"))
    return entry_point.startswith("sdk") or (
        record.get("promptSource") == "sdk" and entry_point in ("", "cli")
    )


def _result(part: MessagePart, record: Json) -> list[MessagePart]:
    """Split a tool's result from the words that the person typed into it."""
    if part.name == "AskUserQuestion" and (answers := _own_answers(as_object(record.get("toolUseResult")))):
        return [part, *read_message({"role": "user", "content": answers})[0]]
    feedback = part.text.startswith(_REFUSED) and _is_refusal(part, record) and _FEEDBACK.fullmatch(part.text)
    if not feedback or feedback[1].lstrip().startswith(_CANNED):
        return [part._replace(text=clipped(part.text))]
    typed, _ = read_message({"role": "user", "content": feedback[1]})
    notice = part._replace(text=part.text[: feedback.start(1)])
    return [notice, *(piece._replace(correction=piece.author is Author.HUMAN) for piece in typed)]


def _is_error(part: MessagePart, record: Json) -> bool:
    blocks = objects(dig(record, "message", "content"))
    return any(block.get("is_error") is True and block.get("tool_use_id") == part.call for block in blocks)


def _is_refusal(part: MessagePart, record: Json) -> bool:
    """Return whether the person refused the call. Output can imitate the words, and an MCP server the flag."""
    if not part.failed:
        return False
    if denial := record.get("toolDenialKind"):
        return as_text(denial) == "user-rejected"
    ran = isinstance(record.get("toolUseResult"), dict | list)
    return not ran and part.name is not None and not part.name.startswith("mcp__")


def _own_answers(result: Json) -> list[str]:
    """Return the answers that the person wrote: those that hold none of the model's options."""
    options = [
        option for asked in objects(result.get("questions")) for option in objects(asked.get("options"))
    ]
    offered = [label for option in options if (label := as_text(option.get("label")))]
    answers = [as_text(answer) for answer in as_object(result.get("answers")).values()]
    picked = {answer for answer in answers for label in offered if f", {label}, " in f", {answer}, "}
    return [answer for answer in answers if offered and answer not in picked]


def _read(rows: Iterable[Row], path: Path) -> Found:
    logs: dict[str, _Log] = defaultdict(_Log)
    for row in rows:
        if id := _session_id(record := as_object(row.value)):
            logs[id].take(record)
    logs = {id: log for id, log in logs.items() if log.entries}
    for n, (id, log) in enumerate(logs.items(), 1):
        if n == len(logs) or not _is_remnant(log):
            yield from attempt(None, _session, id, log)


def _is_remnant(log: _Log) -> bool:
    """Return whether this is only the interruption that closed an earlier session."""
    return all(part.author is Author.INJECTED for entry in log.entries.values() for part in entry.parts)


def _session_id(record: Json) -> str | None:
    """Return a record's session: the original for a fork's copy, and one of its own for a sub-agent."""
    id = as_name(dig(record, "forkedFrom", "sessionId") or record.get("sessionId"))
    agent = record.get("isSidechain") and as_name(record.get("agentId"))
    return f"{id}/agent-{agent}" if id and agent else id


def _session(id: str, log: _Log) -> Session:
    builder = SessionBuilder(split_replies=True)
    for entry in log.kept():
        for turn in builder.add(entry.id, entry.parts, entry.at, entry.calls):
            if entry.command and (arguments := _ARGUMENTS.fullmatch(turn.text)) and arguments[1].strip():
                builder.correct(turn, Author.HUMAN, arguments[1].strip())
        builder.interrupted |= entry.interrupts
    project = as_name(log.header.get("cwd"))
    return builder.session(NAME, id=id, agent=NAME, project=project, metadata=labels(log.header))


def _detects(record: Json) -> bool:
    if record.get("type") in ("summary", "file-history-snapshot"):
        return "leafUuid" in record or "snapshot" in record
    if "sessionId" not in record or "type" not in record:
        return False
    return "parentUuid" in record or "operation" in record or isinstance(record.get("message"), dict)


FORMAT = TextFormat(
    NAME, _detects, _read, personal=True, folders=("~/.claude/projects", "$CLAUDE_CONFIG_DIR/projects")
)
