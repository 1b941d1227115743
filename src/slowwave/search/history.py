"""Search over what one person said in their stored sessions."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from slowwave.embedding import Vectors
from slowwave.records.memory import Memory
from slowwave.records.session import Session
from slowwave.search.finder import best_first
from slowwave.search.keywords import Postings, rarity
from slowwave.search.passages import Passage, passages_of
from slowwave.search.terms import terms

__all__ = ["History", "Passage"]


class History:
    def __init__(self, sessions: Sequence[Session]) -> None:
        self._sessions = sessions
        found = [
            (index, passage) for index, session in enumerate(sessions) for passage in passages_of(session)
        ]
        self._session = np.array([index for index, _ in found], np.intp)
        self._passages = [passage for _, passage in found]
        self.texts = [f"{p.speaker}: {p.text}" if p.speaker else p.text for p in self._passages]
        self._postings = Postings(map(terms, self.texts))

    def rank(
        self,
        query: str,
        vector: Vectors,
        vectors: Mapping[str, Vectors],
        memories: Sequence[Memory],
        allowed: Callable[[Session], bool],
    ) -> Iterator[Passage]:
        scores = np.array(
            [vectors[text] @ vector if text in vectors else 0 for text in self.texts], np.float32
        )
        wanted = scores > 0.3
        for matches in map(self._postings.match, set(terms(query))):
            scores += 0.05 * rarity(matches) * matches
            wanted |= matches > 0
        wanted &= np.array([allowed(session) for session in self._sessions], np.bool_)[self._session]
        return (self._passages[row].model_copy() for row in best_first(scores, wanted))
