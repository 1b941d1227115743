"""What the server does between requests: feed the index, record use, and daily apply retention and back up."""

import logging
import time

from slowwave.errors import SlowwaveError
from slowwave.records.access import operator
from slowwave.runtime.garbage import release_memory
from slowwave.runtime.periodic import Periodic
from slowwave.service.admin.nightly_backup import NightlyBackup
from slowwave.service.admin.projects import apply_aliases
from slowwave.service.admin.rating import rate_upgraded
from slowwave.service.admin.retention import clear_expired, is_due, record_use, run_maintenance
from slowwave.service.privacy.purge import purge
from slowwave.service.server import Server

PAUSE_SECONDS = 2
_USE_SECONDS = 30


class Maintenance(Periodic):
    def __init__(self, server: Server) -> None:
        super().__init__("Maintenance", self._tick, PAUSE_SECONDS, 5 * PAUSE_SECONDS)
        self._server = server
        self._backup = NightlyBackup(server)
        self._recorded = time.monotonic()
        self._indexing = False

    @property
    def has_work(self) -> bool:
        return self.busy or self._indexing or self._server.unrated

    def _tick(self) -> None:
        server, self._indexing = self._server, False
        self._backup.tick()
        server.store.audit.absorb()
        self._indexing = server.store.update_index()
        server.store.load_in_demand()
        apply_aliases(server)
        clear_expired(server)
        if time.monotonic() - self._recorded > _USE_SECONDS:
            self._recorded = time.monotonic()
            record_use(server)
            purge(server)  # One that failed, as on a full disk.
            release_memory()
        if is_due(server):
            run_maintenance(server, operator(name="upkeep"), self.stopping)
        if server.unrated:
            rate_upgraded(server)

    def finish(self) -> None:
        """Stop, and leave the index up to date, unless so much waits that the next server should carry on."""
        self.stop()
        self.join()
        try:
            self._server.store.audit.absorb()
            record_use(self._server)
            self._backup.tick()  # What was erased a moment ago.
            self._server.store.update_index()
        except SlowwaveError as error:
            logging.getLogger(__name__).warning("The index is behind: %s", error)
