"""Guarantee 5: what was said later wins. A memory's state follows from times alone, never from arrival."""

from datetime import datetime, timedelta
from hashlib import blake2b

from slowwave.records.memory import Evidence, Memory, Moment, Relation, Status

CLOCK_SKEW = timedelta(minutes=5)
PUBLISHED = frozenset({Status.ACTIVE, Status.SUPERSEDED, Status.EXPIRED})


def _date(piece: Evidence) -> datetime | None:
    """Return when it was said, unless that is unknown or was still in the future when it was recorded."""
    return piece.said_at if piece.said_at and piece.said_at <= piece.recorded_at + CLOCK_SKEW else None


def moment(piece: Evidence) -> Moment:
    session = blake2b(repr((piece.user, piece.session)).encode(), digest_size=8).hexdigest()
    return Moment(
        at=_date(piece),
        session=session if piece.session else None,
        position=(piece.position, piece.span[0] if piece.span else 0),
    )


def said_by(piece: Evidence) -> datetime:
    """Return the latest time at which a piece of evidence can have been said."""
    return _date(piece) or piece.recorded_at


def _follows(rival: Moment, piece: Evidence) -> bool:
    own = moment(piece)
    if rival.session and rival.session == own.session and rival.at == own.at:
        return rival.position > own.position
    return rival.at is not None and rival.at > said_by(piece)


def later_wins(memory: Memory, at: datetime | None = None) -> list[Moment]:
    """Return the rival statements, up to `at`, that came after every statement of this memory."""
    rivals = [said for link in memory.links if link.relation is Relation.REPLACES for said in link.said]
    if not rivals:
        return []
    own = sorted((p for p in memory.statements if at is None or said_by(p) <= at), key=said_by, reverse=True)
    known = (rival for rival in rivals if at is None or (rival.at or memory.recorded_at) <= at)
    return [rival for rival in known if all(_follows(rival, piece) for piece in own)]


def can_retire(rival: Memory, memory: Memory) -> bool:
    """Return whether a later rival ends a memory. Unreviewed, it ends nothing reviewed or on a stronger basis.

    A backend can always supersede its own record.
    """
    if rival.approved or rival.canonical or (rival.recorded_by and rival.recorded_by == memory.recorded_by):
        return True
    return not (memory.approved or memory.canonical or memory.basis.outweighs(rival.basis))


def last_said(memory: Memory) -> tuple[datetime, int, int]:
    """Return a key that orders memories by their latest statement."""
    keys = ((said_by(piece), piece.position, (piece.span or (0, 0))[0]) for piece in memory.statements)
    return max(keys, default=(memory.recorded_at, 0, 0))


def derive_status(memory: Memory, at: datetime) -> tuple[Status, datetime | None]:
    """Return the status of a published memory, and when it stopped holding."""
    if rivals := later_wins(memory):
        return Status.SUPERSEDED, min((rival.at for rival in rivals if rival.at), default=None)
    if has_expired(memory, at):
        return Status.EXPIRED, memory.ends_at
    return Status.ACTIVE, None


def has_expired(memory: Memory, at: datetime) -> bool:
    return memory.ends_at is not None and memory.ends_at <= at


def is_current(memory: Memory, at: datetime) -> bool:
    return memory.status is Status.ACTIVE and not has_expired(memory, at)


def held_at(memory: Memory, at: datetime) -> bool:
    """Return whether a memory held at an earlier time, by all that is known now."""
    in_use = memory.status is Status.RETIRED and memory.valid_until is not None and at < memory.valid_until
    return (
        (memory.status in PUBLISHED or in_use)
        and any(said_by(piece) <= at for piece in memory.statements)
        and not has_expired(memory, at)
        and not later_wins(memory, at)
    )
