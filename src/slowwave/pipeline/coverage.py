"""What a source's mapping makes of its sessions, found without storing any."""

from collections import Counter

from pydantic import Field

from slowwave.pipeline.mapping import Origin
from slowwave.pipeline.pull import read_all, sessions_among
from slowwave.records.base import Record
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.session import Problem
from slowwave.runtime.config import FromMetadata


class Coverage(Record):
    name: str
    customers: bool
    sessions: int = 0
    tenants: dict[str, Counter[str]] = Field(default_factory=dict)
    """Sessions by tenant and user."""
    unowned: int = 0
    """Sessions that would wait, because the mapping finds no user or no tenant."""
    metadata: Counter[str] = Field(default_factory=Counter)
    """The keys on offer, each with the number of sessions that have it."""
    unmatched: dict[str, str] = Field(default_factory=dict)
    """The mapped fields whose metadata key no session has."""
    problems: list[Problem] = Field(default_factory=list)


def coverage_of(origin: Origin) -> Coverage:
    found = Coverage(name=origin.source.name, customers=origin.source.customers)
    seen = set()
    for session in sessions_among(read_all(origin), found.problems):
        if (identity := (session.tenant, session.user, session.id)) in seen:
            continue
        seen.add(identity)
        found.sessions += 1
        found.metadata.update(session.metadata.keys())
        if session.user:
            found.tenants.setdefault(session.tenant or DEFAULT_TENANT, Counter())[session.user] += 1
        else:
            found.unowned += 1
    found.unmatched = {
        field: mapped.metadata
        for field, mapped in origin.source
        if isinstance(mapped, FromMetadata) and found.sessions and mapped.metadata not in found.metadata
    }
    return found
