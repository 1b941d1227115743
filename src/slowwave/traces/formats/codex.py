"""Codex rollouts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from slowwave.errors import Invalid
from slowwave.records.session import Author, Session
from slowwave.traces.base import REMOTE, Found, Row, TextFormat, attempt
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, ToolCall, distrusted, read_message, scripted
from slowwave.traces.projects import address_of
from slowwave.traces.tools import marked_failed
from slowwave.traces.values import Json, as_name, as_object, as_text, as_time, clipped, dig, first, labels

NAME = "codex"

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context")
_PROMPTS = ("user_message", "item_completed")
_NOT_RUN = re.compile(
    r"(?:Wall time: .*\n)?(?:(?:exec command |patch |user )?(?:rejected|aborted|cancelled)\b"
    r"|(?:apply_patch verification|exec_command|write_stdin|Script) failed|failed (?:to|in) |execution error"
    r"|unsupported call)"
)
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_CWD = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")


class _RolloutEntry(NamedTuple):
    id: str
    kind: str
    """`item` for what the model saw, `call`, `aborted`, or the event that reported a prompt."""
    parts: list[MessagePart]
    at: datetime | None
    calls: Sequence[ToolCall] = ()


class _Rollout:
    def __init__(self) -> None:
        self.header: Json = {}
        self.entries: list[_RolloutEntry] = []
        self.builder = SessionBuilder(split_replies=True)
        self.has_prompts = False
        self._failed: dict[str | None, bool] = {}
        """By call id, from the events that close calls."""
        self._turn = ""
        self._counts: Counter[str] = Counter()

    def take(self, record: Json) -> None:
        kind, payload, at = record.get("type"), as_object(record.get("payload")), record.get("timestamp")
        if kind == "session_meta" or _is_bare_header(record):
            self.header = self.header or payload or record
        elif kind == "turn_context" or payload.get("type") == "task_started":
            self._turn = as_text(payload.get("turn_id")) or self._turn
        elif kind == "event_msg":
            self._event(payload, at)
        elif kind == "response_item" or (kind and "payload" not in record):
            self._add("item", payload or record, at)

    def _event(self, event: Json, at: object) -> None:
        kind = event.get("type")
        if kind == "user_message":
            message = {"role": "user" if event.get("kind") in (None, "plain") else "system"}
            self._add(kind, {**message, "content": event.get("message")}, at)
        elif kind == "item_completed" and dig(event, "item", "type") == "UserMessage":
            self._add(kind, {"role": "user", "content": event["item"].get("content")}, at)
        elif kind == "turn_aborted" and event.get("reason") == "interrupted":
            self.entries.append(_RolloutEntry("", "aborted", [], None))
        elif kind == "thread_rolled_back" and isinstance(count := event.get("num_turns"), int) and count > 0:
            prompts = [n for n, entry in enumerate(self.entries) if entry.kind in _PROMPTS]
            if prompts:
                del self.entries[prompts[-min(count, len(prompts))] :]
        else:
            self._note_outcome(as_object(event.get("item")) or event)

    def _note_outcome(self, event: Json) -> None:
        result = as_object(event.get("result"))
        failed = "Err" in result or marked_failed(as_object(result.get("Ok")) or event)
        if failed is not None and (call := as_name(first(event, "call_id", "id"))):
            self._failed[call] = failed

    def _add(self, kind: str, message: Json, at: object) -> None:
        self.has_prompts |= kind != "item"
        if self._is_inherited():
            return
        parts, calls = read_message(message)
        parts = [self._result(part) if part.author is Author.TOOL else part for part in parts]
        scope = f"{as_name(self._turn) or 'turn'}/{'item' if kind == 'item' else 'prompt'}"
        entry = _RolloutEntry(f"{scope}-{self._counts[scope]}", kind, parts, as_time(at))
        if calls:
            self.entries.append(_RolloutEntry(calls[0].id or entry.id, "call", [], entry.at, calls))
        if parts and not (kind != "item" and self._repeats(entry)):
            self._counts[scope] += 1
            self.entries.append(entry)

    def _result(self, part: MessagePart) -> MessagePart:
        failed = self._failed.get(part.call, part.failed) or bool(_NOT_RUN.match(part.text))
        return part._replace(text=clipped(part.text), failed=failed)

    def _repeats(self, entry: _RolloutEntry) -> bool:
        """Return whether a prompt event repeats the last one. An item with the same prompt is dropped for it."""
        last = self.entries[-1] if self.entries else None
        if last is None or _typed(last.parts) != _typed(entry.parts) or not _typed(entry.parts):
            return False
        if last.kind == "item":
            self.entries.pop()
        return last.kind not in ("item", entry.kind)

    def _is_inherited(self) -> bool:
        """Return whether a fork copied this turn from its parent, whose time-ordered ids are older."""
        id = as_text(self.header.get("id"))
        ordered = _UUID7.match(id) and _UUID7.match(self._turn)
        return bool(self.header.get("forked_from_id") and ordered and self._turn[:13] < id[:13])

    def session(self) -> Session:
        if not (id := as_name(self.header.get("id"))):
            raise Invalid("the rollout has no `session_meta` line, so its prompts cannot be attributed")
        prompts = {_typed(entry.parts) for entry in self.entries if entry.kind != "item"} - {""}
        if "cwd" in self.header and not self.has_prompts and self.entries and _typed(self.entries[-1].parts):
            self.entries.pop()  # The event for this prompt may be the next line to be written.
        for entry in self.entries:
            self.builder.interrupted |= entry.kind == "aborted"
            if entry.kind != "item" or _typed(entry.parts) not in prompts:
                self.builder.add(entry.id, self._attributed(entry), entry.at, entry.calls)
        own = {key: self.header.get(key) for key in ("cwd", "originator", "cli_version", "source")}
        git = as_object(self.header.get("git"))
        remote = address_of(as_text(git.get("repository_url")))
        return self.builder.session(
            NAME,
            id=id,
            agent=NAME,
            project=as_name(self.header.get("cwd")) or self._stated_folder(),
            ended_at=None
            if any(entry.at for entry in self.entries)
            else as_time(self.header.get("timestamp")),
            metadata=labels(own, {"gitBranch": git.get("branch"), REMOTE: remote}),
        )

    def _attributed(self, entry: _RolloutEntry) -> list[MessagePart]:
        """Return the parts with their true authors. Items count as prompts only where there are no events."""
        if _is_delegated(self.header):
            return distrusted(entry.parts)
        unsure = self.has_prompts or _typed(entry.parts).startswith(("<", "#"))
        if entry.kind == "item" and unsure:
            return distrusted(entry.parts)
        by_a_program = (
            self.header.get("source") in ("exec", "mcp") or self.header.get("originator") == "codex_exec"
        )
        return scripted(entry.parts) if by_a_program else entry.parts

    def _stated_folder(self) -> str | None:
        stated = (_CWD.match(turn.text) for turn in self.builder.turns if turn.author is Author.INJECTED)
        return next((match[1] for match in stated if match), None)


def _is_delegated(header: Json) -> bool:
    source = header.get("source")
    return (
        (isinstance(source, dict) and "custom" not in source)
        or header.get("thread_source") in ("subagent", "automation", "memory_consolidation")
        or any(header.get(key) for key in ("parent_thread_id", "agent_nickname", "agent_role"))
    )


def _typed(parts: list[MessagePart]) -> str:
    texts = (part.text.strip() for part in parts if part.author is Author.HUMAN)
    return "".join(text for text in texts if not text.startswith(("<image", "</image")))


def _is_bare_header(record: Json) -> bool:
    required = {"id", "timestamp"}
    return required <= record.keys() <= required | {"instructions", "git"}


def _read(rows: Iterable[Row], path: Path) -> Found:
    rollout = _Rollout()
    for row in rows:
        rollout.take(as_object(row.value))
    yield from attempt(None, rollout.session)


def _detects(record: Json) -> bool:
    enveloped = record.get("type") in _KINDS and "payload" in record
    return (
        enveloped
        or record.get("record_type") == "state"
        or ("instructions" in record and _is_bare_header(record))
    )


FORMAT = TextFormat(
    NAME, _detects, _read, personal=True, folders=("~/.codex/sessions", "$CODEX_HOME/sessions")
)
