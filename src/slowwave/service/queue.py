"""The queue as a reviewer works through it: similar proposals together, the best supported first."""

from itertools import groupby
from operator import itemgetter
from typing import Annotated, Literal

from pydantic import Field

from slowwave.errors import Denied
from slowwave.records.access import Caller
from slowwave.records.base import Record, Strict
from slowwave.records.memory import Memory, Status
from slowwave.rules.access import may_see, require_standing
from slowwave.search.likeness import Likeness
from slowwave.service.browse import Page, Search, page_of, shown
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.selection import Condition, having, holding, visible
from slowwave.store.tables import MEMORIES

BATCH = 1000
"""Proposals are grouped among this many at a time, the best supported first."""


class Tray(Strict):
    status: Literal["pending", "deferred", "rejected", "tentative"] = "pending"
    customers: bool = False
    """The proposals of customers, in place of the staff's."""
    search: Search = None


class Queue(Tray, Page):
    pass


class GroupedQueue(Tray):
    start: Annotated[int, Field(ge=0, le=10**9)] = 0
    limit: Annotated[int, Field(ge=1, le=BATCH)] = 50


class Proposals(Record):
    proposals: list[Memory]
    next: str | None = None


class Backing(Record):
    """Counted over all the evidence, including what the caller may not read."""

    sessions: int
    people: int
    gained: int
    """How many of the sessions came after its rejection."""


class Entry(Record):
    memory: Memory
    backing: Backing


class Groups(Record):
    groups: list[list[Entry]]
    total: int
    next: int | None
    """The `start` of the next page."""
    counts: dict[str, int]
    """By status, whatever the search. `customers` counts the customers' pending proposals."""


def list_proposals(owner: Owner, caller: Caller, queue: Queue) -> Proposals:
    """The proposals that the caller may see, best supported first."""
    with owner.operation(caller, "review.list") as op:
        page = page_of(op, _conditions(caller, queue), "support", queue)
        return Proposals(proposals=page.memories, next=page.next)


def group_proposals(owner: Owner, caller: Caller, queue: GroupedQueue) -> Groups:
    """The proposals that the caller may see, in groups of similar ones, best supported group first."""
    with owner.operation(caller, "review.list") as op:
        clause, values = visible(caller, _conditions(caller, queue))
        total = op.db.value(f"SELECT count(*) FROM memories WHERE {clause}", *values)
        skipped = queue.start % BATCH
        query = (
            f"SELECT id, text, support FROM memories WHERE {clause} ORDER BY support DESC, recorded_at, id"
        )
        rows = op.db.sql(f"{query} LIMIT ? OFFSET ?", *values, BATCH, queue.start - skipped)
        groups = Likeness([text for _, text, _ in rows]).groups()
        groups.sort(key=lambda group: -sum(rows[row][2] for row in group))
        order = [(number, rows[row][0]) for number, group in enumerate(groups) for row in group]
        page = order[skipped : skipped + queue.limit]
        end = queue.start + len(page)
        following = end if page and end < total else None
        return Groups(groups=_entries(op, page), total=total, next=following, counts=_counts(op, queue))


def backing_of(memory: Memory) -> Backing:
    rejections = [event.support for event in memory.events if event.action == "rejected"]
    gained = memory.support - rejections[-1] if rejections and memory.status is Status.REJECTED else 0
    people = {piece.user for piece in memory.statements if piece.user}
    return Backing(sessions=memory.support, people=len(people), gained=max(gained, 0))


def _conditions(caller: Caller, tray: Tray) -> list[Condition]:
    require_standing(caller)
    if caller.agent:
        raise Denied("A harness key cannot review.")
    return [("status = ?", tray.status), ("from_customer = ?", tray.customers), *holding(tray.search)]


def _entries(op: Operation, page: list[tuple[int, str]]) -> list[list[Entry]]:
    stored = op.db.get_many(MEMORIES, [id for _, id in page])
    seen = [(number, stored[id]) for number, id in page if may_see(op.caller, stored[id])]
    op.note(op.caller.tenant, *(memory.id for _, memory in seen))
    return [
        [Entry(memory=shown(op.caller, memory), backing=backing_of(memory)) for _, memory in group]
        for _, group in groupby(seen, itemgetter(0))
    ]


def _counts(op: Operation, tray: Tray) -> dict[str, int]:
    clause, values = visible(op.caller, [having("proposed")])
    rows = op.db.sql(
        f"SELECT status, from_customer, count(*) FROM memories WHERE {clause} GROUP BY ALL", *values
    )
    counts = {status: count for status, customers, count in rows if customers == tray.customers}
    waiting = sum(count for status, customers, count in rows if customers and status == Status.PENDING)
    return (
        dict.fromkeys(("pending", "deferred", "rejected", "tentative"), 0) | counts | {"customers": waiting}
    )
