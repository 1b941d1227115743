"""What people do to memories by hand: write, edit, confirm, retire, and settle a conflict."""

from datetime import timedelta
from difflib import SequenceMatcher
from typing import Annotated, Any

from pydantic import StringConstraints

from slowwave.errors import Conflict, Denied, Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import Strict, Time, now
from slowwave.records.candidate import Outcome, Reason, Result
from slowwave.records.enums import LEFT_OUT
from slowwave.records.memory import (
    Act,
    Event,
    Evidence,
    Hold,
    Kind,
    Memory,
    Relation,
    Sensitivity,
    Status,
    Tier,
)
from slowwave.records.scope import PLACE, Context, Level, Scope
from slowwave.rules.access import PROPOSED, allows, may, may_change, require, require_review
from slowwave.rules.routing import guess_kind, route, sensitivity_of
from slowwave.rules.skills import as_skill, kept_name
from slowwave.rules.timeline import PUBLISHED
from slowwave.runtime.home import login_name
from slowwave.service import links
from slowwave.service.events import idempotent, log_event, to_change, was_done
from slowwave.service.publish.reconcile import link_and_save, relations, store_draft
from slowwave.service.server import Server, previewed
from slowwave.service.tombstones import is_paused
from slowwave.service.views import shown
from slowwave.store import UnitOfWork
from slowwave.text.literals import missing_literals
from slowwave.text.redaction import redact

MAX_WRITTEN = 20_000
_MENDED = 0.9
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_WRITTEN)]
Remark = Annotated[str | None, StringConstraints(max_length=2000)]


class Place(Context):
    """A scope, as a level and the values that it needs."""

    scope: Level = Level.USER

    def resolve(self, tenant: str, user: str | None, aliases: dict[str, str]) -> Scope:
        values = self.model_dump() | {"user": self.user or user}
        values["project"] = aliases.get(self.project or "", self.project)
        if values["project"] == LEFT_OUT:
            raise Invalid("slowwave.toml leaves this project out of memory.")
        if self.scope is Level.ORGANIZATION:
            return Scope(tenant=tenant)
        if not values[self.scope]:
            raise Invalid(f"Say which {self.scope}: that scope needs a value for `{self.scope}`.")
        fields = ("user", *PLACE) if self.scope is Level.USER else (self.scope,)
        return Scope(tenant=tenant, **{field: values[field] for field in fields})


class Note(Place, Strict):
    text: Text
    kind: Kind | None = None
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None
    expires_at: Time | None = None
    suggested: bool = False
    """A model wrote it, so it waits for review. What a harness key writes always does."""


class Versioned(Strict):
    version: int | None = None
    """The version that the caller saw. The change is refused if there is a newer one."""
    reason: Remark = None


class Edit(Versioned):
    text: Text | None = None
    tier: Tier | None = None
    sensitivity: Sensitivity | None = None
    expires_at: Time | None = None


class Settlement(Strict):
    other: str
    keep_both: bool = False
    """Otherwise this memory stays and the other is superseded."""
    version: int | None = None
    other_version: int | None = None
    """The versions that the caller saw. The decision is refused if either has changed."""


@previewed
def remember(server: Server, caller: Caller, note: Note) -> Result:
    """Write a memory by hand. A procedure waits for review like any other."""
    scope = note.resolve(caller.tenant, caller.user, server.checked_config().projects)
    if note.kind is Kind.EPISODE:
        raise Invalid("An episode comes from a session or from `record`, and cannot be written here.")
    draft = drafted(server, caller, note, scope)
    with server.write(caller, "remember") as uow:
        if not allows(caller, Right.WRITE, scope):
            speaker = Scope(tenant=caller.tenant, user=note.user or caller.user, agent=scope.agent)
            require(caller, Right.REPORT, speaker)
        if isinstance(draft, Reason):
            return Result(outcome=Outcome.REJECTED, reason=draft)
        if scope.user and is_paused(uow, uow.ids.partition_of(scope)):
            raise Conflict("Memory is paused for this user. Resume it first.")
        if done := next((m for m in uow.memories.worded(scope, draft.text) if was_done(caller, m)), None):
            outcome = Outcome.QUEUED if done.status in PROPOSED else Outcome.PUBLISHED
            return Result(outcome=outcome, reason=done.held, id=done.id)
        return store_draft(uow, draft)


