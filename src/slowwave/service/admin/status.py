"""How things stand: backlog, failures, the last run and spend."""

import os
from typing import Any

from slowwave import __version__
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record
from slowwave.records.extraction import Spend
from slowwave.records.memory import Status
from slowwave.records.work import Run, State
from slowwave.rules.access import require
from slowwave.service.server import Server
from slowwave.store.record import Database
from slowwave.store.tables import RUNS, SESSIONS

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


class Report(Record):
    owner: Process
    sessions: dict[State, int]
    memories: dict[Status, int]
    failures: list[Stuck]
    unowned: list[Stuck]
    """The first 50 of each; `sessions` has the totals."""
    last_run: Run | None
    spend: Spend
    """Over all runs."""
    pins: dict[str, int]
    """How many sessions each pin extracted. A changed pin re-extracts nothing by itself."""
    unindexed: int
    """How many shelves the index has yet to catch up with."""


def status(server: Server, caller: Caller) -> Report:
    """Backlog, failures, last run and spend, over all tenants."""
    with server.operation(caller, "status") as uow:
        require(caller, Right.OPERATE)
        server.checked_config()
        db = uow.db
        return Report(
            owner=Process(pid=os.getpid(), version=__version__, home=str(server.home.path)),
            sessions=dict.fromkeys(State, 0) | _counts(db, "sessions", "state"),
            memories=dict.fromkeys(Status, 0) | _counts(db, "memories", "status"),
            failures=_stuck(db, State.FAILED, State.SET_ASIDE),
            unowned=_stuck(db, State.UNOWNED),
            last_run=next(iter(db.find(RUNS, "ORDER BY started_at DESC LIMIT 1")), None),
            spend=_total_spend(db),
            pins=_counts(db, "sessions", "pin"),
            unindexed=db.value("SELECT count(DISTINCT shelf) FROM outbox"),
        )


def _counts(database: Database, table: str, column: str) -> dict[Any, int]:
    return dict(database.sql(f"SELECT {column}, count(*) FROM {table} WHERE {column} IS NOT NULL GROUP BY 1"))


def _stuck(database: Database, *states: State) -> list[Stuck]:
    found = database.find(
        SESSIONS, "WHERE state = ANY(?) ORDER BY received_at LIMIT ?", list(states), _LISTED
    )
    return [Stuck(**dict(progress)) for progress in found]


def _total_spend(database: Database) -> Spend:
    sums = ", ".join(f"sum((body ->> '$.model.{field}')::DOUBLE)" for field in Spend.model_fields)
    [row] = database.sql(f"SELECT {sums} FROM runs")
    totals = zip(Spend.model_fields, row, strict=True)
    return Spend(**{field: min(value, 10**15) for field, value in totals if value is not None})
