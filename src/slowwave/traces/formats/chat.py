"""Plain chat: Slowwave's own session format, and OpenAI, Anthropic and ShareGPT message lists."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path

from slowwave.errors import Invalid
from slowwave.records.enums import Kind, Level, Sensitivity, Tier
from slowwave.records.scope import FIELDS
from slowwave.records.session import Author, Session
from slowwave.traces import limits
from slowwave.traces.base import Array, Found, Row, TextFormat, attempt
from slowwave.traces.builder import SessionBuilder, lacks_result
from slowwave.traces.markers import is_output
from slowwave.traces.messages import (
    ROLES,
    MessagePart,
    is_message,
    normalised,
    read_message,
    role_of,
    text_of,
)
from slowwave.traces.values import (
    Json,
    as_list,
    as_name,
    as_object,
    as_time,
    do_not_remember,
    first,
    labels,
    too_deep,
)

NAME = "plain-chat"

_LISTS = ("messages", "conversations", "conversation", "contents")
_SESSION_IDS = ("session_id", "conversation_id", "thread_id")
_TIMES = ("timestamp", "created_at", "at", "time")
_ACTION = re.compile(r"```(?:\w+\n)?|^Action:|(?=<(?:function|tool_call|execute|code))", re.M)
_INSTRUCTIONS = re.compile(
    r"\n\s{0,9}(?:You (?:can|are|have|must|should) |#{1,3} \w|<instructions>|INSTRUCTIONS:)"
)
_HELD = 200
_OF_A_CONVERSATION = (
    *_SESSION_IDS,
    *(key for field in ("tenant", *FIELDS) if field != "agent" for key in (field, f"{field}_id")),
)
"""The keys of a bare message that tell conversations apart. Its `agent` may only say who answered."""


def read_session(record: object) -> Session | None:
    """Read a session object or a bare list of messages. Return None if it is not to be remembered."""
    if too_deep(record):
        raise Invalid(f"the session is nested more than {limits.NESTING} levels deep, which is the limit")
    _refuse_memory_settings(as_object(record))
    return _session(record)


def _refuse_memory_settings(record: Json) -> None:
    """Refuse a field that would read as a setting of the session's memories. Any other is a mere label."""
    choices: dict[str, list[str]] = {
        "sensitivity": list(Sensitivity),
        "scope": list(Level),
        "tier": list(Tier),
        "kind": list(Kind),
    }
    named = [name for name, values in choices.items() if str(record.get(name)).lower() in values]
    named += [name for name in ("expires_at", "retention_days") if record.get(name) is not None]
    if named:
        raise Invalid(
            f"`{named[0]}` cannot be set for a session, since each of its memories gets its own. "
            "Leave it out, or put it under `metadata` to keep it as a label"
        )
    if record.get("from_customer") is not None:
        raise Invalid("`from_customer` is a memory's field. For a session, send `customers`")
    if not isinstance(record.get("customers"), bool | None):
        raise Invalid("`customers` must be true or false")


def _session(record: object) -> Session | None:
    record = {"messages": record} if isinstance(record, list) else record
    if not isinstance(record, dict) or not isinstance(listed := first(record, *_LISTS), list):
        raise Invalid("a session must be an object with a list of `messages`")
    if do_not_remember([record, record.get("metadata"), *listed]):
        return None
    context = {field: _name(record, field, f"{field}_id") for field in ("tenant", *FIELDS)}
    own = {key: value for key, value in record.items() if key not in (*_LISTS, "system", "tools", "metadata")}
    extra = {key: value for key, value in own.items() if key not in (*context, "id", "ended_at")}
    id = _name(record, "id", *_SESSION_IDS)
    builder = _read_messages(listed, record.get("system"))
    session = builder.session(
        NAME,
        id=id or "-",
        ended_at=_time(record, "ended_at") or as_time(first(record, "updated_at", *_TIMES)),
        metadata=labels(record.get("metadata"), extra),
        **context,
    )
    if not id:
        session.id, session.anonymous = _content_id(session, builder), True
    session.customers = record.get("customers") is True
    return session


def _content_id(session: Session, builder: SessionBuilder) -> str:
    """Derive an id from what was said. Stored sessions are found by it, so what it covers must not change."""
    names = builder.cited_names
    turns = [turn.model_copy(update={"name": names.get(turn.id, turn.name)}) for turn in builder.turns]
    left_out: Json = {
        "metadata": True,
        "format": True,
        "utc_offset": True,
        "turns": {"__all__": {"arguments", "failed"}},
    }
    content = session.model_copy(update={"turns": turns}).model_dump_json(
        exclude=left_out, exclude_defaults=True
    )
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def _name(record: Json, *keys: str) -> str | None:
    value = first(record, *keys)
    if isinstance(value, dict | list | bool):
        raise Invalid(f"`{keys[0]}` must be text or a number")
    return as_name(value)


