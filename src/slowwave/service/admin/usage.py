"""Spend and backlog by tenant, and why a tenant's sessions wait."""

from datetime import date, timedelta

from slowwave.errors import Denied
from slowwave.extract.agent_cli import sole_user
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, Time, now
from slowwave.records.extraction import Budget, Spend
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.rules.access import allows, reviews_somewhere
from slowwave.service.ingest.budget import Allowances
from slowwave.service.ingest.runs import outage
from slowwave.service.server import Server

_UNUSABLE = "its model cannot be used"
_OWN_LOGIN = "its model runs under a person's own login, and reads only their sessions in the default tenant"


class TenantUsage(Record):
    tenant: str
    today: Spend
    spend: Spend
    """Over all days, or over those that were asked for."""
    budget: Budget
    """Its own daily cap."""
    waiting: int = 0
    failed: int = 0
    oldest_waiting: Time | None = None
    waits_because: str | None = None
    """None when its sessions wait only for a run."""


class Usage(Record):
    day: date
    timezone: str
    tenants: list[TenantUsage]
    today: Spend | None = None
    budget: Budget | None = None
    """The spend of all tenants and the daily cap that they share, for an operator."""


def report_spend(server: Server, caller: Caller) -> Usage:
    """Report spend and backlog: every tenant's to an operator, and its own to a tenant's harness or reviewer."""
    with server.read(caller, "spend"):
        if not (caller.agent or reviews_somewhere(caller)):
            raise Denied(
                f"Spend is shown to operators, harnesses and reviewers, and {caller.principal} is none."
            )
        return usage(server, caller)


def usage(server: Server, caller: Caller, days: int | None = None) -> Usage:
    """Return the usage that a caller may see, with `spend` over the last so many days."""
    config, operates = server.config, allows(caller, Right.OPERATE, caller.organization)
    tenants = by_tenant(server, days, None if operates else caller.tenant)
    report = Usage(day=config.schedule.day(now()), timezone=config.schedule.timezone, tenants=tenants)
    if operates:
        report.today = sum(server.spend.spent(report.day, report.day).values(), Spend())
        report.budget = config.budget
    return report


def by_tenant(server: Server, days: int | None = None, only: str | None = None) -> list[TenantUsage]:
    """Return the usage of every tenant. With `only`, return that one's, without the errors that are an operator's."""
    with server.read() as uow:
        queues = uow.sessions.queues()
    config, allowances = server.config, Allowances(server, queues)
    day = allowances.day
    today = server.spend.spent(day, day)
    spent = server.spend.spent(day - timedelta(days - 1) if days else date.min, date.max)
    charged = [DEFAULT_TENANT] if server.ids.tenant(DEFAULT_TENANT) in spent else []
    rows = []
    for tenant in [only] if only else sorted({*queues, *config.tenants, *charged}):
        id = server.ids.tenant(tenant)
        row = TenantUsage(tenant=tenant, today=today[id], spend=spent[id], budget=config.budget_of(tenant))
        if queue := queues.get(tenant):
            row.waiting, row.failed, row.oldest_waiting = queue.waiting, queue.failed, queue.oldest_waiting
        if row.waiting and (broken := outage(server, tenant)):
            row.waits_because = _UNUSABLE if only else broken.cause
        elif row.waiting and tenant != DEFAULT_TENANT and sole_user(config.model_of(tenant)):
            row.waits_because = _OWN_LOGIN
        elif row.waiting:
            row.waits_because = allowances.hold(tenant)
        rows.append(row)
    return rows
