"""A session as its candidates are checked against it: what they all ask of it is worked out once."""

import re
from collections.abc import Container, Sequence
from functools import cached_property

from slowwave.records.session import Author, Session, Turn
from slowwave.text.framing import with_speakers
from slowwave.text.overlap import Trigram, phrases
from slowwave.text.pasted import pasted_spans
from slowwave.text.sentences import Sentence, own_sentences, sentences

ERROR_SHOWN = 180
"""How many characters of a failed call's error a model sees. It sees no other tool output."""

_ARGUMENTS_BESIDE_ERROR = 140
_NUMBERING = re.compile(r"(?:^|(?<=\s))\d{1,2}[.)]\s+$")


class Dialogue:
    def __init__(self, session: Session) -> None:
        self.session, self.turns = session, with_speakers(session.turns)
        self.positions = {turn.id: at for at, turn in reversed(list(enumerate(self.turns)))}
        self.speakers = {turn.name for turn in self.turns if turn.author is Author.HUMAN and turn.name}
        self._owner_spoke = any(map(self._is_owner, self.speakers))
        self._lines: dict[int, Sequence[Sentence]] = {}

    def lines(self, position: int) -> Sequence[Sentence]:
        if position not in self._lines:
            self._lines[position] = citable_lines(self.turns[position])
        return self._lines[position]

    def guest(self, turn: Turn) -> str | None:
        """Return the speaker's name, where several people spoke and this is not the session's user."""
        return turn.name if len(self.speakers) > 1 and not self._is_owner(turn.name) else None

    def is_bystander(self, turn: Turn) -> bool:
        return turn.author is Author.HUMAN and self._owner_spoke and self.guest(turn) is not None

    @cached_property
    def has_untrusted_text(self) -> bool:
        return any(text for turn in self.turns for text in untrusted_texts(turn))

    @cached_property
    def untrusted_phrases(self) -> dict[Trigram, int]:
        """The phrases of tools' results and pasted text, each with the position where it first occurs."""
        first: dict[Trigram, int] = {}
        for position, turn in reversed(list(enumerate(self.turns))):
            for text in untrusted_texts(turn):
                first.update(dict.fromkeys(phrases(text), position))
        return first

    def _is_owner(self, name: str | None) -> bool:
        return (name or "").casefold() == (self.session.user or "").casefold()


def with_replies(turns: Sequence[Turn], positions: Container[int]) -> list[int]:
    """Return these positions, each with those of the replies and calls up to the next person's turn."""
    found, inside = [], False
    for at, turn in enumerate(turns):
        inside = at in positions or (inside and turn.author is not Author.HUMAN)
        if inside:
            found.append(at)
    return found


def blanked(turn: Turn) -> Turn:
    """Return a turn without its words. It keeps its place, so that others keep theirs."""
    return turn.model_copy(update={"text": "", "arguments": None, "echoes": [], "forgotten": True})


def untrusted_texts(turn: Turn) -> list[str]:
    """Return the parts of a turn that came from outside the conversation."""
    if turn.author is Author.TOOL:
        return [turn.text]
    spans = pasted_spans(turn.text) if turn.author is Author.HUMAN else turn.echoes
    return [turn.text[start:end] for start, end in spans]


def citable_lines(turn: Turn) -> Sequence[Sentence]:
    """Return what can be cited of a turn: the person's own sentences, the assistant's, or the call."""
    match turn.author:
        case Author.HUMAN:
            return own_sentences(turn.text)
        case Author.ASSISTANT:
            worded = (
                sentence for sentence in sentences(turn.text) if not sentence.text.rstrip(".)").isdigit()
            )
            return [_numbered(turn.text, sentence) for sentence in worded]
        case Author.TOOL if turn.name or turn.arguments:
            call = f"{turn.name or ''} {turn.arguments or ''}"
            if turn.failed:
                call = f"{call[:_ARGUMENTS_BESIDE_ERROR]} FAILED: {turn.text[:ERROR_SHOWN]}"
            return [Sentence(0, 0, " ".join(call.split()))]
    return []


def _numbered(text: str, sentence: Sentence) -> Sentence:
    """Return a list item with its number, by which a person may choose it."""
    before = text[max(0, sentence.start - 6) : sentence.start]
    start = sentence.start - (len(number[0]) if (number := _NUMBERING.search(before)) else 0)
    return Sentence(start, sentence.end, text[start : sentence.end])
