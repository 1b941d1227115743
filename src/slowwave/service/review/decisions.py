"""Guarantee 4: the decisions that take a proposal out of the queue."""

from typing import Literal

from pydantic import Field

from slowwave.errors import Conflict, Denied, Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.lifecycle import ERASED_TEXT
from slowwave.records.memory import Act, Kind, Memory, Sensitivity, Status, Tier
from slowwave.records.scope import Scope
from slowwave.rules.access import may_read, require
from slowwave.runtime.home import login_name
from slowwave.service import links
from slowwave.service.events import idempotent, log_event, to_change
from slowwave.service.logins import LINK_SECONDS
from slowwave.service.publish.reconcile import OPEN
from slowwave.service.review.approval import aim, merge, settled_with, take_effect, twin_in_use
from slowwave.service.review.writing import (
    Place,
    Remark,
    Text,
    Versioned,
    name_skill,
    reword,
)
from slowwave.service.server import Server, previewed
from slowwave.service.views import shown
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact

_DECISIONS = ("approved", "rejected", "deferred", "reopened")


class Approval(Versioned):
    text: Text | None = None
    place: Place | None = None
    """A narrower or wider scope."""
    name: Name | None = Field(default=None, description="The skill's name, for a procedure.")
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None
    replaces: str | None = Field(
        default=None, description="The memory of which it is the next version, or an empty string for none."
    )


class Seen(Strict):
    id: str
    version: int | None = None


class Decisions(Strict):
    action: Literal["approve", "reject", "defer", "reopen"]
    proposals: list[Seen] = Field(min_length=1, max_length=1000)
    reason: Remark = None
    place: Place | None = None
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None


class Decided(Record):
    memories: list[Memory] = Field(default_factory=list)
    refused: dict[str, str] = Field(default_factory=dict)
    """Why, by id."""


class SignIn(Record):
    path: str
    url: str | None
    """At the configured public address, if there is one."""
    seconds: int


def create_link(server: Server, caller: Caller) -> SignIn:
    """A link that signs in to the review pages once, with the caller's own rights."""
    with server.read(caller, "review.link"):
        origin = server.checked_config().review.origin
        path = f"/review/enter/{server.logins.invite(caller)}"
        return SignIn(path=path, url=origin and origin + path, seconds=LINK_SECONDS)


def decide(server: Server, caller: Caller, decisions: Decisions) -> Decided:
    """One decision on many proposals. Each stands or is refused by itself."""
    _require_reason(decisions.action, decisions.reason)
    act = {"approve": approve, "reject": reject, "defer": defer, "reopen": reopen}[decisions.action]
    decided, terms = Decided(), decisions.model_dump(exclude={"action", "proposals"})
    for seen in decisions.proposals:
        try:
            decided.memories.append(act(server, caller, seen.id, Approval(version=seen.version, **terms)))
        except (Conflict, Denied, Invalid, NotFound) as error:
            decided.refused[seen.id] = str(error)
    # An approval settles the proposals in the same words, which is what was asked for them too.
    for id in {id for memory in decided.memories for id in settled_with(memory)}:
        decided.refused.pop(id, None)
    return decided


@idempotent
@previewed
def approve(server: Server, caller: Caller, id: str, approval: Approval) -> Memory:
    """Publish a proposal, as it is or with another text or scope."""
    server.checked_config()  # A policy that cannot be read may be one that forbids this.
    with server.write(caller, "review.approve") as uow:
        memory = _proposal(uow, id, approval, OPEN)
        if memory.text == ERASED_TEXT and not approval.text:
            raise Invalid("Its text was the words of an erased person. Approve it with a new text.")
        if approval.place:
            speaker = memory.scope.user or next((p.user for p in memory.evidence if p.user), None)
            _move(uow, memory, approval.place.resolve(memory.scope.tenant, speaker, server.config.projects))
        _require_second_person(uow, memory)
        if approval.replaces is not None and approval.replaces != memory.replaces:
            aim(uow, memory, approval.replaces)
        memory.status, memory.approved = Status.ACTIVE, True
        if approval.text and redact(approval.text) != memory.text:
            reword(uow, memory, approval.text, None, approval.name)
        elif memory.kind is Kind.PROCEDURE:
            name_skill(uow, memory, approval.name)
        if memory.skill:
            memory.tier = Tier.ARCHIVAL if memory.skill.steps else Tier.CORE
        memory.tier, memory.sensitivity = (
            approval.tier or memory.tier,
            approval.sensitivity or memory.sensitivity,
        )
        if twin := twin_in_use(uow, memory):
            merge(uow, twin, memory)
            return shown(caller, twin)
        _record(uow, memory, "approved", approval.reason)
        take_effect(uow, memory)
        return shown(caller, memory)


