"""BM25 over rows of terms."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
Mask = NDArray[np.bool_]
RowNumbers = NDArray[np.intp]

_K1 = 1.2
_B = 0.75
_FEWEST_ROWS = 10
"""Among fewer rows, how many hold a term says little of how rare it is."""


class Postings:
    """Which rows hold each term. Rows are numbered in the order in which they were added."""

    def __init__(self, rows: Iterable[list[str]] = ()) -> None:
        self._rows: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._lengths = array("i")
        self._total = 0
        for row in rows:
            self.add(row)

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, terms: list[str]) -> None:
        row, rows = len(self._lengths), self._rows
        for term in terms:
            rows[term].append(row)
        self._lengths.append(len(terms))
        self._total += len(terms)

    def holding(self, term: str) -> RowNumbers:
        uses = np.array(self._rows.get(term, ()), np.intp)
        first = np.ones(len(uses), np.bool_)
        first[1:] = uses[1:] != uses[:-1]
        return uses[first]

    def scores(self, term: str) -> Scores:
        """Return for each row the term's saturated frequency: 1 for one use in a row of average length."""
        scores = np.zeros(len(self), np.float32)
        if term in self._rows:
            rows = self.holding(term)
            counts = np.bincount(self._rows[term])[rows]
            lengths = np.frombuffer(self._lengths, np.intc)[rows] * (len(self) / self._total)
            scores[rows] = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths))
        return scores


def rarity(holding: int, among: int) -> float:
    """Return the inverse document frequency of a term."""
    return math.log((max(among, _FEWEST_ROWS) + 1) / (holding + 0.5))
