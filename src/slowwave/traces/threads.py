"""Turns the spans of traces into sessions: each request once, and only the outermost as the person's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

from slowwave.errors import Invalid
from slowwave.records.session import Author, Session
from slowwave.traces import limits
from slowwave.traces.base import Found, Row, attempt, problem
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.messages import MessagePart, ToolCall, distrusted
from slowwave.traces.spans import Message, Span, SpanKind, strings_in

Trace = list[Span]
_UNDATED = datetime.max.replace(tzinfo=UTC)


def read_spans(format: str, rows: Iterable[Row], spans_in: Callable[[object], Iterable[Span]]) -> Found:
    spans: list[Span] = []
    for row in rows:
        try:
            spans += spans_in(row.value)
        except Invalid as error:
            yield problem(str(error), row.line)
        if len(spans) > limits.SPANS:
            raise Invalid(f"the file holds more than {limits.SPANS:,} spans, which is the limit; split it")
    yield from sessions_of(format, traces_of(spans))


def traces_of(spans: Iterable[Span]) -> list[Trace]:
    """Group spans into traces, both in order of start. Of a span given twice, the later copy counts."""
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in spans:
        traces[span.trace][span.id] = span
    known = {id for trace in traces.values() for id in trace}
    for trace in traces.values():
        for span in trace.values():
            if span.parent in known and span.parent not in trace:  # Called from within another trace.
                span.request = [distrusted(message) for message in span.request]
    ordered = [sorted(trace.values(), key=_start) for trace in traces.values()]
    return sorted(ordered, key=lambda trace: _start(trace[0]))


def sessions_of(format: str, traces: list[Trace], *, history: bool = True) -> Found:
    """Join traces into sessions. Without `history`, turns that a request only repeats are not trusted."""
    threads: dict[tuple[str | None, str], list[Trace]] = defaultdict(list)
    for trace in traces:
        outermost = sorted(trace, key=lambda span: bool(span.parent))
        user = next((span.user for span in outermost if span.user), None)
        session = next((span.session for span in outermost if span.session), trace[0].trace)
        if len({span.user for span in trace if span.user and span.request}) > 1:
            yield problem("a trace holds the requests of more than one user, so it was not read")
        else:
            threads[user, session].append(trace)
    said: dict[str | None, set[str]] = defaultdict(set)
    for (user, id), thread in threads.items():
        yield from attempt(None, _SpanSession(said[user], history).session, format, id, user, thread)


def _labels(spans: list[Span]) -> dict[str, str]:
    """Merge the spans' metadata. The outermost and earliest span's value counts."""
    labels: dict[str, str] = {}
    for span in sorted(spans, key=lambda span: bool(span.parent)):
        if len(labels) < limits.LABELS:
            labels = span.metadata | labels
    return labels


def _start(span: Span) -> datetime:
    return span.start or _UNDATED


class _SpanSession:
    def __init__(self, said: set[str], history: bool) -> None:
        self._builder = SessionBuilder(split_replies=True)
        self._said = said
        """Every text that this user's earlier traces showed."""
        self._history = history
        self._shown: set[str | ToolCall] = set()
        """The texts and calls of the current trace."""
        self._arguments: set[str] = set()

    def session(self, format: str, id: str, user: str | None, traces: list[Trace]) -> Session | None:
        labelled = []
        for trace in traces:
            start = len(self._builder.turns)
            self._add_trace(trace)
            labelled.append((self._builder.turns[start:], _labels(trace)))
        spans = [span for trace in traces for span in trace]
        if any(span.private for span in spans) or not any(
            s.request or s.reply or s.kind is SpanKind.MODEL for s in spans
        ):
            return None
        session = self._builder.session(format, id=id, user=user, metadata=(first := _labels(spans)))
        disputed = {key for _, labels in labelled for key in labels if labels[key] != first.get(key)}
        for turns, labels in labelled if disputed else ():
            own = {key: value for key, value in first.items() if key not in disputed} | labels
            session.turn_metadata |= {turn.id: own for turn in turns}
        return session

    def _add_trace(self, trace: Trace) -> None:
        self._shown = set()
        self._builder.drop_open_calls()
        entry, outer = _entry(trace)
        if entry:
            self._add_request(entry, outer)
        tools = [span for span in trace if span.kind is SpanKind.TOOL]
        has_outputs = any(span.reply for span in tools)
        silent = _silent_tools(trace, has_outputs=has_outputs)
        failures = [span for span in tools if span.error is not None]
        for span in sorted(trace, key=lambda span: span.kind is SpanKind.STEP):
            calls = [*span.calls, *span.new_calls]
            self._builder.note_calls(calls)
            self._arguments.update(text for call in calls for text in strings_in(call.arguments))
            if span.kind is not SpanKind.TOOL:
                self._add_messages(span, failures, with_results=not has_outputs)
                continue
            self._arguments.update(span.values)
            if span.reply or span.id in silent:
                self._add(f"{span.id}/out-0", [span.result()], span)

    def _add_messages(self, span: Span, failures: list[Span], *, with_results: bool) -> None:
        """Add what no earlier span showed. Without `with_results`, tool spans supply the tools' results."""

        def is_new(part: MessagePart) -> bool:
            unsaid = part.text.strip() not in self._said
            if part.author is not Author.TOOL:
                return unsaid
            first_for_its_call = bool(part.call) and _result_key(part) not in self._said
            self._said.add(_result_key(part))
            return with_results and bool(part.call or part.name) and (unsaid or first_for_its_call)

        from_model = span.kind is SpanKind.MODEL
        for n, message in enumerate(span.request if from_model else []):
            parts = [_with_failure(part, failures) for part in message if is_new(part)]
            self._add(f"{span.id}/in-{n}", distrusted(parts), span)
        for n, message in enumerate(span.reply):
            unshown = (part for part in message if part.text.strip() not in self._shown)
            parts = list(unshown if from_model else filter(is_new, message))
            self._add(f"{span.id}/out-{n}", distrusted(parts), span)
        if from_model:
            calls = [call for call in span.new_calls if call.failed is None and call not in self._shown]
            self._shown.update(calls)
            self._builder.add(span.id, [], span.start, calls)

    def _add_request(self, entry: Span, outer: list[str]) -> None:
        """Add a trace's request. What follows the last reply is new; in a model call, only the last was typed."""
        replies = [n for n, message in enumerate(entry.request) if not _is_prompt(message)]
        new = replies[-1] + 1 if replies else 0
        typed = [
            n for n, message in enumerate(entry.request) if any(p.author is Author.HUMAN for p in message)
        ]
        opening = not self._builder.turns
        self._builder.note_calls([*entry.calls, *entry.new_calls])
        for n, message in enumerate(entry.request):
            self._said.update(_result_key(part) for part in message if part.call)
            if n < new:
                parts = [part for part in message if part.text.strip() not in self._said]
                trusted = opening and self._history
            else:
                parts = [p for p in message if p.author is Author.HUMAN or p.text.strip() not in self._said]
                trusted = entry.kind is not SpanKind.MODEL or n in typed[-1:]
            trusted = trusted and not any(self._is_relayed(part, outer) for part in parts)
            id = entry.trace if n >= new and n in typed[-1:] and trusted else f"{entry.id}/in-{n}"
            self._add(id, parts if trusted else distrusted(parts), entry)

    def _is_relayed(self, part: MessagePart, outer: list[str]) -> bool:
        """Return whether a model passed this text on, or a template was filled with the request's values."""
        text = part.text.strip()
        if part.author is not Author.HUMAN or text in outer:
            return False
        return text in self._arguments or any(len(value) > 3 and value in text for value in outer)

    def _add(self, id: str, parts: list[MessagePart], span: Span) -> None:
        self._builder.add(id, parts, span.start)
        for seen in (self._shown, self._said):
            seen.update(part.text.strip() for part in parts)


