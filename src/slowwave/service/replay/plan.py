"""Puts a replay's findings in the place of the earlier ones, for some people's sessions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from slowwave.records.extraction import Answer, Questions, Verdict
from slowwave.records.lifecycle import ReplayComparison, Version, VersionChange
from slowwave.records.memory import Evidence, Memory, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Turn
from slowwave.records.work import Answers
from slowwave.rules.dialogue import Dialogue, citable_lines
from slowwave.service import links
from slowwave.service.publish.candidates import TrackedCandidate, compare, drafts_of, validate
from slowwave.service.publish.inquiry import Inquiry
from slowwave.service.publish.neighbours import Verdicts
from slowwave.service.publish.reconcile import relations, store_draft
from slowwave.service.removal import rest_on
from slowwave.service.server import Server
from slowwave.service.tombstones import citation_id
from slowwave.store import UnitOfWork
from slowwave.text.sentences import normalise

CitedSentence = tuple[object, ...]


class ReplayPlan:
    """A replay's validated findings for some partitions. Making one is slow, and it serves one unit of work."""

    def __init__(
        self, server: Server, partitions: list[str], tenant: str, given: Sequence[Answer] = ()
    ) -> None:
        self._partitions, self._tenant = [*partitions, server.ids.tenant(tenant)], tenant
        with server.read() as uow:
            found = {each.id: each for each in uow.replays.in_partitions(partitions)}
            transcripts = uow.transcripts.many(found)
            stored = uow.sessions.many(transcripts)
        self._read = {id: p for id, p in stored.items() if found[id].end == p.extracted == p.turns}
        self._pin = next((each.pin for each in found.values()), None)
        self._turns = {
            id: {t.id: _citable(t) for t in each.session.turns} for id, each in transcripts.items()
        }
        dialogues = {id: Dialogue(each.session) for id, each in transcripts.items()}
        self._items = [
            TrackedCandidate.of(candidate, state, dialogues[id])
            for id, state in self._read.items()
            for candidate in found[id].candidates
        ]
        checked = any(each.checked for each in found.values())
        self.inquiry = Inquiry(server, Answers(pin=self._pin, given=given), replay=True) if checked else None
        validate(server, self._items, self.inquiry)
        unchecked = {item.state.id for item in self._items if item.state and item.waits}
        self._read = {id: state for id, state in self._read.items() if id not in unchecked}
        self._unfinished = len(found) - len(self._read)

    def open_questions(self, uow: UnitOfWork) -> Questions:
        """Return what a model has yet to answer. It changes memories, so give it a preview."""
        if self.inquiry and not self.inquiry.open:
            self._compare(uow, self._withdraw(uow))
        return self.inquiry.open if self.inquiry else Questions()

    def apply(self, uow: UnitOfWork, comparison: ReplayComparison) -> None:
        before = _versions(self._memories(uow))
        drafts = self._withdraw(uow)
        verdicts = self._compare(uow, drafts)
        for draft in drafts:
            if not _meets_a_decision(uow, draft, verdicts):
                store_draft(uow, draft, verdicts)
        for state in self._read.values():
            uow.sessions.save(state.model_copy(update={"pin": self._pin}))
        after = _versions(self._memories(uow))
        comparison.sessions += len(self._read)
        comparison.unfinished += self._unfinished
        comparison.added += [after[id] for id in after if id not in before]
        comparison.lost += [before[id] for id in before if id not in after]
        comparison.changed += [
            VersionChange(before=before[id], after=after[id])
            for id in after
            if before.get(id) not in (None, after[id])
        ]

    def _compare(self, uow: UnitOfWork, drafts: list[Memory]) -> Verdicts:
        new = set(map(id, drafts))
        return compare(uow, [item for item in self._items if id(item.result) in new], self.inquiry)

    def _memories(self, uow: UnitOfWork) -> list[Memory]:
        return uow.memories.complete(
            m for partition in self._partitions for m in uow.memories.in_partition(partition)
        )

    def _withdraw(self, uow: UnitOfWork) -> list[Memory]:
        """Take away the evidence that was not found again, and return the drafts that are new."""
        drafts = self._current_drafts(uow)
        found = {_finding(draft, piece) for draft in drafts for piece in draft.evidence}
        memories = self._memories(uow)
        fixed = self._fixed(uow, memories)
        held = {_finding(memory, piece) for memory in memories for piece in memory.evidence}
        decided = {
            _place(piece) for m in memories if m.id in fixed for piece in m.statements if piece.session
        }
        gone: dict[CitedSentence, list[Memory]] = defaultdict(list)
        for memory in (memory for memory in memories if memory.id not in fixed):
            kept = [
                p
                for p in memory.evidence
                if self._session(uow, p) not in self._read or _finding(memory, p) in found
            ]
            if all(piece.question for piece in kept):
                links.detach(uow, memory)
                uow.memories.remove(memory)
                gone[_place(memory.statements[0])].append(memory)
            elif len(kept) < len(memory.evidence):
                rest_on(uow, memory, kept)
        new = [
            draft
            for draft in drafts
            if not all(_finding(draft, piece) in held for piece in draft.evidence)
            and not any(_place(piece) in decided for piece in draft.statements)
        ]
        for draft in new:
            if earlier := next(filter(None, (gone.get(_place(piece)) for piece in draft.statements)), None):
                _succeed(earlier.pop(0), draft)
        return new

    def _current_drafts(self, uow: UnitOfWork) -> list[Memory]:
        """Return the drafts of sessions that have not changed since, less those that someone deleted."""
        current = uow.sessions.many(self._read)
        self._read = {id: state for id, state in self._read.items() if current.get(id) == state}
        drafts = drafts_of(item for item in self._items if item.state and item.state.id in self._read)
        cited = [
            {citation_id(uow.ids, self._tenant, piece) for piece in draft.statements} for draft in drafts
        ]
        deleted = uow.tombstones.many(set().union(*cited))
        return [draft for draft, ids in zip(drafts, cited, strict=True) if ids.isdisjoint(deleted)]

    def _fixed(self, uow: UnitOfWork, memories: list[Memory]) -> set[str]:
        """Return the memories that a person had a hand in, their rivals, and those whose words are gone."""
        sessions = list({self._session(uow, piece) for memory in memories for piece in memory.evidence})
        stored = uow.transcripts.stored(sessions)

        def is_stored(piece: Evidence) -> bool:
            turns = self._turns.get(id := self._session(uow, piece))
            said = piece.quote if turns is None else turns.get(str(piece.turn), "")
            return id in stored and bool(piece.quote) and normalise(piece.quote) in normalise(said)

        decided = [memory for memory in memories if _is_decided(memory)]
        rivals = {link.id for memory in decided for link in memory.links}
        unstored = {memory.id for memory in memories if not all(map(is_stored, memory.statements))}
        return {memory.id for memory in decided} | rivals | unstored

    def _session(self, uow: UnitOfWork, piece: Evidence) -> str:
        return uow.ids.session(self._tenant, str(piece.user), piece.session) if piece.session else ""


