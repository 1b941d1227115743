"""The second half of an erasure: deleted rows stay in the files until these are rewritten."""

import logging
import os
import shutil
from pathlib import Path

from slowwave.errors import Unavailable
from slowwave.records.lifecycle import Chore
from slowwave.runtime.spool import erase_spooled
from slowwave.service.exports import exports_of, rewrite_exports
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.store import copies
from slowwave.store.tables import CHORES

PURGE = "purge"


def order_purge(op: Operation, *erased: str) -> None:
    """It commits with the deletion, so that the next start finishes what a crash cuts short."""
    chore = op.db.get(CHORES, PURGE) or Chore(id=PURGE)
    chore.erased += erased
    op.db.put(CHORES, chore)


def purge(owner: Owner) -> list[str]:
    """Does an ordered purge, if there is one, and returns what it could not clean."""
    with owner.lock:
        if owner.db.get(CHORES, PURGE) is None:
            return []
    with owner.outbox.lock, owner.lock:
        if (chore := owner.db.get(CHORES, PURGE)) is None:
            return []
        exports = []
        for export in exports_of(owner, chore.erased):
            exports += rewrite_exports(owner, export.tenant, erased=export.selection.user)
        exports += rewrite_exports(owner)
        owner.outbox.purge()
        with copies.scratch(owner.home.scratch) as folder:
            copies.rewrite(owner.db, folder)
        erase_spooled(owner.home, lambda tenant, user: owner.db.shelf(tenant, user) in chore.erased)
        for log in filter(Path.exists, (owner.home.log, owner.home.sender_log)):
            os.truncate(log, 0)
        owner.reload()
        with owner.transaction():
            owner.db.delete(CHORES, PURGE)
    return sorted({f"The export in {export.folder}: {export.error}" for export in exports if export.error})


def finish_purge(owner: Owner) -> None:
    """At the start. If it fails, as on a full disk, the owner serves all the same and tries again later."""
    shutil.rmtree(owner.home.scratch, ignore_errors=True)
    try:
        purge(owner)
    except (Unavailable, OSError) as error:
        logging.getLogger(__name__).warning("An erasure is not finished: %s", error)
