"""ChatGPT's data export."""

from slowwave.records.session import Author, Session
from slowwave.traces.base import session_per_row
from slowwave.traces.branches import ancestry
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, ToolCall, text_of
from slowwave.traces.values import (
    Json,
    as_list,
    as_name,
    as_object,
    as_text,
    as_time,
    dig,
    do_not_remember,
    first,
)

NAME = "chatgpt-export"

_HIDDEN = ("is_visually_hidden_from_conversation", "is_user_system_message")


def _session(record: Json) -> Session | None:
    if do_not_remember([record]):
        return None
    nodes = {as_name(id) or "": as_object(node) for id, node in record["mapping"].items()}
    parents = {id: as_name(node.get("parent")) for id, node in nodes.items()}
    leaf = as_name(record.get("current_node"))
    branch = ancestry(leaf if leaf in nodes else _newest(nodes, parents), parents)
    builder = SessionBuilder()
    for id in branch:
        _add(builder, id, as_object(nodes[id].get("message")))
    return builder.session(
        NAME,
        id=as_name(first(record, "conversation_id", "id")) or next((turn.id for turn in builder.turns), None),
        ended_at=as_time(first(record, "update_time", "create_time")),
    )


def _newest(nodes: dict[str, Json], parents: dict[str, str | None]) -> str | None:
    inner = set(parents.values())
    times = {
        id: as_time(dig(nodes[id], "message", "create_time")) for id in reversed(nodes) if id not in inner
    }
    return max(times, key=lambda id: (bool(times[id]), times[id] or 0), default=None)


def _add(builder: SessionBuilder, id: str, message: Json) -> None:
    role = as_text(dig(message, "author", "role")).lower()
    content, at = as_object(message.get("content")), as_time(message.get("create_time"))
    parts = [part for part in map(_said, as_list(content.get("parts"))) if part]
    if role == "tool":
        text = text_of(parts or first(content, "text", "result"))
        name = as_name(dig(message, "author", "name"))
        builder.add(id, [MessagePart(Author.TOOL, text, name, failed=_failed(message) or None)], at)
    elif (tool := as_name(message.get("recipient"))) not in (None, "all"):
        builder.add(id, [], at, [ToolCall(None, tool, content.get("text") or text_of(parts))])
    else:
        plain = content.get("content_type") in ("text", "multimodal_text")
        shown = plain and not any(dig(message, "metadata", flag) for flag in _HIDDEN)
        said = parts or first(content, "user_instructions", "user_profile")
        builder.add_message(id, {"role": role if shown else "system", "content": said}, at)


def _failed(message: Json) -> bool:
    status = as_text(dig(message, "metadata", "aggregate_result", "status"))
    return status.startswith("failed") or dig(message, "content", "content_type") == "system_error"


def _said(part: object) -> str:
    spoken = dig(part, "content_type") == "audio_transcription"
    return as_text(dig(part, "text") if spoken else part)


def _detects(record: Json) -> bool:
    nodes = record.get("mapping")
    return isinstance(nodes, dict) and (
        "current_node" in record or any("message" in as_object(n) for n in nodes.values())
    )


FORMAT = session_per_row(NAME, _detects, _session, personal=True)
