"""A memory, with its evidence and history. A proposal is a memory that waits for review."""

from datetime import date, datetime, timedelta
from enum import StrEnum

from pydantic import Field, computed_field

from slowwave.records.base import Record, Time, now
from slowwave.records.enums import Kind as Kind
from slowwave.records.enums import Sensitivity as Sensitivity
from slowwave.records.enums import Status as Status
from slowwave.records.enums import Tier as Tier
from slowwave.records.metadata import Metadata
from slowwave.records.scope import Scope
from slowwave.records.session import Author

SHORT_ID = 7
"""How many characters of a rule's id the context block shows."""


class Basis(StrEnum):
    """What a statement rests on, strongest first."""

    SAID = "said"
    """The person's own words, with the question that they answer."""
    AGREED = "agreed"
    """Something of the assistant's that the person chose or confirmed."""
    RECORDED = "recorded"
    """What a backend stated under its own key."""
    IMPORTED = "imported"
    """What a model or a tool wrote in another memory system."""
    OBSERVED = "observed"
    """Tool calls, their errors and the assistant's account."""

    def outweighs(self, other: "Basis") -> bool:
        return _BASES.index(self) < _BASES.index(other)


_BASES = tuple(Basis)


class Hold(StrEnum):
    """Why a memory waits for review."""

    PROCEDURE = "procedure"
    SHARED_SCOPE = "shared_scope"
    PERMISSION = "permission"
    BARE_YES = "bare_yes"
    """Found only in data of format 1."""
    OVERRULES_SAID = "overrules_said"
    UNTRUSTED_TEXT = "untrusted_text"
    UNREAD_LANGUAGE = "unread_language"
    POLICY = "policy"
    REPEATED = "repeated"
    SUGGESTED = "suggested"
    EVIDENCE_ERASED = "evidence_erased"


class Act(StrEnum):
    """How a piece of evidence came about."""

    SAID = "said"
    WROTE = "wrote"
    EDITED = "edited"
    IMPORTED = "imported"
    RECORDED = "recorded"
    CONFIRMED = "confirmed"
    SUGGESTED = "suggested"
    """A model wrote it through an adapter."""


class Moment(Record):
    """When something was said, as far as that can order two statements."""

    at: Time | None = None
    """None for an undated or future-dated statement."""
    session: str | None = None
    position: tuple[int, int] = (0, 0)
    """The turn's index in its session, and the offset in the turn."""


class Proposed(Record):
    """The proposal that a piece of evidence belonged to before an approval moved or merged it."""

    id: str
    scope: Scope
    session_team: str | None = None


class Evidence(Record):
    act: Act = Act.SAID
    user: str | None = None
    """The session's owner, or the person who acted."""
    session: str | None = None
    turn: str | None = None
    """For a backend's record, its id, which tells it from others in the same words."""
    span: tuple[int, int] | None = None
    quote: str
    """The whole cited sentence, or what the person wrote."""
    question: bool = False
    """These words say nothing alone: the person only answered them, or an import only repeats the person."""
    amends: bool = False
    """An edit of a memory that was out of use. It changes the wording, and does not say that it holds now."""
    author: Author = Author.HUMAN
    basis: Basis = Basis.SAID
    """The basis of the statement that was drawn from the quote."""
    untrusted: bool = False
    """The quote holds or repeats a tool's text, so recall leaves it out."""
    sensitivity: Sensitivity | None = None
    """The quote's own, where it was rated."""
    private: bool = False
    """It was said for the speaker's own scope, so it stays theirs when the memory is shared."""
    wording: str = ""
    """The statement that was drawn from the quote."""
    agent: str | None = None
    """The agent that heard it."""
    said_at: Time | None = None
    position: int = 0
    """The turn's index in its session."""
    recorded_at: Time = Field(default_factory=now)
    pin: str | None = None
    proposed: Proposed | None = None


class Relation(StrEnum):
    REPLACES = "replaces"
    """Only one of the two holds at a time: whichever was said last."""
    POSSIBLE_CONFLICT = "possible_conflict"
    COMPATIBLE = "compatible"
    """A person settled that both hold."""


class Link(Record):
    id: str
    relation: Relation
    said: list[Moment] = Field(default_factory=list)
    """When the other memory was said, if it can retire this one."""


class Skill(Record):
    name: str
    description: str
    steps: list[str] = Field(default_factory=list)
    owner: str | None = None


class Episode(Record):
    tools: list[str] = Field(default_factory=list)
    turns: list[str] = Field(default_factory=list)
    """The ids of its first and last turn."""
    account: str = ""
    """In data of format 1, the assistant's account of how it ended. Default recall leaves it out."""


DECISIONS = ("approved", "rejected", "deferred", "reopened")


class Event(Record):
    """One entry of a memory's timeline."""

    action: str
    actor: str
    at: Time = Field(default_factory=now)
    version: int = 1
    reason: str | None = None
    text: str | None = None
    """The text of this version, where a person set it."""
    support: int = 0
    """How many sessions supported the memory then."""
    request: str | None = None
    """The request that caused it, so that a repeat of that request changes nothing."""


