"""Which memories answer a query, and in what order."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from slowwave.records.memory import Memory, Relation
from slowwave.search.keywords import Mask, Scores, rarity
from slowwave.search.language import englishness
from slowwave.search.memory_index import MemoryIndex, best_first
from slowwave.search.relevance import WEAK, by_keywords, floor, readable
from slowwave.search.terms import Query
from slowwave.text.embedding import Vectors

Lookup = Callable[[str], Memory | None]

_KEYWORDS = 0.2
"""What holding every keyword of the query adds to a cosine."""
_TELLING = 0.3
_SUPPORT = 0.1
_SHORTLIST = 20
"""The fewest hits among which a later value is looked for."""
_SAME_MATTER = 0.25
"""The cosine from which two memories that both hold keywords of the query may be an old and a new value."""
_SOME_KEYWORDS = 0.1
_AS_RELEVANT = 0.55
_AS_MANY_KEYWORDS = 0.5
"""How much of a memory's score, and of its keywords, a later one needs to come before it."""
_MOST_VALUES = 8
"""More memories than this on one matter are a topic, in which the latest is no update of the rest."""


class _Hit(NamedTuple):
    memory: Memory
    score: float
    share: float
    """How much of the query's keywords it holds."""
    vector: Vectors


def rank(
    indexes: Sequence[MemoryIndex],
    query: str,
    vector: Vectors,
    lookup: Lookup,
    limit: int,
    multilingual: bool = False,
) -> list[Memory]:
    """Return the relevant memories, best first. `lookup` gives None for one that the caller must not get."""
    indexes = [index for index in indexes if index.size]
    found = _search(indexes, Query(query), vector, lookup, multilingual) if indexes else ()
    hits = list(islice(found, max(limit, _SHORTLIST)))
    if not hits:
        return []
    vectors = np.array([hit.vector for hit in hits])
    ordered = _later_first(hits, vectors @ vectors.T)[:limit]
    return _with_rivals(ordered, lookup)[:limit]


def nearest_first(
    indexes: Sequence[MemoryIndex], vector: Vectors, memories: Sequence[Memory]
) -> list[Memory]:
    """Order memories by their nearness to a query, however slight, and a little by their support."""

    def score(memory: Memory) -> float:
        cosine = max((index.cosine(memory.id, vector) or 0 for index in indexes), default=0)
        return cosine + _SUPPORT * math.log(max(memory.support, 1))

    return sorted(memories, key=score, reverse=True)


def _search(
    indexes: Sequence[MemoryIndex], query: Query, vector: Vectors, lookup: Lookup, multilingual: bool
) -> Iterator[_Hit]:
    """Yield the hits of keyword and vector search, fused. Weak ones count only behind one that clears the floor."""
    starts = [0, *accumulate(len(index.live) for index in indexes)]
    cosines = np.concatenate([index.cosines(vector) for index in indexes])
    share, telling = _keywords(indexes, starts, query)
    scores, certain = cosines + _KEYWORDS * share + _TELLING * telling, by_keywords(share, telling)
    live = np.concatenate([index.live for index in indexes])
    least = floor(sum(index.size for index in indexes))
    last_certain = float(scores.min(where=certain, initial=np.inf))
    any_text = multilingual or query.englishness > 0
    for row in best_first(scores, live & (certain | (scores >= WEAK))):
        if (score := float(scores[row])) < min(least, last_certain):
            return
        number = bisect(starts, row) - 1
        index, at = indexes[number], row - starts[number]
        near = score >= least and (any_text or readable(query.englishness, englishness(index.texts[at])))
        if (near or certain[row]) and (memory := lookup(index.ids[at])):
            least = min(least, max(WEAK, score / 2))
            yield _Hit(memory, score, float(share[row]), index.vectors[at])


def _keywords(indexes: Sequence[MemoryIndex], starts: list[int], query: Query) -> tuple[Scores, Mask]:
    """Return each row's share of the query's terms, weighted by rarity, and whether it holds a telling one."""
    share, telling = np.zeros(starts[-1], np.float32), np.zeros(starts[-1], np.bool_)
    total, count = 0.0, sum(index.size for index in indexes)
    for term in query.terms:
        matches = [(index, index.match(term)) for index in indexes]
        weight = rarity(sum(index.frequency(term, rows) for index, rows in matches), count)
        total += weight
        for (_, rows), start in zip(matches, starts, strict=False):
            if len(rows):
                share[start:][rows] += weight
                if term in query.telling:
                    telling[start:][rows] = True
    return share / np.float32(total or 1), telling


def _later_first(hits: Sequence[_Hit], cosines: Scores) -> list[Memory]:
    """Order the hits so that each comes behind what was said later on the same matter."""
    updates = _updates(hits, cosines)
    rows: dict[int, None] = {}
    for row in range(len(hits)):
        chain = [row]
        while chain[-1] in updates:
            chain.append(updates[chain[-1]])
        rows |= dict.fromkeys(reversed(chain))
    return [hits[row].memory for row in rows]


def _updates(hits: Sequence[_Hit], cosines: Scores) -> dict[int, int]:
    """Map each hit to the most similar later hit that answers the query about as well, if there is one."""
    times, scores, shares = np.array([(_last_said(hit.memory)[0], hit.score, hit.share) for hit in hits]).T
    rivals = (cosines >= _SAME_MATTER) & (scores >= _AS_RELEVANT * scores[:, None])
    later = (
        rivals
        & (times > times[:, None])
        & (shares >= np.maximum(_SOME_KEYWORDS, _AS_MANY_KEYWORDS * shares[:, None]))
    )
    later &= rivals.sum(axis=1, keepdims=True) <= _MOST_VALUES
    nearest = np.where(later, cosines, -1).argmax(axis=1)
    return {int(row): int(nearest[row]) for row in np.flatnonzero(later.any(axis=1))}


def _with_rivals(memories: Sequence[Memory], lookup: Lookup) -> list[Memory]:
    """Put before each memory the later ones that may conflict with it, even those that the search missed."""
    ordered: dict[str, Memory] = {}
    for memory in memories:
        if memory.links:
            ids = [link.id for link in memory.links if link.relation is Relation.POSSIBLE_CONFLICT]
            later = [rival for rival in map(lookup, ids) if rival and _last_said(rival) > _last_said(memory)]
            ordered |= {each.id: each for each in sorted(later, key=_last_said, reverse=True)}
        ordered[memory.id] = memory
    return list(ordered.values())


def _last_said(memory: Memory) -> tuple[float, int]:
    said = [(piece.said_at.timestamp(), piece.position) for piece in memory.statements if piece.said_at]
    return max(said, default=(-np.inf, 0))
