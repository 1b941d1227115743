"""What is known of a history's passages before any query."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from slowwave.search.keywords import Postings, RowNumbers
from slowwave.search.language import englishness
from slowwave.search.passages import Passage
from slowwave.search.relevance import span, without
from slowwave.search.terms import terms
from slowwave.text.embedding import Vectors

_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|recently|since|weekend|years?|months?|(?:19|20)\d\d"
    r"|(?:last|next|this) (?:week|night|spring|summer|autumn|fall|winter|\w+day))\b",
    re.IGNORECASE,
)


class Wording:
    """Keywords by passage and by session, and traits of each passage."""

    def __init__(self, passages: Sequence[Passage], session_of: RowNumbers) -> None:
        texts = [passage.text for passage in passages]
        rows = list(map(terms, texts))
        sessions: list[list[str]] = [[] for _ in range(session_of.max() + 1)]
        for session, row in zip(session_of, rows, strict=True):
            sessions[session] += row
        self.passages, self.sessions = Postings(rows), Postings(sessions)
        self.news = np.log1p(_first_uses(rows), dtype=np.float32) - np.log1p([len(text) for text in texts])
        self.englishness = np.array(list(map(englishness, texts)))
        self.asks = np.array(["?" in text or "？" in text for text in texts])
        self.tells_when = np.array([bool(_TELLS_WHEN.search(text)) for text in texts], np.float32)
        self.days = np.array([p.said_at and p.said_at.date() for p in passages], "datetime64[D]")


def _first_uses(rows: Sequence[list[str]]) -> list[int]:
    seen: set[str] = set()
    counts = []
    for row in rows:
        counts.append(len(set(row) - seen))
        seen.update(row)
    return counts


class Meanings:
    """The vectors of a history's words and passages. Those not yet embedded are zero."""

    def __init__(
        self, texts: Sequence[str], speakers: NDArray[np.str_], vectors: Mapping[str, Vectors]
    ) -> None:
        """Index texts that are the words, then one passage for each speaker. At least one has a vector."""
        blank = np.zeros_like(next(iter(vectors.values())))
        rows = np.array([vectors.get(text, blank) for text in texts], np.float32)
        words, self.passages = np.split(rows, [-len(speakers)])
        self.words = without(words, span(words.sum(axis=0, keepdims=True)))
        means = [self.passages[speakers == name].mean(axis=0) for name in np.unique(speakers)]
        self.voices = span(np.array(means))
        """What each speaker's passages have in common, such as their name."""
