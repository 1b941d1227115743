"""The built-in extractor's classifier: a linear head over a sentence's n-grams and its embedding."""

import io
import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from slowwave.embedding import Embedder

Scores = NDArray[np.float32]
WEIGHTS = files("slowwave.extract") / "head.npz"

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[?,:`/]")


class Label(StrEnum):
    NOTHING = "nothing"
    FACT = "fact"
    PREFERENCE = "preference"
    PROCEDURE = "procedure"
    REQUEST = "request"
    """How to work, asked with no sign that it is meant to last."""


LABELS = tuple(Label)


def plain(sentence: str) -> str:
    """The sentence without case or a final stop, which tell how a person types and not what they mean."""
    return unicodedata.normalize("NFKC", sentence).lower().replace("’", "'").strip(" .!。")


def ngrams(sentence: str) -> set[str]:
    tokens = ["^", *_TOKEN.findall(re.sub(r"\d+", "0", plain(sentence).replace("'", ""))), "$"]
    return {*tokens[1:-1], *map(" ".join, pairwise(tokens))}


class Head:
    """Weights as `training/train.py` writes them, with one column for each of `LABELS`."""

    def __init__(self, saved: bytes) -> None:
        with np.load(io.BytesIO(saved)) as arrays:
            self.embedder = str(arrays["embedder"])
            self.trained_on = str(arrays["trained_on"])
            self.rows = {gram: row for row, gram in enumerate(str(arrays["vocabulary"]).split("\n"))}
            self._grams, self._dense, self._bias = arrays["grams"], arrays["dense"], arrays["bias"]

    def probabilities(self, sentences: Sequence[str], embedder: Embedder) -> Scores:
        """One row for each of one or more sentences."""
        scores = np.array([self._gram_scores(sentence) for sentence in sentences]) + self._bias
        scores += embedder.embed([plain(sentence) for sentence in sentences]) @ self._dense
        odds: Scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _gram_scores(self, sentence: str) -> Scores:
        rows = sorted(self.rows[gram] for gram in ngrams(sentence) if gram in self.rows)
        scores: Scores = self._grams[rows].sum(axis=0) / max(len(rows), 1) ** 0.5
        return scores
