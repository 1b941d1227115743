"""A restore builds the new record beside the old one, which stays untouched until one rename replaces it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb
from pydantic import ValidationError

from slowwave.errors import Conflict, Invalid, NotFound, Unavailable
from slowwave.records.access import Caller, Right, operator
from slowwave.records.base import Record
from slowwave.records.work import Tombstone
from slowwave.rules.access import require
from slowwave.runtime.home import Home
from slowwave.service.admin.backup import Location, locate, outside
from slowwave.service.privacy.purge import order_purge, purge
from slowwave.service.privacy.reapply import reapply
from slowwave.service.server import Server
from slowwave.store import audit, copies, ledger
from slowwave.store.index import VectorIndex
from slowwave.store.record import Database
from slowwave.store.tables import TOMBSTONES

_DAMAGE = (Unavailable, duckdb.Error, ValidationError, UnicodeDecodeError)
_ENTRIES_AT_ONCE = 20_000


class Restored(Record):
    sessions: int
    memories: int
    reapplied: int
    """How many marks of forgetting, erasure and revocation the backup lacked."""


def restore(server: Server, caller: Caller, location: Location) -> Restored:
    """Replace all tenants' data with a backup, less what was forgotten, erased or revoked since."""
    with server.operation(caller, "restore.start"):
        require(caller, Right.OPERATE)
    backup = locate(server, caller, location)
    with server.outbox.lock, server.lock:
        with _staged(server.home, backup, server.db, caller) as (record, restored):
            server.db.close()
            try:
                _swap(server.home, record, server)
            finally:
                server.db.open()
                server.reload()
        purge(server)
    return restored


def restore_stopped(home: Home, backup: Path) -> Restored:
    """For a directory whose record may be missing or damaged. The caller holds its locks."""
    live = None
    with suppress(*_DAMAGE):
        live = Database(home.record) if home.record.exists() else None
    try:
        with _staged(home, backup, live, operator()) as (record, restored):
            if live:
                live.close()
            _swap(home, record)
    finally:
        if live:
            live.close()
    with closing(Server(home)) as server:
        purge(server)
    return restored


def _swap(home: Home, record: Path, server: Server | None = None) -> None:
    """The index goes first: whichever record a crash leaves can rebuild it."""
    (server.vectors.index if server else VectorIndex(home.index, "")).remove()
    copies.put_in_place(record, home.record)


@contextmanager
def _staged(
    home: Home, backup: Path, live: Database | None, caller: Caller
) -> Iterator[tuple[Path, Restored]]:
    outside(home, backup)
    if not backup.is_file():
        raise NotFound(f"There is no backup file {backup}.")
    with copies.scratch(home.scratch) as folder:
        stage = Home(folder)
        copies.copy_backup(backup, stage.record)
        with closing(Server(stage)) as server:
            if fault := audit.first_fault(server.db, None):
                raise Invalid(f"The audit log of {backup} is damaged. {fault} Nothing was changed.")
            tombstones = [*ledger.read(home.ledger, Tombstone), *(_inherit(live, server.db) if live else ())]
            with server.operation(caller, "restore") as uow:
                reapplied = reapply(uow, tombstones)
                order_purge(uow)
            counts = {
                name: server.db.value(f"SELECT count(*) FROM {name}") for name in ("sessions", "memories")
            }
            ledger.append(home.ledger, _unlisted(server.db, ledger.read(home.ledger, Tombstone)))
            server.db.sql("CHECKPOINT")
        yield stage.record, Restored(reapplied=reapplied, **counts)


def _inherit(live: Database, staged: Database) -> list[Tombstone]:
    """Carries the audit log over from the live record and returns its tombstones, as far as they can be read."""
    tombstones: list[Tombstone] = []
    with suppress(*_DAMAGE):
        tombstones = live.find(TOMBSTONES)
        audit.Log(live).absorb()
        if live.digest() != staged.digest() and tombstones:
            raise Conflict(
                "This backup is of another data directory, so what was forgotten or erased here cannot be "
                "found in it. Restore it into an empty directory. Nothing was changed."
            )
        if live.digest() == staged.digest() and audit.first_fault(live, audit.head(staged)) is None:
            while entries := audit.find(
                live, "WHERE seq > ? ORDER BY seq LIMIT ?", audit.head(staged)[0], _ENTRIES_AT_ONCE
            ):
                staged.insert("audit", [dict(entry) for entry in entries])
    return tombstones


def _unlisted(database: Database, listed: list[Tombstone]) -> list[Tombstone]:
    latest = {tombstone.id: tombstone for tombstone in listed}
    return [tombstone for tombstone in database.find(TOMBSTONES) if latest.get(tombstone.id) != tombstone]
