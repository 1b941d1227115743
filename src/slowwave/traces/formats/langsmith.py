"""LangSmith runs: exports, ingest batches and pages of its API."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from slowwave.errors import Invalid
from slowwave.traces.base import Found, Row, TextFormat
from slowwave.traces.spans import Span, kind_of
from slowwave.traces.threads import read_spans
from slowwave.traces.values import (
    Json,
    as_list,
    as_name,
    as_object,
    as_text,
    as_time,
    decoded,
    dig,
    do_not_remember,
    first,
    labels,
    objects,
)

NAME = "langsmith"

_LISTS = ("post", "patch", "runs", "items", "child_runs")


class RunReader:
    """Reads runs that may each be split into a post and a patch, in either order."""

    def __init__(self) -> None:
        self._posted: dict[str, Span] = {}
        self._patches: dict[str, Json] = {}

    def spans_in(self, value: object) -> Iterator[Span]:
        record = as_object(value)
        inner = as_list(value) or [run for key in _LISTS for run in objects(record.get(key))]
        if _is_run(record) and (id := as_name(first(record, "id", "run_id"))):
            yield from self._merged(id, record)
        elif not inner and not any(key in record for key in _LISTS):
            raise Invalid("this record is not a LangSmith run")
        for run in inner:
            yield from self.spans_in(run)

    def _merged(self, id: str, run: Json) -> Iterator[Span]:
        if id not in self._posted and not run.get("run_type"):
            self._patches[id] = run
            return
        if id not in self._posted:
            self._posted[id] = _span(id, run)
            yield self._posted[id]
        for part in (run, self._patches.pop(id, {})):
            _fill(self._posted[id], part)


def _is_run(record: Json) -> bool:
    return "run_type" in record or "dotted_order" in record or record.get("operation") == "patch"


def _span(id: str, run: Json) -> Span:
    path = [step.partition("Z")[2] for step in as_text(run.get("dotted_order")).split(".")]
    parent = as_name(run.get("parent_run_id")) or (path[-2] if len(path) > 1 else None)
    return Span(
        id=id,
        trace=as_name(run.get("trace_id")) or path[0] or parent or id,
        parent=parent,
        kind=kind_of(run.get("run_type")),
        start=as_time(run.get("start_time")),
        name=as_name(run.get("name")),
        ended=False,
    )


def _fill(span: Span, run: Json) -> None:
    """Copy a run into its span. The metadata names the conversation: `session_id` is the project."""
    metadata = as_object(dig(decoded(run.get("extra")), "metadata")) | as_object(run.get("metadata"))
    thread = first(metadata, "thread_id", "session_id", "conversation_id") or run.get("thread_id")
    span.session = as_name(thread) or span.session
    span.user = as_name(first(metadata, "user_id", "userId")) or span.user
    span.metadata |= labels(metadata, {"session_name": run.get("session_name")})
    span.tags += [tag for tag in as_list(run.get("tags")) if isinstance(tag, str)]
    span.private |= do_not_remember([metadata])
    if run.get("error") or as_text(run.get("status")).lower() == "error":
        span.error = as_text(run.get("error"))
    span.ended |= bool(run.get("end_time")) or span.error is not None
    span.take_input(run.get("inputs"))
    span.take_output(run.get("outputs"))


def _read(rows: Iterable[Row], path: Path) -> Found:
    return read_spans(NAME, rows, RunReader().spans_in)


def _detects(record: Json) -> bool:
    run = _is_run(record) and any(key in record for key in ("trace_id", "inputs", "outputs"))
    return run or any(_detects(inner) for key in _LISTS for inner in objects(record.get(key))[:1])


FORMAT = TextFormat(NAME, _detects, _read)
