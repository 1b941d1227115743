"""Shortens the queue at night: proposals that say one thing, or belong to one job, become one."""

from collections import defaultdict
from dataclasses import dataclass, field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Name
from slowwave.records.candidate import MAX_TEXT
from slowwave.records.extraction import Answer, CheckQuestion, CitedLine, Merge, MergeQuestion
from slowwave.records.memory import Basis, Event, Evidence, Hold, Kind, Memory, Status
from slowwave.records.session import Author
from slowwave.records.work import PageAnswers, PageQuestions, Tally
from slowwave.rules.access import require
from slowwave.rules.merging import absorb
from slowwave.rules.routing import route
from slowwave.service import links
from slowwave.service.ingest.runs import open_run
from slowwave.service.publish.inquiry import Inquiry
from slowwave.service.publish.neighbours import audience_of
from slowwave.service.server import Server
from slowwave.store import UnitOfWork
from slowwave.text.literals import missing_literals

_PARTITIONS_AT_ONCE = 16
_MOST_PROPOSALS, _MOST_APPROVED = 120, 120
"""In one call. Proposals beyond these wait for the next run."""
_QUOTES_A_WORDING = 4
_ACTOR = "slowwave"


@dataclass
class _Group:
    """Proposals that could be merged without changing who reviews or reads any of them."""

    audience: str
    proposals: list[Memory]
    approved: list[Memory]
    merges: list[tuple[list[Memory], Memory]] = field(default_factory=list)
    """Each checked merge: its proposals, and the approved rule or the new draft that takes their place."""
    finished: bool = False

    @property
    def tenant(self) -> str:
        return self.proposals[0].scope.tenant


def consolidate_proposals(
    server: Server, caller: Caller, run: str, answers: PageAnswers, user: Name | None = None
) -> PageQuestions:
    """Merge one page of the tenant's queue as a model answers, or return the questions that come first."""
    require(caller, Right.WORK)
    with server.read(caller, "run.consolidate") as uow:
        only = open_run(uow, run).partition or (user and uow.ids.partition(caller.tenant, user))
        partitions = uow.memories.unconsolidated(caller.tenant, answers.after, _PARTITIONS_AT_ONCE, only)
        groups = [group for partition in partitions for group in _groups(uow, partition)]
        uow.quiet = not groups
        for group in groups:
            uow.note(group.tenant, *(memory.id for memory in (*group.proposals, *group.approved)))
    inquiry = Inquiry(server, answers)
    for group in groups:
        _plan(server, group, inquiry)
    if inquiry.open and not answers.final:
        return PageQuestions(questions=inquiry.open)
    with server.write(caller, "run.consolidate") as uow:
        record, uow.quiet = open_run(uow, run), not groups
        for group in (group for group in groups if group.finished and _is_unchanged(uow, group)):
            fewer = _apply(uow, group)
            for tally in (record, record.tenants.setdefault(uow.ids.tenant(group.tenant), Tally())):
                tally.consolidated += fewer
            uow.runs.save(record)
    return PageQuestions(next=partitions[-1] if partitions else None)


def _groups(uow: UnitOfWork, partition: str) -> list[_Group]:
    procedures = [memory for memory in uow.memories.in_partition(partition) if memory.kind is Kind.PROCEDURE]
    procedures.sort(key=lambda memory: memory.text)
    alike: dict[tuple[object, ...], list[Memory]] = defaultdict(list)
    for memory in filter(_may_merge, procedures):
        lesson = memory.basis is Basis.OBSERVED
        key = (
            audience_of(uow, memory),
            memory.scope,
            memory.speaker,
            memory.sensitivity,
            memory.from_customer,
            lesson,
        )
        alike[key].append(memory)
    in_use = [memory for memory in procedures if memory.status is Status.ACTIVE and not memory.canonical]
    return [
        _Group(
            audience_of(uow, own[0]),
            uow.memories.complete(sorted(own, key=lambda memory: memory.consolidated)[:_MOST_PROPOSALS]),
            [rule for rule in in_use if (rule.scope, rule.speaker) == (own[0].scope, own[0].speaker)][
                :_MOST_APPROVED
            ],
        )
        for own in alike.values()
        if not all(memory.consolidated for memory in own)
    ]


def _may_merge(memory: Memory) -> bool:
    """Return whether it is a plain proposal, which no person has touched and which contradicts nothing."""
    plain = (
        memory.status is Status.PENDING
        and memory.held in (Hold.PROCEDURE, Hold.REPEATED)
        and memory.extracted
    )
    return (
        plain
        and not (memory.replaces or memory.links)
        and all(event.actor == _ACTOR for event in memory.events)
    )


