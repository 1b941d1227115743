"""Small linear classifiers over a text's embedding and its hashed word and character n-grams.

`python -m training.train` writes their weights. The embedder knows only English, and says more of a text's
topic than of its grammar. The n-grams carry the wording, and the other languages.
"""

import hashlib
import io
import re
from collections.abc import Collection, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate, pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from slowwave.text.embedding import LocalEmbedder, Vectors
from slowwave.text.memo import memo
from slowwave.text.sentences import normalise

Input = str | tuple[str, ...]
"""A text, or a text followed by its contexts. Each place in the tuple has weights of its own."""
WEIGHTS = files("slowwave.text") / "weights"

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[^\w\s]")
_DIGITS = re.compile(r"\d+")
_LONGEST = 600
"""Characters of a text that are read."""
_AT_ONCE = 256


class Classifier:
    def __init__(self, saved: bytes) -> None:
        self.digest = hashlib.sha256(saved).hexdigest()
        with np.load(io.BytesIO(saved)) as arrays:
            self.labels: list[str] = arrays["labels"].tolist()
            self.trained_on = str(arrays["trained_on"])
            self._hashes, self._sparse = arrays["hashes"], arrays["sparse"].astype(np.float32)
            self._embedded: list[int] = arrays["embedded"].tolist()
            self._dense, self._bias = arrays["dense"], arrays["bias"]

    def chances(self, inputs: Sequence[Input], vectors: Vectors | None = None) -> list[dict[str, float]]:
        """Return the probability of each label, for each input. `vectors` are their embeddings, if at hand."""
        if not inputs:
            return []
        scores = np.vstack(
            [self._scores(inputs[at : at + _AT_ONCE]) for at in range(0, len(inputs), _AT_ONCE)]
        )
        scores += self._bias
        if self._embedded:
            if vectors is None:
                vectors = np.hstack([embed([parts(given)[at] for given in inputs]) for at in self._embedded])
            scores += vectors @ self._dense
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        rows = (odds / odds.sum(axis=1, keepdims=True)).tolist()
        return [dict(zip(self.labels, row, strict=True)) for row in rows]

    def _scores(self, inputs: Sequence[Input]) -> Vectors:
        found = [ngrams(given) for given in inputs]
        hashes, values = map(np.concatenate, zip(*found, strict=True))
        rows = self._hashes[:-1].searchsorted(hashes)
        terms = self._sparse.take(rows, axis=0) * (values * (self._hashes[rows] == hashes))[:, None]
        starts = [0, *accumulate(len(own) for own, _ in found[:-1])]
        scores: Vectors = np.add.reduceat(terms, starts)
        return scores


@cache
def classifier(name: str) -> Classifier:
    """Return the classifier that was trained under this name."""
    return Classifier((WEIGHTS / f"{name}.npz").read_bytes())


def screened(
    name: str, texts: Sequence[Input], wanted: Collection[str], least: float
) -> list[dict[str, float]]:
    """Classify texts, embedding only those whose wording alone gives the wanted labels a chance of `least`.

    The wording is read by the classifier `<name>-glance`.
    """
    chances = classifier(f"{name}-glance").chances(texts)
    unsure = [at for at, chance in enumerate(chances) if sum(chance[label] for label in wanted) >= least]
    for at, chance in zip(unsure, classifier(name).chances([texts[at] for at in unsure]), strict=True):
        chances[at] = chance
    return chances


def parts(given: Input) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else given


def embed(texts: Sequence[str]) -> Vectors:
    """Return the local embedder's vectors, whichever embedder the index uses: the weights fit no other."""
    return LocalEmbedder().embed([text[:_LONGEST] for text in texts])


@memo(2048)
def ngrams(given: Input) -> tuple[NDArray[np.uint32], Vectors]:
    """Return the hashes of an input's n-grams, and their values. Each kind of each part has unit length."""
    groups = [
        np.fromiter(kind, np.uint32, len(kind)) + np.uint32(place)
        for place, text in enumerate(parts(given))
        for kind in _hashed(text[:_LONGEST])
    ]
    values = [np.full(len(group), max(len(group), 1) ** -0.5, np.float32) for group in groups]
    return np.concatenate(groups), np.concatenate(values)


def _hashed(text: str) -> tuple[set[int], set[int]]:
    """Hash the words with their pairs and the opening, and apart from those the pieces of the words."""
    words = _TOKEN.findall(_DIGITS.sub("0", normalise(text).replace("'", "")))
    phrases = [*words, *map(" ".join, pairwise(["^^", *words, "$$"])), " ".join(["^^", *words[:2]])]
    return {_hash(phrase) for phrase in phrases}, set().union(*map(_pieces, words))


@memo(20_000)
def _pieces(word: str) -> tuple[int, ...]:
    marked = f"<{word[:24]}>"
    return tuple(
        _hash(f"#{marked[at : at + size]}") for size in (3, 4) for at in range(len(marked) - size + 1)
    )


def _hash(feature: str) -> int:
    return crc32(feature.encode("utf-8", "replace"))
