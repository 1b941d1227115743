"""Writes down which memories were used, apart from the recall that used them."""

import time

from slowwave.records.base import now
from slowwave.service.server import Server
from slowwave.store.tables import MEMORIES

_USES_AT_ONCE = 200


def record_use(server: Server) -> None:
    """The recall itself is in the audit log, so this needs no entry of its own."""
    while server.used:
        with server.transaction():
            batch = [server.used.pop() for _ in range(min(len(server.used), _USES_AT_ONCE))]
            for id, stored in server.db.get_many(MEMORIES, batch).items():
                cached = server.shelves.cached.get(server.db.shelf(stored.scope.tenant, stored.scope.user))
                memory = cached.memories[id] if cached else stored
                memory.used_at, memory.stale = now(), False
                server.db.put_memory(memory)
        time.sleep(0.01)
