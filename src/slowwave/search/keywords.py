"""BM25 over rows of terms."""

from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]
_K1 = 1.2
_B = 0.75


class Postings:
    """Which rows hold each term. Rows are numbered in the order in which they were added."""

    def __init__(self, rows: Iterable[list[str]] = ()) -> None:
        self._rows: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._lengths = array("i")
        for row in rows:
            self.add(row)

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, terms: list[str]) -> None:
        row = len(self)
        for term in terms:
            self._rows[term].append(row)
        self._lengths.append(len(terms))

    def match(self, term: str) -> Scores:
        """For each row, the term's saturated frequency: 1 for one use in a row of average length."""
        if term not in self._rows:
            return np.zeros(len(self), np.float32)
        counts = np.bincount(self._rows[term], minlength=len(self)).astype(np.float32)
        lengths = np.array(self._lengths, np.float32)
        matches: Scores = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths / lengths.mean()))
        return matches


def rarity(matches: Scores) -> float:
    """The inverse document frequency of the term that gave these matches."""
    return float(np.log((len(matches) + 1) / (np.count_nonzero(matches) + 0.5)))
