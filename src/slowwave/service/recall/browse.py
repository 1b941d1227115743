"""Reading the record: lists, one memory, and the story behind it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.memory import Kind, Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.records.work import Rejection
from slowwave.rules.access import allows, as_seen_by, may_see, require, require_standing
from slowwave.rules.timeline import PUBLISHED, derive_status
from slowwave.service.links import linked
from slowwave.service.operation import UnitOfWork
from slowwave.service.selection import having, holding, visible
from slowwave.service.server import Server
from slowwave.store.tables import MEMORIES, REJECTIONS

NEWEST = "epoch_us(recorded_at)"


Search = Annotated[str | None, Field(max_length=500, description="Words that the text must hold.")]


class Paging(Strict):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    after: Annotated[str | None, Field(pattern=r"^[0-9]{1,18}\.[0-9a-f]+$")] = None
    """The `next` of the page before."""


class Listing(Paging):
    user: Name | None = None
    project: Name | None = None
    kind: Kind | None = None
    category: Name | None = None
    status: Status = Status.ACTIVE
    search: Search = None
    only: Literal["skill", "canonical", "stale"] | None = None


class Memories(Record):
    memories: list[Memory]
    next: str | None = None


class Explanation(Record):
    memory: Memory | None = None
    related: list[Memory] = Field(default_factory=list)
    """What it replaced, what replaced it, and what may conflict with it."""
    rejection: Rejection | None = None


class Rejections(Record):
    rejections: list[Rejection]


def list_memories(server: Server, caller: Caller, listing: Listing) -> Memories:
    """The tenant's memories that the caller may see, newest first."""
    with server.operation(caller, "list") as uow:
        require_standing(caller)
        # Expiry counts from its moment, before maintenance has written it down.
        stored = [Status.ACTIVE, Status.EXPIRED] if listing.status is Status.EXPIRED else [listing.status]
        conditions: list[tuple[str, object]] = [("status = ANY(?)", stored)]
        if listing.user:
            conditions.append(("shelf = ?", uow.db.shelf(caller.tenant, listing.user)))
        elif caller.user and not caller.grants:
            conditions.append(
                ("shelf = ANY(?)", [uow.db.shelf(caller.tenant, u) for u in (caller.user, None)])
            )
        if listing.project:
            conditions.append(("project = ?", server.config.projects.get(listing.project, listing.project)))
        if listing.kind:
            conditions.append(("kind = ?", listing.kind))
        if listing.category:
            conditions.append(("(body ->> '$.category') = ?", listing.category))
        conditions += holding(listing.search) + ([having(listing.only)] if listing.only else [])
        return page_of(uow, conditions, NEWEST, listing, listing.status)


def page_of(
    uow: UnitOfWork,
    conditions: Sequence[tuple[str, object]],
    rank: str,
    page: Paging,
    status: Status | None = None,
) -> Memories:
    """The visible memories that meet SQL conditions, by a falling whole-number `rank`."""
    clause, values = visible(uow.caller, conditions)
    query = (
        f"SELECT {rank} AS rank, id FROM memories WHERE {clause} "
        "AND (rank < ? OR (rank = ? AND id < ?)) ORDER BY rank DESC, id DESC LIMIT ?"
    )
    first, _, after = (page.after or f"{2**62}.").partition(".")
    cursor, size = (int(first), after), page.limit
    found: list[Memory] = []
    while len(found) < page.limit and (rows := uow.db.sql(query, *values, cursor[0], *cursor, size)):
        stored = uow.db.get_many(MEMORIES, [id for _, id in rows])
        for cursor in rows:
            memory = stored[cursor[1]]
            if may_see(uow.caller, memory) and status in (None, (seen := shown(uow.caller, memory)).status):
                found.append(seen)
            if len(found) == page.limit:
                break
        if len(rows) < size and len(found) < page.limit:
            break
        size = min(4 * size, 5000)
    uow.note(uow.caller.tenant, *(memory.id for memory in found))
    return Memories(memories=found, next=f"{cursor[0]}.{cursor[1]}" if len(found) == page.limit else None)


def get_memory(server: Server, caller: Caller, id: str) -> Memory:
    """One memory, in full. This is how a skill's steps are fetched."""
    with server.operation(caller, "get") as uow:
        memory = uow.visible(id)
        uow.note(memory.scope.tenant, id)
        return shown(caller, memory)


def why(server: Server, caller: Caller, id: str) -> Explanation:
    """A memory's evidence, decisions and versions, or the reason for a rejection."""
    with server.operation(caller, "why") as uow:
        if (rejection := uow.db.get(REJECTIONS, id)) and _may_read(caller, rejection):
            uow.note(rejection.tenant, id)
            return Explanation(rejection=rejection)
        memory = uow.memory(id)
        shelf = uow.shelf_of(memory.scope)
        others = {other.id: other for other in linked(shelf, memory)}
        if memory.replaces in shelf.memories:
            others[memory.replaces] = shelf.memories[memory.replaces]
        related = [
            shown(caller, other)
            for other in others.values()
            if other.status is not Status.HIDDEN and may_see(caller, other)
        ]
        uow.note(memory.scope.tenant, id, *(other.id for other in related))
        return Explanation(memory=shown(caller, memory), related=related)


def list_rejections(
    server: Server,
    caller: Caller,
    user: Name | None = None,
    limit: Annotated[int, Field(ge=1, le=1000)] = 100,
) -> Rejections:
    """The latest candidates that validation rejected, each with its reason."""
    with server.operation(caller, "rejections") as uow:
        user = user or caller.user
        require(caller, Right.WRITE, Scope(tenant=caller.tenant, user=user))
        where = ("shelf", uow.db.shelf(caller.tenant, user)) if user else ("tenant", caller.tenant)
        found = uow.db.find(REJECTIONS, f'WHERE {where[0]} = ? ORDER BY "at" DESC LIMIT ?', where[1], limit)
        rejections = [rejection for rejection in found if _may_read(caller, rejection)]
        uow.note(caller.tenant, *(rejection.id for rejection in rejections))
        return Rejections(rejections=rejections)


def shown(caller: Caller, memory: Memory) -> Memory:
    """A copy as it stands now, for this caller's eyes."""
    seen = as_seen_by(caller, memory)
    if seen.status in PUBLISHED:
        seen.status, seen.valid_until = derive_status(memory, now())
    return seen


def _may_read(caller: Caller, rejection: Rejection) -> bool:
    """A rejected text was never given a sensitivity, so it counts as the highest."""
    scope = Scope(tenant=rejection.tenant, user=rejection.user)
    return allows(caller, Right.LIST, scope, Sensitivity.RESTRICTED)
