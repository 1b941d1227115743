"""What time alone does to a memory."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from slowwave.records.memory import Memory, Status
from slowwave.records.policy import Rule
from slowwave.rules.routing import retention_days
from slowwave.rules.timeline import PUBLISHED, derive_status, said_by


class Aged(StrEnum):
    RETIMED = "retimed"
    EXPIRED = "expired"
    STALE = "stale"
    UNCONFIRMED = "unconfirmed"
    """It is to be deleted."""


def age(
    memory: Memory, at: datetime, policy: Sequence[Rule], stale_days: int, unconfirmed_days: int
) -> list[Aged]:
    """Apply retention to a memory in place, and return the changes. Days count from intake, not from the trace."""
    if memory.status in (Status.UNVERIFIED, Status.TENTATIVE):
        heard = max([memory.recorded_at, *(piece.recorded_at for piece in memory.evidence)])
        if at - heard > timedelta(days=unconfirmed_days):
            return [Aged.UNCONFIRMED]
    changes, before = [], memory.status
    if (days := retention_days(memory, policy, memory.source)) != memory.retention_days:
        memory.retention_days = days
        changes.append(Aged.RETIMED)
    if memory.status in PUBLISHED:
        memory.status, memory.valid_until = derive_status(memory, at)
    if memory.status is Status.EXPIRED and before is not Status.EXPIRED:
        changes.append(Aged.EXPIRED)
    touched = max([memory.used_at or memory.recorded_at, *map(said_by, memory.statements)])
    if memory.status is Status.ACTIVE and not memory.stale and at - touched > timedelta(days=stale_days):
        memory.stale = True
        changes.append(Aged.STALE)
    return changes
