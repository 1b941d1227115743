"""The record's tables. A row is one record as JSON, beside the fields that queries select by."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from slowwave.records.access import Grant, StoredKey
from slowwave.records.lifecycle import MaintenanceTask, Replayed
from slowwave.records.memory import Memory
from slowwave.records.work import (
    CachedAnswer,
    Rejection,
    Run,
    SessionState,
    SourceCursor,
    Tombstone,
    Transcript,
)

T = TypeVar("T", bound=BaseModel)


@dataclass(frozen=True)
class Table(Generic[T]):
    name: str
    model: type[T]
    columns: tuple[str, ...] = ()
    """The attributes of the record that have a column, besides `id`."""


SESSIONS = Table(
    "sessions",
    SessionState,
    ("shelf", "alias", "tenant", "state", "posted", "run", "pin", "failed_at", "received_at"),
)
TRANSCRIPTS = Table("transcripts", Transcript, ("shelf",))
TOMBSTONES = Table("tombstones", Tombstone, ("shelf",))
REJECTIONS = Table("rejections", Rejection, ("shelf", "tenant", "at"))
MEMORIES = Table("memories", Memory, ("kind", "status", "support", "from_customer", "recorded_at", "text"))
"""It also has the columns `shelf`, `tenant` and `project`, which follow from the scope, and `facets`."""
ANSWERS = Table("answers", CachedAnswer, ("shelf", "tenant", "replay", "at"))
KEYS = Table("keys", StoredKey)
GRANTS = Table("grants", Grant)
MARKS = Table("marks", SourceCursor)
CHORES = Table("chores", MaintenanceTask)
REPLAYED = Table("replayed", Replayed, ("shelf", "tenant", "pin", "end"))
RUNS = Table("runs", Run, ("started_at",))
