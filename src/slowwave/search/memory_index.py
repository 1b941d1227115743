"""The texts and vectors of some memories, held in memory for search."""

import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from slowwave.search.keywords import Mask, RowNumbers, Scores
from slowwave.search.terms import terms
from slowwave.text.embedding import Vectors

_FIRST_SORTED = 256
_COMMON = 200
"""A term that more memories hold tells none apart."""

Embedded = Mapping[str, tuple[str, Vectors]]
"""A text and its vector, by memory id."""


@dataclass
class _Storage:
    """Rows that the versions of one index share. They are only ever appended to."""

    ids: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    vectors: Vectors = field(default_factory=lambda: np.empty((0, 0), np.float32))
    row_of: dict[str, int] = field(default_factory=dict)
    newest: int = 0
    """The number of the one version that may append."""
    postings: "dict[str, array[int]]" = field(default_factory=lambda: defaultdict(lambda: array("i")))
    """By term, which of the first `filed` rows hold it."""
    filed: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def append(self, rows: Embedded) -> None:
        if not rows:
            return
        start, added = len(self.ids), np.array([vector for _, vector in rows.values()], np.float32)
        if not start:
            self.vectors = added
        else:
            if start + len(added) > len(self.vectors):
                self.vectors = np.pad(self.vectors[:start], ((0, len(added) + start // 4), (0, 0)))
            self.vectors[start : start + len(added)] = added
        self.row_of.update((id, row) for row, id in enumerate(rows, start))
        self.texts += [text for text, _ in rows.values()]
        self.ids += rows


class MemoryIndex:
    """An index that never changes, so any number of threads may search it. `changed` makes the next version."""

    def __init__(self, rows: Embedded | None = None) -> None:
        self._storage, self._version = _Storage(), 0
        self._storage.append(rows or {})
        self.ids, self.texts = self._storage.ids, self._storage.texts
        self.live: Mask = np.ones(len(self.ids), np.bool_)
        """For each row of this version, whether it is in use."""

    @property
    def size(self) -> int:
        """How many memories a search chooses among."""
        return int(np.count_nonzero(self.live))

    @property
    def vectors(self) -> Vectors:
        return self._storage.vectors[: len(self.live)]

    def changed(self, rows: Embedded, dropped: Collection[str] = ()) -> "MemoryIndex":
        """Return an index with these rows added or replaced, and without the dropped ids."""
        storage, gone = self._storage, {*rows, *dropped}
        with storage.lock:
            if self._version == storage.newest and len(self.live) <= 2 * self.size:
                live = np.append(self.live, np.ones(len(rows), np.bool_))
                live[[storage.row_of.pop(id) for id in gone if id in storage.row_of]] = False
                storage.append(rows)
                storage.newest += 1
                index = MemoryIndex()
                index._storage, index._version = storage, storage.newest
                index.ids, index.texts, index.live = storage.ids, storage.texts, live
                return index
        kept = (row for row in np.flatnonzero(self.live).tolist() if self.ids[row] not in gone)
        return MemoryIndex({self.ids[row]: (self.texts[row], self.vectors[row]) for row in kept} | dict(rows))

    def cosines(self, vectors: Vectors) -> Scores:
        """Return each row's cosine with one vector, or with each of several."""
        if not len(self.live):
            return np.empty((*vectors.shape[:-1], 0), np.float32)
        return np.asarray(vectors, np.float32) @ self.vectors.T

    def cosine(self, id: str, vector: Vectors) -> float | None:
        """Return one memory's cosine with a vector, or None if it is not here."""
        row = self._storage.row_of.get(id)
        return None if row is None else float(self._storage.vectors[row] @ vector)

    def embedded(self, id: str) -> tuple[str, Vectors] | None:
        """Return a memory's latest text and vector, or None if it is not here."""
        row = self._storage.row_of.get(id)
        return None if row is None else (self._storage.texts[row], self._storage.vectors[row])

    def nearest(self, cosines: Scores) -> Iterator[tuple[str, float]]:
        """Yield each id with its cosine, best first."""
        return ((self.ids[row], float(cosines[row])) for row in best_first(cosines, self.live))

    def match(self, term: str) -> RowNumbers:
        """Return the rows in use that hold a term."""
        storage = self._storage
        with storage.lock:
            for text in storage.texts[storage.filed :]:
                for each in set(terms(text)):
                    storage.postings[each].append(storage.filed)
                storage.filed += 1
            rows = np.array(storage.postings.get(term, ()), np.intp)
            if not storage.newest:  # It has never changed, so every row is in use.
                return rows
        rows = rows[rows < len(self.live)]
        return rows[self.live[rows]]

    def sharing_words(self, text: str) -> list[tuple[int, str, str]]:
        """Return the rows that share uncommon terms with a text, as a rank, a text and an id. Lowest is best."""
        scores: Counter[int] = Counter()
        for term in dict.fromkeys(terms(text)):
            if len(rows := self.match(term).tolist()) <= _COMMON:
                scores.update({row: _COMMON // len(rows) for row in rows})
        return sorted((-score, self.texts[row], self.ids[row]) for row, score in scores.items())

    def frequency(self, term: str, matches: RowNumbers) -> int:
        """Return how many of the `size` memories hold a term, given the rows that `match` found."""
        return len(matches)


class Shortlist(MemoryIndex):
    """The candidates for one query, out of a partition that is not loaded, with the counts of the whole."""

    def __init__(self, rows: Embedded, size: int, frequencies: Mapping[str, int]) -> None:
        super().__init__(rows)
        self._size, self._frequencies = size, frequencies

    @property
    def size(self) -> int:
        return self._size

    def frequency(self, term: str, matches: RowNumbers) -> int:
        return self._frequencies.get(term, len(matches))


def best_first(scores: Scores, wanted: Mask) -> Iterator[int]:
    """Yield the wanted rows by falling score. The tail is sorted only if it is read."""
    rows = np.flatnonzero(wanted)
    keys = -scores[rows]
    head = keys <= (np.partition(keys, _FIRST_SORTED)[_FIRST_SORTED] if len(rows) > _FIRST_SORTED else np.inf)
    for part in (head, ~head):
        yield from map(int, rows[part][np.argsort(keys[part], kind="stable")])
