"""Approved procedures as skills: their versions, rollback and owner."""

from itertools import pairwise

from pydantic import Field, PositiveInt

from slowwave.errors import Conflict, Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Time
from slowwave.records.memory import Event, Memory, Status
from slowwave.rules.access import may, may_read, may_read_version, require_review
from slowwave.rules.diffs import Change, diff
from slowwave.rules.skills import skill_name
from slowwave.service import links
from slowwave.service.events import idempotent, log_event
from slowwave.service.publish.reconcile import link_and_save, relations
from slowwave.service.review.writing import Versioned, name_skill, reword, writable
from slowwave.service.server import Server, previewed
from slowwave.service.views import shown
from slowwave.store import MemoryFilter, UnitOfWork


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


class Rename(Versioned):
    name: Name


class Handover(Versioned):
    owner: Name


def get_skill(server: Server, caller: Caller, id: str) -> SkillHistory:
    """Return a skill in full with its revisions, by its id or name."""
    with server.read(caller, "skill.get") as uow:
        memory = _find(uow, id)
        uow.note(memory.scope.tenant, memory.id)
        reviews = may(caller, Right.REVIEW, memory)
        revisions = _revisions(uow, memory) if reviews else []
        for before, revision in pairwise(revisions[-20:]):
            revision.diff = diff(before.text, revision.text)
        return SkillHistory(memory=shown(caller, memory), revisions=revisions, can_review=reviews)


@idempotent
@previewed
def roll_back(server: Server, caller: Caller, id: str, request: Rollback) -> Memory:
    """Publish an earlier text of a skill again, as its newest revision."""
    with server.write(caller, "skill.rollback") as uow:
        memory = _reviewed(uow, id, request)
        if memory.status is not Status.ACTIVE:
            raise Conflict(f"This skill is {memory.status}. Only one that is in use can be rolled back.")
        target = _target(_revisions(uow, memory), request.to, memory.text)
        reword(uow, memory, target.text, request.reason)
        memory.events[-1].action = f"rolled back to revision {target.number}"
        links.unlink_reworded(uow, memory)
        link_and_save(uow, memory, relations(uow, memory))
        return shown(caller, memory)


@idempotent
def hand_over(server: Server, caller: Caller, id: str, request: Handover) -> Memory:
    """Name who answers for a skill. It gives them no access."""
    with server.write(caller, "skill.owner") as uow:
        memory = _reviewed(uow, id, request)
        assert memory.skill
        memory.skill.owner, memory.version = request.owner, memory.version + 1
        log_event(uow, memory, "handed over", request.reason)
        uow.memories.save(memory)
        return shown(caller, memory)


@idempotent
def rename(server: Server, caller: Caller, id: str, request: Rename) -> Memory:
    """Change the name under which agents get a skill. Its later versions keep it."""
    with server.write(caller, "skill.rename") as uow:
        memory = _reviewed(uow, id, request)
        name_skill(uow, memory, request.name)
        if memory.skill and memory.skill.name != skill_name(request.name):
            raise Conflict(f"Another skill in use is named {skill_name(request.name)}.")
        memory.version += 1
        log_event(uow, memory, "renamed", request.reason)
        uow.memories.save(memory)
        return shown(caller, memory)


def _reviewed(uow: UnitOfWork, id: str, seen: Versioned) -> Memory:
    memory = writable(uow, _find(uow, id).id, seen)
    require_review(uow.caller, memory)
    return memory


def _find(uow: UnitOfWork, id: str) -> Memory:
    """Return a skill by id or name. A name means the one in use or, failing that, a retired one."""
    if (memory := uow.memories.get(id)) and memory.skill and may_read(uow.caller, memory):
        return memory
    named = [
        m
        for _, m in uow.memories.page(MemoryFilter(uow.caller, skill=id), "newest", 1000)
        if may_read(uow.caller, m)
    ]
    replaced = {memory.replaces for memory in named}
    found = [m for m in named if m.status is Status.ACTIVE] or [m for m in named if m.id not in replaced]
    if not found:
        raise NotFound(f"There is no skill {id!r}. `slowwave skills list` shows them.")
    if len(found) > 1:
        choices = "; ".join(f"{memory.id} for {memory.scope}" for memory in found[:10])
        raise Invalid(f"Several skills have this name. Use an id: {choices}.")
    return found[0]


def _revisions(uow: UnitOfWork, memory: Memory) -> list[Revision]:
    line = {memory.id: memory}
    while (earlier := uow.memories.get(memory.replaces or "")) and earlier.id not in line:
        if not may_read(uow.caller, earlier):
            break
        line[earlier.id] = memory = earlier
        uow.note(earlier.scope.tenant, earlier.id)
    steps = [(member, *step) for member in reversed(line.values()) for step in _steps(member)]
    withheld = {
        id: {event.text for event in member.events if not may_read_version(uow.caller, member, event)}
        for id, member in line.items()
    }
    return [
        Revision(number=number, published=published, **event.model_dump(exclude={"version", "support"}))
        for number, (member, event, published) in enumerate(steps, 1)
        if event.text not in withheld[member.id]
    ]


def _steps(memory: Memory) -> list[tuple[Event, bool]]:
    """Return each text that a memory has had, and whether it was in use."""
    events = memory.events
    at = max((index for index, event in enumerate(events) if event.action == "approved"), default=None)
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
    if number and all(revision.number != number for revision in revisions):
        raise Invalid(
            f"This skill has no revision {number} that you may read. Its last is {revisions[-1].number}."
        )
    if number:
        raise Conflict(f"The skill already has the text of revision {number}.")
    proposed = f", or name revision {others[-1].number}, the wording that was proposed" if others else ""
    raise Conflict(f"No earlier text of this skill was ever in use. Retire it{proposed}.")
