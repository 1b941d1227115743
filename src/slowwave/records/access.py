"""Who is calling, and what they were granted."""

from enum import StrEnum

from pydantic import Field

from slowwave.records.base import Name, Record, Time, now
from slowwave.records.enums import Role as Role
from slowwave.records.memory import Sensitivity
from slowwave.records.scope import DEFAULT_TENANT, Scope


class PrincipalKind(StrEnum):
    OPERATOR = "operator"
    """Administers every tenant."""
    USER = "user"
    """A person of one tenant."""
    AGENT = "agent"
    """A harness, acting for the users of one tenant."""
    REVIEWER = "reviewer"
    """Has only what grants give, in any number of tenants."""
    WORKER = "worker"
    """Runs the pipeline."""


class Principal(Record):
    kind: PrincipalKind
    name: Name

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"


class Right(StrEnum):
    LIST = "list"
    RECALL = "recall"
    WRITE = "write"
    REVIEW = "review"
    GRANT = "grant"
    REPORT = "report"
    """Post sessions and suggest memories."""
    RECORD = "record"
    """State outcomes and facts in one's own name."""
    WORK = "work"
    OPERATE = "operate"


class Grant(Record):
    id: str
    principal: Principal
    scope: Scope
    role: Role
    ceiling: Sensitivity = Sensitivity.INTERNAL
    private: bool = False
    """It also reaches each user's own memories inside the scope."""
    expires_at: Time | None = None


class Key(Record):
    id: str
    principal: Principal
    tenant: Name | None = None
    """None for operators, reviewers and workers, who belong to no one tenant."""
    ceiling: Sensitivity = Sensitivity.INTERNAL
    created_at: Time = Field(default_factory=now)
    expires_at: Time | None = None
    revoked_at: Time | None = None


class StoredKey(Key):
    hash: str
    sso: bool = False
    """It has no secret. It only names, in the audit log, a person who came through single sign-on."""


class Caller(Record):
    """A principal acting in one tenant, with the grants that it holds there."""

    principal: Principal
    tenant: Name = DEFAULT_TENANT
    ceiling: Sensitivity = Sensitivity.INTERNAL
    grants: list[Grant] = Field(default_factory=list)
    key: str | None = None
    request: str | None = None
    """An opaque id that stays the same when a client sends this request again."""

    @property
    def user(self) -> str | None:
        return self.principal.name if self.principal.kind is PrincipalKind.USER else None

    @property
    def agent(self) -> str | None:
        return self.principal.name if self.principal.kind is PrincipalKind.AGENT else None

    @property
    def organization(self) -> Scope:
        return Scope(tenant=self.tenant)


def operator(tenant: str = DEFAULT_TENANT, name: str = "local") -> Caller:
    """Return the local operator, who is whoever can read the data directory."""
    return Caller(principal=Principal(kind=PrincipalKind.OPERATOR, name=name), tenant=tenant)


class AuditEntry(Record):
    seq: int
    at: Time
    tenant: str
    actor: str
    action: str
    subjects: list[str]
    hash: str


class KeyList(Record):
    keys: list[Key]
