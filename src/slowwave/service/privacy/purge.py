"""The second half of an erasure: deleted rows stay in the files until these are rewritten."""

import logging
import os
import threading
from pathlib import Path

from slowwave.errors import Unavailable
from slowwave.records.lifecycle import MaintenanceTask
from slowwave.service.recall.exports import exports_of, rewrite_exports
from slowwave.service.server import Server
from slowwave.store import UnitOfWork
from slowwave.text.memo import clear_memos

PURGE = "purge"
_PURGING = threading.Lock()


def order_purge(uow: UnitOfWork, *erased: str) -> None:
    """Store that a purge is due. It commits with the deletion, so the next start finishes what a crash cuts short."""
    earlier = uow.tasks.get(PURGE)
    uow.tasks.save(MaintenanceTask(id=PURGE, erased=[*(earlier.erased if earlier else ()), *erased]))


def purge(server: Server) -> list[str]:
    """Do the purge that is due, if one is, and return what it could not clean. Other requests go on meanwhile."""
    with _PURGING:
        with server.read() as uow:
            if (task := uow.tasks.get(PURGE)) is None:
                return []
        server.logins.clear_messages()
        clear_memos()
        exports = []
        for export in exports_of(server, task.erased):
            exports += rewrite_exports(server, export.tenant, erased=export.selection.user)
        exports += rewrite_exports(server)
        server.store.purge()
        for log in filter(Path.exists, (server.home.log, server.home.sender_log)):
            os.truncate(log, 0)
        with server.write() as uow:
            if uow.tasks.get(PURGE) == task:  # Otherwise another erasure came meanwhile, and purges next.
                uow.tasks.delete(PURGE)
    return sorted({f"The export in {export.folder}: {export.error}" for export in exports if export.error})


def finish_purge(server: Server) -> None:
    """Finish a purge at the start. If that fails, as on a full disk, the server serves and tries again later."""
    server.store.remove_leftovers()
    try:
        purge(server)
    except (Unavailable, OSError) as error:
        logging.getLogger(__name__).warning("An erasure is not finished: %s", error)
