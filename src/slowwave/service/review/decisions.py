"""Guarantee 4: the decisions that take a proposal out of the queue."""

from typing import Literal

from pydantic import Field

from slowwave.errors import Conflict, Denied, Invalid, NotFound
from slowwave.records.access import Caller
from slowwave.records.base import Name, Record, Strict
from slowwave.records.lifecycle import ERASED_TEXT
from slowwave.records.memory import Act, Kind, Memory, Sensitivity, Status, Tier
from slowwave.rules.access import may_read, require_review
from slowwave.runtime.home import login_name
from slowwave.service.events import idempotent, log_event, to_change
from slowwave.service.logins import LINK_SECONDS
from slowwave.service.publish.reconcile import OPEN
from slowwave.service.review.approval import aim, closed_with, merge, move, take_effect, twin_in_use
from slowwave.service.review.rivals import Rival, Rivals
from slowwave.service.review.undo import take_back, take_out
from slowwave.service.review.writing import Place, Remark, Text, Versioned, name_skill, reword
from slowwave.service.server import Server, previewed
from slowwave.service.views import shown
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact

_WOULD = {
    "replaces": "It would replace",
    "outdated": "It would be replaced by",
    "contradicts": "It contradicts",
}


class Clash(Conflict):
    """An approval would replace or contradict memories that the reviewer has not been shown."""

    def __init__(self, proposal: Memory, rivals: list[Rival], unseen: list[Rival]) -> None:
        self.rivals = rivals
        lines = [
            f"{_WOULD.get(rival.relation, 'It may contradict')} {rival.id}"
            f"{', which is canonical,' if rival.canonical else ''} for {rival.scope}:\n- {rival.text[:300]}"
            for rival in unseen[:3]
        ]
        super().__init__(
            "\n".join(
                [
                    *lines,
                    f"+ {proposal.text[:300]}",
                    'Say which it replaces (--replaces ID), or that both hold (--replaces "").',
                ]
            )
        )


class Approval(Versioned):
    text: Text | None = None
    place: Place | None = None
    """A narrower or wider scope."""
    new_team: bool | None = Field(
        default=None,
        description="True accepts a team that nothing names yet. Unset, only a tenant's first team is accepted.",
    )
    name: Name | None = Field(default=None, description="The skill's name, for a procedure.")
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None
    replaces: str | None = Field(
        default=None, description="The memory of which it is the next version, or an empty string for none."
    )


class Move(Approval):
    place: Place


class _InBulk(Approval):
    among: set[str]
    """The proposals that are decided together."""


class Seen(Strict):
    id: str
    version: int | None = None


class Decisions(Strict):
    action: Literal["approve", "reject", "defer", "reopen"]
    proposals: list[Seen] = Field(min_length=1, max_length=1000)
    reason: Remark = None
    place: Place | None = None
    new_team: bool | None = None
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None
    replaces: Literal[""] | None = Field(default=None, description="An empty string keeps all their rivals.")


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
    """Create a link that signs in to the review pages once, with the caller's own rights."""
    with server.read(caller, "review.link"):
        origin = server.checked_config().review.origin
        path = f"/review/enter/{server.logins.invite(caller)}"
        return SignIn(path=path, url=origin and origin + path, seconds=LINK_SECONDS)


def decide(server: Server, caller: Caller, decisions: Decisions) -> Decided:
    """Apply one decision to many proposals. Each succeeds or is refused by itself."""
    _require_reason(decisions.action, decisions.reason)
    act = {"approve": approve, "reject": reject, "defer": defer, "reopen": reopen}[decisions.action]
    decided, terms = Decided(), decisions.model_dump(exclude={"action", "proposals"})
    among = {seen.id for seen in decisions.proposals}
    for seen in decisions.proposals:
        decision = _InBulk(version=seen.version, among=among - {seen.id}, **terms)
        try:
            decided.memories.append(act(server, caller, seen.id, decision))
        except (Conflict, Denied, Invalid, NotFound) as error:
            decided.refused[seen.id] = str(error)
    # An approval closes the proposals in the same words, which is what was asked for them too.
    for id in {id for memory in decided.memories for id in closed_with(memory)}:
        decided.refused.pop(id, None)
    return decided


@idempotent
@previewed
def approve(server: Server, caller: Caller, id: str, approval: Approval) -> Memory:
    """Publish a proposal, as it is or with another text or scope.

    Where that would replace or contradict something that the proposal did not show, it takes `replaces`.
    """
    server.checked_config()  # A policy that cannot be read may be one that forbids this.
    with server.write(caller, "review.approve") as uow:
        memory = _proposal(uow, id, approval, OPEN)
        if memory.text == ERASED_TEXT and not approval.text:
            raise Invalid("Its text was the words of an erased person. Approve it with a new text.")
        return shown(caller, _publish(uow, memory, approval))


