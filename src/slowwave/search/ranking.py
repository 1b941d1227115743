"""Which memories answer a query, and in what order."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from slowwave.embedding import Vectors
from slowwave.records.memory import Memory
from slowwave.search.finder import Finder, best_first
from slowwave.search.keywords import rarity
from slowwave.search.terms import terms


def rank(
    finders: Sequence[Finder], query: str, vector: Vectors, lookup: Callable[[str], Memory | None], limit: int
) -> list[Memory]:
    """The relevant memories, best first. `lookup` gives None for one that the caller must not get."""
    finders = [finder for finder in finders if finder]
    if not finders:
        return []
    ids = [id for finder in finders for id in finder.ids]
    live = np.concatenate([finder.live for finder in finders])
    cosines = np.concatenate([finder.cosines(vector) for finder in finders])
    matched, total = np.zeros_like(cosines), 1e-6
    for term in set(terms(query)):
        matches = np.concatenate([finder.match(term) for finder in finders])
        matched += rarity(matches) * matches
        total += rarity(matches)
    share = matched / total
    rows = best_first(cosines + 0.2 * share, live & ((cosines >= 0.25) | (share >= 0.4)))
    return list(islice(filter(None, (lookup(ids[row]) for row in rows)), limit))