def _result_key(part: MessagePart) -> str:
    return f"result of {part.call}"


def _silent_tools(trace: Trace, *, has_outputs: bool) -> set[str]:
    """Return the ended tool spans with no output whose result no model request shows, now or later."""
    silent = [span for span in trace if span.kind is SpanKind.TOOL and span.ended and not span.reply]
    if not has_outputs:
        finished = any(span.is_root and span.ended for span in trace)
        shown_until = max((_start(span) for span in trace if _holds_results(span)), default=None)
        silent = [span for span in silent if finished and (not shown_until or _start(span) > shown_until)]
    return {span.id for span in silent}


def _holds_results(span: Span) -> bool:
    parts = (part for message in span.request for part in message)
    return span.kind is SpanKind.MODEL and any(p.author is Author.TOOL and (p.call or p.name) for p in parts)


def _with_failure(part: MessagePart, failures: list[Span]) -> MessagePart:
    """Mark a result in a model's request as failed if its tool span says so."""
    for span in failures if part.author is Author.TOOL else ():
        if (part.call and part.call == span.call_id) or (span.error and span.error in part.text):
            return part._replace(failed=True)
    return part


def _is_prompt(message: Message) -> bool:
    authors = {part.author for part in message}
    return Author.HUMAN in authors or authors == {Author.INJECTED}


def _entry(trace: Trace) -> tuple[Span | None, list[str]]:
    """Return the first outermost span with a request that no tool made, and the input around it."""
    by_id = {span.id: span for span in trace}
    arguments: set[str] = set()
    answered = False
    for span in sorted(trace, key=_root_steps_first):
        if span.kind is SpanKind.TOOL:
            arguments.update(span.values)
        answered |= bool(span.calls or span.new_calls) and not span.request
        if span.request:
            above = list(_ancestors(span, by_id))
            if any(ancestor.kind in (SpanKind.TOOL, SpanKind.AUXILIARY) for ancestor in above):
                continue
            entry = next((ancestor for ancestor in reversed(above) if ancestor.request), span)
            if (answered and entry is span) or any(p.text.strip() in arguments for p in entry.request[-1]):
                return None, []
            return entry, [value for ancestor in _ancestors(entry, by_id) for value in ancestor.values]
    return None, []


def _root_steps_first(span: Span) -> int:
    return 0 if span.kind is SpanKind.STEP and not span.parent else 1


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    for _ in range(limits.NESTING):
        if span.parent not in by_id:
            return
        span = by_id[span.parent]
        yield span
