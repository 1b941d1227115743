"""Which statements are about the same thing, by the stems that they share. It needs no model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from slowwave.search.keywords import Scores
from slowwave.search.terms import terms

ALIKE = 0.6
_READ = 600
"""How many characters of a text are compared."""


def stems_of(text: str) -> set[str]:
    return set(terms(text[:_READ]))


class Likeness:
    def __init__(self, texts: Sequence[str]) -> None:
        self._stems = [stems_of(text) for text in texts]
        self._sizes = np.array([len(stems) for stems in self._stems], np.float32)
        rows = defaultdict(list)
        for row, stems in enumerate(self._stems):
            for stem in stems:
                rows[stem].append(row)
        self._rows = {stem: np.array(found) for stem, found in rows.items()}

    def nearest(self, text: str, floor: float, limit: int) -> list[int]:
        """Return the rows that are at least this like a text, best first."""
        scores = self._dice(stems_of(text))
        return [int(row) for row in np.argsort(-scores, kind="stable")[:limit] if scores[row] >= floor]

    def groups(self) -> list[list[int]]:
        """Group the rows. Each that is in no group yet leads one, of the later rows that are like it."""
        free, groups = np.ones(len(self._stems), np.bool_), []
        for row, stems in enumerate(self._stems):
            if free[row]:
                free[row] = False
                members = np.flatnonzero(free & (self._dice(stems) >= ALIKE))
                free[members] = False
                groups.append([row, *members.tolist()])
        return groups

    def _dice(self, stems: set[str]) -> Scores:
        shared = np.zeros(len(self._stems), np.float32)
        for stem in stems & self._rows.keys():
            shared[self._rows[stem]] += 2
        shared /= np.maximum(self._sizes + len(stems), 1)
        return shared
