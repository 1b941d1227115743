"""What passes between a worker and an extractor."""

from enum import StrEnum

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from slowwave.records.base import Record, Strict
from slowwave.records.candidate import Candidate
from slowwave.records.session import Session


class ModelSettings(Strict):
    name: str | None = None
    """A LiteLLM model name. Without one, the built-in extractor runs."""
    api_base: str | None = None
    concurrency: PositiveInt = 8
    timeout_seconds: PositiveFloat = 120
    retries: NonNegativeInt = 3
    window_tokens: PositiveInt = 6000


class Budget(Strict):
    """The most that one run may spend."""

    max_calls: NonNegativeInt | None = None
    max_tokens: NonNegativeInt | None = None
    max_cost: float | None = Field(default=None, ge=0)
    """In US dollars. It applies where the model's price is known."""


class Spend(Record):
    calls: int = Field(default=0, ge=0, le=10**15)
    prompt_tokens: int = Field(default=0, ge=0, le=10**15)
    completion_tokens: int = Field(default=0, ge=0, le=10**15)
    cost: float | None = None
    """In US dollars; None where no price is known."""

    def __add__(self, other: "Spend") -> "Spend":
        costs = [spend.cost for spend in (self, other) if spend.cost is not None]
        return Spend(
            calls=self.calls + other.calls,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            cost=sum(costs) if costs else None,
        )


class Unread(Record):
    """A stored, redacted session whose turns from `start` on await extraction."""

    key: str
    session: Session
    start: int = 0


class Extraction(Record):
    """What came of turns `start` up to `end`, which is short of the last when a budget or a failure cut in."""

    key: str
    start: NonNegativeInt
    end: NonNegativeInt
    candidates: list[Candidate] = Field(default_factory=list)
    failure: str | None = None
    """Why the turns from `end` on could not be read. It quotes neither the session nor the reply."""
    outage: bool = False
    """The failure was the provider's, and cost nothing."""


class Verdict(StrEnum):
    SAME = "same"
    CONFLICT = "conflict"
    UNRELATED = "unrelated"
    UNSURE = "unsure"


Verdicts = dict[str, Verdict | None]
"""By pair id. None stands for a call that failed."""


class Pair(Record):
    """Two statements of one scope, for a judge. Their order means nothing."""

    id: str
    shelf: str
    """Opaque. Pairs of different shelves belong to different people and never share a prompt."""
    first: str
    second: str