@idempotent
@previewed
def move_approved(server: Server, caller: Caller, id: str, request: Move) -> Memory:
    """Give an approved memory another scope, on the terms of an approval."""
    server.checked_config()
    with server.write(caller, "review.move") as uow:
        memory = to_change(uow, id)
        if not memory.approved or memory.canonical or memory.status is not Status.ACTIVE:
            raise Conflict("Only a memory that was approved in the queue, and is in use, can be moved.")
        return shown(caller, _publish(uow, _proposal(uow, id, request, (Status.ACTIVE,)), request))


def _publish(uow: UnitOfWork, memory: Memory, approval: Approval) -> Memory:
    """Put a memory in use on a reviewer's terms. Return it, or the one in the same words that it joined."""
    finder, first_time = Rivals(uow), not memory.approved
    shown_before = finder.in_full(memory)
    if approval.place:
        speaker = memory.scope.user or next((p.user for p in memory.evidence if p.user), None)
        scope = approval.place.resolve(memory.scope.tenant, speaker, uow.config.projects)
        if scope != memory.scope:
            move(uow, memory, scope, approval.new_team)
    _require_second_person(uow, memory)
    memory.status, memory.approved = Status.ACTIVE, True
    if approval.text and redact(approval.text) != memory.text:
        reword(uow, memory, approval.text, None)
    memory.sensitivity = approval.sensitivity or memory.sensitivity
    if not approval.replaces and (twin := twin_in_use(uow, memory)):
        merge(uow, twin, memory)
        return twin
    rivals = finder.in_full(memory)
    if approval.replaces is not None:
        aim(uow, memory, approval.replaces, rivals)
    elif unseen := _unseen(rivals, shown_before, approval):
        raise Clash(memory, rivals, unseen)
    if memory.kind is Kind.PROCEDURE:
        memory.skill = None if first_time else memory.skill  # A next version takes over its name and owner.
        name_skill(uow, memory, approval.name)
    if memory.skill and first_time:
        memory.tier = Tier.ARCHIVAL if memory.skill.steps else Tier.CORE
    memory.tier = approval.tier or memory.tier
    _record(uow, memory, "approved" if first_time else "changed", approval.reason)
    take_effect(uow, memory)
    return memory


def _unseen(rivals: list[Rival], shown_before: list[Rival], approval: Approval) -> list[Rival]:
    """Return the clashes that come from the reviewer's changes and, in bulk, those that need a look of their own."""
    before = {(rival.id, rival.relation, rival.replaceable) for rival in shown_before}
    among = approval.among if isinstance(approval, _InBulk) else set()
    return [
        rival
        for rival in rivals
        if rival.clashes
        and (
            (rival.id, rival.relation, rival.replaceable) not in before
            or (rival.canonical and among)
            or (rival.id in among and rival.relation in ("replaces", "outdated"))
        )
    ]


def reject(server: Server, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Turn a proposal down, with a reason. It does not return to the queue."""
    _require_reason("reject", decision.reason)
    return _decide(server, caller, id, decision, "rejected", OPEN, Status.REJECTED)


def defer(server: Server, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Put a proposal aside for later."""
    return _decide(server, caller, id, decision, "deferred", (Status.PENDING,), Status.DEFERRED)


@idempotent
@previewed
def reopen(server: Server, caller: Caller, id: str, decision: Versioned) -> Memory:
    """Return a proposal to the queue. That takes back an approval too, and puts back what it replaced."""
    with server.write(caller, "review.reopened") as uow:
        if uow.memories.get(id) is None and (host := uow.memories.merged_into(id)) and may_read(caller, host):
            before = _proposal(uow, host.id, Versioned(), (host.status,))
            memory = take_out(uow, before, id, decision.reason)
        elif (memory := to_change(uow, id)).approved:
            before = _proposal(uow, id, decision, (memory.status,)).model_copy(deep=True)
            take_back(uow, memory, decision.reason)
        else:
            before = _proposal(uow, id, decision, (Status.REJECTED, Status.DEFERRED, Status.TENTATIVE))
            memory.status = Status.PENDING
            _record(uow, memory, "reopened", decision.reason)
        if not may_read(caller, memory):  # It went back to a scope that this reviewer does not reach.
            memory = before.model_copy(update={"id": id, "status": Status.PENDING, "approved": False})
        return shown(caller, memory)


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
    require_review(uow.caller, memory)
    if memory.status not in allowed:
        if last := memory.decision:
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


def _require_second_person(uow: UnitOfWork, memory: Memory) -> None:
    reviewer = uow.caller.principal.name if uow.caller.key else login_name()
    speaks = any(piece.user == reviewer for piece in memory.evidence)
    wrote = any(
        (event.action, event.actor) == (Act.WROTE, str(uow.caller.principal)) for event in memory.events
    )
    if (speaks or wrote) and memory.scope.user is None and uow.config.review.second_person:
        raise Denied("For a shared scope the policy requires a reviewer other than the speaker.")
