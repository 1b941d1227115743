"""Writes down which memories were used, apart from the recall that used them."""

import time

from slowwave.records.base import now
from slowwave.service.owner import Owner
from slowwave.store.tables import MEMORIES

_USES_AT_ONCE = 200


def record_use(owner: Owner) -> None:
    """The recall itself is in the audit log, so this needs no entry of its own."""
    while owner.used:
        with owner.transaction():
            batch = [owner.used.pop() for _ in range(min(len(owner.used), _USES_AT_ONCE))]
            for id, stored in owner.db.get_many(MEMORIES, batch).items():
                cached = owner.shelves.cached.get(owner.db.shelf(stored.scope.tenant, stored.scope.user))
                memory = cached.memories[id] if cached else stored
                memory.used_at, memory.stale = now(), False
                owner.db.put_memory(memory)
        time.sleep(0.01)
