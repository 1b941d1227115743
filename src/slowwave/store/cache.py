"""The one cache of the record. Its values never change: a commit drops or replaces them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sized
from typing import Any, TypeVar

V = TypeVar("V", bound=Sized)
RowSource = tuple[str, str]
"""The rows that a value is made from: a table and a partition, which is empty where the table has none."""
Written = dict[tuple[str, str], tuple[int, str] | None]
"""By table and id, a row's version and body, or None if it was deleted."""

_OVERHEAD = 10
"""What an entry costs by itself, in memories."""
_NEVER_EVICTED = 8
"""How many sources stay whatever their size, so that one request does not evict what it needs."""
_LATEST_ROWS, _LATEST_CHARACTERS = 1000, 16 << 20


class _Values(dict[str, Any]):
    @property
    def weight(self) -> int:
        return sum(_OVERHEAD + len(value) for value in self.values())


class Cache:
    def __init__(self, capacity: Callable[[], int]) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._sources: OrderedDict[RowSource, _Values] = OrderedDict()
        self._weight = 0
        self.latest: Written = {}
        """The rows that were written last, which a run reads again at each of its steps. Only commits add to it."""

    def get(
        self,
        source: RowSource,
        name: str,
        load: Callable[[], V],
        enough: Callable[[V], bool] = lambda _: True,
    ) -> V:
        """Return a value, loading it unless the cached one is enough. A load that a commit overtakes is not kept."""
        with self._lock:
            values = self._sources.setdefault(source, _Values())
            self._sources.move_to_end(source)
        value: V | None = values.get(name)
        if value is None or not enough(value):
            value, capacity = load(), self._capacity()
            with self._lock:
                if self._sources.get(source) is values:
                    self._weight -= values.weight
                    values[name] = value
                    self._weight += values.weight
                    self._evict(capacity)
        return value

    def invalidate(
        self, sources: Collection[RowSource], updates: Mapping[RowSource, tuple[str, Callable[[Any], Any]]]
    ) -> None:
        """Drop what was made from these sources, but for the values that `updates` can bring up to date."""
        capacity = self._capacity()
        with self._lock:
            for source in sources:
                values = self._sources.pop(source, _Values())
                self._weight -= values.weight
                if source in updates and (name := updates[source][0]) in values:
                    following = updates[source][1](values[name])
                    self._sources[source] = kept = _Values({} if following is None else {name: following})
                    self._weight += kept.weight
            self._evict(capacity)

    def keep_latest(self, written: Written) -> None:
        """Replace or drop these rows among the latest. One thread at a time may call it."""
        earlier = [pair for pair in self.latest.items() if pair[0] not in written]
        latest, size = {}, 0
        for key, row in reversed([*earlier, *written.items()][-_LATEST_ROWS:]):
            if row and (size := size + len(row[1])) <= _LATEST_CHARACTERS:
                latest[key] = row
        self.latest = dict(reversed(latest.items()))

    def _evict(self, capacity: int) -> None:
        while self._weight > capacity and len(self._sources) > _NEVER_EVICTED:
            self._weight -= self._sources.popitem(last=False)[1].weight
