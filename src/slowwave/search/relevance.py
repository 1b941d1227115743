"""What a cosine is worth: the part of it that is about a subject, and the floor under which it is chance."""

import math
from typing import Any

import numpy as np

from slowwave.search.keywords import Mask, Scores
from slowwave.text.embedding import Vectors

_STOCK = (
    "Can you recommend some?",
    "What would you suggest?",
    "What are some good options?",
    "What are the best ones?",
    "How should I do it?",
    "I'm looking for a new one.",
    "Any tips?",
    "What should I consider?",
    "Can you help me with this?",
    "Tell me about it.",
    "What is it?",
    "I am planning to try something. Where should I start?",
    "What are some popular ones that I should check out?",
    "What are some effective ways to do that?",
    "I prefer this.",
    "I strongly dislike this.",
    "I avoid it.",
    "I love it.",
    "I am not interested in it.",
    "I only use these.",
)
_TRANSLATIONS = {
    "The key is in the drawer.": "Der Schlüssel liegt in der Schublade.",
    "The bridge is closed.": "这座桥关闭了。",
    "The soup is too salty.": "スープがしょっぱすぎます。",
    "The horse is asleep.": "Лошадь спит.",
}
_ASSORTED = (
    "Copper conducts heat.",
    "The jury returned at noon.",
    "Prices rose in the third quarter.",
    "She tuned the violin.",
    "The server was restarted.",
    "Glaciers carve valleys.",
    "He missed the penalty.",
    "The nurse changed the bandage.",
    "Prime numbers never end.",
    "The senate passed the bill.",
    "My cousin knits scarves.",
    "The novel has a sad ending.",
)
"""Sentences with nothing in common, whose mean is what an embedder adds to every text."""
PHRASES = (*_STOCK, *_ASSORTED, *_TRANSLATIONS, *_TRANSLATIONS.values())
"""What to embed for a `Lens`."""

WEAK = 0.17
"""A cosine under this is chance, however few the texts."""
_MOST_OF_QUERY = 0.5
_DIMENSIONS_PER_DIRECTION = 16
_TRANSLATED = 0.2
"""How much nearer than the rest a multilingual embedder puts a translation, at the least."""


class Lens:
    """What an embedder makes of phrases with no subject, so that this can be left out of every cosine.

    That removes the wording that all requests share, and the offset by which some embedders
    score any two texts at 0.7, so one floor serves them all. `Lens()` removes nothing.
    """

    def __init__(self, phrases: Vectors | None = None) -> None:
        """Takes the vectors of `PHRASES`."""
        self._basis: Vectors | None = None
        self.multilingual = False
        if phrases is not None:
            stock, assorted, pairs = np.split(phrases, [len(_STOCK), len(_STOCK) + len(_ASSORTED)])
            self._basis = span(np.vstack([stock, assorted.mean(axis=0)]))
            english, translated = np.split(self.focus(pairs), 2)
            cosines = english @ translated.T
            self.multilingual = bool(cosines.diagonal().mean() - cosines.mean() > _TRANSLATED)

    def focus(self, vectors: Vectors) -> Vectors:
        """Unit vectors of the subject alone."""
        return vectors if self._basis is None else without(vectors, self._basis)

    def gains(self, vectors: Vectors) -> Scores:
        """What turns each row's product with a focused query into the cosine of their subjects."""
        stock = vectors[:, :0] if self._basis is None else vectors @ self._basis.T
        gains: Scores = np.maximum(1 - np.square(stock).sum(axis=1), 0.02) ** -0.5
        return gains

    def reads(self, query: int, texts: Any) -> Any:
        """By the englishness of one text or of an array, whether a cosine means anything.

        To an English model all other text looks alike.
        """
        english = texts >= 0 if query == 0 else (texts > 0) & (query == -1)
        return english | (query > 0 or self.multilingual)


NO_LENS = Lens()


def floor(count: int) -> float:
    """The cosine that the nearest of so many unrelated texts seldom reaches."""
    return 0.21 + 0.01 * math.log(count)


def by_keywords(share: Scores, telling: Mask) -> Mask:
    """Rows that are relevant whatever their vector says, given the share of the query that they hold."""
    return telling | (share >= _MOST_OF_QUERY)


def span(vectors: Vectors) -> Vectors:
    """The main directions of some vectors, orthonormal, and few beside the number of dimensions."""
    _, strengths, directions = np.linalg.svd(vectors, full_matrices=False)
    basis: Vectors = directions[strengths > 1e-4][: vectors.shape[1] // _DIMENSIONS_PER_DIRECTION]
    return basis


def without(vectors: Vectors, basis: Vectors) -> Vectors:
    """Unit vectors with nothing along the basis. One that had little else stays short."""
    rest = vectors - vectors @ basis.T @ basis
    unit: Vectors = rest / np.maximum(np.linalg.norm(rest, axis=-1, keepdims=True), 0.1)
    return unit
