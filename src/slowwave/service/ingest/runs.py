"""A run of the pipeline: its start, the work that it claims, and its end."""

from datetime import timedelta
from itertools import groupby
from secrets import token_hex
from typing import Annotated

from pydantic import Field

from slowwave.errors import NotFound
from slowwave.extract.agent_cli import sole_user
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.extraction import PendingSession, Steering
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.session import Author
from slowwave.records.work import Backlog, Claim, Ending, Run, RunRequest, SessionState, Settings, State
from slowwave.rules.access import require
from slowwave.rules.dialogue import ERROR_SHOWN
from slowwave.service.ingest.intake import alias_of
from slowwave.service.operation import UnitOfWork
from slowwave.service.server import Server
from slowwave.store.tables import RUNS, SESSIONS, TRANSCRIPTS

RETRY_POSTED_AFTER = timedelta(minutes=5)
_TURNS_A_CLAIM = 20_000
_OLDEST_FIRST = "tenant, body ->> '$.user', body ->> '$.ended_at', body ->> '$.session'"
_FREE = "shelf NOT IN (SELECT unnest(?)) AND id NOT IN (SELECT unnest(?))"


class Retry(Strict):
    sessions: list[Name] | None = None
    """Without ids, every failed session of every tenant."""


class Retried(Record):
    retried: int


def settings(server: Server, caller: Caller) -> Settings:
    """The model and the budget that workers use."""
    with server.operation(caller, "run.settings"):
        require(caller, Right.WORK)
        config = server.checked_config()
        steered = (source for source in config.sources if source.instructions or source.categories)
        sources = {s.name: Steering(instructions=s.instructions, categories=s.categories) for s in steered}
        return Settings(model=config.model, budget=config.budget, sources=sources)


def start(server: Server, caller: Caller, request: RunRequest) -> Run:
    """Start a run."""
    with server.operation(caller, "run.start") as uow:
        require(caller, Right.WORK)
        partition = request.user and uow.db.shelf(DEFAULT_TENANT, request.user)
        run = Run(id=token_hex(6), partition=partition, **request.model_dump(exclude={"user"}))
        uow.db.put(RUNS, run)
        uow.note(caller.tenant, run.id)
        server.leases.renew(run.id)
        return run


def heartbeat(server: Server, caller: Caller, run: str) -> Record:
    """Keep a run's leases."""
    require(caller, Right.WORK)
    server.leases.renew(run)
    return Record()


def claim(
    server: Server,
    caller: Caller,
    run: str,
    limit: Annotated[int, Field(ge=1, le=1000)] = 32,
    overlap: bool = False,
    per_user: Annotated[int | None, Field(ge=1, le=1000)] = None,
) -> Claim:
    """Lease sessions that wait. No other worker gets those users' sessions meanwhile.

    Users are taken until there are `limit` sessions, each with their oldest `per_user` (by default `limit`), so
    that the same backlog is always cut in the same places.
    With `overlap`, this run may hold several batches of one user.
    """
    with server.operation(caller, "run.claim") as uow:
        record, per_user = open_run(uow, run), per_user or limit
        clause, parameters = _due(record)
        holders = server.leases.holders()
        others = ["", *(shelf for shelf, holder in holders.items() if holder != run)]
        held = ["", *server.leases.sessions(), *(others if overlap else holders)]
        query = f"SELECT id FROM sessions {clause} AND {_FREE} ORDER BY {_OLDEST_FIRST} LIMIT ?"
        ids = [id for (id,) in uow.db.sql(query, *parameters, held, held, limit + per_user)]
        if not ids:
            uow.quiet = True
            query = f"SELECT count(*) FROM sessions {clause} AND shelf = ANY(?)"
            return Claim(busy=bool(uow.db.value(query, *parameters, others)))
        stored = uow.db.get_many(SESSIONS, ids)
        due = _batch([stored[id] for id in ids], limit, per_user)
        return Claim(
            sessions=for_worker(uow, due, record.pin),
            lease=server.leases.take(run, {p.id: p.shelf for p in due}),
        )


def backlog(server: Server, caller: Caller, after: str = "") -> Backlog:
    """A page of the sessions that a run would read, without leasing them."""
    with server.operation(caller, "run.backlog") as uow:
        require(caller, Right.WORK)
        clause = "WHERE state = ANY(?) AND shelf || id > ? ORDER BY shelf, id LIMIT 200"
        due = uow.db.find(SESSIONS, clause, [State.WAITING, State.FAILED], after)
        return Backlog(sessions=for_worker(uow, due), next=due[-1].shelf + due[-1].id if due else None)


