"""Open WebUI's export of chats."""

import html
import re

from slowwave.records.session import Session
from slowwave.traces.base import session_per_row
from slowwave.traces.branches import ancestry
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import role_of, text_of
from slowwave.traces.values import Json, as_name, as_object, as_time, decoded, dig, first, id_from, objects

NAME = "open-webui"

_DETAILS = re.compile(r'<details (type="\w+"[^>]*+)>?(.*?)(?:</details>|\Z)', re.S)
"""Reasoning or a tool call, written into the reply."""


def _session(record: Json) -> Session:
    chat, builder = as_object(record.get("chat")) or record, SessionBuilder()
    messages = {id: as_object(message) for id, message in as_object(dig(chat, "history", "messages")).items()}
    parents = {id: as_name(message.get("parentId")) for id, message in messages.items()}
    leaf = as_name(dig(chat, "history", "currentId"))
    for key in ancestry(leaf if leaf in messages else next(reversed(messages), None), parents):
        id, message = as_name(key) or "-", messages[key]
        text, at = text_of(message.get("content")), as_time(message.get("timestamp"))
        if role_of(message) == "assistant":
            if items := objects(message.get("output")):
                for n, item in enumerate(items):
                    builder.add_message(f"{id}/{n}", item, at, trusted=False)
                continue
            for n, (attributes, body) in enumerate(_DETAILS.findall(text)):
                call = {
                    name: html.unescape(value) for name, value in re.findall(r'\b(\w+)="([^"]*)"', attributes)
                }
                if call["type"] == "tool_calls" and call.get("done") == "true":
                    result = call.get("result") or html.unescape(body.rpartition("</summary>")[2]).strip()
                    builder.add_call(
                        f"{id}/{n}", call.get("name"), call.get("arguments"), decoded(result), at
                    )
            text = _DETAILS.sub("", text).strip()
        builder.add_message(id, {"role": message.get("role"), "content": text}, at)
    id = as_name(record.get("id")) or id_from(list(messages)[:1])
    ended_at = as_time(first(record, "updated_at", "timestamp"))
    return builder.session(NAME, id=id, user=as_name(record.get("user_id")), ended_at=ended_at)


def _detects(record: Json) -> bool:
    return isinstance(dig(record.get("chat") or record, "history", "messages"), dict)


FORMAT = session_per_row(NAME, _detects, _session, personal=True)