def drafted(server: Server, caller: Caller, note: Note, scope: Scope) -> Memory | Reason:
    text, suggested = redact(note.text), note.suggested or caller.agent is not None
    piece = act_of(caller, Act.SUGGESTED if suggested else Act.WROTE, text, note.user or scope.user)
    piece.wording, piece.private = text, scope.user is not None
    draft = Memory(kind=note.kind or guess_kind(text), text=text, scope=scope, evidence=[piece])
    routed = route(
        draft,
        policy=server.config.policy_of(draft.scope.tenant),
        is_editor=lambda at: allows(caller, Right.WRITE, at),
    )
    if isinstance(routed, Reason):
        return routed
    if suggested:
        routed.status, routed.held = Status.PENDING, routed.held or Hold.SUGGESTED
    routed.tier, routed.sensitivity = note.tier or routed.tier, note.sensitivity or routed.sensitivity
    routed.expires_at = min(filter(None, (note.expires_at, routed.expires_at)), default=None)
    routed.events = [Event(action=piece.act, actor=str(caller.principal), text=text, request=caller.request)]
    return routed


@idempotent
@previewed
def edit(server: Server, caller: Caller, id: str, change: Edit) -> Memory:
    """Change a memory's text, tier, sensitivity or end date. Earlier versions stay in its timeline."""
    with server.write(caller, "edit") as uow:
        memory = writable(uow, id, change)
        before, approved = memory.status, memory.approved
        if before is Status.HIDDEN:
            raise Conflict("This memory is hidden. Restore it with `confirm` first.")
        if change.text and redact(change.text) != memory.text:
            _check_rewording(uow, memory, redact(change.text))
            if before is Status.ACTIVE and not _only_mends(memory, change.text):
                links.unlink_reworded(uow, memory)
            reword(uow, memory, change.text, change.reason)
            if before is Status.ACTIVE:
                link_and_save(uow, memory, relations(uow, memory))
        else:
            memory.version += 1
            log_event(uow, memory, "changed", change.reason)
        fields: dict[str, Any] = change.model_dump(include={"tier", "sensitivity"}, exclude_none=True)
        for field, value in (fields | change.model_dump(include={"expires_at"}, exclude_unset=True)).items():
            setattr(memory, field, value)
        if before is Status.SUPERSEDED and memory.approved and not approved:  # No rival could hold it back.
            links.retire(uow, memory, None)
        links.refresh(uow, memory)
        return shown(caller, memory)


def _only_mends(memory: Memory, text: str) -> bool:
    """Return whether a new text only corrects a slip, which leaves the memory's conflicts as they are."""
    alike = SequenceMatcher(None, memory.text, text).ratio() >= _MENDED
    return alike and not missing_literals(text, memory.text)


def _check_rewording(uow: UnitOfWork, memory: Memory, text: str) -> None:
    """Refuse a new text that needs a reviewer, unless the caller is one (guarantee 4)."""
    if memory.status in PROPOSED:
        raise Conflict("This is a proposal. A reviewer can edit it while approving it.")
    if memory.recorded_by:
        raise Conflict(f"This was {memory.attribution}, and keeps its words. Retire it, or forget it.")
    if uow.caller.agent:
        raise Denied("A harness key cannot reword a memory. It can suggest a new one.")
    draft = Memory(kind=memory.kind, text=text, scope=memory.scope, evidence=memory.evidence)
    routed = route(draft, policy=uow.config.policy_of(draft.scope.tenant), is_editor=lambda _: True)
    if isinstance(routed, Reason):
        raise Invalid(f"This text cannot be a memory here: {routed}.")
    if routed.status is Status.PENDING or memory.approved:
        alone = memory.scope.user is not None or not uow.config.review.second_person
        if not may(uow.caller, Right.REVIEW if alone else Right.GRANT, memory):
            raise Denied("This text needs a reviewer. Write it with `remember`, and it joins the queue.")
        memory.approved, memory.kind = True, routed.kind


