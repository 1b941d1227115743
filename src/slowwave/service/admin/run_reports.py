"""What the runs did for one tenant, night by night."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from slowwave.errors import Denied
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, now
from slowwave.records.candidate import Outcome
from slowwave.records.extraction import Spend
from slowwave.records.memory import Sensitivity
from slowwave.records.scope import Scope
from slowwave.rules.access import allows, reviews_somewhere
from slowwave.service.admin.status import Stuck
from slowwave.service.server import Server
from slowwave.store import UnitOfWork

_FAILURES = 50


class Night(Record):
    date: date
    runs: int = 0
    candidates: Counter[Outcome] = Field(default_factory=lambda: Counter(dict.fromkeys(Outcome, 0)))
    spend: Spend | None = None
    """Over all tenants, so only for an operator."""


class RunReport(Record):
    nights: list[Night]
    """Oldest first, by the day in `timezone` on which a run started."""
    timezone: str
    reasons: Counter[str] = Field(default_factory=Counter)
    """Rejections by reason."""
    spend: Spend | None = None
    failed: int = 0
    failures: list[Stuck] = Field(default_factory=list)
    """The latest 50, of the users whose own memory the caller may list."""


def report_runs(server: Server, caller: Caller, days: Annotated[int, Field(ge=1, le=366)] = 30) -> RunReport:
    """The tenant's share of the runs: outcomes by night, rejections by reason, and failed sessions."""
    with server.read(caller, "run.list") as uow:
        if not reviews_somewhere(caller):
            raise Denied(
                f"Runs are shown to reviewers, and {caller.principal} reviews nothing in this tenant."
            )
        zone = ZoneInfo(server.config.schedule.timezone)
        today = now().astimezone(zone).date()
        nights = [Night(date=today - timedelta(back)) for back in reversed(range(days))]
        report = RunReport(nights=nights, timezone=zone.key)
        _add_runs(uow, report, zone)
        _add_failures(uow, report)
        return report


def _add_runs(uow: UnitOfWork, report: RunReport, zone: ZoneInfo) -> None:
    nights = {night.date: night for night in report.nights}
    since = datetime.combine(min(nights), time(), zone).astimezone(UTC)
    operates = allows(uow.caller, Right.OPERATE, uow.caller.organization)
    for run in uow.runs.since(since):
        night = nights.get(run.started_at.astimezone(zone).date())
        if night and (share := run.tenants.get(uow.ids.tenant(uow.caller.tenant))):
            night.runs += 1
            night.candidates.update(share.candidates)
            report.reasons.update(share.reasons)
        if night and operates:
            night.spend = (night.spend or Spend()) + run.model
    if operates:
        report.spend = sum((night.spend for night in report.nights if night.spend), Spend())


def _add_failures(uow: UnitOfWork, report: RunReport) -> None:
    report.failed, latest = uow.sessions.failed(uow.caller.tenant, _FAILURES)
    for progress in latest:
        if allows(
            uow.caller, Right.LIST, Scope(tenant=progress.tenant, user=progress.user), Sensitivity.INTERNAL
        ):
            report.failures.append(Stuck(**dict(progress)))
            uow.note(progress.tenant, progress.id)
