"""Guarantee 9: a hash chain of who did what and when, in opaque ids."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from slowwave.records.base import Record, Time, now
from slowwave.store.record import Database

_COLUMNS = ("seq", "at", "tenant", "actor", "action", "subjects", "hash")
_SELECT = "SELECT " + ", ".join(f'"{name}"' for name in _COLUMNS) + " FROM audit"
_PAGE = 50_000


class Entry(Record):
    seq: int
    at: Time
    tenant: str
    actor: str
    action: str
    subjects: list[str]
    hash: str


def link(previous: str, row: Sequence[Any]) -> str:
    """The hash of an entry, from the hash before it and its other columns."""
    seq, at, *rest = row
    return sha256(ascii((previous, seq, f"{at:%Y-%m-%dT%H:%M:%S.%f}", *rest)).encode()).hexdigest()


def head(database: Database) -> tuple[int, str]:
    last = database.sql("SELECT seq, hash FROM audit WHERE seq = (SELECT max(seq) FROM audit)")
    return (last[0][0], last[0][1]) if last else (0, "")


def append(
    database: Database, after: tuple[int, str], actor: str, action: str, subjects: dict[str, list[str]]
) -> tuple[int, str]:
    """Adds an entry for each tenant in `subjects`, and returns the new head."""
    seq, previous = after
    rows = []
    for tenant, ids in subjects.items():
        seq += 1
        row = (seq, now(), tenant, actor, action, ids)
        previous = link(previous, row)
        rows.append(dict(zip(_COLUMNS, (*row, previous), strict=True)))
    database.insert("audit", rows)
    return seq, previous


def find(database: Database, clause: str, *parameters: Any) -> list[Entry]:
    rows = database.sql(f"{_SELECT} {clause}", *parameters)
    return [Entry(**dict(zip(_COLUMNS, row, strict=True))) for row in rows]


def _rows(database: Database) -> Iterator[tuple[Any, ...]]:
    first, last = database.sql("SELECT coalesce(min(seq), 1), coalesce(max(seq), 0) FROM audit")[0]
    while first is not None and first <= last:
        yield from database.sql(f"{_SELECT} WHERE seq >= ? AND seq < ? ORDER BY seq", first, first + _PAGE)
        first = database.value("SELECT min(seq) FROM audit WHERE seq >= ?", first + _PAGE)


def first_fault(database: Database, saved: tuple[int, str] | None) -> str | None:
    """What is wrong with the chain, if anything. A head saved earlier also shows a cut tail."""
    count, previous = 0, ""
    for count, (*row, stored) in enumerate(_rows(database), 1):
        if row[0] != count:
            return f"Entry {count} is missing or out of place."
        if None in row or link(previous, row) != stored:
            return f"Entry {count} was edited or moved."
        if saved and saved[0] == count and saved[1] != stored:
            return f"Entry {count} is not the saved head: the log was rewritten."
        previous = stored
    return f"The log ends at entry {count}, before the saved head." if saved and count < saved[0] else None