def reword(uow: UnitOfWork, memory: Memory, text: str, reason: str | None, name: str | None = None) -> None:
    """Make a new version with the caller's text."""
    if not any(event.text == memory.text for event in memory.events):
        first = Event(action="recorded", actor="slowwave", at=memory.recorded_at, text=memory.text)
        memory.events.insert(0, first)
    memory.text, memory.version, memory.stale = redact(text), memory.version + 1, False
    piece = act_of(uow.caller, Act.EDITED, memory.text, memory.scope.user)
    piece.sensitivity, piece.amends = (
        (level := sensitivity_of(memory.text)),
        memory.status is not Status.ACTIVE,
    )
    memory.evidence = [*memory.evidence, piece]
    memory.sensitivity = max(memory.sensitivity, level, key=lambda each: each.rank)
    if memory.kind is Kind.PROCEDURE and memory.approved:
        name_skill(uow, memory, name)
    log_event(uow, memory, "edited", reason)
    memory.events[-1].text = memory.text
    uow.memories.save(memory)
    aim_proposals(uow, memory.id, memory)


def aim_proposals(uow: UnitOfWork, earlier: str, memory: Memory) -> None:
    """Point the proposals that would replace `earlier` at this memory, as new versions, since their diff changed."""
    for other in uow.memories.replacing(earlier):
        if other.replaces == earlier and other.status in PROPOSED:
            other.replaces, other.version = memory.id, other.version + 1
            uow.memories.save(other)


def name_skill(uow: UnitOfWork, memory: Memory, name: str | None = None) -> None:
    """Make a memory a skill, under its earlier version's name or a new one that no active skill beside it has."""
    replaced = uow.memories.many([memory.replaces or ""]).get(memory.replaces or "")
    earlier = memory.skill or (replaced and replaced.skill)
    others = (
        other for other in uow.memories.skills(memory.scope) if other.id not in (memory.id, memory.replaces)
    )
    taken = {other.skill.name for other in others if other.skill and other.status is Status.ACTIVE}
    kept, kept_owner = (kept_name(earlier, memory.text), earlier.owner) if earlier else (None, None)
    owner = kept_owner or memory.scope.user or (uow.caller.principal.name if uow.caller.key else login_name())
    memory.skill = as_skill(memory.text, taken, name or kept, owner)


@idempotent
def confirm(server: Server, caller: Caller, id: str, request: Versioned) -> Memory:
    """State that a memory holds now. That verifies an episode, clears staleness, and undoes retiring or hiding."""
    with server.write(caller, "confirm") as uow:
        memory = writable(uow, id, request)
        if memory.hidden_from:
            memory.status, memory.hidden_from, memory.version = memory.hidden_from, None, memory.version + 1
            log_event(uow, memory, "restored", request.reason)
            links.refresh(uow, memory)
            return shown(caller, memory)
        if memory.status in PROPOSED:
            raise Conflict("This is a proposal, which only a reviewer's approval publishes.")
        if memory.approved and memory.status is not Status.ACTIVE:
            require_review(caller, memory)
        reaffirm(uow, memory, request.reason)
        return shown(caller, memory)


def confirmation(uow: UnitOfWork, memory: Memory) -> Evidence:
    """Return the caller's word that a memory holds, dated after that of every rival."""
    piece = act_of(uow.caller, Act.CONFIRMED, memory.text, memory.scope.user)
    rivals = (said.at for link in memory.links for said in link.said if said.at)
    piece.said_at = max([now(), *(at + timedelta(microseconds=1) for at in rivals)])
    return piece