def _citable(turn: Turn) -> str:
    return " ".join(line.text for line in citable_lines(turn)) if turn.author is Author.TOOL else turn.text


def _is_decided(memory: Memory) -> bool:
    return not memory.extracted or memory.canonical or bool(memory.events) or memory.status is Status.RETIRED


def _meets_a_decision(uow: UnitOfWork, draft: Memory, verdicts: Verdicts) -> bool:
    """Return whether storing a draft could add to, retire or dispute a memory that a person had a hand in."""
    worded = (
        uow.memories.worded(scope, draft.text) for scope in (draft.scope, Scope(tenant=draft.scope.tenant))
    )
    twins = [other for found in worded for other in found if other.scope.covers(draft.scope)]
    related = [
        other for other, verdict in relations(uow, draft, verdicts) if verdict is not Verdict.UNRELATED
    ]
    return any(map(_is_decided, [*twins, *related]))


def _succeed(earlier: Memory, draft: Memory) -> None:
    """Make a draft the next version of the memory that was drawn from the same sentence."""
    draft.id, draft.version, draft.stale = earlier.id, earlier.version + 1, earlier.stale
    draft.recorded_at, draft.used_at = earlier.recorded_at, earlier.used_at


def _place(piece: Evidence) -> CitedSentence:
    return piece.user, piece.session, piece.turn, piece.span


def _finding(memory: Memory, piece: Evidence) -> tuple[object, ...]:
    return _place(piece), piece.wording, memory.scope, memory.kind


def _versions(memories: Iterable[Memory]) -> dict[str, Version]:
    return {
        m.id: Version(id=m.id, kind=m.kind, text=m.text, status=m.status, scope=m.scope) for m in memories
    }
