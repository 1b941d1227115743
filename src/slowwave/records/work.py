"""The pipeline's bookkeeping, and the messages between a worker and the server."""

from collections import Counter
from enum import StrEnum
from secrets import token_hex

from pydantic import ConfigDict, Field

from slowwave.records.base import Name, PartitionId, Record, Strict, Time, now
from slowwave.records.candidate import Candidate, Outcome, Reason
from slowwave.records.extraction import (
    Answer,
    Bookmark,
    Budget,
    Extraction,
    ModelSettings,
    PendingSession,
    Price,
    Questions,
    Spend,
    Steering,
)
from slowwave.records.session import Session


class State(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    EMPTY = "empty"
    FAILED = "failed"
    SET_ASIDE = "set_aside"
    """It failed too often, and waits for the operator to retry it."""
    UNOWNED = "unowned"


class SessionState(Record):
    """How far the pipeline has got with a session. It outlives the session's text."""

    id: str
    partition: PartitionId
    alias: str
    """A keyed hash of tenant and session id, for look-ups that name no user."""
    unowned: str | None = None
    """The id that it has when its trace is read with no owner."""
    assigned: bool = False
    """It waited for an owner, and was given this one."""
    tenant: str
    user: str | None
    session: str
    state: State = State.WAITING
    source: str | None = None
    from_customer: bool = False
    seen: list[str] = Field(default_factory=list)
    """The mark of every turn ever taken in, so that none is taken in twice."""
    revision: str = Field(default_factory=lambda: token_hex(4))
    """It changes when stored words are removed, which voids what a worker made of them."""
    scrubbed: bool = False
    """Some of its words were forgotten."""
    posted: bool = False
    turns: int = 0
    extracted: int = 0
    """How many of the stored turns have been extracted."""
    bookmark: Bookmark | None = None
    fruitful: bool = False
    attempts: int = 0
    cause: str | None = None
    failed_at: Time | None = None
    run: str | None = None
    pin: str | None = None
    ended_at: Time | None = None
    received_at: Time = Field(default_factory=now)

    @property
    def key(self) -> str:
        """What a worker knows the session by."""
        return f"{self.id}.{self.revision}"


class Transcript(Record):
    """A session's redacted text, under the id of its `SessionState`."""

    id: str
    partition: PartitionId
    session: Session
    pending: dict[str, Extraction] = Field(default_factory=dict)
    """By pin, an extraction that is paid for and waits for a model's answers."""


class CachedAnswer(Record):
    id: str
    partition: PartitionId
    tenant: str
    answer: Answer
    replay: bool = False
    """It belongs to the tenant's pending replay, and goes if that is discarded."""
    at: Time = Field(default_factory=now)


class Rejection(Record):
    model_config = ConfigDict(serialize_by_alias=True)

    id: str
    partition: PartitionId = Field(serialization_alias="shelf")
    tenant: str
    user: str | None
    candidate: Candidate
    reason: Reason
    at: Time = Field(default_factory=now)


class Tombstone(Record):
    """What remains of something forgotten or erased: keyed hashes and times."""

    model_config = ConfigDict(frozen=True)

    id: str
    partition: PartitionId
    hashes: list[str] = Field(default_factory=list)
    since: Time | None = None
    until: Time | None = None


class Delivery(Strict):
    sessions: list[Session]
    source: Name | None = None
    customers: bool = False
    """The speakers are customers, whose proposals stay out of the staff's queue."""
    trigger: bool = False
    """Consolidate them straight away."""


class Intake(Record):
    stored: int = 0
    """Sessions that were new or had new turns."""
    unchanged: int = 0
    unowned: int = 0
    """Of those stored, how many wait for an owner."""
    silenced: int = 0
    """Turns that were not stored, since they may have been said during a pause or before an erasure."""


class SourceCursor(Record):
    """How much of a source has been stored."""

    id: str
    files: list[str] = Field(default_factory=list)
    """A hash of the path, size and time of each file that was read whole."""
    busy: dict[str, float] = Field(default_factory=dict)
    """By a hash of its path, since when a file has never been found idle."""
    watermark: Time | None = None


class SessionCounts(Record):
    done: int = 0
    empty: int = 0
    failed: int = 0
    waiting: int = 0
    unowned: int = 0
    """Of those waiting, how many wait for an owner."""


class Tally(Record):
    sessions: SessionCounts = Field(default_factory=SessionCounts)
    candidates: Counter[Outcome] = Field(default_factory=lambda: Counter(dict.fromkeys(Outcome, 0)))
    reasons: Counter[str] = Field(default_factory=Counter)
    """Rejections by reason."""
    consolidated: int = 0
    """How many fewer proposals wait, since they were merged."""
    hidden: int = 0
    """Memories that were hidden because their person asked that they be forgotten."""
    unreadable: int = 0
    """Sessions in a language that only a model would read."""


class RunRequest(Strict):
    trigger: Name = "manual"
    posted_only: bool = False
    user: Name | None = None
    """Take only this user's sessions, in the default tenant."""
    pin: Name | None = None


class Run(Tally):
    id: str
    trigger: str
    posted_only: bool = False
    partition: str | None = None
    """Opaque: the one user whose sessions it takes, if it is so limited."""
    started_at: Time = Field(default_factory=now)
    ended_at: Time | None = None
    pin: str | None = None
    model: Spend = Field(default_factory=Spend)
    stopped: str | None = None
    """Why it ended before the work did."""
    tenants: dict[str, Tally] = Field(default_factory=dict)
    """Each tenant's share, by the tenant's opaque id."""


class TenantSettings(Record):
    model: ModelSettings
    daily: Budget
    own_endpoint: bool
    """Its table says where its text goes, which a run over all tenants must not change."""


class Settings(Record):
    """What a worker needs of the server's configuration."""

    model: ModelSettings
    budget: Budget = Field(default_factory=Budget)
    """The most that this run may spend."""
    daily: Budget = Field(default_factory=Budget)
    """The daily cap, which the server enforces."""
    sources: dict[str, Steering] = Field(default_factory=dict)
    """By name, the sources that steer the model in a way of their own."""
    prices: dict[str, Price] = Field(default_factory=dict)
    tenants: dict[str, TenantSettings] = Field(default_factory=dict)
    """Those with settings of their own."""
    revision: str | None = None
    """Which configuration these come from. A run fetches them again when it changes."""

    def of(self, tenant: str | None) -> "Settings":
        """Return the settings for one tenant's text, or with None the shared ones."""
        own = self.tenants.get(tenant or "")
        changed = {"model": own.model, "daily": self.daily.within(own.daily)} if own else {}
        return self.model_copy(update={"tenants": {}, **changed})


class DueTenant(Record):
    tenant: str
    held: bool = False
    """The daily cap would refuse its next call."""
    left: dict[str, float] = Field(default_factory=dict)
    """What it can expect of each limit of the daily cap."""


class DueTenants(Record):
    tenants: list[DueTenant]
    """In the order in which to serve them."""
    revision: str


class ClaimRequest(Strict):
    """Whose sessions a worker asks for, having chosen the extractor that may read them."""

    tenants: list[Name] | None = None
    """In order of preference. Default: the caller's."""
    user: Name | None = None
    """Only this user's, in the default tenant."""
    pin: Name | None = None
    """Default: the run's."""
    tail: bool = False
    """Leave out the turns that a session's bookmark stands in for."""


class Release(Strict):
    """A worker cannot use a tenant's model, and gives back what it holds."""

    lease: str | None = None
    model: Name
    cause: str = Field(max_length=2000)


class Claim(Record):
    lease: str | None = None
    """None when there is nothing to take."""
    sessions: list[PendingSession] = Field(default_factory=list)
    busy: bool = False
    """Others hold work that may come back."""


class Backlog(Record):
    sessions: list[PendingSession] = Field(default_factory=list)
    next: str | None = None


class Answers(Strict):
    """What a model has answered so far. It is sent again, grown, until the server has no more questions."""

    pin: Name
    given: list[Answer] = Field(default_factory=list)
    final: bool = False
    """No more will come, so what still needs an answer waits."""


class PageAnswers(Answers):
    """Answers for one page of some larger work."""

    after: str = ""


class PageQuestions(Record):
    questions: Questions = Field(default_factory=Questions)
    next: str | None = None
    """Where the next page starts, once this one has no more questions."""


class Submission(Strict):
    lease: str
    extractions: list[Extraction] = Field(default_factory=list)
    answers: Answers | None = None
    """None when there is no model: only a person's own sentences pass, and the built-in judge decides."""
    spend: Spend = Field(default_factory=Spend)
    """All that the run has spent so far."""
    pin: Name | None = None
    """The extractor's. Default: the run's."""


class Ending(Strict):
    spend: Spend = Field(default_factory=Spend)
    stopped: str | None = None
