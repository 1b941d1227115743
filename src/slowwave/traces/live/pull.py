"""Pulls sessions from a tracing service."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice

from slowwave.errors import Invalid, NotFound
from slowwave.records.live import LiveSettings
from slowwave.records.session import Problem, Session
from slowwave.traces.base import Found, problem
from slowwave.traces.live.api import TracingApi
from slowwave.traces.live.services import Langfuse, LangSmith, TracingService, connect
from slowwave.traces.spans import Span
from slowwave.traces.threads import Trace, sessions_of, traces_of

BATCH = 20_000
"""Rows held at once."""
_FIRST_PULL = timedelta(days=30)
_MARGIN = timedelta(minutes=5)
"""Read before the window, so that a trace which straddles its edge is seen from its first span."""
_LONGEST_TRACE = timedelta(days=7)
_SERVICES: dict[str, type[Langfuse | LangSmith]] = {"langfuse": Langfuse, "langsmith": LangSmith}


def fetch(settings: LiveSettings, since: datetime | None, until: datetime) -> Iterator[Session | Problem]:
    """Yield the sessions with a trace between `since`, less the overlap, and `until`.

    A session holds only the turns of those traces, under ids that are the same in every pull.
    """
    with connect(settings) as client:
        api = TracingApi(settings.service, client, settings.requests_per_minute)
        try:
            for found in _Pull(_SERVICES[settings.service](api, settings), settings, until).since(since):
                if isinstance(found, Problem):
                    found.path = settings.service
                yield found
        except NotFound as error:
            raise Invalid(str(error)) from None


class _Pull:
    def __init__(self, service: TracingService, settings: LiveSettings, until: datetime) -> None:
        self._service, self._settings, self._until = service, settings, until
        self._overlap = timedelta(seconds=settings.overlap_seconds)
        self._problems: list[Problem] = []

    def since(self, since: datetime | None) -> Found:
        start = since - self._overlap if since else self._settings.start or self._until - _FIRST_PULL
        start = max(start, self._settings.start or start)
        rows = self._service.rows(start - _MARGIN, self._until) if start < self._until else iter(())
        while batch := list(islice(map(self._spans, rows), BATCH)):
            traces = traces_of(span for spans in batch for span in spans)
            whole = (self._whole(trace) for trace in traces if (trace[-1].start or start) >= start)
            wanted = [trace for trace in whole if self._is_wanted(trace)]
            yield from sessions_of(self._settings.service, wanted, history=False)
        yield from self._problems

    def _spans(self, row: object) -> list[Span]:
        try:
            return list(self._service.spans_in(row))
        except Invalid as error:
            self._problems.append(problem(str(error)))
            return []

    def _whole(self, trace: Trace) -> Trace:
        """Fetch the rest of a trace that began before the window, or a sub-agent would pass for the person."""
        if _roots(trace):
            return trace
        rows = self._service.rows(
            (trace[0].start or self._until) - _LONGEST_TRACE, self._until, trace[0].trace
        )
        fetched = [span for row in rows for span in self._spans(row) if span.trace == trace[0].trace]
        return traces_of([*trace, *fetched])[0]

    def _is_wanted(self, trace: Trace) -> bool:
        """Return whether a trace is finished and passes the filters. With no root, it waits out the overlap."""
        settings, begun, last = self._settings, trace[0].start or self._until, trace[-1].start or self._until
        outer = _roots(trace) or trace
        return (
            (bool(_roots(trace)) or last < self._until - self._overlap)
            and (settings.start or begun) <= begun < self._until
            and set(settings.tags) <= {tag for span in outer for tag in span.tags}
            and (not settings.environments or any(e in settings.environments for e in _environments(outer)))
        )


def _roots(trace: Trace) -> Trace:
    return [span for span in trace if span.is_root]


def _environments(spans: Iterable[Span]) -> Iterator[str | None]:
    return (span.metadata.get(key) for span in spans for key in ("environment", "env"))
