"""What it takes to replace files that other threads read."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from slowwave.errors import Unavailable


class SharedLock:
    """A lock for any number of readers, or for one thread that replaces what they read. It is not reentrant."""

    def __init__(self) -> None:
        self._entrance = threading.Lock()
        self._left = threading.Condition()
        self._readers = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._entrance, self._left:
            self._readers += 1
        try:
            yield
        finally:
            with self._left:
                self._readers -= 1
                self._left.notify()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._entrance:
            with self._left:
                self._left.wait_for(lambda: not self._readers)
            yield


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """Make an empty folder that only this user can enter, and remove it afterwards."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(mode=0o700, parents=True)
        yield folder
    except (OSError, duckdb.OperationalError) as error:
        raise Unavailable(f"Cannot write in {folder.parent}: {error}") from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_ahead_log(record: Path) -> Path:
    return record.with_name(f"{record.name}.wal")


def put_in_place(new: Path, record: Path) -> None:
    """Replace a closed record. The old file's log goes first, or it would be replayed into the new one."""
    new.chmod(0o600)
    write_ahead_log(record).unlink(missing_ok=True)
    new.replace(record)
