"""One user's memories, or a tenant's shared ones, as the cache holds them."""

import threading
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from slowwave.search.memory_index import MemoryIndex
from slowwave.store.vectors import VectorSource


class MemoryRow(NamedTuple):
    """A stored memory. It stays JSON until it is read, so each reader gets an object of its own."""

    partition: str
    version: int
    scope: str
    status: str
    clearance: int
    text: str
    wordings: list[str]
    core: bool
    """It is a core memory or a skill, which a context block can hold whatever the query."""
    support: int
    confirmed: int
    used_at: datetime | None
    """It overrides the body's, so that recording a use rewrites no row."""
    body: str

    @property
    def rank(self) -> tuple[int, int]:
        return -self.support, -self.confirmed


class Partition:
    """What a partition held after some commit. It never changes, and `after` makes the next version."""

    def __init__(self, id: str, rows: dict[str, MemoryRow], whole: bool = True) -> None:
        self.id, self.rows, self.whole = id, rows, whole
        self._lock = threading.Lock()
        self._indexed: tuple[MemoryIndex, dict[str, None]] = MemoryIndex(), dict.fromkeys(rows)
        """An index, and the ids for which it is out of date."""

    def __len__(self) -> int:
        return len(self.rows)

    def after(self, changes: Mapping[str, MemoryRow | None]) -> "Partition | None":
        """Return the partition with rows replaced or deleted, or None if it was not whole. It embeds nothing."""
        if not self.whole:
            return None
        following = Partition(self.id, {})
        following.rows = rows = dict(self.rows)
        wordings = dict(self.wordings) if "wordings" in vars(self) else None
        index, outdated = self._indexed
        reworded: dict[str, None] = {}
        for id, row in changes.items():
            earlier = rows.get(id)
            if row is None:
                rows.pop(id, None)
            else:
                rows[id] = row
            if (earlier and earlier.text) != (row and row.text):
                reworded[id] = None
            if row and wordings is not None:
                wordings |= {
                    key: (*ids, id) for key in row.wordings if id not in (ids := wordings.get(key, ()))
                }
        if wordings is not None:
            following.wordings = wordings
        following._indexed = index, outdated | reworded
        return following

    @cached_property
    def wordings(self) -> dict[str, tuple[str, ...]]:
        """By wording key, the memories that have or once had that wording."""
        wordings: dict[str, tuple[str, ...]] = {}
        for id, row in self.rows.items():
            for key in row.wordings:
                wordings[key] = (*wordings.get(key, ()), id)
        return wordings

    @cached_property
    def core(self) -> list[str]:
        """The core memories and skills: best supported first, then newest."""
        return sorted((id for id, row in self.rows.items() if row.core), key=lambda id: self.rows[id].rank)

    @property
    def searchable(self) -> bool:
        """Whether its vectors have been loaded."""
        return self._indexed[0].size > 0

    def index(self, vectors: VectorSource, *, keywords: bool = False) -> MemoryIndex:
        """Return its search index. The first call reads the vectors from disk, and may have to embed some."""
        with self._lock:
            index, outdated = self._indexed
            if outdated:
                texts = {id: self.rows[id].text for id in outdated if id in self.rows}
                known = vectors.stored(self.id, texts.values(), texts if index.size else None)
                index = index.changed({id: (text, known[text]) for id, text in texts.items()}, outdated)
                if keywords:
                    index.match("")  # The first match files every text's terms.
                self._indexed = index, {}
        return index
