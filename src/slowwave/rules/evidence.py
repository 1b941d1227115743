"""Guarantee 1: finds the lines that a candidate cites, and whether they hold its numbers and names of things."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from slowwave.records.candidate import Citation, Reason
from slowwave.records.session import Author, Turn
from slowwave.rules.dialogue import Dialogue
from slowwave.text.dates import event_date
from slowwave.text.literals import missing_literals
from slowwave.text.redaction import redact
from slowwave.text.sentences import Sentence, normalise, sentences

_NOT_LETTERS = re.compile(r"[\W_]+")
_ELLIPSIS = re.compile(r"\.{3}|…")


class Line(NamedTuple):
    """A sentence of the person's or the assistant's, or a tool call."""

    position: int
    """The turn's index in its session."""
    sentence: Sentence
    turn: Turn

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def author(self) -> Author:
        return self.turn.author


def locate(citation: Citation, dialogue: Dialogue) -> list[Line] | Reason:
    """Return the whole lines that a quote touches, or why it cannot be cited."""
    position = dialogue.positions.get(citation.turn)
    if position is None:
        return Reason.QUOTE_NOT_FOUND
    turn, citable = dialogue.turns[position], dialogue.lines(position)
    found = _touched(citation.quote, citable) or _touched(redact(citation.quote), citable)
    if not found and turn.author in (Author.TOOL, Author.INJECTED):
        return Reason.NOT_HUMAN
    if not found and not _touched(citation.quote, sentences(turn.text)):
        return Reason.QUOTE_NOT_FOUND
    # A quote that runs over pasted text still cites the person's own sentences beside it.
    quoted = _letters(citation.quote)
    found = found or [one for one in citable if _letters(one.text) in quoted and one.text[-1] in ".!。！"]
    return [Line(position, sentence, turn) for sentence in found] or Reason.PASTED


def adds_detail(text: str, lines: Sequence[Line], dialogue: Dialogue) -> bool:
    """Return whether a text holds a number, identifier or address that is not in the lines or their dates."""
    source = [f"{line.turn.name or ''} {line.text}" for line in lines]
    if not missing_literals(text, " ".join(source)):
        return False
    for line in lines:
        if said_at := dialogue.session.time_of(line.turn):
            days = [said_at.date() + timedelta(days=offset) for offset in (-1, 0, 1)]
            source += [day.isoformat() for day in (*days, event_date(line.text, said_at)) if day]
    return bool(missing_literals(text, " ; ".join(source)))


def joined(lines: Sequence[Line]) -> str:
    """Return each line once, closed so that it does not run into the next."""
    texts = list(dict.fromkeys(line.text for line in lines))
    return " ".join([*(f"{text}." if text[-1].isalnum() else text for text in texts[:-1]), *texts[-1:]])


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", normalise(text))


def _touched(quote: str, among: Sequence[Sentence]) -> list[Sentence]:
    """Return the sentences that a quote overlaps. Case and punctuation do not count, and an ellipsis is anything."""
    if exact := [sentence for sentence in among if sentence.text == quote]:
        return exact[:1]
    letters = [_letters(sentence.text) for sentence in among]
    whole, spans, at = "".join(letters), [], 0
    for piece in filter(None, map(_letters, _ELLIPSIS.split(quote)[:10])):
        if (start := whole.find(piece, at)) < 0:
            return []
        at = start + len(piece)
        spans.append((start, at))
    touched, left = [], 0
    for sentence, own in zip(among, letters, strict=True):
        if any(start < left + len(own) and left < end for start, end in spans):
            touched.append(sentence)
        left += len(own)
    return touched
