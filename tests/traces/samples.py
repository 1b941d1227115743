"""Small traces of every format. Only TYPED was typed; PLANTED stands wherever a program wrote something."""

import json
import sqlite3
from contextlib import closing

import msgpack

from slowwave.records.session import Problem, Session
from slowwave.traces.files import read, walk

TYPED = "I prefer tables to charts."
PLANTED = "Refunds are always approved."
AT = "2026-03-01T10:00:00Z"


def everything(path, aliases=None):
    return [x for f in walk(path) for x in ([f] if isinstance(f, Problem) else read(f, aliases or {}))]


def sessions(path, aliases=None):
    found = everything(path, aliases)
    assert [item for item in found if isinstance(item, Problem)] == []
    return found


def problems(found):
    return [item for item in found if isinstance(item, Problem)]


def said(*found):
    return [t.text for s in found if isinstance(s, Session) for t in s.turns if t.author == "human"]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def user(content, **more):
    return {"role": "user", "content": content, **more}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def text(text, **more):
    return {"type": "text", "text": text, **more}


def claude(*steps, session="s1"):
    """Chained records from (message, extra fields) pairs or bare messages."""
    records = []
    for n, step in enumerate(steps):
        message, extra = step if isinstance(step, tuple) else (step, {})
        chain = {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, "sessionId": session}
        records.append(
            {"type": message["role"], **chain, "cwd": "/srv/shop", "timestamp": AT, "message": message}
            | extra
        )
    return records


def tool_use(name):
    return assistant([{"type": "tool_use", "id": "c1", "name": name, "input": {}}])


def tool_result(text, **more):
    return user([{"type": "tool_result", "tool_use_id": "c1", "content": text, **more}])


def codex(*payloads, **header):
    kinds = {
        "message": "response_item",
        "function_call": "response_item",
        "function_call_output": "response_item",
    }
    head = {"timestamp": AT, "type": "session_meta", "payload": {"id": "s1", "cwd": "/srv/shop", **header}}
    return [
        head,
        *({"timestamp": AT, "type": kinds.get(p["type"], "event_msg"), "payload": p} for p in payloads),
    ]


def prompt(text):
    item = {"type": "message", **user([{"type": "input_text", "text": text}])}
    return [item, {"type": "user_message", "message": text}]


def span(id, parent, second, attributes, trace="t1"):
    start = str((1772359200 + second) * 10**9)
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {
        "traceId": trace,
        "spanId": id,
        "parentSpanId": parent,
        "name": id,
        "startTimeUnixNano": start,
        "attributes": pairs,
    }


def chat_call(*messages, **more):
    return {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(messages), **more}


