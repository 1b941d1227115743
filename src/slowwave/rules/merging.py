"""When a draft repeats a memory, and what the repeat adds to it."""

import re

from slowwave.records.memory import Act, Basis, Evidence, Hold, Kind, Memory, Sensitivity, Status, Tier
from slowwave.rules.access import PROPOSED
from slowwave.rules.timeline import PUBLISHED, said_by
from slowwave.text.sentences import normalise

REPEATS = 3
"""How many sessions must repeat a request before it becomes a proposal."""

_FIRST_KEPT, _LATEST_KEPT = 4, 16
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MODEL_PIN = re.compile("model-[0-9a-f]{16}")
"""As the model extractor makes them. A proposer chooses its own."""


def comparable(memory: Memory, draft: Memory) -> bool:
    """Return whether the two can repeat or replace each other, which takes one scope and one speaker.

    A backend's record stands alone: only its backend can tell a repeat from another order.
    """
    return (
        memory.speaker == draft.speaker
        and not (memory.recorded_by or draft.recorded_by)
        and vars(memory.scope) == vars(draft.scope)
        and (memory.kind is Kind.EPISODE) == (draft.kind is Kind.EPISODE)
        and memory.status is not Status.HIDDEN
    )


def judged_by_model(one: Memory, other: Memory) -> bool:
    """Return whether a model's judge had the two before it as they are now. Its doubts are then their links."""
    return comparable(one, other) and all(
        _MODEL_PIN.fullmatch(memory.pin or "")
        and all(piece.act is not Act.EDITED for piece in memory.evidence)
        and all(event.action != "moved" for event in memory.events)
        for memory in (one, other)
    )


def can_absorb(memory: Memory, draft: Memory) -> bool:
    """Return whether a draft that says the same thing may become evidence for this memory."""
    if memory.canonical or draft.canonical or memory.recorded_by or draft.recorded_by:
        return False
    # A proposal's metadata may be why it waits, so a repeat without that must not publish it.
    publishes = memory.status in PROPOSED and draft.status is Status.ACTIVE
    if (draft.metadata or publishes) and draft.metadata != memory.metadata:
        return False
    if (memory.kind is Kind.PROCEDURE) != (draft.kind is Kind.PROCEDURE):
        return False
    if memory.kind is Kind.EPISODE:  # The same words on another day tell of another episode.
        return not _new_evidence(memory, draft)
    if _only_echoes(memory, draft):
        return True
    if memory.status in PROPOSED:
        overrules = memory.status is Status.REJECTED and draft.status is Status.ACTIVE
        return not overrules and memory.from_customer == draft.from_customer
    if draft.held is Hold.UNTRUSTED_TEXT and _new_evidence(memory, draft):
        return False
    if memory.status is Status.ACTIVE or not _new_evidence(memory, draft):
        return True
    # Only what could be published by itself may bring a memory back.
    outright = draft.status is Status.ACTIVE and draft.basis is Basis.SAID
    revives = outright and memory.status in PUBLISHED and not memory.approved
    ended = memory.valid_until
    return revives or (ended is not None and all(said_by(piece) <= ended for piece in draft.statements))


def _only_echoes(memory: Memory, draft: Memory) -> bool:
    """Return whether an import repeats what is known at first hand, which it may neither date anew nor revive."""
    return draft.basis is Basis.IMPORTED and memory.basis is not Basis.IMPORTED


def predates_edit(memory: Memory, draft: Memory) -> bool:
    """Return whether a draft still repeats a memory. After an edit, the old wording said anew does not.

    What a reviewer polished while approving it still means what was proposed.
    """
    edits = (piece.recorded_at for piece in memory.evidence if piece.act is Act.EDITED)
    edited = max(edits, default=None)
    if edited is None or normalise(memory.text) == normalise(draft.text):
        return True
    polished = any(event.action == "approved" and event.at >= edited for event in memory.events)
    return polished or all(said_by(piece) <= edited for piece in _new_evidence(memory, draft))