def _plan(server: Server, group: _Group, inquiry: Inquiry) -> None:
    """Ask which proposals belong together, then have each merge checked. Fill in those that pass."""
    proposals, approved = ([memory.text for memory in each] for each in (group.proposals, group.approved))
    if len(proposals) + len(approved) < 2:
        group.finished = True
        return
    id = inquiry.id_of(group.audience, *proposals, "", *approved)
    question = MergeQuestion(id=id, audience=group.audience, text="", proposals=proposals, approved=approved)
    if (answer := inquiry.ask([(group.tenant, question)]).get(id)) is None or answer.failure:
        return
    group.finished, free = True, dict(enumerate(group.proposals))
    for merge in answer.merges:
        members = [free.pop(index) for index in merge.proposals if index in free]
        if (result := _result(group, merge, members)) is None:
            continue
        questions = _checks(inquiry, group.audience, members, result)
        checks = inquiry.ask([(group.tenant, question) for question in questions])
        if any(question.id not in checks or checks[question.id].failure for question in questions):
            group.finished = False
        elif all(check.confirmed for check in checks.values()):
            routed = result if result.approved else _routed(server, result, checks[questions[0].id])
            group.merges += [(members, routed)] if routed else []


def _result(group: _Group, merge: Merge, members: list[Memory]) -> Memory | None:
    """Return the approved rule that a merge names, or a draft with its text, unless code can refuse it."""
    if merge.approved is not None:
        return group.approved[merge.approved] if members and merge.approved < len(group.approved) else None
    text = "\n".join(" ".join(line.split()) for line in merge.text.splitlines() if line.strip())
    said = " ".join(f"{member.text} {piece.quote}" for member in members for piece in member.evidence)
    if len(members) < 2 or not 0 < len(text) <= MAX_TEXT or missing_literals(text, said):
        return None
    return Memory(kind=Kind.PROCEDURE, text=text, scope=members[0].scope, evidence=[])


def _checks(inquiry: Inquiry, audience: str, members: list[Memory], result: Memory) -> list[CheckQuestion]:
    """Return the questions whether a new text adds nothing to the evidence, and whether it loses no proposal."""

    def question(text: str, basis: Basis, lines: list[CitedLine]) -> CheckQuestion:
        asked = CheckQuestion(
            id="", audience=audience, text=text, kind=Kind.PROCEDURE, basis=basis, lines=lines
        )
        return asked.model_copy(update={"id": inquiry.id_of(asked.model_dump_json())})

    whole = [CitedLine(author=Author.HUMAN, text=result.text)]
    loses_none = [question(member.text, Basis.SAID, whole) for member in members]
    if result.approved:
        return loses_none
    quoted = [
        CitedLine(author=piece.author, text=piece.quote) for member in members for piece in _sample(member)
    ]
    weakest = max((member.basis for member in members), key=list(Basis).index)
    return [question(result.text, weakest, quoted), *loses_none]


def _sample(memory: Memory) -> list[Evidence]:
    """Return the first few quotes behind each of a memory's wordings."""
    by_wording: dict[str, list[Evidence]] = defaultdict(list)
    for piece in memory.evidence:
        by_wording[piece.wording].append(piece)
    return [piece for pieces in by_wording.values() for piece in pieces[:_QUOTES_A_WORDING] if piece.quote]


def _routed(server: Server, draft: Memory, check: Answer) -> Memory | None:
    routed = route(draft, policy=server.config.policy_of(draft.scope.tenant), checked=check.labels)
    return routed if isinstance(routed, Memory) else None


def _is_unchanged(uow: UnitOfWork, group: _Group) -> bool:
    """Return whether nobody decided on, edited or forgot any of it while the model was asked."""
    seen = [*group.proposals, *(result for _, result in group.merges if result.approved)]
    stored = {
        memory.id: memory
        for memory in uow.memories.complete(uow.memories.many([m.id for m in seen]).values())
    }
    return all(
        (now := stored.get(memory.id)) and now.version == memory.version and (now.approved or now == memory)
        for memory in seen
    )


def _apply(uow: UnitOfWork, group: _Group) -> int:
    """Store a group's merges, and return how many proposals went."""
    stored = uow.memories.many([memory.id for memory in group.proposals])
    for memory in stored.values():
        memory.consolidated = True
        uow.memories.save(memory)
    fewer = 0
    for members, result in group.merges:
        merged = sorted((stored[member.id] for member in members), key=lambda memory: -memory.support)
        kept = uow.memories.many([result.id])[result.id] if result.approved else merged.pop(0)
        for memory in merged:
            absorb(kept, memory)
            uow.memories.remove(memory)
        if not result.approved:  # An approved rule only gains evidence.
            kept.text, kept.tier, kept.held, kept.version = (
                result.text,
                result.tier,
                result.held,
                kept.version + 1,
            )
            kept.sensitivity = max(kept.sensitivity, result.sensitivity, key=lambda level: level.rank)
            kept.events.append(Event(action="consolidated", actor=_ACTOR, version=kept.version))
        links.refresh(uow, kept)
        fewer += len(merged)
    return fewer
