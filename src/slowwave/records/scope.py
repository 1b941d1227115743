"""Whom a memory applies to."""

from pydantic import ConfigDict

from slowwave.records.base import Name, Record
from slowwave.records.enums import Level as Level

DEFAULT_TENANT = "default"
FIELDS = ("user", "project", "case", "agent", "team", "workspace")
PLACE = ("project", "case", "workspace")
"""The fields that confine a person's own memories and words to where they were said."""


class Context(Record):
    """Where something is said or asked."""

    user: Name | None = None
    project: Name | None = None
    case: Name | None = None
    agent: Name | None = None
    team: Name | None = None
    workspace: Name | None = None


class Scope(Context):
    """A tenant, and the context fields that must match. With a user it is private, otherwise shared."""

    model_config = ConfigDict(frozen=True)

    tenant: Name

    @property
    def level(self) -> Level:
        return next((Level(field) for field in FIELDS if getattr(self, field)), Level.ORGANIZATION)

    def covers(self, other: "Scope") -> bool:
        """Return whether `other` lies inside this scope."""
        theirs = vars(other)
        return not [field for field, value in vars(self).items() if value and value != theirs[field]]

    def __str__(self) -> str:
        named = [f"{field} {value}" for field in FIELDS if (value := getattr(self, field))]
        return ", ".join(named) or f"all of {self.tenant}"
