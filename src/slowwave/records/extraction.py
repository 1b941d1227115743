"""What passes between a worker and an extractor."""

from datetime import date
from enum import StrEnum
from typing import Annotated

from pydantic import (
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    field_validator,
)

from slowwave.records.base import Record, Strict
from slowwave.records.candidate import Candidate, Request
from slowwave.records.labels import Labels
from slowwave.records.memory import Basis, Kind
from slowwave.records.session import Author, Session

Category = Annotated[str, StringConstraints(pattern=r"^\w[\w -]{0,63}$")]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_]*$")]
"""The name of an environment variable."""

_RESERVED_PARAMETERS = {
    "model",
    "custom_llm_provider",
    "api_base",
    "api_key",
    "messages",
    "tools",
    "stream",
    "n",
    "timeout",
    "max_retries",
    "num_retries",
    "fallbacks",
    "drop_params",
    "max_completion_tokens",
}
"""These have a setting of their own, hold a secret, or would make requests that the budget does not see."""


class Steering(Strict):
    """What the operator wants a model to keep. It shapes the extraction prompt and nothing after it."""

    instructions: Annotated[str, StringConstraints(max_length=4000)] | None = None
    categories: dict[Category, Annotated[str, StringConstraints(max_length=500)]] = Field(
        default_factory=dict, max_length=50
    )
    """Each category's name, and what belongs in it."""


class ModelSettings(Steering):
    name: str | None = None
    """A LiteLLM model name. Without one, the built-in extractor runs."""
    api_base: str | None = None
    api_key_env: Variable | None = None
    """The variable that holds the API key, if not the provider's usual one. An empty name sends no key."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Further arguments for LiteLLM's `completion`, such as `reasoning_effort`. The checker does not get them."""
    checker: str | None = None
    """The model that checks and judges statements, if not the one that extracts them."""
    checker_api_base: str | None = None
    checker_api_key_env: Variable | None = None
    concurrency: PositiveInt = 8
    timeout_seconds: PositiveFloat = 120
    retries: NonNegativeInt = 3
    window_tokens: PositiveInt = 9000

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if reserved := parameters.keys() & _RESERVED_PARAMETERS:
            raise ValueError(f"{min(reserved)} cannot be set here")
        if not (isinstance(cap := parameters.get("max_tokens", 1), int) and cap > 0):
            raise ValueError("max_tokens must be a positive whole number")
        return parameters

    @property
    def checking(self) -> "ModelSettings":
        """The settings of the model that checks. It shares the address only with a model of the same provider."""
        if not (self.name and self.checker):
            return self
        same_provider = _provider(self.checker) == _provider(self.name)
        api_base = self.checker_api_base or (self.api_base if same_provider else None)
        key = self.checker_api_key_env
        if key is None and same_provider and api_base == self.api_base:
            key = self.api_key_env
        return self.model_copy(
            update={"name": self.checker, "api_base": api_base, "api_key_env": key, "parameters": {}}
        )

    @property
    def names(self) -> list[str]:
        """The models that are called."""
        return [name for name in (self.name, self.checker) if name and self.name]

    @property
    def chooses_endpoint(self) -> bool:
        """Whether a tenant's table says where its text goes, or with which key."""
        return any(field.startswith(("name", "api_", "checker")) for field in self.model_fields_set)

    def inheriting(self, shared: "ModelSettings") -> "ModelSettings":
        """Return a tenant's settings, with the shared ones where it leaves them out.

        An address stays with its provider, and a key with its address. A tenant with a model or address of its
        own inherits no checker, since that would send its text somewhere else.
        """
        own = self.model_dump(exclude_unset=True)
        base = shared.model_dump()
        name = own["name"] = None if self.name == "builtin" else self.name or shared.name
        if _provider(name) != _provider(shared.name):
            base |= {"api_base": None, "api_key_env": None}
        if "api_base" in own and (self.api_base or None) != base["api_base"]:
            base |= {"api_key_env": "" if self.api_base else None, "parameters": {}}
        if name != shared.name:
            base["parameters"] = {}
        if self.model_fields_set & {"name", "api_base", "checker"}:
            base |= {"checker": None, "checker_api_base": None, "checker_api_key_env": None}
        beside_model = self.api_base if _provider(self.checker) == _provider(name) else None
        if self.checker_api_base and self.checker_api_base not in (beside_model, base["checker_api_base"]):
            base["checker_api_key_env"] = ""
        merged = base | own
        return ModelSettings(**merged | {"api_base": merged["api_base"] or None})


def _provider(model: str | None) -> str | None:
    return model and model.partition("/")[0]


class Budget(Strict):
    """The most that may be spent: in a day as it is configured, and in one run as a command's flags give it."""

    max_calls: NonNegativeInt | None = None
    max_tokens: NonNegativeInt | None = None
    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """In US dollars."""

    @property
    def limits(self) -> dict[str, float]:
        """The limits that are set, by name."""
        return {name: limit for name, limit in vars(self).items() if limit is not None}

    def within(self, other: "Budget") -> "Budget":
        """Return the lower of each limit."""
        own, others = self.limits, other.limits
        return Budget(**own | {name: min(limit, own.get(name, limit)) for name, limit in others.items()})


