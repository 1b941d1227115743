"""What an import reads of a person's exported data."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from slowwave.records.base import Name, Record, Time
from slowwave.records.memory import Kind, Sensitivity, Status, Tier
from slowwave.records.scope import Context

MAX_IMPORTED = 500
"""How many memories one request takes."""


class Portable(Record):
    """What an import reads of a memory. Its evidence and approvals are claims of the file, and count for nothing."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
    kind: Kind | None = None
    status: Status = Status.ACTIVE
    scope: Context | None = None
    speaker: Name | None = None
    tier: Tier | None = None
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    confirmed_at: Time | None = None
    expires_at: Time | None = None


class DataFile(Record):
    format: Literal["slowwave-data-1"] = "slowwave-data-1"
    memories: list[Portable]
