"""The extractor that needs no model. It picks a person's own sentences, so it cannot invent."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from enum import StrEnum

from slowwave.records.candidate import MAX_TEXT, Candidate, Citation, Reason, Request
from slowwave.records.extraction import Bookmark, Extraction, PendingSession, Spend
from slowwave.records.memory import Kind
from slowwave.records.scope import Level
from slowwave.records.session import Author, Turn
from slowwave.rules.evidence import Line
from slowwave.rules.validation import Statement
from slowwave.text import framing
from slowwave.text.classifier import classifier, screened
from slowwave.text.cues import CUE_LISTS, requested
from slowwave.text.embedding import REVISION
from slowwave.text.framing import Framed, follows_another, framed, framed_from, with_speakers
from slowwave.text.labels import is_readable
from slowwave.text.sentences import own_sentences


class Label(StrEnum):
    """What a sentence is, read alone."""

    FACT = "fact"
    PREFERENCE = "preference"
    PROCEDURE = "procedure"
    TEAM_RULE = "team_rule"
    REQUEST = "request"
    """How to work, asked with no sign that it is meant to last."""
    STYLE = "style"
    """How to answer, with no sign of that either: "Be brief."."""
    FRAGMENT = "fragment"
    """It lasts, and has no subject: "Allergic to nuts."."""
    PRONOUN = "pronoun"
    """It lasts, and is about someone who was named before: "She is seven."."""
    NOTHING = "nothing"
    TASK = "task"
    """Talk about the work at hand, which often sounds like a fact or a rule."""
    ERRAND = "errand"
    """A customer's business of the day, which often sounds like a fact or a wish."""
    ONE_OFF = "one_off"
    UNMEANT = "unmeant"
    """Supposed, asked or joked."""
    QUOTED = "quoted"
    VAGUE = "vague"
    """It means nothing alone: "I prefer the second one."."""


Chances = dict[str, float]

KINDS = {
    Label.FACT: Kind.FACT,
    Label.FRAGMENT: Kind.FACT,
    Label.PRONOUN: Kind.FACT,
    Label.PREFERENCE: Kind.PREFERENCE,
    Label.STYLE: Kind.PREFERENCE,
    Label.PROCEDURE: Kind.PROCEDURE,
    Label.TEAM_RULE: Kind.PROCEDURE,
    Label.REQUEST: Kind.PROCEDURE,
}
"""The labels that last."""
_RULES = [name for name, kind in KINDS.items() if kind is Kind.PROCEDURE]
PASSING = {
    Label.NOTHING: (0.6, Reason.NOT_ASSERTED),
    Label.TASK: (3, Reason.ONE_OFF),
    Label.ERRAND: (1.5, Reason.ONE_OFF),
    Label.ONE_OFF: (2, Reason.ONE_OFF),
    Label.UNMEANT: (1.5, Reason.NOT_ASSERTED),
    Label.QUOTED: (2, Reason.PASTED),
    Label.VAGUE: (2, Reason.NEEDS_CONTEXT),
}
"""The others: what keeping one costs, where keeping a lasting one gains 1, and the reason for refusing it."""
AMID_WORK, CORRECTING = 5.0, 0.3
"""Factors on those costs: for publishing amid tasks, and for a rule that was typed while stopping the agent."""
CLEAR = 0.38
"""The least chance of its kind that a kept sentence has. One that might be anything is usually nothing."""
WORTH_EMBEDDING = 0.06
PLAINLY_PASSING, SURELY_PASSING = 0.65, 0.97
_CLASSIFIERS = ("statement", "statement-glance", "frame", "frame-glance", "other-person")
_PIN = "builtin-"
_QUESTION = re.compile(r"(?:^|[,;，])[^,;，]*+$")
_OPENING_WORDS = 4
_PLEASANTRY = 12
"""In bytes. A sentence no longer than this, as "Thanks!", is no task that an order about style could belong to."""


