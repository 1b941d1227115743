"""The second half of an erasure: deleted rows stay in the files until these are rewritten."""

import logging
import os
import shutil
from pathlib import Path

from slowwave.errors import Unavailable
from slowwave.records.lifecycle import MaintenanceTask
from slowwave.runtime.spool import erase_spooled
from slowwave.service.operation import UnitOfWork
from slowwave.service.recall.exports import exports_of, rewrite_exports
from slowwave.service.server import Server
from slowwave.store import copies
from slowwave.store.tables import CHORES

PURGE = "purge"


def order_purge(uow: UnitOfWork, *erased: str) -> None:
    """It commits with the deletion, so that the next start finishes what a crash cuts short."""
    chore = uow.db.get(CHORES, PURGE) or MaintenanceTask(id=PURGE)
    chore.erased += erased
    uow.db.put(CHORES, chore)


def purge(server: Server) -> list[str]:
    """Does an ordered purge, if there is one, and returns what it could not clean."""
    with server.lock:
        if server.db.get(CHORES, PURGE) is None:
            return []
    with server.outbox.lock, server.lock:
        if (chore := server.db.get(CHORES, PURGE)) is None:
            return []
        exports = []
        for export in exports_of(server, chore.erased):
            exports += rewrite_exports(server, export.tenant, erased=export.selection.user)
        exports += rewrite_exports(server)
        server.outbox.purge()
        with copies.scratch(server.home.scratch) as folder:
            copies.rewrite(server.db, folder)
        erase_spooled(server.home, lambda tenant, user: server.db.shelf(tenant, user) in chore.erased)
        for log in filter(Path.exists, (server.home.log, server.home.sender_log)):
            os.truncate(log, 0)
        server.reload()
        with server.transaction():
            server.db.delete(CHORES, PURGE)
    return sorted({f"The export in {export.folder}: {export.error}" for export in exports if export.error})


def finish_purge(server: Server) -> None:
    """At the start. If it fails, as on a full disk, the owner serves all the same and tries again later."""
    shutil.rmtree(server.home.scratch, ignore_errors=True)
    try:
        purge(server)
    except (Unavailable, OSError) as error:
        logging.getLogger(__name__).warning("An erasure is not finished: %s", error)
