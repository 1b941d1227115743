"""The enums that requests name. They need no pydantic, so that commands and hooks start fast."""

from enum import StrEnum

LEFT_OUT = "(left out)"
"""The project of every folder and name that `[projects]` sets to false."""

UNNAMED_AGENT = "(unnamed)"


class Kind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    EPISODE = "episode"
    PROCEDURE = "procedure"


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    RETIRED = "retired"
    """Taken out of use by a person."""
    PENDING = "pending"
    DEFERRED = "deferred"
    REJECTED = "rejected"
    TENTATIVE = "tentative"
    """A request that becomes a proposal once enough sessions repeat it."""
    UNVERIFIED = "unverified"
    """An episode that rests on the assistant's word or a tool's text, and that nobody has confirmed."""
    HIDDEN = "hidden"
    """Its person asked in conversation that it be forgotten. It waits for them to delete or restore it."""


class Tier(StrEnum):
    CORE = "core"
    ARCHIVAL = "archival"


class Sensitivity(StrEnum):
    PUBLIC = "public"
    INTERNAL = "internal"
    CONFIDENTIAL = "confidential"
    RESTRICTED = "restricted"

    @property
    def rank(self) -> int:
        return _SENSITIVITIES.index(self)


_SENSITIVITIES = tuple(Sensitivity)


class Level(StrEnum):
    USER = "user"
    PROJECT = "project"
    CASE = "case"
    AGENT = "agent"
    TEAM = "team"
    WORKSPACE = "workspace"
    ORGANIZATION = "organization"


class Role(StrEnum):
    VIEWER = "viewer"
    USER = "user"
    EDITOR = "editor"
    ADMIN = "admin"
    RECORDER = "recorder"
