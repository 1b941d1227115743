"""A run of the pipeline: its start, the work that it claims, and its end."""

import time
from collections.abc import Collection
from datetime import timedelta
from itertools import groupby
from secrets import token_hex
from typing import Annotated

from pydantic import Field

from slowwave.errors import Invalid, NotFound
from slowwave.extract.agent_cli import sole_user
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.extraction import PendingSession
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.session import Author, Turn
from slowwave.records.work import (
    Backlog,
    Claim,
    ClaimRequest,
    DueTenant,
    DueTenants,
    Ending,
    Release,
    Run,
    RunRequest,
    SessionState,
    Settings,
    State,
)
from slowwave.rules.access import require
from slowwave.rules.dialogue import ERROR_SHOWN
from slowwave.service.ingest.budget import Allowances, competing_queues, forget_refusals, stopped_tenants
from slowwave.service.leases import Outage
from slowwave.service.server import Server
from slowwave.store import Due, UnitOfWork
from slowwave.text.framing import needed_from

RETRY_POSTED_AFTER = timedelta(minutes=5)
_LONGEST_PAUSE_SECONDS = 3600
_TURNS_A_CLAIM = 20_000


class Retry(Strict):
    sessions: list[Name] | None = None
    """Without ids, every failed session of every tenant."""
    user: Name | None = None
    """Only this user's. It is needed when two users have a failed session of one id."""


class Retried(Record):
    retried: int


def settings(server: Server, caller: Caller) -> Settings:
    """Return the models and budgets that workers use."""
    with server.read(caller, "run.settings"):
        require(caller, Right.WORK)
        return server.checked_config().for_workers()


def start(server: Server, caller: Caller, request: RunRequest) -> Run:
    """Start a run."""
    with server.write(caller, "run.start") as uow:
        require(caller, Right.WORK)
        partition = request.user and uow.ids.partition(DEFAULT_TENANT, request.user)
        run = Run(id=token_hex(6), partition=partition, **request.model_dump(exclude={"user"}))
        uow.runs.save(run)
        uow.note(caller.tenant, run.id)
        server.leases.renew(run.id)
        return run


def heartbeat(server: Server, caller: Caller, run: str) -> Record:
    """Keep a run's leases."""
    require(caller, Right.WORK)
    server.leases.renew(run)
    return Record()


def due_tenants(server: Server, caller: Caller, run: str, merge: bool = False) -> DueTenants:
    """List in turn the tenants that have sessions for a run or, with `merge`, proposals to merge."""
    with server.read(caller) as uow:
        record = open_run(uow, run)
        tenants = (
            uow.memories.unconsolidated_tenants()
            if merge
            else uow.sessions.due_tenants(_due(server, uow, record))
        )
    allowances = Allowances(server, competing_queues(server))
    if record.posted_only:
        tenants = _ready(server, tenants, allowances)
    tenants.sort(key=lambda tenant: server.leases.served.get(tenant, float("-inf")))
    due = [DueTenant(tenant=t, held=bool(allowances.hold(t)), left=allowances.expected(t)) for t in tenants]
    for each in due:
        if outage(server, each.tenant):  # One session at a time, until its model answers.
            each.left["max_calls"] = 0
    return DueTenants(tenants=due, revision=server.checked_config().revision)


