"""A finished session, whatever format it came in."""

from datetime import datetime, timedelta, timezone
from enum import StrEnum

from pydantic import Field

from slowwave.records.base import Name, Record, Time
from slowwave.records.scope import DEFAULT_TENANT, FIELDS, Context, Scope

BLOCK_TAG = "slowwave-memory"
"""The element that wraps recalled context, by which it is known when it comes back in a trace."""


class Author(StrEnum):
    HUMAN = "human"
    ASSISTANT = "assistant"
    TOOL = "tool"
    INJECTED = "injected"


class Turn(Record):
    id: Name
    """Unique in its session, and the same when a longer copy of the trace is read."""
    author: Author
    text: str
    at: Time | None = None
    name: str | None = None
    """Which of several people spoke, or which tool answered."""
    correction: bool = False
    """The person typed this while refusing or interrupting what the agent did."""
    arguments: str | None = None
    """For a tool turn, which is one call with its result as the text: the call's arguments, on one line."""
    failed: bool = False
    """The call ended in an error, or was refused."""
    scripted: bool = Field(default=False, exclude=True)
    """An injected turn that is a prompt which a program sent, perhaps for a person."""
    formerly: tuple[Author, str] | None = None
    """The author and text that an earlier version read, by which intake knows a turn that it has. Never stored."""
    echoes: list[tuple[int, int]] = Field(default_factory=list)
    """For the assistant: the spans that repeat a part of a tool's result that was too long to store."""
    forgotten: bool = False
    """Words were taken out of it, so no reply to it is stored."""
    place: Context | None = None
    """Where it was said, if its session's id was used again in another project, case, team or workspace."""


class Session(Context):
    id: Name
    tenant: Name | None = None
    format: str = "plain-chat"
    ended_at: Time | None = None
    utc_offset: int = Field(default=0, gt=-1440, lt=1440)
    """Minutes by which the person's clock was ahead of UTC, where the trace's times show it."""
    customers: bool = False
    """Its speakers are customers, whose proposals stay out of the staff's queue."""
    anonymous: bool = False
    """The trace gave it no id, so `id` is a hash of its content."""
    turns: list[Turn]
    metadata: dict[str, str] = Field(default_factory=dict)
    """The trace's own labels, from which a source can map context fields."""
    turn_metadata: dict[str, dict[str, str]] = Field(default_factory=dict, exclude=True)
    """By turn id, where the session joins traces whose labels disagree."""

    @property
    def scope(self) -> Scope:
        """All of its context, which a grant must cover to reach its words."""
        return Scope(
            tenant=self.tenant or DEFAULT_TENANT, **{field: getattr(self, field) for field in FIELDS}
        )

    def as_at(self, turn: Turn) -> "Session":
        """Return the session with the context in which a turn was said."""
        return self.model_copy(update=turn.place.model_dump(exclude_none=True)) if turn.place else self

    def time_of(self, turn: Turn) -> datetime | None:
        """Return when a turn was said, on the person's own clock."""
        time = turn.at or self.ended_at
        return time and time.astimezone(timezone(timedelta(minutes=self.utc_offset)))


class Problem(Record):
    """A file or line that could not be read. The message quotes none of its content."""

    path: str
    line: int | None = None
    message: str
    skipped: bool = False
    """Nothing is wrong with a trace: a folder held some other kind of file, or a line is being written."""

    def __str__(self) -> str:
        return f"{self.path}{f', line {self.line}' if self.line else ''}: {self.message}"
