"""A person's own words, cut into the units that history search returns."""

import re
import textwrap
from collections.abc import Iterator

from pydantic import Field

from slowwave.records.base import Record, Time
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session
from slowwave.text.sentences import own_sentences

_LONGEST = 800
"""In characters. The default embedder reads little further."""
_LETTER = re.compile(r"[^\W_]")
_QUOTE_END = 40


class Passage(Record):
    session: str
    turn: str
    text: str
    said_at: Time | None = None
    speaker: str | None = None
    superseded: bool = False
    position: int = 0
    """The turn's index in its session."""
    scope: Scope | None = Field(default=None, exclude=True)
    """Where it was said, if that is not its session's scope."""


def passages_of(session: Session) -> Iterator[Passage]:
    for position, turn in enumerate(session.turns):
        if turn.author is Author.HUMAN:
            for text in _split(turn.text):
                yield Passage(
                    session=session.id,
                    turn=turn.id,
                    text=text,
                    said_at=session.time_of(turn),
                    speaker=turn.name,
                    position=position,
                    scope=turn.place and session.as_at(turn).scope,
                )


def overlaps(quote: str, passage: Passage) -> bool:
    """Return whether a passage holds a part of a quote, which may run over several passages."""
    quote = " ".join(quote.split())
    return quote[:_QUOTE_END] in passage.text or quote[-_QUOTE_END:] in passage.text or passage.text in quote


def _split(text: str) -> Iterator[str]:
    """Yield the turn without what was pasted into it: whole if it is short, else cut between sentences."""
    passage = ""
    for piece in _own_pieces(text):
        if passage and len(passage) + len(piece) > _LONGEST:
            yield from _wrap(passage)
            passage = ""
        passage += piece
    yield from _wrap(passage)


def _own_pieces(text: str) -> Iterator[str]:
    """Yield the person's own sentences, and the spaces, bullets and emoji between them."""
    at = 0
    for sentence in own_sentences(text):
        yield _filler(text[at : sentence.start]) + sentence.text
        at = sentence.end
    if at:
        yield _filler(text[at:])


def _filler(gap: str) -> str:
    return " " if _LETTER.search(gap) else re.sub(r"\s+", " ", gap)


def _wrap(text: str) -> list[str]:
    line = " ".join(text.split())
    lines = textwrap.wrap(line, _LONGEST, break_on_hyphens=False) if len(line) > _LONGEST else [line]
    return [line for line in lines if _LETTER.search(line)]
