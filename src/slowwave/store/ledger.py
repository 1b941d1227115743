"""Records appended to a file beside the record, one a line, and on the disk before the call returns."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from slowwave.store.ids import Ids
from slowwave.store.schema import R


def copy_in(folder: Path, ids: Ids) -> Path:
    """Return where a backup folder keeps its copy of a data directory's tombstones."""
    return folder / f"slowwave-forgotten-{ids.directory}.jsonl"


def append(path: Path, records: Iterable[BaseModel]) -> None:
    """Append records. Each line starts with its break, so one that a crash cut short cannot spoil the next."""
    if lines := "".join(f"\n{record.model_dump_json(exclude_defaults=True)}" for record in records):
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(lines.encode())
            file.flush()
            os.fsync(file.fileno())


def read(path: Path, model: type[R]) -> list[R]:
    """Return the records, oldest first. A line that was cut short was never acknowledged, and is skipped."""
    records = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            records.append(model.model_validate_json(line))
    return records
