"""Whole copies of the record. A copy holds only live rows, where the file itself keeps deleted bytes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from slowwave.errors import Invalid, Unavailable
from slowwave.store.migrations import MIGRATIONS
from slowwave.store.record import SETTINGS, Database


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """An empty folder that only this user can enter. What a crash left in it goes first."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(mode=0o700, parents=True)
        yield folder
    except (OSError, duckdb.OperationalError) as error:
        raise Unavailable(f"Cannot write in {folder.parent}: {error}") from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def copy(database: Database, target: Path) -> None:
    """One consistent snapshot. Other threads may write meanwhile."""
    with database.cursor() as cursor:
        _copy(cursor, target)


def copy_backup(backup: Path, target: Path) -> None:
    """Copying reads every block, so it finds damage anywhere."""
    try:
        with duckdb.connect(config=SETTINGS) as connection:
            connection.execute(f"ATTACH {_literal(backup)} AS saved (TYPE duckdb, READ_ONLY); USE saved")
            [(version,)] = connection.execute("SELECT count(*) FROM migrations, secret").fetchall()
            if version > len(MIGRATIONS):
                raise Invalid(f"{backup} was written by a newer Slowwave: upgrade it. Nothing was changed.")
            _copy(connection, target)
    except (duckdb.Error, UnicodeDecodeError) as error:
        cause = str(error).splitlines()[0]
        raise Invalid(f"{backup} is damaged or is no backup. Nothing was changed. {cause}") from None


def rewrite(database: Database, folder: Path) -> None:
    """Replaces the record with a copy of itself, made in `folder`."""
    database.sql("CHECKPOINT")
    copy(database, folder / "rewritten.duckdb")
    database.close()
    try:
        put_in_place(folder / "rewritten.duckdb", database.path)
    finally:
        database.open()


def put_in_place(new: Path, record: Path) -> None:
    """The record must be closed. A log left by the old file would be replayed into the new one."""
    record.with_name(f"{record.name}.wal").unlink(missing_ok=True)
    new.replace(record)


def _copy(connection: duckdb.DuckDBPyConnection, target: Path) -> None:
    [(source,)] = connection.execute("SELECT current_database()").fetchall()
    connection.execute(f"ATTACH {_literal(target)} AS target")
    try:
        connection.execute(f'COPY FROM DATABASE "{source}" TO target; CHECKPOINT target')
    finally:
        connection.execute("DETACH target")
    target.chmod(0o600)


def _literal(path: Path) -> str:
    """ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"
