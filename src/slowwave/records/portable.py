"""What an import reads of a person's exported data, or of another memory system's."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from slowwave.records.base import Name, Record, Time
from slowwave.records.memory import Basis, Kind, Sensitivity, Status, Tier
from slowwave.records.metadata import BoundedMetadata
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
    basis: Basis | None = None
    imported_from: Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]{1,40}$")] | None = None
    """The memory system that wrote it, such as `mem0`. It is shown wherever the memory is."""
    metadata: BoundedMetadata = Field(default_factory=dict)
    said_at: Time | None = None
    """When it was first written."""
    confirmed_at: Time | None = None
    """When it was last changed or confirmed."""
    expires_at: Time | None = None

    @property
    def origin(self) -> str | None:
        """Where it came from, unless it is a person's own words."""
        if self.basis in (None, Basis.RECORDED, Basis.IMPORTED):
            return self.imported_from or (self.basis and "slowwave")
        return None


class DataFile(Record):
    format: Literal["slowwave-data-1"] = "slowwave-data-1"
    memories: list[Portable]
