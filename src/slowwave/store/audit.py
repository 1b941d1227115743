"""Guarantee 9: a hash chain of who did what and when, in opaque ids."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from slowwave.records.base import Record, Time, now
from slowwave.store import ledger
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

    def follows(self, previous: str) -> bool:
        return link(previous, [getattr(self, name) for name in _COLUMNS[:-1]]) == self.hash


def link(previous: str, row: Sequence[Any]) -> str:
    """The hash of an entry, from the hash before it and its other columns."""
    seq, at, *rest = row
    return sha256(ascii((previous, seq, f"{at:%Y-%m-%dT%H:%M:%S.%f}", *rest)).encode()).hexdigest()


def head(database: Database) -> tuple[int, str]:
    last = database.sql("SELECT seq, hash FROM audit WHERE seq = (SELECT max(seq) FROM audit)")
    return (last[0][0], last[0][1]) if last else (0, "")


class Log:
    """The end of the chain. A change commits with its entry.

    A commit would be half the cost of a read, so a read's entry goes to a journal, which is as durable.
    From there it moves into the record with the next change, or on `absorb`.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._journal = database.path.with_suffix(".reads")
        self.reload()

    def reload(self) -> None:
        """To be called after a rollback, or when the record was replaced."""
        self._head: tuple[int, str] | None = None
        self._journalled: list[Entry] = []

    def append(self, actor: str, action: str, subjects: dict[str, list[str]]) -> None:
        """Adds an entry for each tenant in `subjects`. It comes last in a transaction."""
        seq, previous = self._end()
        entries = []
        for tenant, ids in subjects.items():
            seq += 1
            row = (seq, now(), tenant, actor, action, ids)
            previous = link(previous, row)
            entries.append(_entry((*row, previous)))
        self._head = seq, previous
        self._journalled += entries
        if self._database.writing:
            self._insert()
        else:
            ledger.append(self._journal, entries)

    def absorb(self) -> None:
        """Afterwards the record holds the whole chain. It is a transaction of its own."""
        self._end()
        try:
            with self._database.transaction():
                self._insert()
        except BaseException:
            self.reload()
            raise
        if self._journal.exists() and self._journal.stat().st_size:
            os.truncate(self._journal, 0)

    def _insert(self) -> None:
        if entries := self._journalled:
            self._journalled = []
            self._database.insert("audit", [vars(entry) for entry in entries])

    def _end(self) -> tuple[int, str]:
        """What the journal holds besides is in the record already, or belongs to a record that was replaced."""
        if self._head is None:
            seq, previous = head(self._database)
            written = {entry.seq: entry for entry in ledger.read(self._journal, Entry)}
            while (entry := written.get(seq + 1)) and entry.follows(previous):
                self._journalled.append(entry)
                seq, previous = entry.seq, entry.hash
            self._head = seq, previous
        return self._head


def _entry(row: Sequence[Any]) -> Entry:
    return Entry(**dict(zip(_COLUMNS, row, strict=True)))


def find(database: Database, clause: str, *parameters: Any) -> list[Entry]:
    return list(map(_entry, database.sql(f"{_SELECT} {clause}", *parameters)))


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