def finish(server: Server, caller: Caller, run: str, ending: Ending) -> Run:
    """End a run, and report it."""
    with server.operation(caller, "run.finish") as uow:
        ended = open_run(uow, run)
        ended.ended_at, ended.model, ended.stopped = now(), ending.spend, ending.stopped
        query = "SELECT state, count(*) FILTER (run = ?), count(*) FROM sessions GROUP BY state"
        states = {state: (own, total) for state, own, total in uow.db.sql(query, run)}

        def count(*wanted: State, whole: bool = False) -> int:
            return sum(states[state][whole] for state in wanted if state in states)

        counts = ended.sessions
        counts.done, counts.empty = count(State.DONE), count(State.EMPTY)
        counts.failed = count(State.FAILED, State.SET_ASIDE)
        counts.waiting = count(State.WAITING, State.UNOWNED, whole=True)
        counts.unowned = count(State.UNOWNED, whole=True)
        uow.db.put(RUNS, ended)
        uow.note(caller.tenant, run)
        server.leases.end(run)
        return ended


def retry(server: Server, caller: Caller, request: Retry) -> Retried:
    """Put failed sessions back among those that wait, the ones set aside too."""
    with server.operation(caller, "session.retry") as uow:
        require(caller, Right.OPERATE)
        failed = uow.db.find(SESSIONS, "WHERE state = ANY(?)", [State.FAILED, State.SET_ASIDE])
        if request.sessions is not None:
            wanted = {alias_of(uow.db, caller.tenant, id): id for id in request.sessions}
            failed = [progress for progress in failed if progress.alias in wanted]
            if unknown := set(request.sessions) - {progress.session for progress in failed}:
                raise NotFound(f"Tenant {caller.tenant!r} has no failed session {min(unknown)!r}.")
        for progress in failed:
            progress.state, progress.attempts = State.WAITING, 0
            uow.db.put(SESSIONS, progress)
            uow.note(progress.tenant, progress.id)
    if any(progress.posted for progress in failed):
        server.on_post()
    return Retried(retried=len(failed))


def posted_work_waits(server: Server) -> bool:
    user = sole_user(server.config.model)
    with server.lock:
        partition = user and server.db.shelf(DEFAULT_TENANT, user)
        clause, parameters = _due(Run(id="", trigger="", posted_only=True, partition=partition))
        return bool(server.db.value(f"SELECT count(*) FROM sessions {clause}", *parameters))


def open_run(uow: UnitOfWork, id: str) -> Run:
    require(uow.caller, Right.WORK)
    run = uow.db.get(RUNS, id)
    if run is None:
        raise NotFound(f"There is no run {id!r}.")
    return run


def _due(run: Run) -> tuple[str, list[object]]:
    """A failed session is tried again by the next run, and not by the one in which it failed.

    A failure that lies in the future, since the clock was set back, counts as an old one.
    """
    failed_before = run.started_at - RETRY_POSTED_AFTER if run.posted_only else run.started_at
    clause = "WHERE (state = ? OR (state = ? AND run != ? AND failed_at NOT BETWEEN ? AND ?))"
    clause += " AND shelf = coalesce(?, shelf)" + " AND posted" * run.posted_only
    return clause, [State.WAITING, State.FAILED, run.id, failed_before, now(), run.partition]


def _batch(due: list[SessionState], limit: int, per_user: int) -> list[SessionState]:
    taken: list[SessionState] = []
    for _, own in groupby(due, lambda progress: progress.shelf):
        if len(taken) >= limit or sum(progress.turns for progress in taken) >= _TURNS_A_CLAIM:
            break
        turns = 0
        for progress in list(own)[:per_user]:
            taken += [progress] * (turns < _TURNS_A_CLAIM)
            turns += progress.turns
    return taken


def for_worker(uow: UnitOfWork, due: list[SessionState], pin: str | None = None) -> list[PendingSession]:
    """Return sessions for a worker: with no injected text, and of tools' text only the start of an error."""
    transcripts = uow.db.get_many(TRANSCRIPTS, [progress.id for progress in due])
    unread = []
    for progress in due:
        transcript = transcripts[progress.id]
        for turn in transcript.session.turns:
            if turn.author in (Author.TOOL, Author.INJECTED):
                turn.text = turn.text[:ERROR_SHOWN] if turn.failed else ""
        pending = transcript.pending.get(pin or "")
        current = pending and (pending.key, pending.start) == (progress.key, progress.extracted)
        unread.append(
            PendingSession(
                key=progress.key,
                session=transcript.session,
                start=progress.extracted,
                source=progress.source,
                extraction=pending if current else None,
            )
        )
        uow.note(progress.tenant, progress.id)
    return unread
