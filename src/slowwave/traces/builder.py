"""Builds a session from the messages that a reader finds, and joins each tool call to its result."""

from collections import deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import ValidationError

from slowwave.errors import Invalid
from slowwave.records.base import explain
from slowwave.records.session import Author, Session, Turn
from slowwave.text.redaction import redact
from slowwave.traces import limits
from slowwave.traces.messages import MessagePart, ToolCall, distrusted, read_message, text_of
from slowwave.traces.tools import arguments_line, reports_failure
from slowwave.traces.values import Json, as_name, clipped, safe
from slowwave.traces.wrappers import typed_text

_ID_CHARACTERS = 1000
_UNKNOWN_CALL = ToolCall(None, None, None)
_WITHOUT_RESULT = "#call-"


class _OpenCall(NamedTuple):
    call: ToolCall
    turn_id: str
    at: datetime | None
    position: int
    """How many turns came before it."""


class SessionBuilder:
    """Collects the turns of one session.

    A tool call becomes a turn where its result stands, so a trace that grows never gives it twice.
    A call with no result becomes a turn once the assistant has moved on. With `split_replies`, one reply
    may span several messages, so that is certain only when the person has spoken in between.
    """

    def __init__(self, *, split_replies: bool = False) -> None:
        self.turns: list[Turn] = []
        self.interrupted = False
        """Makes the next human turn a correction."""
        self.cited_names: dict[str, str | None] = {}
        """By turn id, the tool that each result names or cites, before results are matched by their order."""
        self._split_replies = split_replies
        self._ids: dict[str, int] = {}
        self._calls: dict[str | None, ToolCall] = {}
        self._open: deque[_OpenCall] = deque(maxlen=limits.OPEN_CALLS)
        self._without_result: dict[int, list[Turn]] = {}
        self._corrected: dict[str, Turn] = {}
        self._last_human = -1
        self._utc_offset: timedelta | None = None

    def add_message(self, id: str, message: Json, at: datetime | None, *, trusted: bool = True) -> None:
        parts, calls = read_message(message)
        self.add(id, parts if trusted else distrusted(parts), at, calls)

    def add(
        self, id: str, parts: list[MessagePart], at: datetime | None, calls: Sequence[ToolCall] = ()
    ) -> list[Turn]:
        """Add one message and return its turns. What the person typed in it is one turn, which keeps the plain id."""
        if len(self.turns) + len(parts) > limits.TURNS:
            raise Invalid(f"a session has more than {limits.TURNS:,} turns, which is the limit")
        parts = _joined(parts)
        self._utc_offset = (at and at.utcoffset()) or self._utc_offset
        authors = [part.author for part in parts]
        if Author.ASSISTANT in authors and Author.TOOL not in authors:
            self._close_calls()
        self.note_calls(calls)
        position = len(self.turns) + len(parts)
        for n, call in enumerate(calls):
            opened = _OpenCall(call, f"{id[: _ID_CHARACTERS // 2]}{_WITHOUT_RESULT}{n}", at, position)
            if call.failed is None:
                self._open.append(opened)
            else:
                self._add_without_result(opened, failed=call.failed)
        main = authors.index(Author.HUMAN) if Author.HUMAN in authors else 0
        added: list[Turn] = []
        for n, part in enumerate(parts):
            turn = self._turn(id if n == main else f"{id}#{n}", part, at)
            if turn.author is Author.HUMAN:
                typed = typed_text(turn.text, added)
                turn.scripted = part.scripted and bool(typed)
                self.correct(
                    turn, Author.HUMAN if typed and not part.scripted else Author.INJECTED, typed or turn.text
                )
            self.turns.append(turn)
            added.append(turn)
        return added

    def add_call(
        self,
        id: str,
        name: object,
        arguments: object,
        result: object,
        at: datetime | None,
        *,
        failed: bool | None = None,
    ) -> None:
        """Add a tool call that is recorded together with its result."""
        self.add(
            id,
            [MessagePart(Author.TOOL, text_of(result), as_name(name), failed=failed, arguments=arguments)],
            at,
        )

    def correct(self, turn: Turn, author: Author, text: str) -> None:
        """Give a turn another author or text in the session. `turns` keeps it as format 1 read it."""
        if (author, text) != (turn.author, turn.text):
            formerly = turn.author, redact(turn.text) if turn.author is Author.HUMAN else ""
            self._corrected[turn.id] = turn.model_copy(
                update={"author": author, "text": text, "formerly": formerly}
            )

    def note_calls(self, calls: Iterable[ToolCall]) -> None:
        """Remember calls for the results that cite them. A result that cites none gets the last one's name."""
        for call in calls:
            self._calls[call.id] = call
            self._calls[None] = ToolCall(None, call.name, None)

    def drop_open_calls(self) -> None:
        self._open.clear()

    def session(self, format: str, **fields: Any) -> Session:
        ended_at = fields.pop("ended_at", None) or max((t.at for t in self.turns if t.at), default=None)
        offset = self._utc_offset or (ended_at and ended_at.utcoffset()) or timedelta()
        fields["utc_offset"] = int(offset / timedelta(minutes=1))
        turns = list(self._without_result.get(0, ()))
        for position, turn in enumerate(self.turns, 1):
            turns += [self._corrected.get(turn.id, turn), *self._without_result.get(position, ())]
        try:
            return Session(format=format, turns=turns, ended_at=ended_at, **fields)
        except ValidationError as error:
            raise Invalid(explain(error.errors())) from None

    def _turn(self, id: str, part: MessagePart, at: datetime | None) -> Turn:
        text = safe(part.text if part.author in (Author.HUMAN, Author.ASSISTANT) else clipped(part.text))
        turn = Turn(id=self._unique(id), author=part.author, text=text, at=at, name=part.name)
        if part.author is Author.HUMAN:
            turn.correction, self.interrupted = part.correction or self.interrupted, False
            self._last_human = len(self.turns)
        elif part.author is Author.TOOL:
            cited = self._calls.get(part.call, _UNKNOWN_CALL)
            self.cited_names[turn.id] = part.name or cited.name
            call = self._take_open_call(part) or cited
            turn.name = part.name or call.name
            turn.arguments = arguments_line(part.arguments or call.arguments)
            turn.failed = reports_failure(part.text) if part.failed is None else part.failed
        return turn

    def _take_open_call(self, result: MessagePart) -> ToolCall | None:
        """Find a result's call by its id, or else take the oldest open call of that tool."""
        for opened in self._open:
            call = opened.call
            by_id = call.id and result.call
            if (by_id and call.id == result.call) or (not by_id and result.name in (None, call.name)):
                self._open.remove(opened)
                self._forget_arguments(call)
                return call
        return None

    def _close_calls(self) -> None:
        """Stop waiting for results. A call that the person cut off counts as failed."""
        while self._open and (not self._split_replies or self._open[0].position <= self._last_human):
            opened = self._open.popleft()
            following = (self.turns[n].author for n in range(opened.position, len(self.turns)))
            speaker = next((by for by in following if by in (Author.HUMAN, Author.ASSISTANT)), None)
            self._add_without_result(opened, failed=speaker is Author.HUMAN)

    def _add_without_result(self, opened: _OpenCall, *, failed: bool) -> None:
        turn = Turn(
            id=self._unique(opened.turn_id),
            author=Author.TOOL,
            text="",
            at=opened.at,
            name=opened.call.name,
            arguments=arguments_line(opened.call.arguments),
            failed=failed,
        )
        self._without_result.setdefault(opened.position, []).append(turn)
        self._forget_arguments(opened.call)

    def _forget_arguments(self, call: ToolCall) -> None:
        """Keep a late or second result from repeating its call."""
        if call.id:
            self._calls[call.id] = call._replace(arguments=None)

    def _unique(self, id: str) -> str:
        unique = id = id[:_ID_CHARACTERS] or "-"
        while unique in self._ids:
            self._ids[id] += 1
            unique = f"{id}~{self._ids[id]}"
        self._ids[unique] = 1
        return unique


def lacks_result(turn: Turn) -> bool:
    return turn.author is Author.TOOL and _WITHOUT_RESULT in turn.id


def _joined(parts: list[MessagePart]) -> list[MessagePart]:
    """Join the person's parts of one message into one, and likewise the assistant's."""
    for author in (Author.HUMAN, Author.ASSISTANT):
        own = [part for part in parts if part.author is author]
        if len(own) > 1:
            whole = own[0]._replace(text="\n\n".join(part.text for part in own))
            at = parts.index(own[0])
            parts = [*parts[:at], whole, *(part for part in parts[at:] if part.author is not author)]
    return parts
