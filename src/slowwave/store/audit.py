"""Guarantee 9: a hash chain of who did what and when, in opaque ids."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from itertools import chain
from typing import Any

from slowwave.batching import Batcher
from slowwave.records.access import AuditEntry
from slowwave.records.base import Record, Time, now
from slowwave.store import ledger
from slowwave.store.database import Database, Transaction

_COLUMNS = tuple(AuditEntry.model_fields)
_SELECT = "SELECT " + ", ".join(f'"{name}"' for name in _COLUMNS) + " FROM audit"
_PAGE = 20_000

Head = tuple[int, str]
"""The number and hash of an entry."""


class _Act(Record):
    """An entry that has no place in the chain yet."""

    at: Time
    tenant: str
    actor: str
    action: str
    subjects: list[str]


class AuditLog:
    """The chain. A change commits with its entry.

    A read waits for no commit. Its entry goes to a journal, which is as durable, and joins the chain with the
    next change or on `absorb`. There are two journals, so that one is written while the other is absorbed.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._journals = [database.path.with_suffix(suffix) for suffix in (".reads", ".2.reads")]
        self._journal_lock = threading.Lock()
        self._journalled: list[_Act] = []
        self._write_with_others = Batcher(self._write)
        self._head: Head | None = None
        """Only the thread whose turn it is to write uses it."""

    def append(
        self,
        actor: str,
        action: str,
        subjects: Mapping[str, list[str]],
        transaction: Transaction | None = None,
    ) -> None:
        """Add an entry for each tenant in `subjects`. With a transaction, commit that together with them."""
        acts = [
            _Act(at=now(), tenant=tenant, actor=actor, action=action, subjects=ids)
            for tenant, ids in subjects.items()
        ]
        if transaction:
            self._commit(transaction, acts)
        else:
            self._write_with_others(acts)

    def absorb(self) -> None:
        """Move the journals' entries into the record, which then holds the whole chain."""
        if any(journal.exists() and journal.stat().st_size for journal in self._journals):
            with self._database.transaction() as transaction:
                with self._journal_lock:
                    self._journals = self._journals[::-1]
                self._commit(transaction, [])
                with suppress(FileNotFoundError):
                    os.truncate(self._journals[1], 0)

    def reopen(self) -> None:
        """Have the next commit look for the end of the chain anew. Call it while no other thread can write."""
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
        with self._database.transaction() as transaction:
            self.reopen()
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
        acts = list(chain.from_iterable(reads))
        with self._journal_lock:
            ledger.append(self._journals[0], acts)
            self._journalled += acts
        return [None] * len(reads)

    def _commit(self, transaction: Transaction, acts: list[_Act]) -> None:
        """Chain the journalled entries and then `acts`, and commit. After a failure, the disk says what is left."""
        with self._journal_lock:
            reads = self._journalled if self._head else self._unchained()
            (seq, previous), self._head, self._journalled = self._head or self.head(), None, []
        rows = []
        for act in (*reads, *acts):
            seq += 1
            previous = _hash(previous, (seq, *vars(act).values()))
            rows.append({"seq": seq, **vars(act), "hash": previous})
        transaction.insert("audit", rows)
        transaction.commit()
        self._head = seq, previous

    def _unchained(self) -> list[_Act]:
        """Return the journals' entries that the record lacks, oldest first."""
        acts = [act for journal in self._journals for act in ledger.read(journal, _Act)]
        acts.sort(key=lambda act: act.at)
        rows = self._database.rows(f'{_SELECT} WHERE "at" >= ?', acts[0].at) if acts else []
        chained = Counter(_entry(row).model_dump_json(exclude={"seq", "hash"}) for row in rows)
        unchained = []
        for act in acts:
            chained[key := act.model_dump_json()] -= 1
            if chained[key] < 0:
                unchained.append(act)
        return unchained


def _hash(previous: str, row: Sequence[Any]) -> str:
    """Return the hash of an entry, from the hash before it and its other columns."""
    seq, at, *rest = row
    return sha256(
        ascii((previous, seq, at.isoformat(timespec="microseconds")[:26], *rest)).encode()
    ).hexdigest()


def _entry(row: Sequence[Any]) -> AuditEntry:
    return AuditEntry(**dict(zip(_COLUMNS, row, strict=True)))
