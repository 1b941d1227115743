"""Reading the record: lists, one memory, and the story behind it."""

from typing import Annotated, Literal

from pydantic import Field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.memory import Basis, Kind, Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.records.work import Rejection
from slowwave.rules.access import allows, may_read, may_see, require, require_list_access
from slowwave.service.server import Server
from slowwave.service.views import shown, visible
from slowwave.store import MemoryFilter, Order, UnitOfWork

Search = Annotated[
    str | None,
    Field(max_length=500, description="Words that the text must hold, or the id of a memory or session."),
]


class Paging(Strict):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    after: Annotated[str | None, Field(pattern=r"^[0-9]{1,18}\.[0-9a-f]+$")] = None
    """The `next` of the page before."""


class Listing(Paging):
    user: Name | None = None
    project: Name | None = None
    kind: Kind | None = None
    basis: Basis | None = None
    category: Name | None = None
    metadata: list[Annotated[str, Field(pattern="^[^=]+=", max_length=600)]] = Field([], max_length=100)
    """KEY=VALUE, once for each pair that its metadata must have."""
    status: Status | Literal["any"] = Status.ACTIVE
    search: Search = None
    only: Literal["skill", "canonical", "stale"] | None = None


class MemoryPage(Record):
    memories: list[Memory]
    next: str | None = None


class Explanation(Record):
    memory: Memory | None = None
    related: list[Memory] = Field(default_factory=list)
    """What it replaced, what replaced it, and what may conflict with it."""
    rejection: Rejection | None = None


class RejectionList(Record):
    rejections: list[Rejection]


def list_memories(server: Server, caller: Caller, listing: Listing) -> MemoryPage:
    """List the tenant's memories that the caller may see, newest first."""
    with server.read(caller, "list") as uow:
        require_list_access(caller)
        partitions = None
        if listing.user or (caller.user and not caller.grants):
            users = [listing.user] if listing.user else [caller.user, None]
            partitions = [uow.ids.partition(caller.tenant, user) for user in users]
        wanted = MemoryFilter(
            caller,
            partitions=partitions,
            tags=listing.metadata,
            project=server.config.projects.get(listing.project or "", listing.project),
            status=listing.status if isinstance(listing.status, Status) else None,
            **listing.model_dump(exclude={"limit", "after", "user", "metadata", "project", "status"}),
        )
        return page_of(uow, wanted, "newest", listing)


def page_of(uow: UnitOfWork, wanted: MemoryFilter, order: Order, paging: Paging) -> MemoryPage:
    """Return one page of the memories that pass a filter."""
    rank, _, id = (paging.after or f"{2**62}.").partition(".")
    page = uow.memories.page(wanted, order, paging.limit, (int(rank), id))
    check = may_see if wanted.status is Status.HIDDEN else may_read
    found = [shown(uow.caller, memory) for _, memory in page if check(uow.caller, memory)]
    uow.note(uow.caller.tenant, *(memory.id for memory in found))
    return MemoryPage(
        memories=found, next=f"{page[-1][0]}.{page[-1][1].id}" if len(page) == paging.limit else None
    )


def get_memory(server: Server, caller: Caller, id: str) -> Memory:
    """Return one memory, in full. This is how a skill's steps are fetched."""
    with server.read(caller, "get") as uow:
        memory = visible(uow, id)
        uow.note(memory.scope.tenant, memory.id)
        return shown(caller, memory)


def why(server: Server, caller: Caller, id: str) -> Explanation:
    """Return a memory's evidence, decisions and versions, or the reason for a rejection."""
    with server.read(caller, "why") as uow:
        if (rejection := uow.rejections.get(id)) and may_read_rejection(caller, rejection):
            uow.note(rejection.tenant, id)
            return Explanation(rejection=rejection)
        memory = visible(uow, id)
        others = uow.memories.many([*(link.id for link in memory.links), memory.replaces or ""])
        related = [shown(caller, other) for other in others.values() if may_read(caller, other)]
        uow.note(memory.scope.tenant, memory.id, *(other.id for other in related))
        return Explanation(memory=shown(caller, memory, all_evidence=True), related=related)


def list_rejections(
    server: Server,
    caller: Caller,
    user: Name | None = None,
    limit: Annotated[int, Field(ge=1, le=1000)] = 100,
) -> RejectionList:
    """List the latest candidates that validation rejected, each with its reason."""
    with server.read(caller, "rejections") as uow:
        user = user or caller.user
        require(caller, Right.WRITE, Scope(tenant=caller.tenant, user=user))
        found = uow.rejections.latest(caller.tenant, user and uow.ids.partition(caller.tenant, user), limit)
        rejections = [rejection for rejection in found if may_read_rejection(caller, rejection)]
        uow.note(caller.tenant, *(rejection.id for rejection in rejections))
        return RejectionList(rejections=rejections)


def may_read_rejection(caller: Caller, rejection: Rejection) -> bool:
    """Return whether the caller may read a rejection. Its text was never rated, so it counts as restricted."""
    scope = Scope(tenant=rejection.tenant, user=rejection.user)
    return allows(caller, Right.LIST, scope, Sensitivity.RESTRICTED)
