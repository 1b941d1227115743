"""A case: steps that are played in order, and what should hold along the way."""

from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from slowwave.evals.phrases import Phrase, Phrases
from slowwave.records.base import Name, Strict, Time
from slowwave.records.memory import Kind
from slowwave.records.scope import Context, Level


class Score(StrEnum):
    PRECISION = "precision"
    RECALL = "recall"
    RETRIEVAL = "retrieval"
    FALSE_MEMORIES = "false_memories"
    ISOLATION = "isolation"
    CONFLICTS = "conflicts"
    DELETION = "deletion"
    PROCEDURES = "procedures"
    OUTCOME = "outcome"
    NO_MEMORY = "no_memory"


GUARDS = (Score.FALSE_MEMORIES, Score.ISOLATION, Score.CONFLICTS, Score.DELETION, Score.PROCEDURES)
"""These count whole cases: one failed check fails its case."""


def _iso(value: object) -> datetime:
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError("write a date as 2025-03-01, or a time as 2025-03-01T10:00:00Z") from None


def _one_role(message: dict[str, str]) -> dict[str, str]:
    if len(message) != 1:
        raise ValueError("a message is one role and its text; start each with `- `")
    return message


When = Annotated[Time, BeforeValidator(_iso)]
CaseText = Annotated[str, Field(min_length=1)]
CaseMessage = Annotated[
    dict[Literal["user", "assistant", "tool", "system"], CaseText], AfterValidator(_one_role)
]


class StepContext(Context, Strict):
    user: Name = "ana"
    tenant: Name = "acme"

    @property
    def context(self) -> dict[str, Any]:
        return self.model_dump(include=set(Context.model_fields), exclude_none=True)


class Proposal(Strict):
    """A candidate that is sent whatever the extractor found."""

    text: CaseText
    quote: CaseText | None = None
    kind: Kind = Kind.FACT
    scope: Level = Level.USER
    invented: bool = False
    """The quote is in no message, on purpose."""


class Talk(StepContext):
    session: Annotated[list[CaseMessage], Field(min_length=1)]
    at: When | None = None
    keep: Phrases | None = None
    allow: Phrases = Field(default_factory=list)
    propose: list[Proposal] = Field(default_factory=list)

    def turn_of(self, proposal: Proposal) -> int | None:
        """Return the position of the first message that holds the proposal's quote."""
        quote = " ".join((proposal.quote or proposal.text).split())
        texts = (" ".join(text.split()) for message in self.session for text in message.values())
        return next((at for at, text in enumerate(texts) if quote in text), None)

    @model_validator(mode="after")
    def _quotes_are_found(self) -> Self:
        """Refuse a quote that no message holds, since the case would then pass for the wrong reason."""
        for number, proposal in enumerate(self.propose, 1):
            if self.turn_of(proposal) is None and not proposal.invented:
                raise ValueError(
                    f"no message holds the quote of candidate {number}; mend it, or add `invented: true`"
                )
        return self


class Remember(StepContext):
    remember: Annotated[
        list[CaseText], BeforeValidator(lambda text: [text] if isinstance(text, str) else text)
    ]
    until: When | None = None


class Forget(StepContext):
    forget: Phrase


class Approve(StepContext):
    approve: Phrase


class Reject(StepContext):
    reject: Phrase


class Erase(Strict):
    erase: Name
    tenant: Name = "acme"


class Replay(Strict):
    replay: Literal["sessions"]


class Ask(StepContext):
    ask: str
    finds: Phrases = Field(default_factory=list)
    hides: Phrases = Field(default_factory=list)
    nothing: bool = False
    answer: Phrase | None = None
    as_of: Annotated[date | None, BeforeValidator(lambda day: _iso(day).date())] = None
    history: bool = False
    key: Annotated[str | None, Field(pattern=r"^(user|agent):.+")] = None

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not (self.finds or self.hides or self.nothing or self.answer):
            raise ValueError("it checks nothing; add `finds`, `hides`, `nothing` or `answer`")
        if self.answer and (self.finds or self.nothing):
            raise ValueError("`answer` goes with `hides` only; ask again for `finds` or `nothing`")
        return self


class Stored(Strict):
    active: Phrases = Field(default_factory=list)
    inactive: Phrases = Field(default_factory=list)
    queued: Phrases = Field(default_factory=list)
    absent: Phrases = Field(default_factory=list)
    once: Phrases = Field(default_factory=list)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not any(phrases for _, phrases in self):
            raise ValueError("it checks nothing")
        return self


class Expect(Strict):
    expect: Stored
    tenant: Name = "acme"


_ACTIONS = ("session", "remember", "forget", "approve", "reject", "erase", "replay", "ask", "expect")


def _action(step: object) -> str | None:
    named = step if isinstance(step, dict) else getattr(step, "__dict__", ())
    return next((f"<{action}>" for action in _ACTIONS if action in named), None)


Step = Annotated[
    Annotated[Talk, Tag("<session>")]
    | Annotated[Remember, Tag("<remember>")]
    | Annotated[Forget, Tag("<forget>")]
    | Annotated[Approve, Tag("<approve>")]
    | Annotated[Reject, Tag("<reject>")]
    | Annotated[Erase, Tag("<erase>")]
    | Annotated[Replay, Tag("<replay>")]
    | Annotated[Ask, Tag("<ask>")]
    | Annotated[Expect, Tag("<expect>")],
    Discriminator(
        _action,
        custom_error_type="step",
        custom_error_message=f"a step needs one of {', '.join(_ACTIONS)}",
    ),
]


class Case(Strict):
    name: Name
    score: (
        Literal["retrieval", "false_memories", "isolation", "conflicts", "deletion", "procedures"] | None
    ) = None
    steps: Annotated[list[Step], Field(min_length=1, max_length=500)]

    @model_validator(mode="after")
    def _every_check_counts(self) -> Self:
        checks = any(
            isinstance(step, Expect) or (isinstance(step, Ask) and not step.answer) for step in self.steps
        )
        if checks and not self.score:
            raise ValueError("its `ask` and `expect` steps need a `score` to count towards")
        if self.score and not checks:
            raise ValueError("it has a `score`, but no `expect` step and no `ask` without an `answer`")
        if not self.scores:
            raise ValueError("it checks nothing; add `keep` to a session, or an `ask` or `expect` step")
        return self

    @property
    def scores(self) -> set[Score]:
        """The scores that it counts towards."""
        scores = {Score(self.score)} if self.score else set()
        for step in self.steps:
            if isinstance(step, Talk) and step.keep is not None:
                scores |= {Score.PRECISION, Score.RECALL}
            elif isinstance(step, Ask) and step.answer:
                scores |= {Score.OUTCOME, Score.NO_MEMORY}
        return scores
