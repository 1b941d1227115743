"""OpenTelemetry spans, in the GenAI conventions of any age and in OpenInference's."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from slowwave.errors import Invalid
from slowwave.records.session import Session
from slowwave.traces.base import Found, Row, TextFormat
from slowwave.traces.spans import Span, SpanKind, kind_of
from slowwave.traces.threads import read_spans
from slowwave.traces.values import (
    Json,
    as_name,
    as_object,
    as_text,
    as_time,
    decoded,
    dig,
    do_not_remember,
    first,
    labels,
    leaves,
    objects,
)

NAME = "otel-genai"

_ENVELOPES = (
    *("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans"),
    *("instrumentationLibrarySpans", "spans", "data", "traces"),
)
_OPENINFERENCE = "openinference.span.kind"
_KIND = (_OPENINFERENCE, "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type")
_ASSOCIATED = "traceloop.association.properties"
_SESSION = ("gen_ai.conversation.id", "session.id", "langfuse.session.id", f"{_ASSOCIATED}.session_id")
_USER = ("user.id", "enduser.id", "langfuse.user.id", f"{_ASSOCIATED}.user_id")
_INPUT = (
    *("gen_ai.input.messages", "gen_ai.tool.call.arguments", "input.value", "gen_ai.prompt"),
    *("traceloop.entity.input", "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.llm_request"),
)
_OUTPUT = (
    *("gen_ai.output.messages", "gen_ai.tool.call.result", "output.value", "gen_ai.completion"),
    *("traceloop.entity.output", "gcp.vertex.agent.tool_response", "gcp.vertex.agent.llm_response"),
)
_NO_LABEL = (
    *("gen_ai.", "llm.", "input.", "output.", "tool.", "retrieval.", "embedding.", "reranker.", "metadata"),
    *("traceloop.entity.", "gcp.vertex.", "http.", "url.", "db.", "telemetry.", "process.", "exception."),
)


def _spans_in(value: object, resource: Json | None = None) -> Iterator[Span]:
    for record in objects(value if isinstance(value, list) else [value]):
        own = as_object(record.get("resource"))
        inherited = _attributes(own.get("attributes", own)) or resource or {}
        if _is_span(record):
            if _id(record, "trace"):
                yield _span(record, inherited)
        elif (inner := first(record, *_ENVELOPES)) is not None:
            yield from _spans_in(inner, inherited)
        elif resource is None and record:
            raise Invalid("this record holds no OpenTelemetry span")


def _is_span(record: Json) -> bool:
    return _id(record, "span") is not None and (
        "name" in record or "attributes" in record or "tags" in record
    )


def _id(record: Json, what: str) -> str | None:
    context = as_object(record.get("context"))
    return as_name(
        first(record, f"{what}Id", f"{what}_id", f"{what}ID", f"context.{what}_id")
        or context.get(f"{what}_id")
    )


def _span(record: Json, resource: Json) -> Span:
    attributes = _attributes(first(record, "attributes", "tags"))
    columns = [key for key in record if key.startswith("attributes.")]
    attributes |= {key.removeprefix("attributes."): record[key] for key in columns}
    events = [
        (as_text(first(e, "name", "event_name")), _attributes(e.get("attributes"))) for e in _events(record)
    ]
    for _, own in events:
        attributes = {key: own[key] for key in (*_INPUT, *_OUTPUT) if key in own} | attributes
    request = _indexed(attributes, "llm.input_messages.", "gen_ai.prompt.") or _logged(events, ".message")
    reply = _indexed(attributes, "llm.output_messages.", "gen_ai.completion.") or _logged(events, ".choice")
    named = first(attributes, *_KIND) or record.get("span_kind")
    metadata = as_object(decoded(attributes.get("metadata")))
    short = {key: value for key, value in attributes.items() if not key.startswith(_NO_LABEL)}
    span = Span(
        id=_id(record, "span") or "",
        trace=_id(record, "trace") or "",
        parent=_id(record, "parentSpan") or _id(record, "parent_span") or _id(record, "parent"),
        kind=SpanKind.MODEL
        if not named and (request or "gen_ai.request.model" in attributes)
        else kind_of(named),
        start=as_time(first(record, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")),
        name=as_name(first(attributes, "gen_ai.tool.name", "tool.name") or record.get("name")),
        session=as_name(first(attributes, *_SESSION) or first(metadata, "session_id", "thread_id")),
        user=as_name(first(attributes, *_USER) or metadata.get("user_id")),
        metadata=labels(
            metadata, {"gen_ai.agent.name": attributes.get("gen_ai.agent.name")}, resource, short
        ),
        private=do_not_remember([attributes, metadata]),
        call_id=as_name(first(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id")),
        error=_error(record, attributes),
    )
    span.take_input(request or first(attributes, *_INPUT))
    span.take_output(reply or first(attributes, *_OUTPUT))
    return span


def _error(record: Json, attributes: Json) -> str | None:
    status = as_object(record.get("status"))
    code = first(status, "code", "status_code") or first(record, "status_code", "statusCode", "status")
    code = code or attributes.get("otel.status_code")
    if (as_name(code) or "").upper() in ("2", "ERROR", "STATUS_CODE_ERROR") or first(
        attributes, "error.type", "error"
    ):
        message = first(status, "message", "description") or first(record, "status_message", "statusMessage")
        return as_text(message or attributes.get("error.type"))
    return None


def _events(record: Json) -> list[Json]:
    return objects(first(record, "events", "span_events"))


def _attributes(value: object) -> Json:
    """Flatten attributes, given as OTLP's list of pairs or as an object, which Phoenix nests."""
    if isinstance(value, list):
        return {as_text(pair.get("key")): _value(pair.get("value")) for pair in objects(value)}
    flat: Json = {}
    for key, inner in as_object(value).items():
        if isinstance(inner, dict) and "." not in key and key != "metadata":
            flat |= {f"{key}.{rest}": leaf for rest, leaf in _attributes(inner).items()}
        elif key.endswith("put_messages") and isinstance(inner, list):
            flat.update(leaves(inner, key))
        else:
            flat[key] = inner
    return flat


