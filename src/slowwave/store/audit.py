"""Guarantee 9: a hash chain of who did what and when, in opaque ids."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from itertools import chain
from typing import Any

from slowwave.batching import Batcher
from slowwave.records.access import AuditEntry
from slowwave.records.base import now
from slowwave.store import ledger
from slowwave.store.database import Database, Transaction

_COLUMNS = tuple(AuditEntry.model_fields)
_SELECT = "SELECT " + ", ".join(f'"{name}"' for name in _COLUMNS) + " FROM audit"
_PAGE = 20_000

Head = tuple[int, str]
"""The number and hash of an entry."""
_Act = tuple[str, str, str, list[str]]
"""An entry's tenant, actor, action and subjects."""


class AuditLog:
    """The chain. A change commits with its entry.

    A commit would be half the cost of a read, so a read's entry goes to a journal, which is as durable.
    From there it moves into the record with the next change, or on `absorb`.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._journal = database.path.with_suffix(".reads")
        self._lock = threading.RLock()
        self._head: Head | None = None
        self._journalled: list[AuditEntry] = []
        self._write_with_others = Batcher(self._write)

    def append(
        self,
        actor: str,
        action: str,
        subjects: Mapping[str, list[str]],
        transaction: Transaction | None = None,
    ) -> None:
        """Add an entry for each tenant in `subjects`. With a transaction, commit that together with them."""
        acts = [(tenant, actor, action, ids) for tenant, ids in subjects.items()]
        if transaction:
            self._commit(transaction, acts)
        else:
            self._write_with_others(acts)

    def absorb(self) -> None:
        """Move the journal's entries into the record, which then holds the whole chain."""
        if self._journal.exists() and self._journal.stat().st_size:
            with self._database.transaction() as transaction:
                self._commit(transaction, [])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keep other threads from appending, and afterwards look for the end of the chain anew."""
        with self._lock:
            try:
                yield
            finally:
                self._head = None

    def find(
        self,
        tenant: str,
        *,
        actors: Collection[str] | None = None,
        actions: Collection[str] | None = None,
        subjects: Collection[str] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        before: int | None = None,
        limit: int,
    ) -> list[AuditEntry]:
        """Return a tenant's entries, newest first, narrowed by each argument that is given."""
        filters = {
            "tenant = ?": tenant,
            "actor IN ?": actors and list(actors),
            "action IN ?": actions and list(actions),
            "list_has_any(subjects, ?)": subjects and list(subjects),
            '"at" >= ?': since,
            '"at" <= ?': until,
            "seq < ?": before,
        }
        given = {clause: value for clause, value in filters.items() if value is not None}
        query = f"{_SELECT} WHERE {' AND '.join(given)} ORDER BY seq DESC LIMIT ?"
        return list(map(_entry, self._database.rows(query, *given.values(), limit)))

    def head(self) -> Head:
        """Return the last entry in the record."""
        last = self._database.rows("SELECT seq, hash FROM audit WHERE seq = (SELECT max(seq) FROM audit)")
        return (last[0][0], last[0][1]) if last else (0, "")

    def first_fault(self, saved: Head | None = None) -> str | None:
        """Return what is wrong with the chain, if anything. A head saved earlier also shows a cut tail."""
        count, previous = 0, ""
        for count, (*row, stored) in enumerate((row for page in self._pages() for row in page), 1):
            if row[0] != count:
                return f"Entry {count} is missing or out of place."
            if None in row or _hash(previous, row) != stored:
                return f"Entry {count} was edited or moved."
            if saved and saved[0] == count and saved[1] != stored:
                return f"Entry {count} is not the saved head: the log was rewritten."
            previous = stored
        return (
            f"The log ends at entry {count}, before the saved head." if saved and count < saved[0] else None
        )

    def continue_from(self, later: "AuditLog") -> None:
        """Copy the entries that a later state of the same chain has beyond this one."""
        with self.paused(), self._database.transaction() as transaction:
            for page in later._pages(after=self.head()[0]):
                transaction.insert("audit", [dict(zip(_COLUMNS, row, strict=True)) for row in page])
            transaction.commit()

    def _pages(self, after: int = -(2**62)) -> Iterator[list[tuple[Any, ...]]]:
        while (
            first := self._database.rows("SELECT min(seq) FROM audit WHERE seq > ?", after)[0][0]
        ) is not None:
            after = first + _PAGE
            yield self._database.rows(f"{_SELECT} WHERE seq BETWEEN ? AND ? ORDER BY seq", first, after)

    def _write(self, reads: list[list[_Act]]) -> list[None]:
        """Put the entries of several reads in the journal, with one wait for the disk."""
        with self._at_end() as head:
            entries = self._extend(head, chain.from_iterable(reads))
            ledger.append(self._journal, entries)
            self._journalled += entries
        return [None] * len(reads)

    def _commit(self, transaction: Transaction, acts: list[_Act]) -> None:
        """Commit with the journal's entries and those of `acts`. Reads wait, so most entries go in beforehand."""
        with self._at_end():
            early = list(map(vars, self._journalled))
        transaction.insert("audit", early)
        with self._at_end() as head:
            late = [*self._journalled[len(early) :], *self._extend(head, acts)]
            transaction.insert("audit", list(map(vars, late)))
            transaction.commit()
            self._journalled = []
            if not acts:
                os.truncate(self._journal, 0)

    def _extend(self, head: Head, acts: Iterable[_Act]) -> list[AuditEntry]:
        """Return the entries that follow the head, and move it to the last of them."""
        entries = []
        for act in acts:
            row = (head[0] + 1, now(), *act)
            self._head = head = row[0], _hash(head[1], row)
            entries.append(_entry((*row, head[1])))
        return entries

    @contextmanager
    def _at_end(self) -> Iterator[Head]:
        """Give the end of the chain, to one thread at a time. After a failure it is read from the disk again."""
        with self._lock:
            if self._head is None:
                self._head = self._read_end()
            try:
                yield self._head
            except BaseException:
                self._head = None
                raise

    def _read_end(self) -> Head:
        """Follow the chain from the record into the journal, whose other entries are old or of a replaced record."""
        (seq, previous), self._journalled = self.head(), []
        written = {entry.seq: entry for entry in ledger.read(self._journal, AuditEntry)}
        while (entry := written.get(seq + 1)) and _hash(
            previous, list(vars(entry).values())[:-1]
        ) == entry.hash:
            self._journalled.append(entry)
            seq, previous = entry.seq, entry.hash
        return seq, previous


def _hash(previous: str, row: Sequence[Any]) -> str:
    """Return the hash of an entry, from the hash before it and its other columns."""
    seq, at, *rest = row
    return sha256(
        ascii((previous, seq, at.isoformat(timespec="microseconds")[:26], *rest)).encode()
    ).hexdigest()


def _entry(row: Sequence[Any]) -> AuditEntry:
    return AuditEntry(**dict(zip(_COLUMNS, row, strict=True)))