def absorb(memory: Memory, draft: Memory) -> bool:
    """Add the draft's evidence to the memory, and return whether that changed it."""
    new = [piece for piece in _new_evidence(memory, draft) if piece.act is not Act.SUGGESTED]
    if _only_echoes(memory, draft):
        memory.evidence = [*memory.evidence, *(piece.model_copy(update={"question": True}) for piece in new)]
        return bool(new)
    if memory.basis is Basis.IMPORTED and draft.extracted and memory.status is draft.status is Status.ACTIVE:
        memory.text = (
            memory.text if memory.approved else draft.text
        )  # It now rests on the person's own words.
    promoted = _promote(memory, draft)
    if not new:
        return promoted
    last_said = max(map(said_by, memory.statements), default=None)
    memory.evidence = sorted([*memory.evidence, *new], key=evidence_order)
    if memory.extracted and memory.status in PUBLISHED and draft.status is Status.ACTIVE:
        _reword(memory, draft)
    unreviewed = draft.status is not Status.ACTIVE and memory.status not in PROPOSED
    if not memory.approved and not (unreviewed and memory.scope.user is None):
        memory.sensitivity = max(memory.sensitivity, draft.sensitivity, key=lambda level: level.rank)
        if last_said is None or any(said_by(piece) >= last_said for piece in new):
            memory.expires_at = draft.expires_at
    if memory.status is Status.TENTATIVE and memory.support >= REPEATS:
        memory.status, memory.held = Status.PENDING, Hold.REPEATED
    memory.stale = False
    return True


def abridged(memory: Memory, *, every_voice: bool = True) -> Memory:
    """Return a memory that was said very often with its first and latest evidence, and a count of the rest.

    The latest piece of each kind stays too, so that the rules give the same answers as on the whole.
    Without `every_voice`, pieces of different people are of one kind, and the result is bounded.
    """
    pieces = memory.evidence
    if len(pieces) <= _FIRST_KEPT + _LATEST_KEPT:
        return memory
    voices = [(p.user, p.agent) if every_voice else None for p in pieces]
    kinds = {
        (voices[at], p.act, p.basis, p.question, p.quote == memory.text): at for at, p in enumerate(pieces)
    }
    first = next((at for at, piece in enumerate(pieces) if not piece.question), 0)
    kept = {first, *range(_FIRST_KEPT), *range(len(pieces) - _LATEST_KEPT, len(pieces)), *kinds.values()}
    shorter = memory.model_copy(update={"evidence": [pieces[at] for at in sorted(kept)]})
    shorter.omitted_evidence += len(pieces) - len(kept)
    shorter.omitted_sessions += memory.support - shorter.support
    return shorter


def _promote(memory: Memory, draft: Memory) -> bool:
    """Give a tentative or proposed memory the draft's stronger status and its text. Return whether it changed."""
    waiting = memory.status in (Status.TENTATIVE, Status.PENDING, Status.DEFERRED) and not memory.approved
    if (waiting and draft.status is Status.ACTIVE) or (
        memory.status is Status.TENTATIVE and draft.status is Status.PENDING
    ):
        memory.status, memory.held, memory.text = draft.status, draft.held, draft.text
        memory.kind, memory.tier, memory.version = draft.kind, draft.tier, memory.version + 1
        return True
    return False


def _reword(memory: Memory, draft: Memory) -> None:
    """Take the draft's text, kind, pin, date and category if it is the earliest of the least sensitive statements.

    The outcome is then the same in any order of arrival. A core draft also makes an untouched memory core.
    """
    plainest = min(memory.statements, key=lambda piece: (piece.sensitivity or Sensitivity.INTERNAL).rank)
    if plainest in draft.evidence:
        memory.text, memory.kind, memory.pin = draft.text, draft.kind, draft.pin
        memory.event_date, memory.category = draft.event_date, draft.category or memory.category
    if draft.tier is Tier.CORE and not memory.events:
        memory.tier = Tier.CORE


def evidence_order(piece: Evidence) -> tuple[object, ...]:
    return said_by(piece), piece.session or "", piece.position, piece.span or (0, 0)


def _new_evidence(memory: Memory, draft: Memory) -> list[Evidence]:
    cited = {place_of(piece) for piece in memory.evidence}
    return [piece for piece in draft.evidence if place_of(piece) not in cited]


def place_of(piece: Evidence) -> tuple[object, ...]:
    """Return where a piece comes from. A memory has one piece from each place."""
    if piece.turn and _UUID.fullmatch(piece.turn):  # A forked session repeats its turns under their own ids.
        return piece.user, piece.turn, piece.span, piece.said_at
    return piece.user, piece.session, piece.turn, piece.span, None if piece.session else piece.said_at
