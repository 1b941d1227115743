"""When a cosine or a keyword match makes a text relevant."""

import math
from typing import Any

import numpy as np

from slowwave.search.keywords import Mask, Scores
from slowwave.text.embedding import Vectors

WEAK = 0.17
"""A cosine under this is chance, however few the texts."""
_MOST_OF_QUERY = 0.5
_DIMENSIONS_PER_DIRECTION = 16


def readable(query: int, texts: Any) -> Any:
    """Return whether an English embedder's cosine means anything, by the englishness of a query and its texts.

    To such a model all other text looks alike. `texts` is one value or an array.
    """
    english = texts >= 0 if query == 0 else (texts > 0) & (query == -1)
    return english | (query > 0)


def floor(count: int) -> float:
    """Return the cosine that the nearest of so many unrelated texts seldom reaches."""
    return 0.21 + 0.01 * math.log(count)


def by_keywords(share: Scores, telling: Mask) -> Mask:
    """Return the rows that are relevant whatever their vector says, given the share of the query that they hold."""
    return telling | (share >= _MOST_OF_QUERY)


def span(vectors: Vectors) -> Vectors:
    """Return a few orthonormal vectors along the main directions of these."""
    _, strengths, directions = np.linalg.svd(vectors, full_matrices=False)
    basis: Vectors = directions[strengths > 1e-4][: vectors.shape[1] // _DIMENSIONS_PER_DIRECTION]
    return basis


def without(vectors: Vectors, basis: Vectors) -> Vectors:
    """Remove from vectors what lies along the basis, and rescale them. One that had little else stays short."""
    rest = vectors - vectors @ basis.T @ basis
    unit: Vectors = rest / np.maximum(np.linalg.norm(rest, axis=-1, keepdims=True), 0.1)
    return unit
