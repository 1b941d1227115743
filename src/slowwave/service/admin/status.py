"""How things stand: backlog, failures, the last run and spend."""

import os
from datetime import date

from slowwave import __version__
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record
from slowwave.records.extraction import Spend
from slowwave.records.memory import Status
from slowwave.records.work import Run, State
from slowwave.rules.access import require
from slowwave.service.admin.nightly_backup import BackupStatus, backup_status
from slowwave.service.admin.usage import Usage, usage
from slowwave.service.server import Server
from slowwave.store import UnitOfWork

_LISTED = 50


class Process(Record):
    pid: int
    version: str
    home: str


class Stuck(Record):
    tenant: str
    user: str | None
    session: str
    state: State
    attempts: int
    cause: str | None


class StatusReport(Record):
    owner: Process
    sessions: dict[State, int]
    memories: dict[Status, int]
    failures: list[Stuck]
    unowned: list[Stuck]
    """The first 50 of each; `sessions` has the totals."""
    last_run: Run | None
    spend: Spend
    """Over all runs."""
    usage: Usage
    pins: dict[str, int]
    """How many sessions each pin extracted. A changed pin re-extracts nothing by itself."""
    unindexed: int
    """How many partitions the index has yet to catch up with."""
    backups: BackupStatus | None
    """None unless nightly backups are on."""


def status(server: Server, caller: Caller) -> StatusReport:
    """Report the backlog, failures, last run and spend, over all tenants."""
    with server.read(caller, "status") as uow:
        require(caller, Right.OPERATE)
        server.checked_config()
        memories = dict.fromkeys(Status, 0)
        for (state, _), count in uow.memories.counts().items():
            memories[state] += count
        # The ledger has the calls of a run that was killed, and the runs have those from before the ledger.
        charged = sum(server.spend.spent(date.min, date.max).values(), Spend())
        return StatusReport(
            owner=Process(pid=os.getpid(), version=__version__, home=str(server.home.path)),
            sessions=uow.sessions.counts(),
            memories=memories,
            failures=_stuck(uow, State.FAILED, State.SET_ASIDE),
            unowned=_stuck(uow, State.UNOWNED),
            last_run=uow.runs.latest(),
            spend=max(uow.runs.total_spend(), charged, key=lambda spend: spend.calls),
            usage=usage(server, caller),
            pins=uow.sessions.pins(),
            unindexed=server.store.unindexed(),
            backups=backup_status(server),
        )


def _stuck(uow: UnitOfWork, *states: State) -> list[Stuck]:
    return [Stuck(**dict(state)) for state in uow.sessions.in_state(*states, limit=_LISTED)]
