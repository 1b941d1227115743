"""Guarantee 4: the queue, and the decisions that take a proposal out of it."""

from typing import Literal

from pydantic import Field

from slowwave.errors import Conflict, Denied, Invalid
from slowwave.home import login_name
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record
from slowwave.records.memory import Act, Kind, Memory, Relation, Sensitivity, Status, Tier
from slowwave.records.scope import Scope
from slowwave.rules.access import may_see, require, require_standing
from slowwave.rules.merging import absorb, can_absorb, comparable
from slowwave.rules.redaction import redact
from slowwave.service import links
from slowwave.service.browse import Page, page_of, shown
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.reconcile import dispute, relations
from slowwave.service.writing import Place, Text, Versioned, act_of, name_skill, reword

_OPEN = (Status.PENDING, Status.DEFERRED)


class Queue(Page):
    status: Literal["pending", "deferred", "rejected", "tentative"] = "pending"
    customers: bool = False
    """The proposals of customers, in place of the staff's."""


class Proposals(Record):
    proposals: list[Memory]
    next: str | None = None


class Approval(Versioned):
    text: Text | None = None
    place: Place | None = None
    """A narrower or wider scope."""
    name: Name | None = Field(default=None, description="The skill's name, for a procedure.")
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None


def list_proposals(owner: Owner, caller: Caller, queue: Queue) -> Proposals:
    """The proposals that the caller may see, best supported first."""
    with owner.operation(caller, "review.list") as op:
        require_standing(caller)
        if caller.agent:
            raise Denied("A harness key cannot review.")
        conditions = [("status = ?", queue.status), ("from_customer = ?", queue.customers)]
        page = page_of(op, conditions, "support", queue)
        return Proposals(proposals=page.memories, next=page.next)


def approve(owner: Owner, caller: Caller, id: str, approval: Approval) -> Memory:
    """Publish a proposal, as it is or with another text or scope."""
    with owner.operation(caller, "review.approve") as op:
        memory = _proposal(op, id, approval, _OPEN)
        if approval.place:
            speaker = memory.scope.user or next((p.user for p in memory.evidence if p.user), None)
            _move(op, memory, approval.place.resolve(memory.scope.tenant, speaker, owner.config.projects))
        _require_second_person(op, memory)
        memory.status, memory.approved = Status.ACTIVE, True
        if approval.text and redact(approval.text) != memory.text:
            reword(op, memory, approval.text, None, approval.name)
        elif memory.kind is Kind.PROCEDURE:
            name_skill(op, memory, approval.name)
        if memory.skill:
            memory.tier = Tier.ARCHIVAL if memory.skill.steps else Tier.CORE
        memory.tier, memory.sensitivity = (
            approval.tier or memory.tier,
            approval.sensitivity or memory.sensitivity,
        )
        _record(op, memory, "approved", approval.reason)
        _replace(op, memory)
        dispute(op, memory, relations(op, memory))
        _close_repeats(op, memory)
        return shown(caller, memory)


def reject(owner: Owner, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Turn a proposal down, with a reason. It does not return to the queue."""
    return _decide(owner, caller, id, decision, "rejected", _OPEN, Status.REJECTED)


def defer(owner: Owner, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Put a proposal aside for later."""
    return _decide(owner, caller, id, decision, "deferred", (Status.PENDING,), Status.DEFERRED)


def reopen(owner: Owner, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Return a rejected, deferred or tentative proposal to the queue."""
    closed = (Status.REJECTED, Status.DEFERRED, Status.TENTATIVE)
    return _decide(owner, caller, id, decision, "reopened", closed, Status.PENDING)


def _decide(
    owner: Owner,
    caller: Caller,
    id: str,
    decision: Versioned,
    action: str,
    source: tuple[Status, ...],
    to: Status,
) -> Memory:
    with owner.operation(caller, f"review.{action}") as op:
        memory = _proposal(op, id, decision, source)
        if to is Status.REJECTED and not (decision.reason or "").strip():
            raise Invalid("A rejection needs a reason.")
        memory.status = to
        _record(op, memory, action, decision.reason)
        return shown(caller, memory)


def _proposal(op: Operation, id: str, seen: Versioned, allowed: tuple[Status, ...]) -> Memory:
    memory = op.memory(id)
    require(op.caller, Right.REVIEW, memory.scope, memory.sensitivity)
    if memory.status not in allowed:
        last = memory.events[-1] if memory.events else None
        decided = f": it was {last.action} by {last.actor}" if last else ""
        raise Conflict(f"This is no open proposal. It is {memory.status}{decided}.")
    if seen.version not in (None, memory.version):
        earlier = op.shelf_of(memory.scope).memories.get(memory.replaces or "")
        diff = (
            f"- {earlier.text}\n+ {memory.text}"
            if earlier and may_see(op.caller, earlier)
            else f"+ {memory.text}"
        )
        raise Conflict(f"This proposal changed after you saw it. Version {memory.version} is:\n{diff}")
    return memory


def _record(op: Operation, memory: Memory, action: str, reason: str | None) -> None:
    memory.version += 1
    op.log(memory, action, reason)
    op.save(memory)


def _move(op: Operation, memory: Memory, scope: Scope) -> None:
    if scope == memory.scope:
        return
    require(op.caller, Right.REVIEW, scope, memory.sensitivity)
    if scope.user:
        own = [piece for piece in memory.evidence if piece.user == scope.user]
        if not own:
            raise Invalid(f"Only what {scope.user!r} said can become that user's own memory.")
        memory.evidence = own
    links.detach(op, memory)
    op.remove(memory)
    op.log(memory, "moved", f"from {memory.scope.level} to {scope.level} scope")
    memory.scope, memory.replaces = scope, None
    op.save(memory)
    op.index(memory)


def _require_second_person(op: Operation, memory: Memory) -> None:
    reviewer = op.caller.principal.name if op.caller.key else login_name()
    speaks = any(piece.user == reviewer for piece in memory.evidence)
    if speaks and memory.scope.user is None and op.owner.checked_config().review.second_person:
        raise Denied("For a shared scope the policy requires a reviewer other than the speaker.")


def _replace(op: Operation, memory: Memory) -> None:
    """The reviewer saw what it would replace, so it does, whatever the dates."""
    if earlier := op.shelf_of(memory.scope).memories.get(memory.replaces or ""):
        links.connect(memory, earlier, Relation.REPLACES)
        links.refresh(op, memory)
        if earlier.status is Status.ACTIVE and memory.status is Status.ACTIVE:
            memory.evidence = [
                *memory.evidence,
                act_of(op.caller, Act.CONFIRMED, memory.text, memory.scope.user),
            ]


def _close_repeats(op: Operation, memory: Memory) -> None:
    """Proposals in the same words and scope are settled by this approval too."""
    for other in list(op.shelf_of(memory.scope).worded(memory.text)):
        if other.status in _OPEN and comparable(other, memory) and can_absorb(memory, other):
            absorb(memory, other)
            op.remove(other)
            links.refresh(op, memory)