def claim(
    server: Server,
    caller: Caller,
    run: str,
    wanted: ClaimRequest,
    limit: Annotated[int, Field(ge=1, le=1000)] = 32,
    overlap: bool = False,
    per_user: Annotated[int | None, Field(ge=1, le=1000)] = None,
) -> Claim:
    """Lease sessions that wait. No other worker gets those users' sessions meanwhile.

    Users are taken until there are `limit` sessions, each with their oldest `per_user` (by default `limit`), so
    that the same backlog is always cut in the same places.
    With `overlap`, this run may hold several batches of one user.
    """
    with server.write(caller, "run.claim") as uow:
        record, per_user = open_run(uow, run), per_user or limit
        tenants = wanted.tenants or [caller.tenant]
        selection = _due(server, uow, record, wanted.user)
        holders = server.leases.holders()
        others = [partition for partition, holder in holders.items() if holder != run]
        leased = [*server.leases.sessions(), *(others if overlap else holders)]
        due = _batch(uow.sessions.due(selection, tenants, leased, limit + per_user), limit, per_user)
        if not due:
            uow.quiet = True
            return Claim(busy=bool(others) and uow.sessions.any_due(selection, tenants, others))
        server.leases.served |= dict.fromkeys((state.tenant for state in due), time.monotonic())
        return Claim(
            sessions=for_worker(uow, due, wanted.pin or record.pin, tail=wanted.tail),
            lease=server.leases.take(run, {p.id: p.partition for p in due}),
        )


def release(server: Server, caller: Caller, request: Release) -> Record:
    """Give back a lease because the tenant's model cannot be used. Its sessions wait, and `status` has the cause."""
    require(caller, Right.WORK)
    config = server.config
    if request.model == config.model_of(caller.tenant).name:
        at, known = time.monotonic(), outage(server, caller.tenant)
        since = known.since if known else at
        pause = min(max(at - since, RETRY_POSTED_AFTER.total_seconds()), _LONGEST_PAUSE_SECONDS)
        server.leases.outages[caller.tenant] = Outage(request.cause, config.revision, since, at + pause)
    server.leases.release(request.lease or "")
    return Record()


def backlog(server: Server, caller: Caller, after: str = "") -> Backlog:
    """Return a page of the sessions that a run would read, without leasing them."""
    with server.read(caller, "run.backlog") as uow:
        require(caller, Right.WORK)
        due = uow.sessions.backlog(after, 200)
        return Backlog(sessions=for_worker(uow, due), next=due[-1].partition + due[-1].id if due else None)


def finish(server: Server, caller: Caller, run: str, ending: Ending) -> Run:
    """End a run, and report it."""
    with server.write(caller, "run.finish") as uow:
        ended = open_run(uow, run)
        ended.ended_at, ended.model, ended.stopped = now(), ending.spend, ending.stopped
        own, every, counts = uow.sessions.counts(run), uow.sessions.counts(), ended.sessions
        counts.done, counts.empty = own[State.DONE], own[State.EMPTY]
        counts.failed = own[State.FAILED] + own[State.SET_ASIDE]
        counts.waiting, counts.unowned = every[State.WAITING] + every[State.UNOWNED], every[State.UNOWNED]
        uow.runs.save(ended)
        uow.note(caller.tenant, run)
        server.leases.end(run)
        if server.spend.refusals:
            forget_refusals(server, [t for t, queue in uow.sessions.queues().items() if queue.waiting])
        return ended


def retry(server: Server, caller: Caller, request: Retry) -> Retried:
    """Put failed sessions back among those that wait, the ones set aside too."""
    with server.write(caller, "session.retry") as uow:
        require(caller, Right.OPERATE)
        failed = uow.sessions.in_state(State.FAILED, State.SET_ASIDE)
        if request.user:
            failed = [each for each in failed if (each.tenant, each.user) == (caller.tenant, request.user)]
        if request.sessions is not None:
            wanted = {uow.ids.alias(caller.tenant, id): id for id in request.sessions}
            failed = [state for state in failed if state.alias in wanted]
            if unknown := set(request.sessions) - {state.session for state in failed}:
                raise NotFound(f"Tenant {caller.tenant!r} has no failed session {min(unknown)!r}.")
            if len(failed) > len(wanted):
                raise Invalid("Several users have a failed session of that id. Name the `user`.")
        for state in failed:
            server.leases.outages.pop(state.tenant, None)
            state.state, state.attempts = State.WAITING, 0
            uow.sessions.save(state)
            uow.note(state.tenant, state.id)
    if any(state.posted for state in failed):
        server.on_post()
    return Retried(retried=len(failed))


