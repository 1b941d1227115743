"""What is published, reviewed or rejected, by kind and scope."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from slowwave.records.base import Strict
from slowwave.records.memory import Kind
from slowwave.records.scope import Level

Days = Annotated[int, Field(ge=1, le=365_000)]


class Action(StrEnum):
    PUBLISH = "publish"
    REVIEW = "review"
    REJECT = "reject"


class Rule(Strict):
    """One row of the policy. A field left out matches everything, and the strictest matching row wins."""

    kind: Kind | None = None
    scope: Level | None = None
    source: str | None = None
    action: Action = Action.PUBLISH
    retention_days: Days | None = None
    """The memory expires this long after it was last confirmed."""
