"""POST /sessions, and the schema that describes it. The trace reader, which takes more, does the checking."""

from typing import Annotated, Any

from pydantic import WithJsonSchema

from slowwave.records.access import Caller
from slowwave.service.ingest import intake
from slowwave.service.server import Server


def _name(description: str) -> dict[str, Any]:
    return {"type": ["string", "integer", "null"], "description": description}


def _time(description: str) -> dict[str, Any]:
    return {
        "anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}, {"type": "null"}],
        "description": f"{description} ISO 8601 or epoch; with no zone, UTC.",
    }


_MESSAGE = {
    "type": "object",
    "title": "Message",
    "required": ["role"],
    "properties": {
        "role": {
            "type": "string",
            "examples": ["user", "assistant", "tool", "system"],
            "description": "Only a user's own words can become memory.",
        },
        "content": {"type": ["string", "array", "null"], "description": "Text, or a list of content parts."},
        "id": _name("What evidence cites as its `turn`. Default: the position, from 0."),
        "name": _name("Tells several people in one session apart."),
        "timestamp": _time("When it was said. Default: the session's end."),
        "tool_calls": {"type": ["array", "null"], "items": {"type": "object"}},
        "tool_call_id": _name("The call that a tool's message answers."),
    },
}
_SESSION = {
    "type": "object",
    "title": "Session",
    "required": ["messages"],
    "properties": {
        "messages": {"type": "array", "items": _MESSAGE, "description": "OpenAI chat messages, in order."},
        "id": _name("Posting it again adds only its new turns. Default: a hash of the content."),
        "tenant": _name("Default: the key's. A user's or an agent's key may name no other."),
        "user": _name("Whose session it is. Default: the key's user. With neither, it waits for an owner."),
        "project": _name("The project, or an alias of it."),
        "case": _name("The case or ticket."),
        "agent": _name("The harness. An agent's key puts its own name here."),
        "team": _name("The team."),
        "workspace": _name("The workspace."),
        "ended_at": _time("When the session ended. Default: when it is received."),
        "customers": {
            "type": ["boolean", "null"],
            "description": "If true, its proposals join the customers' queue.",
        },
        "source": _name("A source that slowwave.toml names, whose settings then apply. For an operator."),
        "do_not_remember": {"type": "boolean", "description": "If true, nothing is stored."},
    },
    "examples": [
        {
            "id": "s1",
            "user": "ana",
            "ended_at": "2026-03-01T10:00:00Z",
            "messages": [
                {"role": "user", "content": "I prefer tables to charts."},
                {"role": "assistant", "content": "Noted."},
            ],
        }
    ],
}


def post_session(
    server: Server, caller: Caller, session: Annotated[dict[str, Any], WithJsonSchema(_SESSION)]
) -> intake.Accepted:
    """Store one session, as OpenAI chat messages with context, and start its consolidation."""
    return intake.post_session(server, caller, session)
