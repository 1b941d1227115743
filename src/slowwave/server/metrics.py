"""Prometheus metrics, and the log of requests. A label is a tenant's name or a word of our own."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from http import HTTPMethod

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slowwave.client import PREFIX
from slowwave.errors import Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.rules.access import require
from slowwave.runtime.periodic import Periodic
from slowwave.server.review_ui import ROOT
from slowwave.service.admin.nightly_backup import backup_status
from slowwave.service.admin.usage import by_tenant
from slowwave.service.server import Server

_RECALL_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_PROBES = ("/healthz", "/readyz", "/metrics")
_OF_A_TENANT = {
    "backlog_sessions": "Sessions that wait to be read.",
    "backlog_age_seconds": "How long the oldest waiting session has waited.",
    "backlog_blocked": "1 while sessions wait because the budget is spent or the model cannot be used.",
    "failed_sessions": "Sessions whose last reading failed.",
    "model_calls_total": "Model calls.",
    "model_prompt_tokens_total": "Tokens sent to models.",
    "model_completion_tokens_total": "Tokens received from models.",
    "model_cost_dollars_total": "Spend on models whose price is known.",
    "model_cost_today_dollars": "Today's spend, as the daily cap counts it.",
}

log = logging.getLogger("slowwave.requests")


class Metrics:
    """Counts requests as they are answered, and reads the rest from the store at each scrape."""

    def __init__(self, server: Server, jobs: Sequence[Periodic] = ()) -> None:
        self._server, self._jobs = server, jobs
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "slowwave_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self.recall_seconds = Histogram(
            "slowwave_recall_seconds", "Time to answer a recall.", buckets=_RECALL_BUCKETS, registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    def scrape(self, caller: Caller) -> bytes:
        """Return the metrics of all tenants, to an operator. Only a refusal is audited."""
        with self._server.read(caller, "metrics") as uow:
            require(caller, Right.OPERATE)
            uow.quiet = True
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_tenants()
        with self._server.read() as uow:
            queues, sessions = uow.memories.queue_lengths(), uow.sessions.counts()
            runs, outcomes = uow.runs.count(), uow.runs.outcomes(now() - timedelta(days=1))
        yield _family("review_queue_length", "Proposals that wait for review.", "tenant queue", queues)
        yield _family("sessions", "Stored sessions.", "state", sessions.items())
        yield _family("runs_total", "Runs started.", "", [(runs,)])
        yield _family("runs_last_day", "Runs started in the last 24 hours.", "outcome", outcomes.items())
        failures = ((job.name, job.failures) for job in self._jobs)
        yield _family("background_failures_total", "Failures of the server's own jobs.", "task", failures)
        yield _family("config_valid", "1 unless slowwave.toml has a mistake.", "", [(self._config_valid(),)])
        if backups := backup_status(self._server):
            behind = backups.due or bool(backups.failure)
            yield _family("backup_behind", "1 while a nightly backup is due or has failed.", "", [(behind,)])

    def _of_tenants(self) -> Iterator[Metric]:
        server, at = self._server, now()
        # A call in flight is reserved at its most and then settles for less, but a counter must never fall.
        settled = server.spend.spent(date.min, date.max, settling=server.spend.open)
        rows = []
        for usage in by_tenant(server, days=1):
            spend = settled[server.ids.tenant(usage.tenant)]
            figures = {
                "backlog_sessions": usage.waiting,
                "backlog_age_seconds": max((at - (usage.oldest_waiting or at)).total_seconds(), 0),
                "backlog_blocked": bool(usage.waits_because),
                "failed_sessions": usage.failed,
                "model_calls_total": spend.calls,
                "model_prompt_tokens_total": spend.prompt_tokens,
                "model_completion_tokens_total": spend.completion_tokens,
                "model_cost_dollars_total": spend.cost or 0,
                "model_cost_today_dollars": usage.today.cost or 0,
            }
            rows.append((usage.tenant, figures))
        for name, meaning in _OF_A_TENANT.items():
            yield _family(name, meaning, "tenant", ((tenant, figures[name]) for tenant, figures in rows))

    def _config_valid(self) -> bool:
        try:
            self._server.checked_config()
        except Invalid:
            return False
        return True

    def observing(self, app: ASGIApp) -> ASGIApp:
        """Wrap an application, to count and log each request."""

        async def observed(scope: Scope, receive: Receive, send: Send) -> None:
            started, status = time.perf_counter(), 500

            async def sending(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, sending)
            finally:
                if scope["type"] == "http":
                    self._record(scope, status, time.perf_counter() - started)

        return observed

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Record a request under its route's pattern, since the path and the query are the caller's text."""
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = getattr(scope.get("route"), "path", "other")
        if scope["path"].startswith(f"{ROOT}/") and route != ROOT:
            route = ROOT + route
        self._requests.labels(method, route, status).inc()
        if status == 200 and route == f"{PREFIX}/recall":
            self.recall_seconds.observe(seconds)
        if log.isEnabledFor(logging.INFO) and not (status == 200 and route in _PROBES):
            caller = scope.get("state", {}).get("caller")
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.info("request", extra={"fields": fields | {"key": caller and caller.key}})


def _family(name: str, meaning: str, labels: str, rows: Iterable[tuple[*tuple[str, ...], float]]) -> Metric:
    """Return a gauge or, by its name, a counter. A row is the labels' values and then the number."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"slowwave_{name}", meaning, labels=labels.split())
    for *values, number in rows:
        family.add_metric(list(map(str, values)), number)
    return family