def reaffirm(uow: UnitOfWork, memory: Memory, reason: str | None = None) -> None:
    memory.evidence = [*memory.evidence, confirmation(uow, memory)]
    memory.status, memory.stale, memory.version = Status.ACTIVE, False, memory.version + 1
    if memory.expires_at and memory.expires_at <= now():
        memory.expires_at = None
    log_event(uow, memory, "confirmed", reason)
    links.refresh(uow, memory)
    if memory.skill:  # Another skill may have taken its name while it was out of use.
        name_skill(uow, memory)
        uow.memories.save(memory)


@idempotent
def retire(server: Server, caller: Caller, id: str, request: Versioned) -> Memory:
    """Take a memory out of use and keep its history. `confirm` brings it back."""
    with server.write(caller, "retire") as uow:
        memory = writable(uow, id, request)
        if memory.status not in PUBLISHED:
            raise Conflict(f"This memory is {memory.status}, so it is not in use.")
        links.retire(uow, memory, request.reason)
        return shown(caller, memory)


@idempotent
def settle_conflict(server: Server, caller: Caller, id: str, settlement: Settlement) -> Memory:
    """Decide between two memories that may conflict."""
    with server.write(caller, "settle") as uow:
        memory, other = writable(uow, id), writable(uow, settlement.other)
        _check_settlement(uow, memory, other, settlement)
        links.connect(memory, other, Relation.COMPATIBLE if settlement.keep_both else Relation.REPLACES)
        other.version += 1
        if settlement.keep_both:
            memory.version += 1
            log_event(uow, memory, "settled")
            links.refresh(uow, memory)
        else:
            _spare_other_rivals(uow, memory, other)
            reaffirm(uow, memory)
            if other.status is Status.ACTIVE:
                links.retire(uow, other, "lost a conflict")
        return shown(caller, memory)


def _check_settlement(uow: UnitOfWork, memory: Memory, other: Memory, settlement: Settlement) -> None:
    if other.id not in {link.id for link in memory.links} or not {
        memory.status,
        other.status,
    } <= PUBLISHED | {Status.RETIRED}:
        raise Conflict("These two memories are not linked as a conflict.")
    if memory.approved or other.approved:
        require_review(uow.caller, memory)
    seen = ((settlement.version, memory), (settlement.other_version, other))
    if any(version not in (None, each.version) for version, each in seen):
        raise Conflict("This pair was settled or changed after you saw it. Look at it again.")
    if memory.status is not Status.ACTIVE and not settlement.keep_both:
        raise Conflict(f"This memory is already {memory.status}. `slowwave confirm` puts it back in use.")


def _spare_other_rivals(uow: UnitOfWork, memory: Memory, loser: Memory) -> None:
    """Keep the winner's new date from deciding its other open conflicts, which nobody has looked at."""
    rivals = {link.id for link in memory.links if link.relation is Relation.REPLACES} - {loser.id}
    for third in links.linked(uow, memory):
        if third.id in rivals and third.status is Status.ACTIVE:
            links.connect(memory, third, Relation.POSSIBLE_CONFLICT)


def writable(uow: UnitOfWork, id: str, seen: Versioned | None = None) -> Memory:
    """Return a memory that the caller may change, unless it has changed since they saw it."""
    memory = to_change(uow, id)
    if not may_change(uow.caller, memory):
        require(uow.caller, Right.WRITE, memory.scope, memory.sensitivity)
    if seen and seen.version not in (None, memory.version):
        raise Conflict(f"This memory is now at version {memory.version}: {memory.text}")
    return memory


def act_of(caller: Caller, act: Act, text: str, on_behalf_of: str | None) -> Evidence:
    """Return evidence that cites a person and what they did."""
    return Evidence(act=act, user=caller.user or on_behalf_of, quote=text, agent=caller.agent, said_at=now())
