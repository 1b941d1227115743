"""What the owner does between requests: feed the index, and write down which memories were used."""

import logging
import threading
import time

from slowwave.errors import SlowwaveError
from slowwave.records.base import now
from slowwave.service.owner import Owner
from slowwave.store.tables import MEMORIES

PAUSE_SECONDS = 2
_USE_SECONDS = 30
_USES_AT_ONCE = 200

log = logging.getLogger(__name__)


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


class Upkeep(threading.Thread):
    def __init__(self, owner: Owner) -> None:
        super().__init__(name="upkeep", daemon=True)
        self._owner = owner
        self._stopping = threading.Event()
        self.busy = False

    def run(self) -> None:
        recorded = time.monotonic()
        while not self._stopping.wait(PAUSE_SECONDS):
            try:
                self.busy = self._owner.outbox.step()
                if time.monotonic() - recorded > _USE_SECONDS:
                    recorded = time.monotonic()
                    record_use(self._owner)
            except SlowwaveError as error:
                log.warning("The index is behind: %s", error)
                self.busy = False
                self._stopping.wait(5 * PAUSE_SECONDS)

    def stop(self) -> None:
        """Leaves the index up to date, unless so much waits that the next owner should carry on."""
        self._stopping.set()
        self.join()
        try:
            record_use(self._owner)
            self._owner.outbox.step()
        except SlowwaveError as error:
            log.warning("The index is behind: %s", error)