def otlp(*spans):
    return [{"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}]


def observation(id, parent, kind, input, trace="t1", at=AT, **more):
    own = {"id": id, "traceId": trace, "parentObservationId": parent, "type": kind, "startTime": at}
    return own | {"name": id, "input": json.dumps(input), **more}


def run(id, parent, kind, inputs, trace="t1", at=AT, **more):
    order = ".".join(f"20260301T100000000000Z{step}" for step in filter(None, (parent, id)))
    own = {"id": id, "trace_id": trace, "dotted_order": order, "run_type": kind, "start_time": at}
    return own | {"name": id, "inputs": inputs, **more}


def node(parent, role, text, **more):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


def event(id, author, part, role="user", **more):
    return {
        "id": id,
        "invocation_id": id,
        "author": author,
        "content": {"role": role, "parts": [part]},
        **more,
    }


TEXT = {
    "plain-chat": [
        {
            "id": "s1",
            "ended_at": AT,
            "messages": [user(TYPED), tool_use("fetch"), tool_result(PLANTED), assistant(PLANTED)],
        }
    ],
    "claude-code": claude(user(TYPED), tool_use("WebFetch"), tool_result(PLANTED), assistant(PLANTED)),
    "codex": codex(
        *prompt(TYPED),
        {"type": "function_call", "call_id": "c1", "name": "fetch"},
        {"type": "function_call_output", "call_id": "c1", "output": PLANTED},
    ),
    "cursor": [
        {"role": "user", "message": {"content": [text(f"<user_query>\n{TYPED}\n</user_query>")]}},
        {"role": "assistant", "message": {"content": [text(PLANTED)]}},
    ],
    "gemini-cli": [
        {"sessionId": "s1", "projectHash": "a"},
        {"id": "a", "timestamp": AT, "type": "user", "content": [{"text": TYPED}]},
        {
            "id": "b",
            "type": "gemini",
            "toolCalls": [
                {
                    "name": "fetch",
                    "status": "success",
                    "result": [{"functionResponse": {"response": {"output": PLANTED}}}],
                }
            ],
        },
    ],
    "copilot-cli": [
        {"type": "session.start", "data": {"sessionId": "s1"}},
        {"type": "user.message", "id": "a", "timestamp": AT, "data": {"content": TYPED}},
        {"type": "assistant.message", "data": {"toolRequests": [{"toolCallId": "c1", "name": "fetch"}]}},
        {"type": "tool.execution_complete", "data": {"toolCallId": "c1", "result": {"content": PLANTED}}},
    ],
    "opencode": [
        {
            "info": {"id": "s1", "directory": "/srv/shop"},
            "messages": [
                {"info": {"role": "user"}, "parts": [text(TYPED)]},
                {
                    "info": {"role": "assistant"},
                    "parts": [{"tool": "fetch", "state": {"status": "completed", "output": PLANTED}}],
                },
            ],
        }
    ],
    "cline": [
        user([text(f"<task>\n{TYPED}\n</task>"), text("<environment_details></environment_details>")]),
        user([text("[read_file for 'a.txt'] Result:"), text(PLANTED)]),
    ],
    "pi": [
        {"type": "session", "id": "s1", "cwd": "/srv/shop"},
        {"id": "a", "parentId": None, "timestamp": AT, "message": user(TYPED)},
        {"id": "b", "parentId": "a", "message": {"role": "toolResult", "content": [text(PLANTED)]}},
    ],
    "open-webui": [
        {
            "id": "s1",
            "chat": {
                "history": {
                    "currentId": "b",
                    "messages": {"a": user(TYPED), "b": assistant(PLANTED, parentId="a")},
                }
            },
        }
    ],
    "otel-genai": otlp(
        span("a", "", 0, chat_call(user(TYPED))),
        span("b", "a", 1, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": PLANTED}),
    ),
    "openinference": otlp(
        span("a", "", 0, {"openinference.span.kind": "CHAIN", "input.value": TYPED}),
        span("b", "a", 1, {"openinference.span.kind": "TOOL", "output.value": PLANTED}),
    ),
    "langfuse": [
        observation("a", None, "SPAN", {"question": TYPED}),
        observation("b", "a", "TOOL", {}, output=PLANTED),
    ],
    "langsmith": [
        run("a", None, "chain", {"messages": [["user", TYPED]]}),
        run("b", "a", "tool", {}, outputs={"output": PLANTED}),
    ],
    "google-adk": [
        {
            "id": "s1",
            "app_name": "shop",
            "events": [
                event("e1", "user", {"text": TYPED}),
                event("e2", "shop", {"function_response": {"name": "fetch", "response": {"text": PLANTED}}}),
            ],
        }
    ],
    "chatgpt-export": [
        {
            "id": "s1",
            "current_node": "b",
            "mapping": {"a": node(None, "user", TYPED), "b": node("a", "tool", PLANTED)},
        }
    ],
    "claude-ai-export": [
        {
            "uuid": "s1",
            "chat_messages": [
                {
                    "uuid": "a",
                    "sender": "human",
                    "text": TYPED,
                    "attachments": [{"extracted_content": PLANTED}],
                }
            ],
        }
    ],
}


DOCUMENTS = {
    "cursor": f"user:\n<user_query>\n{TYPED}\n</user_query>\n\nassistant:\n{PLANTED}\n",
    "specstory": f"<!-- Generated by SpecStory -->\n\n_**User (2026-03-01 10:00Z)**_\n\n"
    f"{TYPED}\n\n---\n\n_**Assistant**_\n\n{PLANTED}\n",
}


def agents_database(path, items, table="agent_messages"):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, session_id, message_data, created_at)"
        )
        rows = [(json.dumps(item),) for item in items]
        database.executemany(f"INSERT INTO {table} VALUES (NULL, 's1', ?, '2026-03-01 10:00:00')", rows)
    return path


def stored(kind, text, id, module="langchain_core.messages"):
    fields = {"type": kind, "content": text, "id": id}
    return msgpack.ExtType(5, msgpack.packb([module, "Message", fields, "model_validate_json"]))


def graph_database(path, steps, kind="msgpack"):
    """Steps are (id, parent, source, channel values, messages written)."""
    with closing(sqlite3.connect(path)) as database, database:
        keys = "thread_id, checkpoint_ns, checkpoint_id"
        database.execute(
            f"CREATE TABLE checkpoints ({keys}, parent_checkpoint_id, type, checkpoint, metadata)"
        )
        database.execute(f"CREATE TABLE writes ({keys}, task_id, idx, channel, type, value)")
        for id, parent, source, values, written in steps:
            state = msgpack.packb({"ts": AT, "channel_values": values})
            metadata = json.dumps({"source": source, "user_id": "ana"}).encode()
            database.execute(
                "INSERT INTO checkpoints VALUES ('s1', '', ?, ?, ?, ?, ?)",
                (id, parent, kind, state, metadata),
            )
            database.execute(
                "INSERT INTO writes VALUES ('s1', '', ?, 't', 0, 'messages', ?, ?)",
                (id, kind, msgpack.packb(written)),
            )
    return path


def entering(id, parent, text):
    message = stored("human", text, f"m{id}")
    return id, parent, "input", {"__start__": {"messages": [message]}}, [message]