class BuiltinExtractor:
    exhausted = False

    def __init__(self) -> None:
        weights = [classifier(name).digest for name in _CLASSIFIERS]
        cues = [file.read_text("utf-8") for file in CUE_LISTS]
        limits = (
            PASSING,
            AMID_WORK,
            CORRECTING,
            CLEAR,
            WORTH_EMBEDDING,
            framing.LIKELY,
            framing.SUSPECT_MARGIN,
            framing.WORTH_EMBEDDING,
        )
        self.pin = _PIN + hashlib.sha256(ascii((REVISION, weights, cues, limits)).encode()).hexdigest()[:16]

    @property
    def spend(self) -> Spend:
        return Spend()

    def estimate(self, sessions: Sequence[PendingSession]) -> Spend:
        return Spend()

    def extract(self, sessions: Sequence[PendingSession]) -> list[Extraction]:
        said = [
            [_bare(turn, one.text) for turn in _new_turns(pending) for one in own_sentences(turn.text)]
            for pending in sessions
        ]
        chances = _chances([text for texts in said for text in texts])
        return [
            self._extraction(pending, texts, chances) for pending, texts in zip(sessions, said, strict=True)
        ]

    def _extraction(
        self, pending: PendingSession, said: list[str], chances: dict[str, Chances]
    ) -> Extraction:
        end = len(pending.session.turns)
        extraction = Extraction(
            key=pending.key, start=pending.start, end=end, unreadable=_is_unreadable(said)
        )
        if any(_is_lasting(chances[text], CORRECTING) or requested(text) for text in said):
            work = [_work(chances[text]) for text in said]
            picker = _SentencePicker(pending, chances, work, self.pin)
            extraction.candidates, extraction.bookmark = (
                list(picker.candidates(pending.start)),
                picker.bookmark,
            )
        return extraction


def unchallenged(statement: Statement) -> list[Line] | Reason:
    """Return the person's cited lines that may be published with no model to check them, or why none may."""
    candidate, own = statement.candidate, statement.own
    if candidate.request and (asked := requested(statement.text)) and not asked[1]:
        return Reason.NEEDS_CONTEXT
    if (candidate.pin or "").startswith(_PIN) or (
        candidate.request and any(requested(line.text) for line in own)
    ):
        return own
    doubts = [doubt(statement.dialogue.turns, line.position, line.text) for line in own]
    kept = [line for line, reason in zip(own, doubts, strict=True) if not reason]
    return kept or next(filter(None, doubts), Reason.NOT_HUMAN)


def doubt(turns: Sequence[Turn], position: int, sentence: str) -> Reason | None:
    """Return why a sentence that another extractor cited is surely no memory, or None if it may be one."""
    said = framed(turns, framing.CERTAIN).get(position, [])
    one = next((one for one in said if one.sentence.text == sentence), None)
    if one and one.disowned:
        return one.disowned
    if request := requested(sentence):
        return None if request[1] else Reason.NEEDS_CONTEXT
    chance = _chances([sentence])[sentence]
    if one and chance[Label.FRAGMENT] > 0.5 and follows_another(turns, position, one.sentence):
        return Reason.NEEDS_CONTEXT
    # Much that is worth keeping sounds like a task or small talk, so those must be nearly certain.
    plainly = sum(chance[name] for name in PASSING if name not in (Label.TASK, Label.ERRAND, Label.NOTHING))
    if plainly < PLAINLY_PASSING and sum(chance[name] for name in PASSING) < SURELY_PASSING:
        return None
    return PASSING[max(PASSING, key=chance.__getitem__)][1]


