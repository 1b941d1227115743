"""An in-memory index of texts and their vectors."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from slowwave.search.keywords import Mask, Postings, Rows, Scores
from slowwave.search.relevance import NO_LENS, Lens
from slowwave.search.terms import terms
from slowwave.text.embedding import Vectors

_FIRST_SORTED = 256
_SEARCHED_TOGETHER = 64


class Finder:
    """Rows are only appended, and dropped ones are swept out once they are half of all.

    Not safe for two threads at once: a search may build the keyword postings.
    """

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.ids: list[str] = []
        self.texts: list[str] = []
        self._rows: dict[str, int] = {}
        self._vectors: Vectors = np.empty((0, 0), np.float32)
        self._live = bytearray()
        self._expected: dict[bytes, Vectors] = {}
        self._ahead: dict[bytes, Scores] = {}
        self._postings = Postings()
        self._lens = NO_LENS
        self._gains: Scores = np.empty(0, np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, id: str) -> bool:
        return id in self._rows

    @property
    def live(self) -> Mask:
        """For each row, whether it has not been dropped."""
        return np.array(self._live, np.bool_)

    @property
    def vectors(self) -> Vectors:
        return self._vectors[: len(self.ids)]

    def put(self, ids: Sequence[str], texts: Sequence[str], vectors: Vectors) -> None:
        """Add rows, or replace those with the same ids."""
        if not ids:
            return
        self._store(vectors)
        for id, text in zip(ids, texts, strict=True):
            self._blank(id)
            self._rows[id] = len(self.ids)
            self.ids.append(id)
            self.texts.append(text)
            self._live.append(True)
        self._sweep()

    def drop(self, id: str) -> None:
        """Remove a row, if there is one."""
        self._blank(id)
        self._sweep()

    def expect(self, vectors: Iterable[Vectors]) -> None:
        """Their neighbours will be asked for in this order, so one pass over the rows can serve many."""
        self._expected, self._ahead = {vector.tobytes(): vector for vector in vectors}, {}

    def neighbours(self, vector: Vectors, floor: float) -> Iterator[tuple[str, float]]:
        """Ids whose cosine is at least `floor`, best first. The finder may change while they are read."""
        ids, cosines = self.ids, self._expected_cosines(vector)
        for row in best_first(cosines, self.live & (cosines >= floor)):
            if ids[row] in self:
                yield ids[row], float(cosines[row])

    def cosines(self, vector: Vectors) -> Scores:
        return self.vectors @ np.asarray(vector, np.float32) if self.ids else np.empty(0, np.float32)

    def subject_cosines(self, focused: Vectors, lens: Lens) -> Scores:
        """Each row's cosine with a query, both seen through the lens."""
        known = self._gains if lens is self._lens else self._gains[:0]
        if len(known) < len(self.ids):
            self._lens, self._gains = lens, np.append(known, lens.gains(self.vectors[len(known) :]))
        return self.cosines(focused) * self._gains

    def match(self, term: str) -> Rows:
        """The live rows that hold a term."""
        for text in self.texts[len(self._postings) :]:
            self._postings.add(terms(text))
        rows = self._postings.holding(term)
        return rows[np.frombuffer(self._live, np.bool_)[rows]]

    def _expected_cosines(self, vector: Vectors) -> Scores:
        key = vector.tobytes()
        while key in self._expected and self.ids:
            keys = list(islice(self._expected, _SEARCHED_TOGETHER))
            block = np.array([self._expected.pop(each) for each in keys], np.float32)
            self._ahead = dict(zip(keys, block @ self.vectors.T, strict=True))
        if (known := self._ahead.pop(key, None)) is None:
            return self.cosines(vector)
        return np.append(known, self.vectors[len(known) :] @ vector)

    def _store(self, vectors: Vectors) -> None:
        start, end = len(self.ids), len(self.ids) + len(vectors)
        if not start:
            self._vectors = np.array(vectors, np.float32)
            return
        if end > len(self._vectors):
            self._vectors = np.pad(self.vectors, ((0, len(vectors) + start // 4), (0, 0)))
        self._vectors[start:end] = vectors

    def _blank(self, id: str) -> None:
        if (row := self._rows.pop(id, None)) is not None:
            self._live[row] = False
            self.texts[row] = ""

    def _sweep(self) -> None:
        if len(self.ids) > 2 * len(self):
            ids, rows = list(self._rows), list(self._rows.values())
            texts, vectors = [self.texts[row] for row in rows], self._vectors[rows]
            self._clear()
            self.put(ids, texts, vectors)


def best_first(scores: Scores, wanted: Mask) -> Iterator[int]:
    """The wanted rows by falling score. The tail is sorted only if it is read."""
    rows = np.flatnonzero(wanted)
    keys = -scores[rows]
    head = keys <= (np.partition(keys, _FIRST_SORTED)[_FIRST_SORTED] if len(rows) > _FIRST_SORTED else np.inf)
    for part in (head, ~head):
        yield from map(int, rows[part][np.argsort(keys[part], kind="stable")])
