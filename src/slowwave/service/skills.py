"""Approved procedures as skills: their versions, rollback and owner."""

from itertools import pairwise

from pydantic import Field, PositiveInt

from slowwave.errors import Conflict, Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Time
from slowwave.records.memory import Event, Memory, Status
from slowwave.rules.access import may, may_see, require
from slowwave.rules.diffs import Change, diff
from slowwave.service import links
from slowwave.service.browse import shown
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.reconcile import dispute, relations
from slowwave.service.repeats import once, was_done
from slowwave.service.selection import having, visible
from slowwave.service.writing import Versioned, reword, writable
from slowwave.store.tables import MEMORIES


class Revision(Record):
    number: int
    text: str
    action: str
    actor: str
    at: Time
    reason: str | None = None
    published: bool = True
    """False for a wording that was proposed, and edited before it was approved."""
    diff: list[Change] = Field(default_factory=list)
    """From the revision before."""


class SkillHistory(Record):
    memory: Memory
    revisions: list[Revision]
    """Oldest first. Only the skill's reviewers get them, since they may hold what was edited out."""
    can_review: bool


class Rollback(Versioned):
    to: PositiveInt | None = None
    """The number of a revision. Default: the last published one that differs."""


class Handover(Versioned):
    owner: Name


def get_skill(owner: Owner, caller: Caller, id: str) -> SkillHistory:
    """A skill in full with its revisions, by its id or name."""
    with owner.operation(caller, "skill.get") as op:
        memory = _find(op, id)
        op.note(memory.scope.tenant, memory.id)
        reviews = may(caller, Right.REVIEW, memory)
        revisions = _revisions(op, memory) if reviews else []
        for before, revision in pairwise(revisions[-20:]):
            revision.diff = diff(before.text, revision.text)
        return SkillHistory(memory=shown(caller, memory), revisions=revisions, can_review=reviews)


@once
def roll_back(owner: Owner, caller: Caller, id: str, request: Rollback) -> Memory:
    """Publish an earlier text of a skill again, as its newest revision."""
    with owner.operation(caller, "skill.rollback") as op:
        if was_done(caller, found := _find(op, id)):
            return shown(caller, found)
        memory = _reviewed(op, found.id, request)
        if memory.status is not Status.ACTIVE:
            raise Conflict(f"This skill is {memory.status}. Only one that is in use can be rolled back.")
        target = _target(_revisions(op, memory), request.to, memory.text)
        reword(op, memory, target.text, request.reason)
        memory.events[-1].action = f"rolled back to revision {target.number}"
        links.detach(op, memory, keep_replaced=True)
        dispute(op, memory, relations(op, memory))
        return shown(caller, memory)


@once
def hand_over(owner: Owner, caller: Caller, id: str, request: Handover) -> Memory:
    """Name who answers for a skill. It gives them no access."""
    with owner.operation(caller, "skill.owner") as op:
        memory = _reviewed(op, id, request)
        assert memory.skill
        memory.skill.owner, memory.version = request.owner, memory.version + 1
        op.log(memory, "handed over", request.reason)
        op.save(memory)
        return shown(caller, memory)


def _reviewed(op: Operation, id: str, seen: Versioned) -> Memory:
    memory = writable(op, _find(op, id).id, seen)
    require(op.caller, Right.REVIEW, memory.scope, memory.sensitivity)
    return memory


def _find(op: Operation, id: str) -> Memory:
    """A name means the skill in use that has it or, failing that, a retired one."""
    if (memory := op.db.get(MEMORIES, id)) and memory.skill and may_see(op.caller, memory):
        return memory
    clause, values = visible(op.caller, [having("skill"), ("(body ->> '$.skill.name') = ?", id)])
    named = [m for m in op.db.find(MEMORIES, f"WHERE {clause}", *values) if may_see(op.caller, m)]
    replaced = {memory.replaces for memory in named}
    found = [m for m in named if m.status is Status.ACTIVE] or [m for m in named if m.id not in replaced]
    if not found:
        raise NotFound(f"There is no skill {id!r}. `slowwave skills list` shows them.")
    if len(found) > 1:
        choices = "; ".join(f"{memory.id} for {memory.scope}" for memory in found[:10])
        raise Invalid(f"Several skills have this name. Use an id: {choices}.")
    return found[0]


def _revisions(op: Operation, memory: Memory) -> list[Revision]:
    line = {memory.id: memory}
    while (earlier := op.db.get(MEMORIES, memory.replaces or "")) and earlier.id not in line:
        if not may_see(op.caller, earlier):
            break
        line[earlier.id] = memory = earlier
        op.note(earlier.scope.tenant, earlier.id)
    steps = [step for member in reversed(line.values()) for step in _steps(member)]
    return [
        Revision(number=number, published=published, **event.model_dump(exclude={"version", "support"}))
        for number, (event, published) in enumerate(steps, 1)
    ]


def _steps(memory: Memory) -> list[tuple[Event, bool]]:
    """Each text that a memory has had, and whether it was in use."""
    events = memory.events
    at = next((index for index, event in enumerate(events) if event.action == "approved"), None)
    if at is None:
        written = Event(action="recorded", actor="slowwave", at=memory.recorded_at, text=memory.text)
        return [(event, True) for event in [event for event in events if event.text] or [written]]
    drafts = [event for event in events[:at] if event.text]
    approved = events[at].model_copy(update={"text": drafts[-1].text if drafts else memory.text})
    proposed = [
        event.model_copy(update={"action": "proposed"}) for event in drafts if event.text != approved.text
    ]
    published = [approved, *(event for event in events[at + 1 :] if event.text)]
    return [(event, False) for event in proposed] + [(event, True) for event in published]


def _target(revisions: list[Revision], number: int | None, current: str) -> Revision:
    others = [revision for revision in revisions if revision.text != current]
    if chosen := [r for r in others if (r.number == number if number else r.published)]:
        return chosen[-1]
    if number and number > len(revisions):
        raise Invalid(f"This skill has no revision {number}. Its last is {len(revisions)}.")
    if number:
        raise Conflict(f"The skill already has the text of revision {number}.")
    proposed = f", or name revision {others[-1].number}, the wording that was proposed" if others else ""
    raise Conflict(f"No earlier text of this skill was ever in use. Retire it{proposed}.")