def _time(record: Json, *keys: str) -> datetime | None:
    value = first(record, *keys)
    if (time := as_time(value)) is None and value:
        key = next(key for key in keys if record.get(key) is value)
        raise Invalid(f"`{key}` must be an ISO 8601 date, such as 2026-03-01T10:00:00Z, or an epoch")
    return time


def _read_messages(listed: list[object], system: object) -> SessionBuilder:
    messages = _checked(listed)
    builder = SessionBuilder()
    builder.add("system", [MessagePart(Author.INJECTED, text_of(system))] if system else [], None)
    said = (
        first(m, "content", "parts", "value", "text") for m in messages if role_of(m) in ("user", "human")
    )
    scaffolded = any(is_output(text_of(content)) for content in said)
    for position, message in enumerate(messages):
        parts, calls = read_message(message)
        if scaffolded:
            parts = [piece for part in parts for piece in _in_scaffold(part, builder)]
        builder.add(as_name(message.get("id")) or str(position), parts, _time(message, *_TIMES), calls)
    return builder


def _checked(listed: list[object]) -> list[Json]:
    if len(listed) > limits.TURNS:
        raise Invalid(f"the session has more than {limits.TURNS:,} messages, which is the limit")
    messages = [normalised(message) for message in listed]
    for position, message in enumerate(messages):
        if not role_of(message):
            raise Invalid(f"message {position} must be an object with a `role`")
    roles = {ROLES.get(role_of(message)) for message in messages if "call_id" not in message}
    if None in roles and Author.HUMAN not in roles:
        raise Invalid("a `role` is not known and none is `user`; use user, assistant, tool or system")
    return messages


def _in_scaffold(part: MessagePart, builder: SessionBuilder) -> list[MessagePart]:
    """Reassign text of an agent with no native tool calls, which puts results and rules in the user's slot."""
    last = builder.turns[-1] if builder.turns else None
    reply = last.text if last and last.author is Author.ASSISTANT else None
    if (
        reply
        and part.author in (Author.HUMAN, Author.TOOL)
        and not part.call
        and (action := _ACTION.search(reply))
    ):
        result = part if part.author is Author.TOOL else MessagePart(Author.TOOL, part.text)
        return [result._replace(arguments=reply[action.end() :].partition("```")[0])]
    if reply or part.author is not Author.HUMAN:
        return [part]
    if rules := _INSTRUCTIONS.search(part.text, 1):
        task = part._replace(text=part.text[: rules.start()])
        return [task, MessagePart(Author.INJECTED, part.text[rules.start() :].strip())]
    return [part]


def _detects(record: Json) -> bool:
    listed = any(is_message(item) or "role" in as_object(item) for item in as_list(first(record, *_LISTS)))
    return listed or is_message(record) or record.get("messages") == []


def _read(rows: Iterable[Row], path: Path) -> Found:
    """Read the sessions. Request logs repeat history, so one with no id gives way to its continuation."""
    held: dict[object, Session] = {}
    for row in _gathered(rows):
        for found in attempt(row.line, _session, row.value):
            if not isinstance(found, Session):
                yield found
                continue
            *earlier, whole = _prefixes(found)
            anonymous = (
                isinstance(row.value, list) or first(row.value, "id", "ended_at", *_SESSION_IDS) is None
            )
            for prefix in earlier if anonymous else ():
                held.pop(prefix, None)
            replaceable = anonymous and whole not in held
            held[whole if replaceable else object()] = found
            if len(held) > _HELD or len(found.turns) > _HELD:
                yield held.pop(next(iter(held)))
    yield from held.values()


def _prefixes(session: Session) -> Iterator[int]:
    """Yield a hash of each prefix of the session. Metadata counts, since it may name the user."""
    steady = [pair for pair in session.metadata.items() if pair[0] not in (*_TIMES, "request_id", "created")]
    key = hash((session.tenant, *(getattr(session, field) for field in FIELDS), *steady))
    yield key
    for turn in session.turns:
        if not lacks_result(turn):
            key = hash((key, turn.author, turn.text))
            yield key


def _gathered(rows: Iterable[Row]) -> Iterator[Row]:
    """Group bare messages into sessions, by their session id or else by standing in a row."""
    named: dict[str, Row] = {}
    for key, group in groupby(rows, _conversation):
        if key is None:
            yield from group
            continue
        (array, context), own = key, list(group)
        messages = [row.value for row in own]
        if first(context, *_SESSION_IDS) is not None:
            whole = named.setdefault(repr(context), Row(own[0].line, {**context, "messages": []}))
            whole.value["messages"] += messages
        elif array is None or array.closed or context:
            yield Row(own[0].line, {**context, "messages": messages})
    yield from named.values()


def _conversation(row: Row) -> tuple[Array | None, Json] | None:
    if not isinstance(row.value, dict) or any(key in row.value for key in _LISTS):
        return None
    if not role_of(normalised(row.value)):
        return None
    return row.array, {key: row.value[key] for key in _OF_A_CONVERSATION if key in row.value}


FORMAT = TextFormat(NAME, _detects, _read)
