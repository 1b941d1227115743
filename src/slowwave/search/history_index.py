"""Search over what one person said in their stored sessions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from slowwave.records.scope import Scope
from slowwave.records.session import Session
from slowwave.search.keywords import Mask, Scores, rarity
from slowwave.search.memory_index import best_first
from slowwave.search.passage_index import Meanings, Wording
from slowwave.search.passages import Passage, passages_of
from slowwave.search.periods import nearness
from slowwave.search.relevance import WEAK, by_keywords, floor, readable, without
from slowwave.search.terms import Query, terms
from slowwave.search.vocabulary import akin, vocabulary
from slowwave.text.embedding import Vectors

_WEIGHTS = {
    "keywords": 2.0,  # in the passage or, for less, next to it
    "exchange": 1.5,  # keywords anywhere in the passages around it
    "session": 1.5,  # keywords in its session
    "akin": 0.3,  # words that mean much the same as the query
    "meaning": 3.0,  # its cosine
    "question": 1.5,  # the cosine of the question that it answers
    "reply": 0.7,  # the cosine of what follows it
    "speaker": 2.2,  # the query names who said it
    "period": 3.3,  # the query names when it was said
    "when": 1.4,  # the query is about a time, and the passage gives one
    "news": 0.5,  # how many of its terms had not come up before, for its length
}
_NEXT_TO = {0: 1.0, 1: 0.8, 2: 0.6, -1: 0.5, -2: 0.3}
"""What a keyword is worth so many passages after the one that holds it."""
_EXCHANGE = dict.fromkeys(range(-4, 5), 1.0)
_LONG_HISTORY = 200
"""From this many passages on, their words are worth embedding too."""
_MOST_TERMS = 32
_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|day|date))\b", re.IGNORECASE)


class HistoryIndex:
    """The passages of some sessions, ready to search. It never changes, so threads may share it."""

    def __init__(
        self, sessions: Sequence[Session], embed: Callable[[list[str]], Mapping[str, Vectors]]
    ) -> None:
        """Take the sessions oldest first. A text that `embed` leaves out is found by its keywords alone."""
        self._scopes = [(session.id, session.scope) for session in sessions]
        found = [(index, p) for index, session in enumerate(sessions) for p in passages_of(session)]
        self._session = np.array([index for index, _ in found], np.intp)
        self._passages = [passage for _, passage in found]
        self._moved = [(row, p.session, p.scope) for row, p in enumerate(self._passages) if p.scope]
        self._speakers = np.array([passage.speaker or "" for passage in self._passages])
        self._names = {str(name): set(terms(name)) for name in np.unique(self._speakers)}
        long = [passage.text for passage in self._passages] if len(found) >= _LONG_HISTORY else []
        self._words = vocabulary(long, but=set().union(*self._names.values()))
        spoken = (f"{p.speaker}: {p.text}" if p.speaker else p.text for p in self._passages)
        self.texts = [*self._words.values(), *spoken]
        """What to embed, the most needed last: the words of a long history, then the passages."""
        vectors = embed(self.texts)
        self._meanings = Meanings(self.texts, self._speakers, vectors) if vectors else None

    def rank(
        self, query: str, vector: Vectors, allowed: Callable[[str, Scope], bool], multilingual: bool = False
    ) -> Iterator[Passage]:
        """Yield the relevant passages, best first, of the sessions whose id and scope are allowed."""
        visible = np.array([allowed(id, scope) for id, scope in self._scopes], np.bool_)[self._session]
        for row, id, scope in self._moved:
            visible[row] = allowed(id, scope)
        if not visible.any():
            return iter(())
        signals, wanted = self._search(query, vector, visible, multilingual)
        scores = np.sum([_WEIGHTS[name] * signal for name, signal in signals.items()], axis=0)
        return (self._passages[row].model_copy() for row in best_first(scores, wanted))

    def _search(
        self, text: str, vector: Vectors, visible: Mask, multilingual: bool
    ) -> tuple[dict[str, Scores], Mask]:
        """Return each passage's signals, and which passages are relevant: none unless one clears the floor."""
        query, wording = Query(text), self._wording
        named = {name: parts for name, parts in self._names.items() if parts.intersection(query.terms)}
        subjects = [term for term in query.terms if not any(term in parts for parts in named.values())]
        signals, certain = self._keywords(subjects, query)
        cosines = self._meanings.passages @ vector if self._meanings else np.zeros(len(visible), np.float32)
        if not multilingual:
            cosines *= readable(query.englishness, wording.englishness)
        period = nearness(text, wording.days)
        signals |= {
            "akin": self._akin(vector),
            "meaning": cosines,
            "question": self._shifted(cosines * wording.asks, 1),
            "reply": self._shifted(cosines, -1),
            "speaker": np.isin(self._speakers, list(named)).astype(np.float32),
            "period": period,
            "when": wording.tells_when * bool(period.any() or _ASKS_WHEN.search(text)),
            "news": wording.news,
        }
        certain |= (period > 0.5) | (cosines >= floor(int(visible.sum())))
        if not subjects:
            certain |= signals["speaker"] > 0
        weak = (cosines >= WEAK) | (signals["keywords"] > 0)
        return signals, visible & (certain | weak) & (certain & visible).any()

    def _keywords(self, subjects: list[str], query: Query) -> tuple[dict[str, Scores], Mask]:
        """Return the keyword signals, and the passages that keywords alone make relevant."""
        wording, count = self._wording, len(self._passages)
        holding = {term: len(wording.passages.holding(term)) for term in subjects}
        held = sorted(filter(holding.get, subjects), key=holding.__getitem__)[:_MOST_TERMS]
        matches = np.array([wording.passages.scores(term) for term in held], np.float32).reshape(-1, count)
        rarities = np.array([rarity(holding[term], count) for term in held], np.float32)
        weights = rarities / (np.linalg.norm(rarities) or 1)
        sessions = np.zeros(len(wording.sessions), np.float32)
        for term in held:
            sessions += _by_rarity(wording.sessions.scores(term))
        signals = {
            "keywords": weights @ self._spread(matches, _NEXT_TO),
            "exchange": weights @ self._spread(matches, _EXCHANGE).clip(max=1),
            "session": sessions[self._session] / (np.linalg.norm(rarities) or 1),
        }
        share = rarities @ (matches > 0) / (sum(rarity(holding[term], count) for term in subjects) or 1)
        telling = matches[[term in query.telling for term in held]].sum(axis=0) > 0
        return signals, by_keywords(share, telling)

    def _akin(self, vector: Vectors) -> Scores:
        words, scores = list(self._words), np.zeros(len(self._passages), np.float32)
        if self._meanings is None:
            return scores
        for row, excess in akin(self._meanings.words, without(vector, self._meanings.voices)).items():
            scores += excess * _by_rarity(self._wording.passages.scores(words[row]))
        return np.sqrt(scores)

    def _spread(self, matches: Scores, worth: Mapping[int, float]) -> Scores:
        spread = np.zeros_like(matches)
        for distance, weight in worth.items():
            np.maximum(spread, weight * self._shifted(matches, distance), out=spread)
        return spread

    def _shifted(self, scores: Scores, distance: int) -> Scores:
        """Return for each passage the score of the one so many before it in the same session."""
        source = np.arange(len(self._session)) - distance
        same = (np.roll(self._session, distance) == self._session) & (source >= 0) & (source < len(source))
        return np.where(same, np.roll(scores, distance, -1), 0)

    @cached_property
    def _wording(self) -> Wording:
        return Wording(self._passages, self._session)


def _by_rarity(frequencies: Scores) -> Scores:
    return frequencies * np.float32(rarity(int(np.count_nonzero(frequencies)), len(frequencies)))
