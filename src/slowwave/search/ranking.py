"""Which memories answer a query, and in what order."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from slowwave.records.memory import Memory, Relation
from slowwave.search.finder import Finder, best_first
from slowwave.search.keywords import Mask, Scores, rarity
from slowwave.search.language import englishness
from slowwave.search.relevance import NO_LENS, WEAK, Lens, by_keywords, floor
from slowwave.search.terms import Query
from slowwave.text.embedding import Vectors

Lookup = Callable[[str], Memory | None]

_KEYWORDS = 0.2
"""What holding every keyword of the query adds to a cosine."""
_TELLING = 0.3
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
    finders: Sequence[Finder], query: str, vector: Vectors, lookup: Lookup, limit: int, lens: Lens = NO_LENS
) -> list[Memory]:
    """The relevant memories, best first. `lookup` gives None for one that the caller must not get."""
    finders = [finder for finder in finders if finder]
    found = _search(finders, Query(query), lens.focus(vector), lookup, lens) if finders else ()
    hits = list(islice(found, max(limit, _SHORTLIST)))
    if not hits:
        return []
    vectors = lens.focus(np.array([hit.vector for hit in hits]))
    ordered = _later_first(hits, vectors @ vectors.T)[:limit]
    return _with_rivals(ordered, finders, lookup)[:limit]


def _search(
    finders: Sequence[Finder], query: Query, focused: Vectors, lookup: Lookup, lens: Lens
) -> Iterator[_Hit]:
    """Keyword and vector search, fused. Weak matches count only behind one that clears the floor."""
    starts = [0, *accumulate(len(finder.ids) for finder in finders)]
    cosines = np.concatenate([finder.subject_cosines(focused, lens) for finder in finders])
    share, telling = _keywords(finders, starts, query)
    scores, certain = cosines + _KEYWORDS * share + _TELLING * telling, by_keywords(share, telling)
    live = np.concatenate([finder.live for finder in finders])
    least = floor(sum(map(len, finders)))
    last_certain = float(scores.min(where=certain, initial=np.inf))
    for row in best_first(scores, live & (certain | (scores >= WEAK))):
        if (score := float(scores[row])) < min(least, last_certain):
            return
        index = bisect(starts, row) - 1
        finder, at = finders[index], row - starts[index]
        near = score >= least and lens.reads(query.englishness, englishness(finder.texts[at]))
        if (near or certain[row]) and (memory := lookup(finder.ids[at])):
            least = min(least, max(WEAK, score / 2))
            yield _Hit(memory, score, float(share[row]), finder.vectors[at])


def _keywords(finders: Sequence[Finder], starts: list[int], query: Query) -> tuple[Scores, Mask]:
    """For each row, the share of the query's terms that it holds by rarity, and whether one is telling."""
    share, telling = np.zeros(starts[-1], np.float32), np.zeros(starts[-1], np.bool_)
    total, count = 0.0, sum(map(len, finders))
    for term in query.terms:
        rows = np.concatenate([f.match(term) + start for f, start in zip(finders, starts, strict=False)])
        weight = rarity(len(rows), count)
        share[rows] += weight
        total += weight
        if term in query.telling:
            telling[rows] = True
    return share / np.float32(total or 1), telling


def _later_first(hits: Sequence[_Hit], cosines: Scores) -> list[Memory]:
    """Each hit behind what was said later on the same matter."""
    updates = _updates(hits, cosines)
    rows: dict[int, None] = {}
    for row in range(len(hits)):
        chain = [row]
        while chain[-1] in updates:
            chain.append(updates[chain[-1]])
        rows |= dict.fromkeys(reversed(chain))
    return [hits[row].memory for row in rows]


def _updates(hits: Sequence[_Hit], cosines: Scores) -> dict[int, int]:
    """For each hit that has one, the most similar later hit that answers the query about as well."""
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


def _with_rivals(memories: Sequence[Memory], finders: Sequence[Finder], lookup: Lookup) -> list[Memory]:
    """Each memory behind the later ones with which it may conflict, whether or not the search found them."""
    ordered: dict[str, Memory] = {}
    for memory in memories:
        ids = [link.id for link in memory.links if link.relation is Relation.POSSIBLE_CONFLICT]
        rivals = (lookup(id) for id in ids if any(id in finder for finder in finders))
        later = [rival for rival in rivals if rival and _last_said(rival) > _last_said(memory)]
        ordered |= {each.id: each for each in (*sorted(later, key=_last_said, reverse=True), memory)}
    return list(ordered.values())


def _last_said(memory: Memory) -> tuple[float, int]:
    said = ((piece.said_at.timestamp(), piece.position) for piece in memory.statements if piece.said_at)
    return max(said, default=(-np.inf, 0))
