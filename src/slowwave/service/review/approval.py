"""What an approval does to the memories and proposals around it."""

from difflib import get_close_matches

from slowwave.errors import Conflict, Invalid
from slowwave.records.access import Right
from slowwave.records.base import now
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Kind, Memory, Proposed, Relation, Status
from slowwave.records.scope import Scope
from slowwave.rules.access import may_read, require, require_review
from slowwave.rules.merging import absorb, can_absorb, comparable
from slowwave.rules.timeline import is_current
from slowwave.service import links
from slowwave.service.events import log_event
from slowwave.service.publish.reconcile import OPEN, link_and_save, relations
from slowwave.service.review.rivals import Rival
from slowwave.service.review.writing import aim_proposals, confirmation, name_skill
from slowwave.service.views import visible
from slowwave.store import UnitOfWork
from slowwave.text.sentences import normalise

AIMED = "made the next version of"
_MERGED = "merged with"


class UnknownTeam(Conflict):
    """Nobody is known to be in the team, so its name may be mistyped."""


def take_effect(uow: UnitOfWork, memory: Memory) -> None:
    _replace(uow, memory)
    _reconcile(uow, memory)
    _close_repeats(uow, memory)


def move(uow: UnitOfWork, memory: Memory, scope: Scope, new_team: bool | None) -> None:
    """Give a proposal or an approved memory another scope. What it had replaced stays out of use."""
    require(uow.caller, Right.REVIEW, scope, memory.sensitivity)
    if scope.team and not new_team:
        _require_team(uow, scope, strict=new_team is False)
    if scope.user:
        own = [piece for piece in memory.evidence if piece.user == scope.user]
        if not own:
            raise Invalid(f"Only what {scope.user!r} said can become that user's own memory.")
        memory.evidence = own
    if memory.approved:
        links.keep_replaced_out(uow, memory)
    for waiting in uow.memories.replacing(memory.id):
        waiting.replaces, waiting.version = None, waiting.version + 1
        uow.memories.save(waiting)
    links.detach(uow, memory)
    uow.memories.remove(memory)
    _mark_origin(memory)
    log_event(uow, memory, "moved", f"from {memory.scope.level} to {scope.level} scope")
    memory.scope, memory.replaces = scope, None
    uow.memories.save(memory)


def _require_team(uow: UnitOfWork, scope: Scope, *, strict: bool) -> None:
    """Refuse a team that no session, memory or grant names. Unless `strict`, a tenant's first team passes."""
    granted = (grant.scope.team for grant in uow.grants.all() if grant.scope.tenant == scope.tenant)
    teams = {*uow.memories.teams(scope.tenant), *filter(None, granted)}
    if scope.team not in teams and (teams or strict):
        guess = "".join(f" Did you mean {team!r}?" for team in get_close_matches(str(scope.team), teams, 1))
        raise UnknownTeam(
            f"No session, memory or grant names the team {scope.team!r}, so this may reach nobody.{guess} "
            "Correct the name, or say that it is a new team (--new-team)."
        )


def _mark_origin(memory: Memory) -> None:
    """Note on each piece of evidence where it was proposed, so that the approval can be taken back."""
    origin = Proposed(id=memory.id, scope=memory.scope, session_team=memory.session_team)
    memory.evidence = [  # A user's name goes only on their own pieces, which leave when they are erased.
        p
        if p.proposed or origin.scope.user not in (None, p.user)
        else p.model_copy(update={"proposed": origin})
        for p in memory.evidence
    ]


def aim(uow: UnitOfWork, memory: Memory, id: str, rivals: list[Rival]) -> None:
    """Make a proposal the next version of this memory alone. With an empty id, it holds beside all its rivals."""
    earlier = visible(uow, id) if id else None
    if earlier and (earlier.scope != memory.scope or earlier.status is not Status.ACTIVE):
        raise Conflict(
            f"It can only replace a memory in use in the same scope. That one is {earlier.status}, for {earlier.scope}."
        )
    if earlier and earlier.canonical:
        raise Conflict("Canonical knowledge changes only by an edit or an import.")
    if earlier and earlier.skill:
        memory.kind = Kind.PROCEDURE
    for spared in uow.memories.many([r.id for r in rivals if r.clashes and r.id != id]).values():
        if spared.scope == memory.scope:
            links.connect(memory, spared, Relation.POSSIBLE_CONFLICT if id else Relation.COMPATIBLE)
    if id and id != memory.replaces:
        log_event(uow, memory, AIMED, id)
    memory.replaces = id or None


def _replace(uow: UnitOfWork, memory: Memory) -> None:
    """Supersede the memory that a proposal replaces, whatever the dates, since the reviewer saw that."""
    if earlier := uow.memories.get(memory.replaces or ""):
        require_review(uow.caller, earlier)
        links.connect(memory, earlier, Relation.REPLACES)
        links.refresh(uow, memory)
        if earlier.status is Status.ACTIVE:
            memory.evidence = [*memory.evidence, confirmation(uow, memory)]
            links.refresh(uow, memory)
        aim_proposals(uow, earlier.id, memory)


def _reconcile(uow: UnitOfWork, memory: Memory) -> None:
    """Link an approved memory to its rivals. The proposals that contradict it become its next versions."""
    related = [  # What the reviewer could not see is never replaced.
        (
            other,
            Verdict.UNSURE if verdict is Verdict.CONFLICT and not may_read(uow.caller, other) else verdict,
        )
        for other, verdict in relations(uow, memory)
    ]
    in_use = [other for other, _ in related if other.skill and other.status is Status.ACTIVE]
    link_and_save(uow, memory, related)
    replaced = next((other for other in in_use if other.status is Status.SUPERSEDED), None)
    if replaced and memory.skill and not memory.replaces:
        memory.replaces, memory.skill = replaced.id, None
        name_skill(uow, memory)
        uow.memories.save(memory)
        aim_proposals(uow, replaced.id, memory)
    for other, verdict in related if memory.status is Status.ACTIVE else ():
        if other.status in OPEN and not other.replaces:
            version = other.version
            link_and_save(uow, other, [(memory, verdict)])
            other.version = version + 1 if other.replaces else version
            uow.memories.save(other)


def closed_with(memory: Memory) -> list[str]:
    return [event.reason for event in memory.events if event.action == _MERGED and event.reason]


def _close_repeats(uow: UnitOfWork, memory: Memory) -> None:
    """Merge into an approved memory the proposals that have the same words and scope."""
    for other in list(uow.memories.worded(memory.scope, memory.text)):
        waits = other.status in OPEN and other.sensitivity.rank <= memory.sensitivity.rank
        if waits and comparable(other, memory) and can_absorb(memory, other):
            merge(uow, memory, other)


def twin_in_use(uow: UnitOfWork, memory: Memory) -> Memory | None:
    """Return the approved memory in the same words and scope, if another person's proposal made one."""
    for other in () if memory.replaces else uow.memories.worded(memory.scope, memory.text):
        same = (normalise(other.text), other.sensitivity) == (normalise(memory.text), memory.sensitivity)
        in_use = other is not memory and other.approved and is_current(other, now())
        if same and in_use and comparable(other, memory) and can_absorb(other, memory):
            return other
    return None


def merge(uow: UnitOfWork, memory: Memory, repeat: Memory) -> None:
    uow.memories.complete([memory, repeat])
    _mark_origin(repeat)
    absorb(memory, repeat)
    links.detach(uow, repeat)
    uow.memories.remove(repeat)
    log_event(uow, memory, _MERGED, repeat.id)
    links.refresh(uow, memory)