class _SentencePicker:
    """Chooses the sentences of one session."""

    def __init__(
        self, pending: PendingSession, chances: dict[str, Chances], work: list[float], pin: str
    ) -> None:
        self.session, self.chances, self.pin = pending.session, chances, pin
        self.turns, given = with_speakers(self.session.turns), pending.bookmark
        # A replay starts before the bookmark.
        self.said, self.bookmark = framed_from(
            given if given and given.position < pending.start else Bookmark(), self.turns
        )
        self.work = work

    def candidates(self, start: int) -> Iterator[Candidate]:
        for position in (position for position in self.said if position >= start):
            asked = list(self._requests(position))
            cited = {citation.quote for candidate in asked for citation in candidate.evidence}
            yield from asked
            yield from {
                one.text: one for one in self._statements(position) if one.evidence[-1].quote not in cited
            }.values()

    def _statements(self, position: int) -> Iterator[Candidate]:
        turn, said = self.turns[position], self.said[position]
        asks = [
            one
            for one in said
            if len(one.sentence.text.encode("utf-8", "replace")) > _PLEASANTRY
            and not _is_lasting(self.chances[_bare(turn, one.sentence.text)], 1)
        ]
        previous = None
        for at, one in enumerate(said):
            name = self._label(position, one, beside_an_ask=any(ask is not one for ask in asks))
            quotes = [one.sentence.text]
            if name is Label.PRONOUN:
                quotes = [said[at - 1].sentence.text, *quotes] if previous is Label.FACT else []
            if name and quotes and is_readable(quotes[-1]):
                yield self._candidate(name, " ".join(quotes), [(turn, quote) for quote in quotes])
            previous = name

    def _label(self, position: int, one: Framed, *, beside_an_ask: bool) -> Label | None:
        """Return a sentence's label if it is worth keeping where it stands."""
        turn, text = self.turns[position], one.sentence.text
        chance = dict(self.chances[_bare(turn, text)])
        if one.disowned or len(text) > MAX_TEXT or text.endswith((":", "：")):
            return None
        work = (sum(self.work) - _work(chance)) / (len(self.work) + 1)
        if beside_an_ask:
            chance[Label.ONE_OFF], chance[Label.STYLE] = chance[Label.ONE_OFF] + chance[Label.STYLE], 0
        if chance[Label.FRAGMENT] > WORTH_EMBEDDING and follows_another(self.turns, position, one.sentence):
            chance[Label.VAGUE], chance[Label.FRAGMENT] = chance[Label.VAGUE] + 2 * chance[Label.FRAGMENT], 0
        name = _best(chance)
        if KINDS[name] is not Kind.PROCEDURE:
            # Amid work, what may as well be a rule is often an order for the moment.
            published = chance | dict.fromkeys(_RULES, 0.0)
            published[Label.TASK] += work * sum(chance[rule] for rule in _RULES)
            if _is_clear(chance, name) and _is_lasting(published, 1 + (AMID_WORK - 1) * work):
                return name
            name = max(_RULES, key=chance.__getitem__)
        # A person reviews a rule, so a wrong one costs less.
        caution = CORRECTING if turn.correction else 1
        return name if _is_clear(chance, name) and _is_lasting(chance, caution) else None

    def _requests(self, position: int) -> Iterator[Candidate]:
        """Yield a candidate for each request to remember or forget in a turn (guarantee 7)."""
        turn = self.turns[position]
        for at, one in enumerate(self.said[position]):
            if not (asked := requested(_bare(turn, one.sentence.text))):
                continue
            (request, rest), cue = asked, (turn, one.sentence.text)
            if one.disowned:
                # It may be part of a text that was handed over, so a person decides.
                if request is Request.REMEMBER:
                    yield self._candidate(Label.PROCEDURE, one.sentence.text, [cue])
                continue
            meant = [] if rest else self._meant(position, at)
            for text, cited in [(quote, [cue, (by, quote)]) for by, quote in meant] or [
                (rest or cue[1], [cue])
            ]:
                name = _best(_chances([text])[text])
                name = Label.PROCEDURE if name is Label.REQUEST else name
                yield self._candidate(name, text, cited, request)

    def _meant(self, position: int, at: int) -> list[tuple[Turn, str]]:
        """Return the sentences that a bare "Remember this" points to."""
        turn, said = self.turns[position], [one.sentence for one in self.said[position]]
        following = said[at + 1 :]
        if following and said[at].text.endswith((":", "：")):
            end = turn.text.find("\n\n", following[0].start)
            return [(turn, one.text) for one in following if end < 0 or one.start < end]
        before = [(turn, one) for one in self.said[position][:at]]
        if len(said) == 1 and (earlier := [other for other in self.said if other < position]):
            before = [(self.turns[earlier[-1]], one) for one in self.said[earlier[-1]]]
        near = [*before[-1:], *((turn, one) for one in self.said[position][at + 1 : at + 2])]
        texts = [(by, one.sentence.text) for by, one in near if not one.disowned]
        chances = _chances([text for _, text in texts])
        lasting = {text: sum(chance[name] for name in KINDS) for text, chance in chances.items()}
        texts.sort(key=lambda pair: -lasting[pair[1]])
        return [pair for pair in texts[:1] if lasting[pair[1]] >= WORTH_EMBEDDING]

    def _candidate(
        self, name: Label, text: str, cited: list[tuple[Turn, str]], request: Request | None = None
    ) -> Candidate:
        session = self.session
        shared = (
            (Level.TEAM, Level.PROJECT, Level.WORKSPACE) if name is Label.TEAM_RULE and not request else ()
        )
        return Candidate(
            tenant=session.tenant,
            user=session.user,
            session=session.id,
            kind=KINDS[name],
            text=text,
            scope=next((level for level in shared if getattr(session, level)), Level.USER),
            evidence=[Citation(turn=turn.id, quote=quote) for turn, quote in cited],
            tentative=name is Label.REQUEST,
            request=request,
            pin=self.pin,
        )


