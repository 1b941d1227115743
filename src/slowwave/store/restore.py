"""A restore builds the new record beside the old one, which stays untouched until one rename replaces it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import duckdb
from pydantic import ValidationError

from slowwave.errors import Conflict, Invalid, Unavailable
from slowwave.records.work import Tombstone
from slowwave.runtime.home import Home
from slowwave.store import files, ledger
from slowwave.store.database import SETTINGS, copy_database, format_of, literal
from slowwave.store.store import Store
from slowwave.store.vector_index import VectorIndex

_DAMAGE = (Unavailable, duckdb.Error, ValidationError, UnicodeDecodeError)


@contextmanager
def restoring(home: Home, backup: Path, live: Store | None) -> Iterator[tuple[Store, list[Tombstone]]]:
    """Give a copy of a backup, and the directory's tombstones to apply to it. Then put the copy in place.

    Without a `live` store, the directory's own record may be missing or damaged.
    """
    with ExitStack() as stack:
        served = live
        if live is None and home.record.exists():
            with suppress(*_DAMAGE):
                live = stack.enter_context(closing(Store(home)))
        if live:
            stack.enter_context(live._files)
        stage = Home(stack.enter_context(files.scratch(home.scratch)))
        _copy(backup, stage.record)
        with closing(Store(stage)) as staged:
            if fault := staged.audit.first_fault():
                raise Invalid(f"The audit log of {backup} is damaged. {fault} Nothing was changed.")
            continues = live is not None and _continues(live, staged)
            if live:  # From here on writes wait, so that no tombstone or audit entry is missed.
                stack.enter_context(live._database.paused())
                stack.callback(live.audit.reopen)
            listed = ledger.read(home.ledger, Tombstone)
            copied = ledger.read(ledger.copy_in(backup.parent, staged.ids), Tombstone)
            yield staged, [*listed, *copied, *(_inherit(live, staged, continues) if live else ())]
            latest = {tombstone.id: tombstone for tombstone in listed}
            with staged.read() as unit:
                ledger.append(
                    home.ledger, [each for each in unit.tombstones.all() if latest.get(each.id) != each]
                )
            staged._database.checkpoint()
        # The index goes first: whichever record a crash leaves can rebuild it.
        if served:
            served._vectors.index.remove()
            try:
                served._database.reopen(stage.record)
            finally:
                served.use_embedder(served._vectors.embedder)
            return
        if live:
            live.close()
        VectorIndex(home.index, "").remove()
        files.put_in_place(stage.record, home.record)


def _copy(backup: Path, target: Path) -> None:
    """Copy a backup. That reads every block, so it finds damage anywhere."""
    try:
        with duckdb.connect(config=SETTINGS) as connection:
            connection.execute(
                f"ATTACH {literal(backup)} AS saved (TYPE duckdb, READ_ONLY); USE saved; FROM secret"
            )
            format_of(connection, str(backup))
            copy_database(connection, target)
    except Unavailable as error:
        raise Invalid(str(error)) from None
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise Invalid(f"{backup} is damaged or is no backup. Nothing was changed. {cause}") from None


def _continues(live: Store, staged: Store) -> bool:
    """Return whether the live audit log is sound, and goes on from the backup's."""
    with suppress(*_DAMAGE):
        live.audit.absorb()
        return live.ids == staged.ids and live.audit.first_fault(staged.audit.head()) is None
    return False


def _inherit(live: Store, staged: Store, with_audit_log: bool) -> list[Tombstone]:
    """Carry the audit log over from the live record and return its tombstones, as far as they can be read."""
    tombstones: list[Tombstone] = []
    with suppress(*_DAMAGE), live.read() as unit:
        tombstones = unit.tombstones.all()
        if live.ids != staged.ids and tombstones:
            raise Conflict(
                "This backup is of another data directory, so what was forgotten or erased here cannot be "
                "found in it. Restore it into an empty directory. Nothing was changed."
            )
        if with_audit_log:
            live.audit.absorb()
            staged.audit.continue_from(live.audit)
    return tombstones
