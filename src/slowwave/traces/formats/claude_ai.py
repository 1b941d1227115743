"""Claude.ai's data export."""

from slowwave.records.session import Author, Session
from slowwave.traces.base import session_per_row
from slowwave.traces.branches import ancestry
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, read_message
from slowwave.traces.values import (
    Json,
    as_name,
    as_text,
    as_time,
    dig,
    do_not_remember,
    first,
    labels,
    objects,
)

NAME = "claude-ai-export"


def _session(record: Json) -> Session | None:
    if do_not_remember([record]):
        return None
    builder = SessionBuilder()
    for id, message in _current(record).items():
        blocks = objects(message.get("content"))
        parts, calls = read_message({"role": message.get("sender"), "content": blocks})
        if not parts and not calls:
            parts, _ = read_message({"role": message.get("sender"), "content": as_text(message.get("text"))})
        attached = (as_text(file.get("extracted_content")) for file in objects(message.get("attachments")))
        parts += [MessagePart(Author.INJECTED, text) for text in attached if text]
        builder.add(id, parts, as_time(message.get("created_at")), calls)
    return builder.session(
        NAME,
        id=as_name(first(record, "uuid", "id")),
        ended_at=as_time(first(record, "updated_at", "created_at")),
        metadata=labels({"account": dig(record, "account", "uuid")}),
    )


def _current(record: Json) -> dict[str, Json]:
    """Return the messages on the current branch, by id. The others were edited or retried."""
    messages = {as_name(m.get("uuid")) or str(n): m for n, m in enumerate(objects(record["chat_messages"]))}
    parents = {id: as_name(message.get("parent_message_uuid")) for id, message in messages.items()}
    if not any(parent in messages for parent in parents.values()):
        return messages
    leaf = as_name(record.get("current_leaf_message_uuid"))
    return {
        id: messages[id] for id in ancestry(leaf if leaf in messages else next(reversed(messages)), parents)
    }


def _detects(record: Json) -> bool:
    return isinstance(record.get("chat_messages"), list)


FORMAT = session_per_row(NAME, _detects, _session, personal=True)
