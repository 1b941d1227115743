"""What each tenant has spent on each day, in a file beside the record.

It is no part of the record, so that a model call never waits for a writer, and a restore gives no money back.
"""

import threading
from collections import defaultdict
from collections.abc import Collection
from datetime import date, timedelta
from pathlib import Path

from slowwave.errors import Unavailable
from slowwave.records.base import Record
from slowwave.records.extraction import Spend
from slowwave.records.spending import Call
from slowwave.store import ledger

_LINES_BEFORE_COMPACTION = 10_000


class Entry(Record):
    """One line: a reservation if it has a `run`, a charge if it has only `spend`, and otherwise a refusal."""

    tenant: str
    """Its opaque id."""
    day: date
    id: str | None = None
    """The reservation that it opens or settles."""
    run: str | None = None
    spend: Spend | None = None
    refused: Call | None = None
    """The call that the tenant's sessions wait for. None ends the wait."""


class SpendLedger:
    """A reservation counts in full from before its call until it is settled, and for good if it never is."""

    def __init__(self, path: Path) -> None:
        self._path, self._lines = path, 0
        self.lock = threading.RLock()
        """Hold it from reading the spend until the reservation that rests on it is added."""
        self.open: dict[str, Entry] = {}
        self.refusals: dict[str, Entry] = {}
        self._settled: dict[date, dict[str, Spend]] = defaultdict(dict)
        for entry in ledger.read(path, Entry):
            self._apply(entry)

    def add(self, entry: Entry) -> None:
        """Store an entry. It is on the disk before this returns."""
        with self.lock:
            try:
                if self._lines > _LINES_BEFORE_COMPACTION + sum(map(len, self._settled.values())):
                    self._compact(entry.day)
                ledger.append(self._path, [entry])
            except OSError as error:
                raise Unavailable(f"Cannot record the spend in {self._path}: {error}") from None
            self._apply(entry)

    def spent(self, first: date, last: date, settling: Collection[str] = ()) -> dict[str, Spend]:
        """Return each tenant's spend on these days. The reservations in `settling` count as bare calls."""
        totals: dict[str, Spend] = defaultdict(Spend)
        with self.lock:
            for day in (day for day in self._settled if first <= day <= last):
                for tenant, spend in self._settled[day].items():
                    totals[tenant] += spend
            for id, entry in self.open.items():
                if first <= entry.day <= last and entry.spend:
                    totals[entry.tenant] += Spend(calls=1) if id in settling else entry.spend
        return totals

    def _apply(self, entry: Entry) -> None:
        self._lines += 1
        if entry.id and entry.run:
            self.open[entry.id] = entry
        elif entry.spend:
            self.open.pop(entry.id or "", None)
            day = self._settled[entry.day]
            day[entry.tenant] = day.get(entry.tenant, Spend()) + entry.spend
        elif entry.refused:
            self.refusals[entry.tenant] = entry
        else:
            self.refusals.pop(entry.tenant, None)

    def _compact(self, today: date) -> None:
        """Rewrite the file with one line for each tenant and day."""
        for entry in [entry for entry in self.open.values() if entry.day < today - timedelta(days=1)]:
            self._apply(entry.model_copy(update={"run": None}))
        entries = [*self.open.values(), *self.refusals.values()]
        for day, tenants in self._settled.items():
            entries += [Entry(tenant=tenant, day=day, spend=spend) for tenant, spend in tenants.items()]
        compacted = self._path.with_suffix(".new")
        compacted.unlink(missing_ok=True)
        compacted.touch(0o600)
        ledger.append(compacted, entries)
        compacted.replace(self._path)
        self._lines = len(entries)
