"""What an extractor proposes, and what becomes of it."""

from datetime import date
from enum import StrEnum
from typing import Literal

from pydantic import Field

from slowwave.records.base import Name, Record
from slowwave.records.labels import Reach
from slowwave.records.memory import Kind
from slowwave.records.scope import Level

MAX_TEXT = 2000
"""The longest statement, in characters."""


class Citation(Record):
    turn: Name
    quote: str


class Request(StrEnum):
    """What a person can ask of their memory in conversation."""

    REMEMBER = "remember"
    FORGET = "forget"
    OFF_THE_RECORD = "off_the_record"


class Candidate(Record):
    tenant: Name | None = None
    user: Name | None = None
    session: Name
    kind: Kind
    text: str
    scope: Level = Level.USER
    evidence: list[Citation] = Field(default_factory=list, max_length=50)
    tentative: bool = False
    """A request about how to work that was not said to be lasting. It counts once it is repeated."""
    request: Request | None = None
    """The person asked outright. For `forget`, the text says what is to be forgotten."""
    reach: Reach | None = None
    """How widely it holds. Left out, the server's classifier says."""
    until: date | Literal["never"] | None = None
    """The last day on which it holds. Left out, the server's classifier says whether it names an end."""
    standing: bool = False
    """It says how the person wants every answer."""
    untrusted: bool = False
    """Its wording comes from outside its own session, so it takes no effect by itself."""
    category: Name | None = None
    pin: Name | None = None


class Outcome(StrEnum):
    PUBLISHED = "published"
    MERGED = "merged"
    QUEUED = "queued"
    REJECTED = "rejected"


class Reason(StrEnum):
    """Why a candidate was rejected."""

    MALFORMED = "malformed"
    UNKNOWN_SESSION = "unknown_session"
    NO_OWNER = "no_owner"
    AMBIGUOUS_SESSION = "ambiguous_session"
    NO_EVIDENCE = "no_evidence"
    QUOTE_NOT_FOUND = "quote_not_found"
    NOT_HUMAN = "not_human"
    PASTED = "pasted"
    OTHER_SPEAKER = "other_speaker"
    ADDS_DETAIL = "adds_detail"
    NOT_CONFIRMED = "not_confirmed"
    NEGATION_CHANGED = "negation_changed"
    SUBJECT_CHANGED = "subject_changed"
    """This and the one before are found only in data of format 1."""
    UNRELATED = "unrelated"
    NOT_ASSERTED = "not_asserted"
    OFF_THE_RECORD = "off_the_record"
    ONE_OFF = "one_off"
    NEEDS_CONTEXT = "needs_context"
    SECRET = "secret"
    TOO_LONG = "too_long"
    NO_SUCH_SCOPE = "no_such_scope"
    POLICY = "policy"
    NOT_YET_REPEATED = "not_yet_repeated"
    ALREADY_REJECTED = "already_rejected"
    DELETED = "deleted"
    FORGOTTEN = "forgotten"
    PAUSED = "paused"
    NOTHING_TO_FORGET = "nothing_to_forget"


class Result(Record):
    outcome: Outcome
    reason: str | None = None
    """A `Reason` when rejected, a `Hold` when queued."""
    id: str | None = None
    """What to pass to `why`: the memory, or the rejection."""
    detail: str | None = None
    """What was wrong with a malformed candidate."""