def _new_turns(pending: PendingSession) -> list[Turn]:
    turns = with_speakers(pending.session.turns)[pending.start :]
    return [turn for turn in turns if turn.author is Author.HUMAN]


def _is_unreadable(said: list[str]) -> bool:
    """Return whether a session is in a language that only a model would read, going by its longest sentences."""
    longest = [text for text in sorted(said, key=len)[-3:] if len(text) > _PLEASANTRY]
    return 2 * sum(map(is_readable, longest)) < len(longest)


def _bare(turn: Turn, sentence: str) -> str:
    """Return the sentence without its speaker's name before it."""
    label, colon, rest = sentence.partition(": ")
    return (
        rest if colon and turn.name and turn.name in label and len(label) < len(turn.name) + 8 else sentence
    )


def with_opening(sentence: str) -> tuple[str, str]:
    """Return a sentence and its first words, which tell an order from a rule and would be lost in a long one."""
    return sentence, " ".join(sentence.split(maxsplit=_OPENING_WORDS)[:_OPENING_WORDS])


def _chances(texts: list[str]) -> dict[str, Chances]:
    """Classify each sentence. Of a question only what leads up to it is read: "I'm a nurse, and you?"."""
    told = {text: _QUESTION.sub("", text) if text.endswith(("?", "？")) else text for text in texts}
    distinct = list(dict.fromkeys(filter(None, told.values())))
    read = screened("statement", [with_opening(text) for text in distinct], KINDS, WORTH_EMBEDDING)
    chances = dict(zip(distinct, read, strict=True))
    asked: Chances = {name: float(name is Label.UNMEANT) for name in Label}
    return {text: chances.get(told[text], asked) for text in texts}


def _is_lasting(chance: Chances, caution: float) -> bool:
    return sum(chance[name] for name in KINDS) > caution * sum(
        chance[name] * cost for name, (cost, _) in PASSING.items()
    )


def _is_clear(chance: Chances, name: Label) -> bool:
    return sum(chance[other] for other, kind in KINDS.items() if kind is KINDS[name]) >= CLEAR


def _work(chance: Chances) -> float:
    return chance[Label.TASK] + chance[Label.ERRAND] + chance[Label.QUOTED]


def _best(chance: Chances) -> Label:
    return max(KINDS, key=chance.__getitem__)
