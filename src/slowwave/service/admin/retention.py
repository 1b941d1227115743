"""Retention for each layer, and compaction. What is due is found without the lock, and changed in batches."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, now
from slowwave.records.lifecycle import MaintenanceTask
from slowwave.records.memory import Memory
from slowwave.records.work import State
from slowwave.rules.access import require
from slowwave.rules.retention import Aged, age
from slowwave.runtime.config import Config
from slowwave.service.admin.usage import record_use
from slowwave.service.operation import UnitOfWork
from slowwave.service.recall.exports import rewrite_exports
from slowwave.service.server import Server
from slowwave.service.tombstones import drop_text
from slowwave.store.index import IndexLost
from slowwave.store.tables import CHORES, MEMORIES, REJECTIONS, SESSIONS

MAINTAINED = "maintained"
EVERY = timedelta(days=1)
_AT_ONCE = 50
_NOT_TO_BE_READ = [State.DONE, State.EMPTY, State.UNOWNED, State.SET_ASIDE]
_MEMORIES_IN_QUESTION = """
    SELECT body FROM memories WHERE $policy_changed
    OR (status IN ('unverified', 'tentative') AND recorded_at < $unconfirmed)
    OR (status IN ('active', 'unverified') AND NOT contains(body, '"expires_at":null,')
        OR status IN ('active', 'unverified') AND NOT contains(body, '"retention_days":null,'))
    OR (status = 'active' AND recorded_at < $stale AND contains(body, '"stale":false,'))
"""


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
    """A day after the last time, and as soon as the policy's retention changes."""
    with server.transaction():
        if (last := server.db.get(CHORES, MAINTAINED)) is None:
            last = MaintenanceTask(id=MAINTAINED)
            server.db.put(CHORES, last)
    return abs(now() - last.at) > EVERY or last.policy != _policy(server, server.config)


def run_maintenance(server: Server, caller: Caller, stop: threading.Event) -> Maintained:
    """When it is stopped, it stays due."""
    with server.operation(caller, "maintain") as uow:
        require(caller, Right.WORK)
        config, at, last = server.checked_config(), now(), uow.db.get(CHORES, MAINTAINED)
    record_use(server)
    done = MaintenanceTask(id=MAINTAINED, at=at, policy=_policy(server, config))
    oldest = at - timedelta(days=config.retention.session_days)
    counts: Counter[str] = Counter()

    def in_batches(ids: list[str], change: Callable[[UnitOfWork, list[str]], Iterator[str]]) -> None:
        for start in range(0, len(ids), _AT_ONCE):
            if not stop.is_set():
                with server.operation(caller, "maintain") as uow:
                    counts.update(change(uow, ids[start : start + _AT_ONCE]))
                time.sleep(0.002)  # The lock is not fair, so those who wait for it need a gap.

    due = _due_memories(server, config, at, done.policy != (last.policy if last else ""))
    in_batches(due, lambda uow, ids: _age(uow, ids, config, at))
    query = "SELECT id FROM sessions SEMI JOIN transcripts USING (id) WHERE received_at < $at AND state = ANY($states)"
    in_batches(
        list(_scan(server, query, at=oldest, states=_NOT_TO_BE_READ)),
        lambda uow, ids: _empty(uow, ids, oldest),
    )
    in_batches(list(_scan(server, 'SELECT id FROM rejections WHERE "at" < $at', at=oldest)), _drop_rejections)
    if not stop.is_set():
        rewrite_exports(server)
        with server.outbox.lock, suppress(IndexLost):
            server.vectors.index.compact()
        server.outbox.check()
        with server.transaction():
            server.db.sql('DELETE FROM answers WHERE "at" < ? AND NOT replay', oldest)
            server.db.put(CHORES, done)
    return Maintained(**counts)


def _policy(server: Server, config: Config) -> str:
    rows = [rule.model_dump_json() for rule in config.policy if rule.retention_days]
    return server.db.digest(*rows) if rows else ""


def _scan(server: Server, query: str, **parameters: Any) -> Generator[str, None, None]:
    """The outbox's lock keeps an erasure from replacing the file meanwhile."""
    with server.outbox.lock:
        yield from server.db.stream(query, parameters)


def _due_memories(server: Server, config: Config, at: datetime, policy_changed: bool) -> list[str]:
    bodies = _scan(
        server,
        _MEMORIES_IN_QUESTION,
        policy_changed=policy_changed,
        unconfirmed=at - timedelta(days=config.retention.unconfirmed_days),
        stale=at - timedelta(days=config.retention.stale_days),
    )
    with closing(bodies):  # Only this thread can release the scan's lock.
        return [memory.id for memory in map(Memory.model_validate_json, bodies) if _aged(memory, config, at)]


def _aged(memory: Memory, config: Config, at: datetime) -> list[Aged]:
    return age(memory, at, config.policy, config.retention.stale_days, config.retention.unconfirmed_days)


def _age(uow: UnitOfWork, ids: list[str], config: Config, at: datetime) -> Iterator[str]:
    """It works on the rows, so that no shelf is loaded for one memory's sake."""
    for id, memory in uow.db.get_many(MEMORIES, ids).items():
        changes = _aged(memory, config, at)
        shelf = uow.db.shelf(memory.scope.tenant, memory.scope.user)
        if shelf in uow.server.shelves.cached:
            uow.remove(memory) if Aged.UNCONFIRMED in changes else uow.save(memory)
        elif Aged.UNCONFIRMED in changes:
            uow.db.delete(MEMORIES, id)
            uow.unindexed.add(shelf)
        else:
            uow.db.put_memory(memory)
        uow.note(memory.scope.tenant, id)
        yield from changes


def _empty(uow: UnitOfWork, ids: list[str], oldest: datetime) -> Iterator[str]:
    """A session that was read keeps its progress, so that its trace is not taken in a second time."""
    for id, progress in uow.db.get_many(SESSIONS, ids).items():
        if progress.received_at >= oldest or progress.state not in _NOT_TO_BE_READ:
            continue
        drop_text(uow, id, progress.shelf)
        uow.note(progress.tenant, id)
        if progress.state in (State.DONE, State.EMPTY):
            progress.turns, progress.extracted, progress.revision = 0, 0, token_hex(4)
            uow.db.put(SESSIONS, progress)
            yield "sessions"
        else:
            uow.db.delete(SESSIONS, id)
            yield "abandoned"


def _drop_rejections(uow: UnitOfWork, ids: list[str]) -> Iterator[str]:
    for id in ids:
        uow.db.delete(REJECTIONS, id)
        yield "rejections"
