"""Restoring a backup, less what has been forgotten, erased or revoked since it was made."""

from contextlib import closing
from pathlib import Path

from slowwave.errors import NotFound
from slowwave.records.access import Caller, Right, operator
from slowwave.records.base import Record
from slowwave.rules.access import require
from slowwave.runtime.home import Home
from slowwave.service.admin.backup import Location, locate, require_outside
from slowwave.service.admin.rating import rate_upgraded
from slowwave.service.privacy.purge import order_purge, purge
from slowwave.service.privacy.reapply import reapply
from slowwave.service.server import Server
from slowwave.store import Store, restoring


class Restored(Record):
    sessions: int
    memories: int
    reapplied: int
    """How many marks of forgetting, erasure and revocation the backup lacked."""


def restore(server: Server, caller: Caller, location: Location) -> Restored:
    """Replace all tenants' data with a backup, less what was forgotten, erased or revoked since."""
    with server.read(caller, "restore.start"):
        require(caller, Right.OPERATE)
    restored = _restore(server.home, locate(server, caller, location), server.store, caller)
    purge(server)
    rate_upgraded(server)
    return restored


def restore_stopped(home: Home, backup: Path) -> Restored:
    """Restore into a directory whose record may be missing or damaged. The caller holds its locks."""
    restored = _restore(home, backup, None, operator())
    with closing(Server(home)) as server:
        purge(server)
    return restored


def _restore(home: Home, backup: Path, live: Store | None, caller: Caller) -> Restored:
    require_outside(home, backup)
    if not backup.is_file():
        raise NotFound(f"There is no backup file {backup}.")
    with restoring(home, backup, live) as (staged, tombstones), staged.write(caller, "restore") as uow:
        reapplied = reapply(uow, tombstones)
        order_purge(uow)
        return Restored(reapplied=reapplied, sessions=uow.sessions.count(), memories=uow.memories.count())
