"""What the owner does between requests: feed the index, record reads and use, and run the daily maintenance."""

import logging
import threading
import time

from slowwave.errors import SlowwaveError, is_unexpected
from slowwave.records.access import operator
from slowwave.service.admin.retention import is_due, run_maintenance
from slowwave.service.admin.usage import record_use
from slowwave.service.privacy.purge import purge
from slowwave.service.server import Server

PAUSE_SECONDS = 2
_USE_SECONDS = 30

log = logging.getLogger(__name__)


class Maintenance(threading.Thread):
    def __init__(self, server: Server) -> None:
        super().__init__(name="upkeep", daemon=True)
        self._server = server
        self._stopping = threading.Event()
        self.busy = False

    def run(self) -> None:
        recorded = time.monotonic()
        while not self._stopping.wait(PAUSE_SECONDS):
            try:
                self._server.absorb_reads()
                self.busy = self._server.outbox.step()
                if time.monotonic() - recorded > _USE_SECONDS:
                    recorded = time.monotonic()
                    record_use(self._server)
                    purge(self._server)  # One that failed, as on a full disk.
                if is_due(self._server):
                    self.busy = True
                    run_maintenance(self._server, operator(name="upkeep"), self._stopping)
            except Exception as error:  # Nothing would start this thread again.
                log.warning("Upkeep is behind: %s", error, exc_info=is_unexpected(error))
                self.busy = False
                self._stopping.wait(5 * PAUSE_SECONDS)

    def stop(self) -> None:
        """Leaves the index up to date, unless so much waits that the next owner should carry on."""
        self._stopping.set()
        self.join()
        try:
            self._server.absorb_reads()
            record_use(self._server)
            self._server.outbox.step()
        except SlowwaveError as error:
            log.warning("The index is behind: %s", error)
