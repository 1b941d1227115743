"""What the server keeps of work that outlasts one operation."""

from pydantic import Field

from slowwave.records.base import PartitionId, Record, Time, now
from slowwave.records.candidate import Candidate
from slowwave.records.memory import Kind, Status
from slowwave.records.scope import Scope

ERASED_TEXT = "[erased]"
"""The text of an approved memory that was an erased person's own words, until a reviewer writes another."""


class MaintenanceTask(Record):
    """When maintenance last ran, or since when erased bytes wait to be purged."""

    id: str
    at: Time = Field(default_factory=now)
    policy: str = ""
    """A hash of the retention rows that maintenance applied."""
    erased: list[str] = Field(default_factory=list)
    """The partitions whose exports are to be emptied."""


class Replayed(Record):
    """What another extractor made of a session's turns up to `end`, under the id of its `SessionState`."""

    id: str
    partition: PartitionId
    tenant: str
    pin: str
    checked: bool = False
    """A model checks and judges these candidates."""
    end: int = 0
    candidates: list[Candidate] = Field(default_factory=list)


class Version(Record):
    id: str
    kind: Kind
    text: str
    status: Status
    scope: Scope


class VersionChange(Record):
    before: Version
    after: Version


class ReplayComparison(Record):
    """What a replay does to live memory. An added memory has its final id only once it is applied."""

    pin: str
    applied: bool
    sessions: int = 0
    unfinished: int = 0
    """Sessions that were read only in part, and so are left as they are."""
    added: list[Version] = Field(default_factory=list)
    lost: list[Version] = Field(default_factory=list)
    changed: list[VersionChange] = Field(default_factory=list)
