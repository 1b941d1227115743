"""The built-in extractor's classifier: linear heads over a sentence's features and its embedding."""

import io
from collections.abc import Sequence
from enum import StrEnum
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from slowwave.extract.features import features
from slowwave.text.embedding import Embedder
from slowwave.text.sentences import normalise

Scores = NDArray[np.float32]
WEIGHTS = files("slowwave.extract") / "head.npz"
WORTH_EMBEDDING = 0.04
"""A sentence whose features alone give it a smaller chance of lasting is not embedded."""


class Label(StrEnum):
    NOTHING = "nothing"
    TASK = "task"
    """Talk about the technical work at hand, which often sounds like a fact or a rule."""
    FACT = "fact"
    PREFERENCE = "preference"
    PROCEDURE = "procedure"
    REQUEST = "request"
    """How to work, asked with no sign that it is meant to last."""


LABELS = tuple(Label)
PASSING = (Label.NOTHING, Label.TASK)


class Head:
    """Weights as `training/train.py` writes them, with one column for each of `LABELS`."""

    def __init__(self, saved: bytes) -> None:
        with np.load(io.BytesIO(saved)) as arrays:
            self.embedder = str(arrays["embedder"])
            self.trained_on = str(arrays["trained_on"])
            self._rows = {name: row for row, name in enumerate(str(arrays["vocabulary"]).split("\n"))}
            self._quick, self._quick_bias = arrays["quick"], arrays["quick_bias"]
            self._sparse, self._dense, self._bias = arrays["sparse"], arrays["dense"], arrays["bias"]

    def chances(self, sentences: Sequence[str], embedder: Embedder) -> list[dict[Label, float]]:
        """The chance of each label, for each sentence."""
        found = [features(sentence) for sentence in sentences]
        chances = [_softmax(self._score(names, self._quick) + self._quick_bias) for names in found]
        unsure = [
            index
            for index, chance in enumerate(chances)
            if 1 - sum(chance[label] for label in PASSING) >= WORTH_EMBEDDING
        ]
        if not unsure:
            return chances
        vectors = embedder.embed([normalise(sentences[index]) for index in unsure])
        for index, vector in zip(unsure, vectors, strict=True):
            chances[index] = _softmax(
                self._score(found[index], self._sparse) + vector @ self._dense + self._bias
            )
        return chances

    def _score(self, names: set[str], weights: Scores) -> Scores:
        rows = sorted(self._rows[name] for name in names if name in self._rows)
        scores: Scores = weights[rows].sum(axis=0) / len(names) ** 0.5
        return scores


def _softmax(scores: Scores) -> dict[Label, float]:
    odds = np.exp(scores - scores.max())
    return dict(zip(LABELS, (odds / odds.sum()).tolist(), strict=True))
