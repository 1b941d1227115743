"""The extractor that needs no key. It picks a person's own sentences, so it cannot invent."""

import hashlib
import re
from collections.abc import Sequence

from slowwave.embedding import Embedder, LocalEmbedder
from slowwave.extract.features import announced
from slowwave.extract.head import LABELS, PASSING, WEIGHTS, WORTH_EMBEDDING, Head, Label
from slowwave.records.candidate import MAX_TEXT, Candidate, Citation
from slowwave.records.extraction import Extraction, Spend, Unread
from slowwave.records.memory import Kind
from slowwave.records.scope import Level
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.language.instructions import is_manner
from slowwave.rules.language.lasting import asserted, not_lasting
from slowwave.rules.sentences import own_sentences

WORTH = {
    Label.NOTHING: -1.25,
    Label.TASK: -6,
    Label.FACT: 1,
    Label.PREFERENCE: 1,
    Label.PROCEDURE: 0.45,
    Label.REQUEST: 0.45,
}
"""What keeping a sentence of each label gains or costs. Nearly all that a coding agent hears is task."""
WORTH_WHEN_STRESSED = WORTH | {Label.TASK: -0.7, Label.PROCEDURE: 1, Label.REQUEST: 1}
"""What is typed when refusing a tool call, or is announced as lasting, is far less often task."""

_LASTING = [label for label in LABELS if label not in PASSING]
_AT_HAND = re.compile(r"\b(?:we|let's|other|else|instead)\b", re.I)
_FOR_EVERYONE = re.compile(
    r"\b(?:(?:every(?:one|body)|no ?(?:one|body)|all (?:staff|engineers|developers)|(?:our|the whole) team)"
    r"(?: (?:on|in) (?:the|our) \w+)? (?:must|should|may|ha(?:s|ve) to|needs? to|always|never)"
    r"|(?:team|company) (?:rule|policy|convention)|(?:alle|jeder)(?: im team)? m[uü]ss(?:en)?"
    r"|tout le monde doit|todos deben)\b|所有人都|全員が",
    re.I,
)


class BuiltinExtractor:
    exhausted = False

    def __init__(self, embedder: Embedder | None = None) -> None:
        """`embedder` is used only if the head was trained on its vectors: others mean nothing to it."""
        saved = WEIGHTS.read_bytes()
        self._head = Head(saved)
        self._embedder = embedder if embedder and embedder.name == self._head.embedder else LocalEmbedder()
        settings = f"{WORTH} {WORTH_WHEN_STRESSED} {WORTH_EMBEDDING} {_FOR_EVERYONE.pattern}"
        self.pin = "builtin-" + hashlib.sha256(saved + settings.encode()).hexdigest()[:16]

    @property
    def spend(self) -> Spend:
        return Spend()

    def estimate(self, sessions: Sequence[Unread]) -> Spend:
        return Spend()

    def extract(self, sessions: Sequence[Unread]) -> list[Extraction]:
        said = [_said(unread) for unread in sessions]
        texts = list(dict.fromkeys(_told(text) for pairs in said for _, text in pairs))
        chances = dict(zip(texts, self._head.chances(texts, self._embedder), strict=True))
        return [
            Extraction(
                key=unread.key,
                start=unread.start,
                end=len(unread.session.turns),
                candidates=[
                    self._candidate(unread.session, turn, text, label)
                    for turn, text in pairs
                    if (
                        label := _lasting_label(
                            chances[_told(text)], stressed=turn.correction or announced(text)
                        )
                    )
                ],
            )
            for unread, pairs in zip(sessions, said, strict=True)
        ]

    def _candidate(self, session: Session, turn: Turn, text: str, label: Label) -> Candidate:
        if label is Label.PROCEDURE and is_manner(text):
            label = Label.PREFERENCE
        return Candidate(
            tenant=session.tenant,
            user=session.user,
            session=session.id,
            kind=Kind.PROCEDURE if label is Label.REQUEST else Kind(label),
            text=_told(text),
            scope=_level(session, text) if label is Label.PROCEDURE else Level.USER,
            evidence=[Citation(turn=turn.id, quote=text)],
            tentative=label is Label.REQUEST,
            pin=self.pin,
        )


def _said(unread: Unread) -> list[tuple[Turn, str]]:
    return [
        (turn, text)
        for turn in unread.session.turns[unread.start :]
        if turn.author is Author.HUMAN
        for text in dict.fromkeys(sentence.text for sentence in own_sentences(turn.text))
        if len(text) <= MAX_TEXT and not text.endswith((":", "：")) and not_lasting(text) is None
    ]


def _told(sentence: str) -> str:
    """The sentence without a question that follows its statement, unless the question is about the work at hand."""
    told = asserted(sentence)
    rest = sentence.removeprefix(told)
    return told.rstrip(",;:- ") if rest not in ("", sentence) and not _AT_HAND.search(rest) else sentence


def _lasting_label(chance: dict[Label, float], *, stressed: bool) -> Label | None:
    worth = WORTH_WHEN_STRESSED if stressed else WORTH
    gain = sum(chance[label] * worth[label] for label in LABELS)
    return max(_LASTING, key=chance.__getitem__) if gain > 0 else None


def _level(session: Session, rule: str) -> Level:
    """A rule for everyone is proposed to the session's team, project or workspace: the first that it has."""
    shared = (Level.TEAM, Level.PROJECT, Level.WORKSPACE) if _FOR_EVERYONE.search(rule) else ()
    return next((level for level in shared if getattr(session, level)), Level.USER)
