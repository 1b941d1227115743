"""Langfuse traces and observations: downloads, exports and pages of its API."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from slowwave.errors import Invalid
from slowwave.traces.base import Found, Row, TextFormat
from slowwave.traces.spans import Span, SpanKind, kind_of, trace_span_id
from slowwave.traces.threads import read_spans
from slowwave.traces.values import (
    Json,
    as_list,
    as_name,
    as_object,
    as_text,
    as_time,
    decoded,
    do_not_remember,
    first,
    labels,
    objects,
)

NAME = "langfuse"

_TRACE_FIELDS = ("projectId", "project_id", "htmlPath", "bookmarked", "environment", "userId", "sessionId")
_NO_LABEL = ("attributes", "scope", "resourceAttributes")


def spans_in(value: object) -> Iterator[Span]:
    record = as_object(value)
    if _is_observation(record):
        yield _span(record, is_trace=False)
    elif _is_trace(record):
        yield _span(record, is_trace=True)
        yield from spans_in(objects(record.get("observations")))
    elif isinstance(value, list) or any(key in record for key in ("trace", "observations", "data", "traces")):
        for inner in as_list(value) or _contents(record):
            yield from spans_in(inner)
    else:
        raise Invalid("this record is neither a Langfuse trace nor an observation")


def _contents(record: Json) -> list[Json]:
    return [*objects([record.get("trace")]), *objects(first(record, "observations", "data", "traces"))]


def _is_observation(record: Json) -> bool:
    timed = ("traceId" in record and "startTime" in record) or (
        "trace_id" in record and "start_time" in record
    )
    return timed and "id" in record and "type" in record


def _is_trace(record: Json) -> bool:
    described = "observations" in record or (
        "input" in record and any(key in record for key in _TRACE_FIELDS)
    )
    return described and "id" in record and "messages" not in record and "trace" not in record


def _span(record: Json, *, is_trace: bool) -> Span:
    """Read an observation, or a trace as a span above its root observations."""
    id = as_name(record.get("id"))
    trace = id if is_trace else as_name(first(record, "traceId", "trace_id"))
    if not id or not trace:
        raise Invalid("a Langfuse record has no id")
    parent = as_name(first(record, "parentObservationId", "parent_observation_id"))
    metadata = as_object(decoded(record.get("metadata")))
    own = {key: record.get(key) for key in ("environment", "projectId", "release")}
    span = Span(
        id=trace_span_id(trace) if is_trace else id,
        trace=trace,
        parent=None if record.get("isRootObservation") else parent,
        kind=SpanKind.STEP if is_trace else kind_of(record.get("type")),
        start=as_time(first(record, "startTime", "start_time", "timestamp")),
        name=as_name(record.get("name")),
        session=as_name(first(record, "sessionId", "session_id")),
        user=as_name(first(record, "userId", "user_id")),
        metadata=labels(own, {key: value for key, value in metadata.items() if key not in _NO_LABEL}),
        tags=[tag for tag in as_list(record.get("tags")) if isinstance(tag, str)],
        private=do_not_remember([metadata]),
        error=as_text(first(record, "statusMessage", "status_message"))
        if record.get("level") == "ERROR"
        else None,
        ended=bool(first(record, "endTime", "end_time")) or record.get("level") == "ERROR",
    )
    span.take_input(record.get("input"))
    span.take_output(record.get("output"))
    span.parent = span.parent or (None if is_trace else trace_span_id(trace))
    return span


def _read(rows: Iterable[Row], path: Path) -> Found:
    return read_spans(NAME, rows, spans_in)


def _detects(record: Json) -> bool:
    return _is_observation(record) or _is_trace(record) or any(map(_detects, _contents(record)[:5]))


FORMAT = TextFormat(NAME, _detects, _read)
