"""The queue as a reviewer works through it: similar proposals together, the best supported first."""

from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Literal

from pydantic import Field

from slowwave.errors import Denied
from slowwave.records.access import Caller
from slowwave.records.base import Name, Record, Strict
from slowwave.records.memory import Memory, Status
from slowwave.rules.access import may_see, require_list_access
from slowwave.search.likeness import Likeness
from slowwave.service.publish.reconcile import OPEN
from slowwave.service.recall.browse import Paging, Search, page_of
from slowwave.service.review.rivals import Rival, Rivals
from slowwave.service.server import Server
from slowwave.service.views import shown
from slowwave.store import MemoryFilter, Order, UnitOfWork

BATCH = 1000
"""Proposals are grouped among this many at a time, the best supported first."""


class QueueFilter(Strict):
    status: Literal["pending", "deferred", "rejected", "tentative", "decided"] = "pending"
    """`decided` lists the latest decisions of every kind, newest first."""
    customers: bool = False
    """The proposals of customers, in place of the staff's."""
    search: Search = None


class Queue(QueueFilter, Paging):
    pass


class GroupedQueue(QueueFilter):
    start: Annotated[int, Field(ge=0, le=10**9)] = 0
    limit: Annotated[int, Field(ge=1, le=BATCH)] = 50
    rivals: bool = True
    """Without them, a long page is much quicker."""


class Proposals(Record):
    proposals: list[Memory]
    next: str | None = None


class Support(Record):
    """How much evidence a proposal has, including what the caller may not read."""

    sessions: int
    people: int
    gained: int
    """How many of the sessions came after its rejection."""


class QueueEntry(Record):
    memory: Memory
    backing: Support
    rivals: list[Rival]
    """What it would replace, contradict or repeat."""


class Groups(Record):
    groups: list[list[QueueEntry]]
    total: int
    next: int | None
    """The `start` of the next page."""
    counts: dict[str, int]
    """By status, whatever the search. `customers` counts the customers' pending proposals."""


def list_proposals(server: Server, caller: Caller, queue: Queue) -> Proposals:
    """List the proposals that the caller may see, best supported first."""
    with server.read(caller, "review.list") as uow:
        page = page_of(uow, _filter(caller, queue), _order(queue), queue)
        return Proposals(proposals=page.memories, next=page.next)


class Waiting(Record):
    waiting: int


def count_proposals(server: Server, caller: Caller, user: Name | None = None) -> Waiting:
    """Count the proposals that wait for the caller. With `user`, only that person's own and shared ones count."""
    with server.read(caller, "review.count") as uow:
        wanted = _filter(caller, QueueFilter())
        if user:
            wanted = replace(
                wanted, partitions=[uow.ids.partition(caller.tenant, each) for each in (user, None)]
            )
        return Waiting(waiting=sum(uow.memories.counts(wanted).values()))


def group_proposals(server: Server, caller: Caller, queue: GroupedQueue) -> Groups:
    """List the proposals that the caller may see, in groups of similar ones, best supported group first."""
    with server.read(caller, "review.list") as uow:
        wanted, skipped = _filter(caller, queue), queue.start % BATCH
        total = sum(uow.memories.counts(wanted).values())
        rows = uow.memories.texts(wanted, _order(queue), BATCH, queue.start - skipped)
        groups = [[row] for row in range(len(rows))]
        if queue.status != "decided":
            groups = Likeness([text for _, text, _ in rows]).groups()
            groups.sort(key=lambda group: -sum(rows[row][2] for row in group))
        order = [(number, rows[row][0]) for number, group in enumerate(groups) for row in group]
        page = order[skipped : skipped + queue.limit]
        end = queue.start + len(page)
        following = end if page and end < total else None
        return Groups(
            groups=_entries(uow, page, queue.rivals), total=total, next=following, counts=_counts(uow, queue)
        )


def support_of(memory: Memory) -> Support:
    rejections = [event.support for event in memory.events if event.action == "rejected"]
    gained = memory.support - rejections[-1] if rejections and memory.status is Status.REJECTED else 0
    people = {piece.user for piece in memory.statements if piece.user}
    return Support(sessions=memory.support, people=len(people), gained=max(gained, 0))


def _filter(caller: Caller, wanted: QueueFilter) -> MemoryFilter:
    require_list_access(caller)
    if caller.agent:
        raise Denied("A harness key cannot review.")
    if wanted.status == "decided":
        return MemoryFilter(caller, only="decided", search=wanted.search)
    return MemoryFilter(
        caller, status=Status(wanted.status), from_customer=wanted.customers, search=wanted.search
    )


def _order(wanted: QueueFilter) -> Order:
    return "decided" if wanted.status == "decided" else "support"


def _entries(uow: UnitOfWork, page: list[tuple[int, str]], with_rivals: bool) -> list[list[QueueEntry]]:
    stored = uow.memories.many([id for _, id in page])
    seen = [(number, stored[id]) for number, id in page if id in stored and may_see(uow.caller, stored[id])]
    uow.note(uow.caller.tenant, *(memory.id for _, memory in seen))
    rivals = Rivals(uow).in_brief([memory for _, memory in seen if with_rivals and memory.status in OPEN])

    def entry(memory: Memory) -> QueueEntry:
        marked = rivals.get(memory.id, [])
        return QueueEntry(memory=shown(uow.caller, memory), backing=support_of(memory), rivals=marked)

    return [[entry(memory) for _, memory in group] for _, group in groupby(seen, itemgetter(0))]


def _counts(uow: UnitOfWork, wanted: QueueFilter) -> dict[str, int]:
    counts = uow.memories.counts(MemoryFilter(uow.caller, only="proposed"))
    statuses = (Status.PENDING, Status.DEFERRED, Status.REJECTED, Status.TENTATIVE)
    by_status = {status.value: counts.get((status, wanted.customers), 0) for status in statuses}
    return by_status | {"customers": counts.get((Status.PENDING, True), 0)}
