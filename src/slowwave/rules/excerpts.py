"""A piece of evidence among the turns around it, as far as the reader may see them."""

from collections.abc import Container
from itertools import pairwise
from typing import Literal

from pydantic import Field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record
from slowwave.records.memory import Evidence, Memory
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.rules.access import allows
from slowwave.rules.routing import sensitivity_of
from slowwave.text.pasted import pasted_spans

_BEFORE, _AFTER = 2, 1
_AROUND = 320
"""How many characters are shown of a turn, or on each side of the cited words."""


class Part(Record):
    text: str
    mark: Literal["cited", "pasted"] | None = None


class ShownTurn(Record):
    id: str
    author: Author
    name: str | None = None
    parts: list[Part] = Field(default_factory=list)
    """Empty when the turn lies above the reader's ceiling."""


class Excerpt(Record):
    evidence: Evidence
    turns: list[ShownTurn] = Field(default_factory=list)
    """Empty when the session is gone, or is private to its user."""
    private: bool = False
    """The session is stored, and the reader's grants do not reach into it."""


def excerpt(
    caller: Caller, memory: Memory, piece: Evidence, session: Session | None, withheld: Container[str | None]
) -> Excerpt:
    """Return a piece among its turns, less the `withheld` ones. That needs a right to the user's own memory."""
    if session is None or not piece.quote:
        return Excerpt(evidence=piece)
    at = next((index for index, turn in enumerate(session.turns) if turn.id == piece.turn), None)
    scope = session.scope if at is None else session.as_at(session.turns[at]).scope
    if caller.agent or not allows(caller, Right.LIST, scope, memory.clearance):
        return Excerpt(evidence=piece, private=True)
    if at is None or piece.quote not in session.turns[at].text:
        return Excerpt(evidence=piece)
    near = session.turns[max(0, at - _BEFORE) : at + _AFTER + 1]
    return Excerpt(
        evidence=piece,
        turns=[_shown(caller, session.as_at(turn).scope, turn, piece, turn.id in withheld) for turn in near],
    )


def _shown(caller: Caller, scope: Scope, turn: Turn, piece: Evidence, withheld: bool) -> ShownTurn:
    cited = turn.id == piece.turn
    if not withheld and allows(caller, Right.LIST, scope, sensitivity_of(turn.text)):
        parts = _parts(turn, _place(turn, piece) if cited else (0, 0))
    else:
        parts = [Part(text=piece.quote, mark="cited")] if cited else []
    return ShownTurn(id=turn.id, author=turn.author, name=turn.name, parts=parts)


def _place(turn: Turn, piece: Evidence) -> tuple[int, int]:
    """Return the start and end of the cited sentence in its turn."""
    start = turn.text.find(piece.quote, max(0, piece.span[1] - len(piece.quote)) if piece.span else 0)
    start = start if start >= 0 else turn.text.index(piece.quote)
    return start, start + len(piece.quote)


def _parts(turn: Turn, cited: tuple[int, int]) -> list[Part]:
    first, last = max(0, cited[0] - _AROUND), min(len(turn.text), cited[1] + _AROUND)
    pasted = pasted_spans(turn.text) if turn.author is Author.HUMAN else []
    cuts = sorted({first, last, *(cut for span in (cited, *pasted) for cut in span if first < cut < last)})
    parts = [Part(text="… ")] if first > 0 else []
    for start, end in pairwise(cuts):
        parts.append(Part(text=turn.text[start:end]))
        if cited[0] <= start < cited[1]:
            parts[-1].mark = "cited"
        elif any(opening <= start < closing for opening, closing in pasted):
            parts[-1].mark = "pasted"
    if last < len(turn.text):
        parts.append(Part(text=" …"))
    return parts or [Part(text="")]
