"""A copy of the tombstones beside the record, so that a restore still has them when the record is lost."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from slowwave.records.work import Tombstone


def append(path: Path, stones: Iterable[Tombstone]) -> None:
    """Each line starts with its break, so one that a crash cut short cannot spoil the next."""
    if lines := "".join(f"\n{stone.model_dump_json(exclude_defaults=True)}" for stone in stones):
        path.touch(mode=0o600)
        with path.open("a") as file:
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())


def read(path: Path) -> list[Tombstone]:
    """Oldest first. A line that was cut short belongs to an operation that was never acknowledged."""
    stones = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            stones.append(Tombstone.model_validate_json(line))
    return stones
