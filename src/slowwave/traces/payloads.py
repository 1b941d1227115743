"""Finds the messages in the input and output of a traced call, whatever framework shaped them."""

import re

from slowwave.traces.messages import is_message, normalised
from slowwave.traces.values import Json, as_list, as_object, decoded

_REQUEST = (
    *("messages", "new_message", "newMessage", "contents", "user_message", "user_input", "user_query"),
    *("user_prompt", "userMessage", "userInput", "message", "question", "query", "task", "input", "prompt"),
    *("inputs", "kwargs", "args"),
)
_REPLY = (
    *("choices", "generations", "candidates", "message", "messages", "content", "parts", "output"),
    *("answer", "response", "result", "final_output", "text"),
)
_SERIALISED = re.compile(
    r"\s*(?:[\[(]*\{\s*['\"]|[\[(]+['\"]|\[?[A-Z]\w+\(\w+=|\w+=['\"\[]|(?:System|Human): |<\|)"
)


def request_in(value: object) -> list[Json]:
    return _messages(value, _REQUEST, "user")


def reply_in(value: object) -> list[Json]:
    return _messages(value, _REPLY, "assistant")


def _messages(value: object, keys: tuple[str, ...], role: str, depth: int = 0) -> list[Json]:
    """Find the messages in a value. Bare text takes `role`, unless it is a printed object or cut-off JSON."""
    value = decoded(value)
    if depth > 8:
        return []
    if isinstance(value, str):
        bare = {"role": "system" if role == "user" and _SERIALISED.match(value) else role, "content": value}
        return [bare] if value.strip() else []
    if is_message(value):
        return [normalised(value)]
    if items := as_list(value):
        if all(
            "type" in as_object(item) and "message" not in item and not is_message(item) for item in items
        ):
            return [{"role": role, "content": items}]
        inner = role if len(items) == 1 or role != "user" else "system"
        return [message for item in items for message in _messages(item, keys, inner, depth + 1)]
    found = (_messages(value[key], keys, role, depth + 1) for key in keys if key in as_object(value))
    return next(filter(None, found), [])
