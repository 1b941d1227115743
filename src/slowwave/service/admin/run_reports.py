"""What the runs did for one tenant, night by night."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from slowwave.errors import Denied, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, Time, now
from slowwave.records.candidate import Outcome
from slowwave.records.extraction import Spend
from slowwave.records.memory import Memory, Sensitivity
from slowwave.records.scope import Scope
from slowwave.records.work import Rejection, Run, State, Tally
from slowwave.rules.access import allows, may_read, reviews_somewhere
from slowwave.service.admin.status import Stuck
from slowwave.service.admin.usage import Usage, usage
from slowwave.service.recall.browse import may_read_rejection
from slowwave.service.server import Server
from slowwave.service.views import shown
from slowwave.store import UnitOfWork

_LISTED, _PAGE, _BATCHES = 50, 200, 10_000


class RunSummary(Record):
    id: str
    trigger: str
    started_at: Time
    running: bool
    stopped: str | None
    """Why it ended before the work did. Only an operator is told the cause."""
    share: Tally
    """The tenant's."""
    spend: Spend | None


class Night(Record):
    date: date
    runs: int = 0
    stopped: int = 0
    candidates: Counter[Outcome] = Field(default_factory=lambda: Counter(dict.fromkeys(Outcome, 0)))
    spend: Spend | None = None
    """Over all tenants, so only for an operator."""


class RunReport(Record):
    nights: list[Night]
    """Oldest first, by the day in `timezone` on which a run started."""
    timezone: str
    usage: Usage
    """Spend by tenant over these nights. Only an operator sees other tenants."""
    reasons: Counter[str] = Field(default_factory=Counter)
    """Rejections by reason."""
    spend: Spend | None = None
    failed: int = 0
    failures: list[Stuck] = Field(default_factory=list)
    """The latest 50, of the users whose own memory the caller may list."""
    waiting: int = 0
    unowned: int = 0
    unowned_sessions: list[str] = Field(default_factory=list)
    """The latest 50, for an operator."""
    runs: list[RunSummary] = Field(default_factory=list)
    """The latest 50, newest first."""


class RunResults(Record):
    run: RunSummary
    memories: list[Memory]
    """The memories and proposals that it made or changed, as they stand now."""
    rejections: list[Rejection]
    next: int | None


def report_runs(
    server: Server, caller: Caller, days: Annotated[int, Field(ge=1, le=366)] = 30, night: date | None = None
) -> RunReport:
    """Report the tenant's share of the runs by day, and the sessions that failed or wait. `night` narrows `runs`."""
    with server.read(caller, "run.list") as uow:
        operates = _operates(caller)
        zone = ZoneInfo(server.config.schedule.timezone)
        today = now().astimezone(zone).date()
        nights = {(day := today - timedelta(back)): Night(date=day) for back in reversed(range(days))}
        report = RunReport(
            nights=list(nights.values()),
            timezone=zone.key,
            usage=usage(server, caller, days),
            spend=Spend() if operates else None,
        )
        runs = uow.runs.since(datetime.combine(min(nights), time(), zone).astimezone(UTC))
        for run in sorted(runs, key=lambda run: run.started_at, reverse=True):
            if not (its := nights.get(run.started_at.astimezone(zone).date())):
                continue
            summary = _summary(server, caller, run)
            if report.spend:
                report.spend, its.spend = report.spend + run.model, (its.spend or Spend()) + run.model
            if summary.stopped or summary.running or uow.ids.tenant(caller.tenant) in run.tenants:
                its.runs, its.stopped = its.runs + 1, its.stopped + bool(summary.stopped)
                its.candidates.update(summary.share.candidates)
                report.reasons.update(summary.share.reasons)
                if night in (None, its.date) and len(report.runs) < _LISTED:
                    report.runs.append(summary)
        _add_sessions(uow, report, operates)
        return report


def run_results(
    server: Server, caller: Caller, id: str, start: Annotated[int, Field(ge=0)] = 0
) -> RunResults:
    """Return what one run made of the tenant's sessions, as far as the caller may read it."""
    _operates(caller)
    server.store.audit.absorb()
    with server.read(caller, "run.read") as uow:
        if (run := uow.runs.get(id)) is None:
            raise NotFound(f"There is no run {id!r}.")
        entries = server.store.audit.find(uow.ids.tenant(caller.tenant), subjects=[id], limit=_BATCHES)
        ids = list(
            {
                subject: None
                for entry in reversed(entries)
                for subject in entry.subjects
                if len(subject) == len(id)
            }
        )
        page = ids[start : start + _PAGE]
        results = RunResults(
            run=_summary(server, caller, run),
            memories=[shown(caller, m) for m in uow.memories.many(page).values() if may_read(caller, m)],
            rejections=[r for r in uow.rejections.many(page).values() if may_read_rejection(caller, r)],
            next=start + _PAGE if start + _PAGE < len(ids) else None,
        )
        uow.note(caller.tenant, *(m.id for m in results.memories), *(r.id for r in results.rejections))
        return results


def _operates(caller: Caller) -> bool:
    """Return whether the caller is an operator, and refuse one who is not even a reviewer."""
    if not reviews_somewhere(caller):
        raise Denied(f"Runs are shown to reviewers, and {caller.principal} reviews nothing in this tenant.")
    return allows(caller, Right.OPERATE, caller.organization)


def _summary(server: Server, caller: Caller, run: Run) -> RunSummary:
    operates, running = _operates(caller), run.ended_at is None and server.leases.is_live(run.id)
    cause = run.stopped if run.ended_at or running else "Its process ended before it did."
    return RunSummary(
        **run.model_dump(include={"id", "trigger", "started_at"}),
        running=running,
        stopped=cause if operates else cause and "It stopped early. An operator can see why.",
        share=run.tenants.get(server.ids.tenant(caller.tenant)) or Tally(),
        spend=run.model if operates else None,
    )


def _add_sessions(uow: UnitOfWork, report: RunReport, operates: bool) -> None:
    tenant = uow.caller.tenant
    report.waiting, _ = uow.sessions.of_tenant(tenant, State.WAITING, limit=0)
    report.unowned, unowned = uow.sessions.of_tenant(tenant, State.UNOWNED, limit=_LISTED * operates)
    report.unowned_sessions = [state.session for state in unowned]
    report.failed, latest = uow.sessions.of_tenant(tenant, State.FAILED, State.SET_ASIDE, limit=_LISTED)
    for state in latest:
        if allows(uow.caller, Right.LIST, Scope(tenant=tenant, user=state.user), Sensitivity.INTERNAL):
            report.failures.append(Stuck(**dict(state)))
            uow.note(tenant, state.id)
