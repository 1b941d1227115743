"""Reads one chat message in any dialect: OpenAI, Anthropic, Gemini, Bedrock, LangChain, ShareGPT, GenAI."""

import json
from typing import Any, NamedTuple

from slowwave.records.session import Author
from slowwave.traces.markers import split_user_text
from slowwave.traces.tools import marked_failed, reports_failure
from slowwave.traces.values import Json, as_list, as_name, as_object, as_text, decoded, dig, first, objects

ROLES = {
    **dict.fromkeys(("user", "human"), Author.HUMAN),
    **dict.fromkeys(("assistant", "ai", "gpt", "chatgpt", "model", "bot", "agent"), Author.ASSISTANT),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "tool-response"), Author.TOOL),
    **dict.fromkeys(("system", "developer", "function_call", "tool-call"), Author.INJECTED),
}
_TEXT = ("text", "input_text", "output_text", "user-prompt")
_THOUGHT = ("thinking", "redacted_thinking", "reasoning")
_RESULT = ("_result", "-result", "_output", "_response", "-return")
_CALL = ("_call", "-call", "tool_use", "toolcall")


class MessagePart(NamedTuple):
    author: Author
    text: str
    name: str | None = None
    call: str | None = None
    """The id of the tool call that this answers."""
    correction: bool = False
    scripted: bool = False
    """A prompt that a program sent."""
    failed: bool | None = None
    """Whether the call that this answers failed. None leaves it to the text."""
    arguments: Any = None
    """The call's arguments, where they are recorded with the result."""


class ToolCall(NamedTuple):
    id: str | None
    name: str | None
    arguments: Any
    failed: bool | None = None
    """Set for a tool that the model's provider runs, whose call has a status and gets no result."""


def normalised(message: object) -> Json:
    """Return a message with its fields at the top, from a LangChain object or a (role, text) pair too."""
    if isinstance(message, list) and len(message) == 2 and as_text(message[0]) in ROLES:
        return {"role": message[0], "content": message[1]}
    message = as_object(message)
    if isinstance(message.get("kwargs"), dict) and (path := as_list(message.get("id"))):
        return {**message["kwargs"], "type": path[-1]}
    if "type" in message and "content" in as_object(message.get("data")):
        return {**message["data"], "type": message["type"]}
    return message


def role_of(message: Json) -> str:
    role = as_text(first(message, "role", "from", "sender", "type")).strip().lower()
    return role.removeprefix("messagerole.").removesuffix("chunk").removesuffix("message")


def is_message(value: object) -> bool:
    message = normalised(value)
    if "call_id" in message and "type" in message:
        return True
    named = "role" in message or "from" in message or role_of(message) in ROLES
    return named and any(key in message for key in ("content", "parts", "value", "text", "tool_calls"))


def read_message(message: Json) -> tuple[list[MessagePart], list[ToolCall]]:
    """Return a normalised message's parts, each with its author, and its tool calls."""
    role = role_of(message)
    author = ROLES.get(role, Author.INJECTED)
    content = first(message, "content", "parts", "contents", "value", "text")
    name = as_name(message.get("name"))
    if author is Author.TOOL:
        call = as_name(message.get("tool_call_id"))
        return [MessagePart(author, text_of(content), name, call, failed=_failed(message, content))], []
    if author is Author.HUMAN and _is_generated(message):
        author = Author.INJECTED
    blocks = content if isinstance(content, list) else [content]
    if role in _THOUGHT or (content is None and role.endswith(_CALL + _RESULT)):
        blocks = [message]  # An item of the Responses API is itself a block.
    elif role == "function_call":
        return [], [_call(as_object(decoded(content)))]
    parts: list[MessagePart] = []
    calls: list[ToolCall] = []
    for block in blocks:
        read = _read_block(block, author, name)
        if isinstance(read, ToolCall):
            calls.append(read)
        else:
            parts += read
    if listed := message.get("tool_calls") or message.get("function_call"):
        calls += map(_call, objects(as_list(listed) or [listed]))
    return parts, calls


def distrusted(parts: list[MessagePart]) -> list[MessagePart]:
    return [part._replace(author=Author.INJECTED) if part.author is Author.HUMAN else part for part in parts]


def scripted(parts: list[MessagePart]) -> list[MessagePart]:
    return [part._replace(scripted=part.author is Author.HUMAN) for part in parts]


def text_of(value: object) -> str:
    """Return a tool's output as text, whatever its shape."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if isinstance(value, dict):
        if "image" in as_text(value.get("type")):
            return ""
        if (inner := first(value, "text", "content")) is not None:
            return text_of(inner)
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)


def _is_generated(message: Json) -> bool:
    return bool(
        dig(message, "additional_kwargs", "lc_source")
        or message.get("example") is True
        or message.get("name") == "example_user"
        or first(message, "tool_call_id", "tool_use_id")
    )


def _read_block(block: object, author: Author, name: str | None) -> list[MessagePart] | ToolCall:
    if not isinstance(block, dict):
        trusted = not isinstance(block, list) or author is not Author.HUMAN
        return _said(text_of(block), author if trusted else Author.INJECTED, name)
    kind = as_text(block.get("type") or block.get("part_kind")).lower()
    if kind.endswith(_RESULT):
        return [_result(block)]
    if kind.endswith(_CALL):
        return _call(block)
    if kind in _THOUGHT or block.get("thought"):
        return []
    text = first(block, "text", "content", "value")
    if isinstance(text, str) and (kind in _TEXT or (not kind and block.get("text"))):
        return _said(text, author, name)
    if result := first(block, "function_response", "functionResponse", "toolResult"):
        return [_result(as_object(result))]
    if call := first(block, "function_call", "functionCall", "toolUse"):
        return _call(as_object(call))
    return _said(text_of(text or dig(block, "source", "content")), Author.INJECTED, name)


def _said(text: str, author: Author, name: str | None) -> list[MessagePart]:
    if author is not Author.HUMAN:
        return [MessagePart(author, text)] if text.strip() else []
    return [MessagePart(by, part, name if by is Author.HUMAN else None) for by, part in split_user_text(text)]


def _result(block: Json) -> MessagePart:
    result = first(block, "content", "output", "response", "result")
    call = first(block, "tool_use_id", "call_id", "tool_call_id", "toolUseId", "toolCallId", "id")
    name = as_name(first(block, "name", "tool_name", "toolName"))
    return MessagePart(Author.TOOL, text_of(result), name, as_name(call), failed=_failed(block, result))


def _failed(record: Json, result: object) -> bool:
    marked = marked_failed(record)
    return reports_failure(result) if marked is None else marked


def _call(block: Json) -> ToolCall:
    function = as_object(block.get("function")) or block
    hosted = "call_id" not in block and block.get("status") in ("completed", "failed")
    return ToolCall(
        as_name(first(block, "call_id", "toolUseId", "toolCallId", "id")),
        as_name(first(function, "name", "toolName") or block.get("type")),
        first(function, "arguments", "args", "input", "action", "operation", "queries", "code"),
        bool(marked_failed(block)) if hosted else None,
    )