class Price(Strict):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, le=10**9)
    output: float = Field(ge=0, le=10**9)


class Spend(Record):
    calls: int = Field(default=0, ge=0, le=10**15)
    prompt_tokens: int = Field(default=0, ge=0, le=10**15)
    completion_tokens: int = Field(default=0, ge=0, le=10**15)
    cost: float | None = None
    """In US dollars; None where no price is known."""

    @property
    def amounts(self) -> dict[str, float]:
        """What it takes of each limit of a `Budget`."""
        tokens = self.prompt_tokens + self.completion_tokens
        return {"max_calls": self.calls, "max_tokens": tokens, "max_cost": self.cost or 0}

    def __add__(self, other: "Spend") -> "Spend":
        costs = [spend.cost for spend in (self, other) if spend.cost is not None]
        return Spend(
            calls=self.calls + other.calls,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            cost=sum(costs) if costs else None,
        )


class Bookmark(Record):
    """A turn of the person's and what held as it began, so that the turns before it need not be classified again."""

    position: NonNegativeInt = 0
    pretending: bool = False
    """The person was speaking as somebody else."""
    announced: bool = False
    """They had said that a text to work on would follow."""

    def moved(self, turns: int) -> "Bookmark":
        return self.model_copy(update={"position": self.position + turns})


class Extraction(Record):
    """What came of turns `start` up to `end`, which is short of the last when a budget or a failure cut in."""

    key: str
    start: NonNegativeInt
    end: NonNegativeInt
    candidates: list[Candidate] = Field(default_factory=list)
    secrets: list[str] = Field(default_factory=list)
    """Secrets that the model noticed in the session, to be blanked there."""
    unreadable: bool = False
    """The turns are in a language that the built-in extractor does not read."""
    failure: str | None = None
    """Why the turns from `end` on could not be read. It quotes neither the session nor the reply."""
    outage: bool = False
    """The failure was the provider's, and cost nothing."""
    bookmark: Bookmark | None = None


class PendingSession(Record):
    """A stored, redacted session whose turns from `start` on await extraction."""

    key: str
    session: Session
    start: int = 0
    source: str | None = None
    extraction: Extraction | None = None
    """What an earlier run with the same pin extracted, and could not finish checking."""
    bookmark: Bookmark | None = None
    skipped: int = 0
    """How many of the first turns are left out. `start` and `bookmark` count from the first that is here."""

    def placed(self, extraction: Extraction) -> Extraction:
        """Return what was extracted from these turns, with its positions in the whole session."""
        start, end, bookmark = (
            extraction.start + self.skipped,
            extraction.end + self.skipped,
            extraction.bookmark,
        )
        return extraction.model_copy(
            update={"start": start, "end": end, "bookmark": bookmark and bookmark.moved(self.skipped)}
        )


class Verdict(StrEnum):
    SAME = "same"
    CONFLICT = "conflict"
    UNRELATED = "unrelated"
    UNSURE = "unsure"


class Question(Record):
    """Something that the server needs a model to decide."""

    id: str
    """A keyed hash of the pin and of all that is asked."""
    audience: str
    """Opaque. Questions of different audiences belong to different people and never share a prompt."""
    text: str


class CitedLine(Record):
    author: Author
    name: str | None = None
    text: str
    day: date | None = None


class CheckQuestion(Question):
    """Whether these lines, and nothing else, bear out a statement on its basis."""

    kind: Kind
    basis: Basis
    request: Request | None = None
    until: date | None = None
    lines: list[CitedLine]


class JudgeQuestion(Question):
    """Which of its nearest memories a statement repeats or replaces, or which a request to forget names."""

    key: str
    neighbours: dict[str, str]
    """Their texts, by key. A key is a keyed hash of a text."""
    forget: bool = False


class MergeQuestion(Question):
    """Which of one scope's proposals can become one. Its `text` is empty."""

    proposals: list[str]
    approved: list[str]


class Merge(Record):
    proposals: list[NonNegativeInt]
    """Indexes into the question's proposals."""
    approved: NonNegativeInt | None = None
    """The approved rule that says them already. Otherwise they become `text`."""
    text: str = ""


class Questions(Record):
    checks: list[CheckQuestion] = Field(default_factory=list)
    comparisons: list[JudgeQuestion] = Field(default_factory=list)
    merges: list[MergeQuestion] = Field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.checks or self.comparisons or self.merges)


class Answer(Record):
    """A model's answer to the question with this id. Only merges hold text, and they are not cached."""

    id: str
    confirmed: bool = False
    hearsay: bool = False
    """A part of the statement is known only from the assistant's account."""
    labels: Labels = Field(default_factory=Labels)
    verdicts: dict[str, Verdict] = Field(default_factory=dict)
    """By the other text's key. A text that is left out is unrelated."""
    merges: list[Merge] = Field(default_factory=list)
    failure: str | None = None
    outage: bool = False
