"""Retention for each layer, and compaction. What is due is found in a read, and changed in batches."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from secrets import token_hex

from slowwave.records.access import Caller, Right, operator
from slowwave.records.base import Record, now
from slowwave.records.lifecycle import MaintenanceTask
from slowwave.records.memory import Memory
from slowwave.records.work import State
from slowwave.rules.access import require
from slowwave.rules.retention import Aged, age
from slowwave.runtime.config import Config
from slowwave.service.recall.exports import rewrite_exports
from slowwave.service.removal import drop_replies
from slowwave.service.server import Server
from slowwave.service.tombstones import drop_text
from slowwave.store import UnitOfWork

MAINTAINED = "maintained"
EVERY = timedelta(days=1)
_AT_ONCE = 50
_NOT_TO_BE_READ = [State.DONE, State.EMPTY, State.UNOWNED, State.SET_ASIDE]
_READ_AT_ONCE = 2000
_USES_AT_ONCE = 200


class Maintained(Record):
    stale: int = 0
    expired: int = 0
    unconfirmed: int = 0
    """Unverified episodes and tentative requests that were deleted."""
    retimed: int = 0
    """Memories that were given the retention of a changed policy."""
    sessions: int = 0
    """Sessions whose text was deleted."""
    abandoned: int = 0
    """Sessions that were deleted unread, having found no owner or failed too often."""
    rejections: int = 0


def maintain(server: Server, caller: Caller) -> Maintained:
    """Apply retention to every tenant, and compact the index."""
    return run_maintenance(server, caller, threading.Event())


def is_due(server: Server) -> bool:
    """Return whether a day has passed since maintenance last ran, or the policy's retention has changed."""
    with server.read() as uow:
        last = uow.tasks.get(MAINTAINED)
    if last is None:
        with server.write() as uow:
            uow.tasks.put(last := MaintenanceTask(id=MAINTAINED))
    return abs(now() - last.at) > EVERY or last.policy != _policy(server, server.config)


def run_maintenance(server: Server, caller: Caller, stop: threading.Event) -> Maintained:
    """Apply retention and repair the index. If it is stopped, it stays due."""
    with server.read(caller, "maintain") as uow:
        require(caller, Right.WORK)
        config, at, last = server.checked_config(), now(), uow.tasks.get(MAINTAINED)
    record_use(server)
    while clear_expired(server) and not stop.is_set():
        time.sleep(0.002)
    done = MaintenanceTask(id=MAINTAINED, at=at, policy=_policy(server, config))
    counts: Counter[str] = Counter()

    def in_batches(ids: list[str], change: Callable[[UnitOfWork, list[str]], Iterator[str]]) -> None:
        for start in range(0, len(ids), _AT_ONCE):
            if not stop.is_set():
                with server.write(caller, "maintain") as uow:
                    counts.update(change(uow, ids[start : start + _AT_ONCE]))
                time.sleep(0.002)  # Writers do not queue, so those who wait need a gap.

    due = _due_memories(server, config, at, done.policy != (last.policy if last else ""))
    in_batches(due, lambda uow, ids: _age(uow, ids, config, at))
    with server.read() as uow:
        tenants = {*uow.sessions.tenants(), *uow.rejections.tenants(), *uow.answers.tenants()}
    by_oldest: dict[datetime, list[str]] = defaultdict(list)
    for tenant in tenants:
        by_oldest[at - timedelta(days=config.retention_of(tenant).session_days)].append(tenant)
    for oldest, alike in by_oldest.items():
        with server.read() as uow:
            old_sessions = uow.sessions.with_text(_NOT_TO_BE_READ, oldest, alike)
        in_batches(old_sessions, partial(_drop_text, oldest=oldest))
    if not stop.is_set():
        rewrite_exports(server)
        server.store.repair_index()
        with server.write(caller, "maintain") as uow:
            for oldest, alike in by_oldest.items():
                counts["rejections"] += uow.rejections.expire(oldest, alike)
                uow.answers.expire(oldest, alike)
            uow.tasks.put(done)
    return Maintained(**counts)


def clear_expired(server: Server) -> bool:
    """Take out the replies to some of the memories that have expired, and return whether there were any."""
    with server.read() as uow:
        if not (ids := uow.memories.to_clear(at := now(), _AT_ONCE)):
            return False
    with server.write(operator(name="upkeep"), "expire") as uow:
        for id in ids:
            if (memory := uow.memories.get(id)) and memory.clear_at and memory.clear_at <= at:
                drop_replies(uow, memory, at)
            elif memory:
                uow.memories.save(memory)
    rewrite_exports(server)
    return True


def record_use(server: Server) -> None:
    """Store which memories recalls have used. Those are in the audit log, so this has no entry of its own."""
    while server.used:
        with server.write() as uow:
            batch = [server.used.pop() for _ in range(min(len(server.used), _USES_AT_ONCE))]
            uow.memories.record_use(batch, now())
        time.sleep(0.01)


def _policy(server: Server, config: Config) -> str:
    rows = [rule.model_dump_json() for rule in config.policy if rule.retention_days]
    for tenant, own in config.tenants.items():
        rows += [tenant + rule.model_dump_json() for rule in own.policy if rule.retention_days]
    return server.ids.digest(*rows) if rows else ""


def _due_memories(server: Server, config: Config, at: datetime, policy_changed: bool) -> list[str]:
    retentions = [config.retention, *map(config.retention_of, config.tenants)]
    unconfirmed = timedelta(min(each.unconfirmed_days for each in retentions))
    stale = timedelta(min(each.stale_days for each in retentions))
    with server.read() as uow:
        ids = uow.memories.ids() if policy_changed else uow.memories.aging(at, at - unconfirmed, at - stale)
    due = []
    for start in range(0, len(ids), _READ_AT_ONCE):
        with server.read() as uow:
            batch = uow.memories.many(ids[start : start + _READ_AT_ONCE])
        due += [id for id, memory in batch.items() if _aged(memory, config, at)]
    return due


def _aged(memory: Memory, config: Config, at: datetime) -> list[Aged]:
    policy, retention = config.policy_of(memory.scope.tenant), config.retention_of(memory.scope.tenant)
    return age(memory, at, policy, retention.stale_days, retention.unconfirmed_days)


def _age(uow: UnitOfWork, ids: list[str], config: Config, at: datetime) -> Iterator[str]:
    """Apply retention to memories, and yield the name of each change."""
    for memory in uow.memories.many(ids).values():
        changes = _aged(memory, config, at)
        if Aged.UNCONFIRMED in changes:
            uow.memories.remove(memory)
        else:
            uow.memories.save(memory)
        yield from changes


def _drop_text(uow: UnitOfWork, ids: list[str], oldest: datetime) -> Iterator[str]:
    """Delete old sessions' text. One that was read keeps its state, so that its trace is not taken in again."""
    for id, state in uow.sessions.many(ids).items():
        if state.received_at >= oldest or state.state not in _NOT_TO_BE_READ:
            continue
        drop_text(uow, id)
        uow.note(state.tenant, id)
        if state.state in (State.DONE, State.EMPTY):
            state.turns, state.extracted, state.revision, state.bookmark = 0, 0, token_hex(4), None
            uow.sessions.save(state)
            yield "sessions"
        else:
            uow.sessions.delete(id)
            yield "abandoned"