def _value(value: object) -> Any:
    if not isinstance(value, dict):
        return value
    kind, inner = next(iter(value.items()), ("", None))
    if kind.startswith("array"):
        return [_value(item) for item in objects(dig(inner, "values"))]
    return _attributes(objects(dig(inner, "values"))) if kind.startswith("kvlist") else inner


def _indexed(attributes: Json, *prefixes: str) -> list[Json]:
    """Gather the messages that are spread over keys such as `llm.input_messages.0.message.role`."""
    for prefix in prefixes:
        tree: Json = {}
        for key, value in attributes.items():
            if key.startswith(prefix):
                _plant(tree, key.removeprefix(prefix).split(".")[:12], value)
        if messages := objects(_listed(tree)):
            return [{**message, "content": _content(message)} for message in messages if "role" in message]
    return []


def _plant(tree: Json, path: list[str], value: object) -> None:
    steps = [step for step in path if step not in ("message", "message_content", "tool_call")]
    *branches, leaf = steps or [""]
    for step in branches:
        tree[step] = as_object(tree.get(step))
        tree = tree[step]
    tree[leaf] = value


def _listed(tree: object) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() for key in tree):
        return [_listed(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {key: _listed(inner) for key, inner in tree.items()}


def _content(message: Json) -> Any:
    """Return a message's content, with blocks decoded where they were written as JSON text."""
    content = first(message, "content", "contents")
    blocks = decoded(content)
    return blocks if objects(blocks) else content


def _logged(events: list[tuple[str, Json]], suffix: str) -> list[Json]:
    """Gather messages from events such as `gen_ai.user.message`."""
    messages = []
    for name, own in events:
        if name.startswith("gen_ai.") and name.endswith(suffix):
            body = as_object(decoded(own.get("gen_ai.event.content"))) or own
            said = first(body, "message.content", "message")
            body = said if isinstance(said, dict) else {"content": said, **body}
            role = "assistant" if suffix == ".choice" else name.split(".")[1]
            messages.append({**body, "role": role, "content": _content(body)})
    return messages


def _read(rows: Iterable[Row], path: Path) -> Found:
    for found in read_spans(NAME, rows, _spans_in):
        if isinstance(found, Session) and _OPENINFERENCE in found.metadata:
            found.format = "openinference"
        yield found


def _detects(record: Json) -> bool:
    if _is_span(record) or "resourceSpans" in record:
        return True
    return any(map(_detects, objects(first(record, *_ENVELOPES))[:5]))


FORMAT = TextFormat(NAME, _detects, _read)
