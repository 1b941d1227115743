"""The extractor that needs no key. It picks a person's own sentences, so it cannot invent."""

import hashlib
from collections.abc import Sequence

from slowwave.embedding import Embedder, LocalEmbedder
from slowwave.extract.head import LABELS, WEIGHTS, Head, Label
from slowwave.records.candidate import MAX_TEXT, Candidate, Citation
from slowwave.records.extraction import Extraction, Spend, Unread
from slowwave.records.memory import Kind
from slowwave.records.session import Author, Turn
from slowwave.rules.sentences import own_sentences
from slowwave.rules.validation import not_lasting

KEEP = 0.6


class BuiltinExtractor:
    exhausted = False

    def __init__(self, embedder: Embedder | None = None) -> None:
        saved = WEIGHTS.read_bytes()
        self._head = Head(saved)
        self._embedder = embedder or LocalEmbedder()
        self.pin = (
            "builtin-" + hashlib.sha256(saved + f"{self._embedder.name} {KEEP}".encode()).hexdigest()[:16]
        )

    @property
    def spend(self) -> Spend:
        return Spend()

    def estimate(self, sessions: Sequence[Unread]) -> Spend:
        return Spend()

    def extract(self, sessions: Sequence[Unread]) -> list[Extraction]:
        said = [_said(unread) for unread in sessions]
        labels = self._labels(list(dict.fromkeys(text for pairs in said for _, text in pairs)))
        return [
            Extraction(
                key=unread.key,
                start=unread.start,
                end=len(unread.session.turns),
                candidates=[
                    self._candidate(unread, turn, text, labels[text])
                    for turn, text in pairs
                    if text in labels
                ],
            )
            for unread, pairs in zip(sessions, said, strict=True)
        ]

    def _labels(self, texts: list[str]) -> dict[str, Label]:
        if not texts:
            return {}
        rows = zip(texts, self._head.probabilities(texts, self._embedder), strict=True)
        return {text: LABELS[1 + row[1:].argmax()] for text, row in rows if 1 - row[0] >= KEEP}

    def _candidate(self, unread: Unread, turn: Turn, text: str, label: Label) -> Candidate:
        return Candidate(
            tenant=unread.session.tenant,
            user=unread.session.user,
            session=unread.session.id,
            kind=Kind.PROCEDURE if label is Label.REQUEST else Kind(label),
            text=text,
            evidence=[Citation(turn=turn.id, quote=text)],
            tentative=label is Label.REQUEST,
            pin=self.pin,
        )


def _said(unread: Unread) -> list[tuple[Turn, str]]:
    return [
        (turn, sentence.text)
        for turn in unread.session.turns[unread.start :]
        if turn.author is Author.HUMAN
        for sentence in own_sentences(turn.text)
        if len(sentence.text) <= MAX_TEXT and not_lasting(sentence.text) is None
    ]