class Memory(Record):
    id: str = ""
    kind: Kind
    text: str
    status: Status = Status.ACTIVE
    scope: Scope
    evidence: list[Evidence]
    omitted_evidence: int = 0
    """How many more pieces there are, of a memory that was said very often. `why` gives them all."""
    omitted_sessions: int = 0
    """How many of the sessions that support it appear only in those pieces."""
    tier: Tier = Tier.ARCHIVAL
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    rated: bool = True
    """False from an upgrade until the classifiers have rated its sensitivity again."""
    speaker: str | None = None
    """Who said it, where a session held several people and none was its owner."""
    pin: str | None = None
    """The extractor that worded it: a hash of its model, prompts and settings, or a name that its proposer gave."""
    version: int = 1
    held: Hold | None = None
    session_team: str | None = None
    """The team in whose session it was said. That team's reviewers reach it in its speaker's own scope."""
    about_person: bool = False
    category: str | None = None
    """One of the categories that the operator defined."""
    recorded_by: str | None = None
    """The principal that recorded it under a `recorder` grant, such as `agent:billing`."""
    imported_from: str | None = None
    """The memory system that it came from, such as `mem0`."""
    metadata: Metadata = Field(default_factory=dict)
    hidden_from: Status | None = None
    """For a hidden memory: the status that restoring gives back."""
    approved: bool = False
    consolidated: bool = False
    """For a proposal: a model has looked for others to merge it with."""
    canonical: bool = False
    """Knowledge that an editor wrote or imported. Extraction never changes it."""
    document: str | None = None
    """The name under which a canonical passage was imported."""
    origin: str | None = None
    """A keyed hash of where its document lives, which tells two files of one name apart."""
    from_customer: bool = False
    stale: bool = False
    event_date: date | None = None
    """The day that the sentence speaks of, such as "yesterday", resolved against the session's time."""
    expires_at: Time | None = None
    source: str | None = None
    retention_days: int | None = None
    """From the policy: it expires this long after it was last confirmed."""
    cleared_at: Time | None = None
    """When, after it expired, the replies to its statements were taken out of their sessions."""
    valid_until: Time | None = None
    """When it stopped holding."""
    recorded_at: Time = Field(default_factory=now)
    used_at: Time | None = None
    replaces: str | None = None
    """For a proposal: the approved memory of which it would be the next version."""
    links: list[Link] = Field(default_factory=list)
    skill: Skill | None = None
    episode: Episode | None = None
    events: list[Event] = Field(default_factory=list)

    @property
    def statements(self) -> list[Evidence]:
        """The evidence that states it, without the words that were only answered."""
        return [piece for piece in self.evidence if not (piece.question or piece.amends)]

    @property
    def clearance(self) -> Sensitivity:
        """The ceiling that a reader needs."""
        return self.sensitivity if self.rated else Sensitivity.RESTRICTED

    @property
    def personal(self) -> bool:
        """Whether reviewing it in its speaker's own scope takes a private grant."""
        return self.about_person or self.clearance.rank > Sensitivity.INTERNAL.rank

    @property
    def decision(self) -> Event | None:
        """A reviewer's latest decision."""
        return next((event for event in reversed(self.events) if event.action in DECISIONS), None)

    @property
    def ends_at(self) -> datetime | None:
        """When it expires, by its own end date or by the policy."""
        if self.retention_days is None:
            return self.expires_at
        said = (min(piece.said_at or piece.recorded_at, piece.recorded_at) for piece in self.statements)
        kept = max(said, default=self.recorded_at) + timedelta(days=self.retention_days)
        return min(kept, self.expires_at or kept)

    @property
    def clear_at(self) -> datetime | None:
        """When the replies to its statements are due to go, if they have not gone yet."""
        published = self.rated and self.status in (Status.ACTIVE, Status.SUPERSEDED, Status.EXPIRED)
        if not (published and (ends_at := self.ends_at)):
            return None
        due = max([ends_at, *(piece.recorded_at for piece in self.statements)])
        return None if self.cleared_at and self.cleared_at >= due else due

    @property
    def extracted(self) -> bool:
        """Whether no person has written, edited, confirmed or approved it."""
        return not self.approved and all(piece.act is Act.SAID or piece.question for piece in self.evidence)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def basis(self) -> Basis:
        """The strongest basis among its statements."""
        if self.episode and self.episode.account:
            return Basis.OBSERVED
        if self.recorded_by:
            return Basis.RECORDED
        if self.imported_from and all(piece.act in (Act.IMPORTED, Act.CONFIRMED) for piece in self.evidence):
            return Basis.IMPORTED
        return min([piece.basis for piece in self.statements] or [Basis.SAID], key=_BASES.index)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def attribution(self) -> str | None:
        """Who wrote it, if it is a backend's record or an import: "recorded by billing", "imported from mem0"."""
        if self.recorded_by:
            edited = any(piece.act is Act.EDITED for piece in self.evidence)
            what = "reworded in review from a record" if edited else "recorded"
            return f"{what} by {self.recorded_by.removeprefix('agent:')}"
        return (
            f"imported from {self.imported_from}"
            if self.imported_from and self.basis is Basis.IMPORTED
            else None
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def said_at(self) -> Time | None:
        """When it was first said."""
        return min(times) if (times := [p.said_at for p in self.statements if p.said_at]) else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def confirmed_at(self) -> Time | None:
        """When it was last said or confirmed."""
        return max(times) if (times := [p.said_at for p in self.statements if p.said_at]) else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def support(self) -> int:
        """How many sessions support it."""
        return self.omitted_sessions + len({(p.user, p.session) for p in self.evidence if p.session})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def repeats_since_approval(self) -> int:
        """In how many sessions an approved rule came up again. It is not reaching the agent then, or not working."""
        approvals = self.approved and [event.at for event in self.events if event.action == "approved"]
        if not (approvals and self.kind is Kind.PROCEDURE):
            return 0
        later = (p for p in self.statements if p.session and p.said_at and p.said_at > approvals[-1])
        return len({(piece.user, piece.session) for piece in later})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verbatim(self) -> bool:
        return self.text in [piece.quote for piece in self.evidence]
