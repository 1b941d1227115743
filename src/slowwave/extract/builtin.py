"""The extractor that needs no key. It picks a person's own sentences, so it cannot invent."""

import hashlib
import re
from collections.abc import Sequence

from slowwave.extract.features import announced, at_hand, is_taste, is_technical, reproaches, speaks_of_each
from slowwave.extract.head import LABELS, PASSING, WEIGHTS, WORTH_EMBEDDING, Head, Label
from slowwave.records.candidate import MAX_TEXT, Candidate, Citation
from slowwave.records.extraction import Extraction, PendingSession, Spend
from slowwave.records.memory import Kind
from slowwave.records.scope import Level
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.language.instructions import is_manner, is_request
from slowwave.rules.language.lasting import STANDING, asserted, not_lasting
from slowwave.rules.language.patterns import folded
from slowwave.rules.language.topics import HEALTH, PERSON
from slowwave.text.embedding import Embedder, LocalEmbedder
from slowwave.text.memo import memo
from slowwave.text.sentences import own_sentences

WORTH = {
    Label.NOTHING: -1,
    Label.TASK: -6,
    Label.FACT: 1,
    Label.PREFERENCE: 1,
    Label.PROCEDURE: 1,
    Label.REQUEST: 0.45,
}
"""What keeping a sentence of each label gains or costs. Nearly all that a coding agent hears is task."""
WORTH_WHEN_STRESSED = WORTH | {Label.TASK: -0.7, Label.REQUEST: 1}
"""What is announced as lasting, or is a rule given as a correction, is far less often task."""
TASK_WHEN_SUSPECT = (WORTH[Label.TASK], -15, -300)
"""By how many signs of task there are: words that lean on the conversation, and a turn about software.

The second counts only against what no reviewer sees: facts and preferences, unless they are about the person
or name a taste.
"""

_LASTING = [label for label in LABELS if label not in PASSING]
_AT_HAND = re.compile(r"\b(?:we|let's|other|else|instead|(?:what|how) about (?!you|u\b)\w+)\b", re.I)
_ASIDE = re.compile(
    r"^(?:(?:oh|also|and|by the way|btw|fyi|ps|for what it's worth|fwiw)[,:]? )+(?=(?:I|we|my|our)\b)", re.I
)
_LONGEST_HABIT = 80
_REASON = re.compile(r"(.{0,40}?\b(?:I|we|our|my)\b.{5,}?),? so (.+)", re.I)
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
        settings = (
            f"{WORTH} {WORTH_WHEN_STRESSED} {TASK_WHEN_SUSPECT} {WORTH_EMBEDDING} {_FOR_EVERYONE.pattern}"
        )
        self.pin = "builtin-" + hashlib.sha256(saved + settings.encode()).hexdigest()[:16]

    @property
    def spend(self) -> Spend:
        return Spend()

    def estimate(self, sessions: Sequence[PendingSession]) -> Spend:
        return Spend()

    def extract(self, sessions: Sequence[PendingSession]) -> list[Extraction]:
        said = [_said(unread) for unread in sessions]
        texts = list(dict.fromkeys(_judged(text) for pairs in said for _, text in pairs))
        chances = dict(zip(texts, self._head.chances(texts, self._embedder), strict=True))
        return [
            Extraction(
                key=unread.key,
                start=unread.start,
                end=len(unread.session.turns),
                candidates=[
                    self._candidate(unread.session, turn, text, label)
                    for turn, text in pairs
                    if (label := _lasting_label(_judged(text), turn, chances[_judged(text)]) or _habit(text))
                ],
            )
            for unread, pairs in zip(sessions, said, strict=True)
        ]

    def _candidate(self, session: Session, turn: Turn, text: str, label: Label) -> Candidate:
        if label is Label.REQUEST and (announced(text) or reproaches(text)):
            label = Label.PROCEDURE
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


def _said(unread: PendingSession) -> list[tuple[Turn, str]]:
    return [
        (turn, text)
        for turn in unread.session.turns[unread.start :]
        if turn.author is Author.HUMAN
        for text in dict.fromkeys(sentence.text for sentence in own_sentences(turn.text))
        if len(text) <= MAX_TEXT and not text.endswith((":", "：")) and not_lasting(text) is None
    ]


@memo(256)
def _judged(sentence: str) -> str:
    """Of "I'm on Windows, so fix the path", only the reason for the request can last."""
    told = _ASIDE.sub("", _told(sentence))
    reason = _REASON.match(told)
    asks = reason and (is_request(reason[2]) or "in mind" in reason[2]) and not announced(reason[2])
    return reason[1] if reason and asks else told


def _told(sentence: str) -> str:
    """The sentence without a question that follows its statement, unless the question is about the work at hand."""
    told = asserted(sentence)
    rest = sentence.removeprefix(told)
    return told.rstrip(",;:- ") if rest not in ("", sentence) and not _AT_HAND.search(rest) else sentence


def _lasting_label(text: str, turn: Turn, chance: dict[Label, float]) -> Label | None:
    if _gain(chance, WORTH_WHEN_STRESSED) <= 0:
        return None
    label = max(_LASTING, key=chance.__getitem__)
    rule = label in (Label.PROCEDURE, Label.REQUEST)
    if announced(text) or (rule and (turn.correction or reproaches(text))):
        return label
    if label is Label.PROCEDURE and at_hand(text) and not STANDING(folded(text)):
        return None
    personal = PERSON(folded(text)) or HEALTH(folded(text)) or is_taste(text)
    signs = at_hand(text) + (not rule and not personal and is_technical(turn.text))
    return label if _gain(chance, WORTH | {Label.TASK: TASK_WHEN_SUSPECT[signs]}) > 0 else None


def _habit(text: str) -> Label | None:
    """A short order about each thing of a kind is worth counting, in case other sessions repeat it."""
    general = len(text) <= _LONGEST_HABIT and speaks_of_each(text) and not at_hand(text)
    return Label.REQUEST if general and is_request(text) else None


def _gain(chance: dict[Label, float], worth: dict[Label, float]) -> float:
    return sum(chance[label] * worth[label] for label in LABELS)


def _level(session: Session, rule: str) -> Level:
    """A rule for everyone is proposed to the session's team, project or workspace: the first that it has."""
    shared = (Level.TEAM, Level.PROJECT, Level.WORKSPACE) if _FOR_EVERYONE.search(rule) else ()
    return next((level for level in shared if getattr(session, level)), Level.USER)
