"""Guarantee 8 for records that outlive a person: what is left of them without that person's name and words."""

import re

from slowwave.records.lifecycle import ERASED_TEXT
from slowwave.records.memory import Act, Event, Evidence, Hold, Memory, Status
from slowwave.text.sentences import normalise

NOBODY = "erased"
_RUN = 24
"""A text that shares this many characters in a row with a quote repeats the person's words."""
_IN_OWN_WORDS = (Act.SAID, Act.WROTE, Act.IMPORTED)


def without_person(memory: Memory, user: str) -> Memory | None:
    """Return a copy of a memory without this person's name and words, or None if it rested on them alone."""
    if memory.speaker == user:
        return None
    actor = f"user:{user}"
    theirs = [piece for piece in memory.statements if piece.user == user and piece.act is not Act.CONFIRMED]
    others = [piece for piece in memory.evidence if piece.user != user]
    words = [piece.quote for piece in theirs] + [e.text for e in memory.events if e.actor == actor and e.text]
    left = memory.model_copy(deep=True)
    left.evidence = [
        piece if piece.act in _IN_OWN_WORDS else _unquoted(piece, user, words) for piece in others
    ]
    left.events = [_anonymous(event, user, words) for event in memory.events]
    if left.skill and left.skill.owner == user:
        left.skill.owner = None
    if left.recorded_by == actor:
        left.recorded_by = NOBODY
    if not theirs:
        return left
    left.metadata = {}
    wordings = [p.wording or p.quote for p in left.statements if p.act in _IN_OWN_WORDS and p.quote]
    vouched = any(e.action in ("approved", "edited") and e.actor != actor for e in memory.events)
    if not wordings and not (vouched and memory.status in (Status.ACTIVE, Status.PENDING, Status.DEFERRED)):
        return None
    if memory.text not in wordings and (_betrays(memory.text, user, words) or not vouched):
        left.text = wordings[0] if wordings else ERASED_TEXT
    left.evidence = left.evidence or [Evidence(act=theirs[0].act, quote="", said_at=theirs[0].said_at)]
    left.version, left.skill, left.episode, left.event_date = memory.version + 1, None, None, None
    if memory.status is Status.ACTIVE and (memory.approved or not wordings):
        left.status, left.held, left.approved = Status.PENDING, Hold.EVIDENCE_ERASED, False
    left.events.append(Event(action="evidence erased", actor="slowwave", version=left.version))
    return left


def _betrays(text: str, user: str, words: list[str]) -> bool:
    """Return whether a text names the person or repeats their words."""
    text = normalise(text)
    for said in filter(None, map(normalise, words)):
        size = min(_RUN, len(said), len(text))
        if any(text[at : at + size] in said for at in range(len(text) - size + 1)):
            return True
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(normalise(user))}(?![a-z0-9])", text))


def _unquoted(piece: Evidence, user: str, words: list[str]) -> Evidence:
    """Blank a piece of evidence that names or repeats the erased person, as an edit or confirmation can."""
    blank = piece.model_copy(update={"quote": "", "wording": ""})
    return blank if _betrays(piece.quote, user, words) else piece


def _anonymous(event: Event, user: str, words: list[str]) -> Event:
    if event.actor == f"user:{user}":
        return event.model_copy(update={"actor": NOBODY, "reason": None, "text": None})
    gone = [field for field in ("text", "reason") if _betrays(getattr(event, field) or "", user, words)]
    if words and event.action == "recorded":  # The first version, which was drawn from their words.
        gone.append("text")
    return event.model_copy(update=dict.fromkeys(gone))