def posted_work_waits(server: Server) -> bool:
    """Return whether a run of posted sessions could read any."""
    run = Run(id="", trigger="", posted_only=True)
    with server.read() as uow:
        due = _due(server, uow, run)
        if not (tenants := uow.sessions.due_tenants(due)):
            return False
        for tenant in _ready(server, tenants, Allowances(server, competing_queues(server))):
            user = sole_user(server.config.model_of(tenant))
            if not user or uow.sessions.any_due(due, [tenant], [uow.ids.partition(DEFAULT_TENANT, user)]):
                return True
    return False


def outage(server: Server, tenant: str) -> Outage | None:
    """Return why a tenant's model could not be used, unless the settings have changed since."""
    known = server.leases.outages.get(tenant)
    return known if known and known.revision == server.config.revision else None


def _ready(server: Server, tenants: Collection[str], allowances: Allowances) -> list[str]:
    """Leave out the tenants that a posted run would try in vain. Others' posts must not keep a broken model busy."""
    config = server.config

    def must_wait(tenant: str) -> bool:
        own, broken = config.tenants.get(tenant), outage(server, tenant)
        if own and own.model.chooses_endpoint and broken and time.monotonic() < broken.retry_at:
            return True
        return bool(config.model_of(tenant).name and allowances.hold(tenant))

    return [tenant for tenant in tenants if not must_wait(tenant)]


def open_run(uow: UnitOfWork, id: str) -> Run:
    """Return a run by its id, for a caller who may work."""
    require(uow.caller, Right.WORK)
    run = uow.runs.get(id)
    if run is None:
        raise NotFound(f"There is no run {id!r}.")
    return run


def _due(server: Server, uow: UnitOfWork, run: Run, user: str | None = None) -> Due:
    resumes = run.posted_only and server.spend.refusals
    return Due(
        run.id,
        failed_before=run.started_at - RETRY_POSTED_AFTER if run.posted_only else run.started_at,
        posted_only=run.posted_only,
        resumed=stopped_tenants(server, uow.sessions.tenants()) if resumes else [],
        partition=uow.ids.partition(DEFAULT_TENANT, user) if user else run.partition,
    )


def _batch(due: list[SessionState], limit: int, per_user: int) -> list[SessionState]:
    taken: list[SessionState] = []
    for _, own in groupby(due, lambda state: state.partition):
        if len(taken) >= limit or sum(state.turns for state in taken) >= _TURNS_A_CLAIM:
            break
        turns = 0
        for state in list(own)[:per_user]:
            if turns < _TURNS_A_CLAIM:
                taken.append(state)
            turns += state.turns
    return taken


def for_worker(
    uow: UnitOfWork, due: list[SessionState], pin: str | None = None, *, tail: bool = False
) -> list[PendingSession]:
    """Return sessions for a worker: with no injected text, and of tools' text only the start of an error.

    With `tail`, a session leaves out the turns that its bookmark stands in for.
    """
    transcripts = uow.transcripts.shared([state.id for state in due])
    sessions = []
    for state in due:
        if (transcript := transcripts.get(state.id)) is None:
            continue  # It was forgotten just now.
        skipped = needed_from(state.bookmark, transcript.session.turns) if tail and state.bookmark else 0
        transcript.session.turns = [_shown(turn) for turn in transcript.session.turns[skipped:]]
        pending = transcript.pending.get(pin or "")
        current = pending and (pending.key, pending.start) == (state.key, state.extracted)
        sessions.append(
            PendingSession(
                key=state.key,
                session=transcript.session,
                start=state.extracted - skipped,
                skipped=skipped,
                source=state.source,
                extraction=pending if current else None,
                bookmark=state.bookmark and state.bookmark.moved(-skipped),
            )
        )
        uow.note(state.tenant, state.id)
    return sessions


def _shown(turn: Turn) -> Turn:
    if turn.author in (Author.TOOL, Author.INJECTED):
        return turn.model_copy(update={"text": turn.text[:ERROR_SHOWN] if turn.failed else ""})
    return turn
