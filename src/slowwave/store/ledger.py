"""Records appended to a file beside the record, one a line, and on the disk before the call returns."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from slowwave.store.tables import T


def append(path: Path, records: Iterable[BaseModel]) -> None:
    """Each line starts with its break, so one that a crash cut short cannot spoil the next."""
    if lines := "".join(f"\n{record.model_dump_json(exclude_defaults=True)}" for record in records):
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(lines.encode())
            file.flush()
            os.fsync(file.fileno())


def read(path: Path, model: type[T]) -> list[T]:
    """Oldest first. A line that was cut short belongs to an operation that was never acknowledged."""
    records = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            records.append(model.model_validate_json(line))
    return records
