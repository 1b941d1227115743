"""Builds a session from the parts that a reader finds."""

from datetime import datetime
from typing import Any

from pydantic import ValidationError

from slowwave.errors import Invalid
from slowwave.records.base import explain
from slowwave.records.session import Author, Session, Turn
from slowwave.traces import limits
from slowwave.traces.messages import Call, Part, distrusted, read_message
from slowwave.traces.values import Json, safe

_ID_CHARACTERS = 1000


class Transcript:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self.interrupted = False
        """Makes the next human turn a correction."""
        self._ids: dict[str, int] = {}
        self._tools: dict[str | None, str | None] = {}

    def add_message(self, id: str, message: Json, at: datetime | None, *, trusted: bool = True) -> None:
        parts, calls = read_message(message)
        self.add_calls(calls)
        self.add(id, parts if trusted else distrusted(parts), at)

    def add_calls(self, calls: list[Call]) -> None:
        """A result that cites no call answers the last one."""
        for call in calls:
            self._tools[call.id] = self._tools[None] = call.name

    def tool_of(self, part: Part) -> str | None:
        return part.name or self._tools.get(part.call)

    def add(self, id: str, parts: list[Part], at: datetime | None) -> None:
        """One message. What the person typed in it is one turn, which keeps the plain id."""
        if len(self.turns) + len(parts) > limits.TURNS:
            raise Invalid(f"a session has more than {limits.TURNS:,} turns, which is the limit")
        parts = _joined(parts) if len(parts) > 1 else parts
        main = next((n for n, part in enumerate(parts) if part.author is Author.HUMAN), 0)
        for n, part in enumerate(parts):
            self.turns.append(self._turn(id if n == main else f"{id}#{n}", part, at))

    def session(self, format: str, **fields: Any) -> Session:
        ended_at = fields.pop("ended_at", None) or max((t.at for t in self.turns if t.at), default=None)
        try:
            return Session(format=format, turns=self.turns, ended_at=ended_at, **fields)
        except ValidationError as error:
            raise Invalid(explain(error.errors())) from None

    def _turn(self, id: str, part: Part, at: datetime | None) -> Turn:
        author, correction = part.author, part.correction
        if author is Author.HUMAN:
            correction, self.interrupted = correction or self.interrupted, False
        text = safe(part.text if author in (Author.HUMAN, Author.ASSISTANT) else clipped(part.text))
        name = self.tool_of(part) if author is Author.TOOL else part.name
        return Turn(id=self._unique(id), author=author, text=text, at=at, name=name, correction=correction)

    def _unique(self, id: str) -> str:
        unique = id = id[:_ID_CHARACTERS] or "-"
        while unique in self._ids:
            self._ids[id] += 1
            unique = f"{id}~{self._ids[id]}"
        self._ids[unique] = 1
        return unique


def clipped(text: str) -> str:
    """Cut between words where possible, since half a credential would no longer be recognised as one."""
    if len(text) <= limits.CLIP:
        return text
    cut = max(text.rfind(gap, limits.CLIP // 2, limits.CLIP) for gap in ' \n",')
    return text[: cut if cut > 0 else limits.CLIP]


def _joined(parts: list[Part]) -> list[Part]:
    for author in (Author.HUMAN, Author.ASSISTANT):
        own = [part for part in parts if part.author is author]
        if len(own) > 1:
            whole = own[0]._replace(text="\n\n".join(part.text for part in own))
            at = parts.index(own[0])
            parts = [*parts[:at], whole, *(part for part in parts[at:] if part.author is not author)]
    return parts
