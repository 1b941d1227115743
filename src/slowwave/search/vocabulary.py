"""Query expansion from a person's own words, so that "pets" finds "puppy"."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from slowwave.search.keywords import Scores
from slowwave.search.terms import terms
from slowwave.text.embedding import Vectors

_WORD = re.compile(r"\b[a-z]{3,20}\b")
_MOST_WORDS = 5000
_DEVIATIONS = 2
"""How far above the others a word must score to count as akin to the query."""
_MOST_AKIN = 40


def vocabulary(texts: Iterable[str], but: Collection[str]) -> dict[str, str]:
    """Return the commonest terms, each with the word that most often gives it."""
    words: dict[str, str] = {}
    for word, _ in Counter(word for text in texts for word in _WORD.findall(text.lower())).most_common():
        for term in terms(word):
            if term not in but and len(words) < _MOST_WORDS:
                words.setdefault(term, word)
    return words


def akin(words: Vectors, query: Vectors) -> dict[int, float]:
    """Return the rows of the words that stand out as near to the query, and by how much."""
    excess = standardised(words @ query) - _DEVIATIONS
    return {int(row): float(excess[row]) for row in np.argsort(-excess)[:_MOST_AKIN] if excess[row] > 0}


def standardised(cosines: Scores) -> Scores:
    return (cosines - cosines.mean()) / max(cosines.std(), 0.01) if len(cosines) else cosines