def reject(server: Server, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Turn a proposal down, with a reason. It does not return to the queue."""
    _require_reason("reject", decision.reason)
    return _decide(server, caller, id, decision, "rejected", OPEN, Status.REJECTED)


def defer(server: Server, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Put a proposal aside for later."""
    return _decide(server, caller, id, decision, "deferred", (Status.PENDING,), Status.DEFERRED)


def reopen(server: Server, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Return a rejected, deferred or tentative proposal to the queue."""
    closed = (Status.REJECTED, Status.DEFERRED, Status.TENTATIVE)
    return _decide(server, caller, id, decision, "reopened", closed, Status.PENDING)


@idempotent
def _decide(
    server: Server,
    caller: Caller,
    id: str,
    decision: Versioned,
    action: str,
    source: tuple[Status, ...],
    to: Status,
) -> Memory:
    with server.write(caller, f"review.{action}") as uow:
        memory = _proposal(uow, id, decision, source)
        memory.status = to
        _record(uow, memory, action, decision.reason)
        return shown(caller, memory)


def _require_reason(action: str, reason: str | None) -> None:
    if action == "reject" and not (reason or "").strip():
        raise Invalid("A rejection needs a reason.")


def _proposal(uow: UnitOfWork, id: str, seen: Versioned, allowed: tuple[Status, ...]) -> Memory:
    memory = to_change(uow, id)
    require(uow.caller, Right.REVIEW, memory.scope, memory.sensitivity)
    if memory.status not in allowed:
        if last := next((event for event in reversed(memory.events) if event.action in _DECISIONS), None):
            raise Conflict(
                f"This proposal was already {last.action} by {last.actor}, and is {memory.status}."
            )
        raise Conflict(f"This memory is {memory.status}, so that decision does not apply to it.")
    if seen.version not in (None, memory.version):
        earlier = uow.memories.get(memory.replaces or "")
        diff = (
            f"- {earlier.text}\n+ {memory.text}"
            if earlier and may_read(uow.caller, earlier)
            else f"+ {memory.text}"
        )
        raise Conflict(f"This proposal changed after you saw it. Version {memory.version} is:\n{diff}")
    return memory


def _record(uow: UnitOfWork, memory: Memory, action: str, reason: str | None) -> None:
    memory.version += 1
    log_event(uow, memory, action, reason)
    uow.memories.save(memory)


def _move(uow: UnitOfWork, memory: Memory, scope: Scope) -> None:
    if scope == memory.scope:
        return
    require(uow.caller, Right.REVIEW, scope, memory.sensitivity)
    if scope.user:
        own = [piece for piece in memory.evidence if piece.user == scope.user]
        if not own:
            raise Invalid(f"Only what {scope.user!r} said can become that user's own memory.")
        memory.evidence = own
    links.detach(uow, memory)
    uow.memories.remove(memory)
    log_event(uow, memory, "moved", f"from {memory.scope.level} to {scope.level} scope")
    memory.scope, memory.replaces = scope, None
    uow.memories.save(memory)


def _require_second_person(uow: UnitOfWork, memory: Memory) -> None:
    reviewer = uow.caller.principal.name if uow.caller.key else login_name()
    speaks = any(piece.user == reviewer for piece in memory.evidence)
    wrote = any(
        (event.action, event.actor) == (Act.WROTE, str(uow.caller.principal)) for event in memory.events
    )
    if (speaks or wrote) and memory.scope.user is None and uow.config.review.second_person:
        raise Denied("For a shared scope the policy requires a reviewer other than the speaker.")
