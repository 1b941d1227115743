"""An in-memory index of texts and their vectors."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from slowwave.embedding import Vectors
from slowwave.search.keywords import Postings, Scores
from slowwave.search.terms import terms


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
        self._postings = Postings()

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, id: str) -> bool:
        return id in self._rows

    @property
    def live(self) -> NDArray[np.bool_]:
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

    def vector(self, id: str) -> Vectors:
        return np.array(self._vectors[self._rows[id]])

    def neighbours(self, vector: Vectors, floor: float) -> Iterator[tuple[str, float]]:
        """Ids whose cosine is at least `floor`, best first. The finder may change while they are read."""
        ids, cosines = self.ids, self.cosines(vector)
        for row in best_first(cosines, self.live & (cosines >= floor)):
            if ids[row] in self:
                yield ids[row], float(cosines[row])

    def cosines(self, vector: Vectors) -> Scores:
        return self.vectors @ np.asarray(vector, np.float32) if self.ids else np.empty(0, np.float32)

    def match(self, term: str) -> Scores:
        """How well each row matches a term."""
        for text in self.texts[len(self._postings) :]:
            self._postings.add(terms(text))
        return self._postings.match(term) * self.live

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


def best_first(scores: Scores, wanted: NDArray[np.bool_]) -> Iterator[int]:
    """The wanted rows by falling score."""
    rows = np.flatnonzero(wanted)
    return map(int, rows[np.argsort(-scores[rows], kind="stable")])
