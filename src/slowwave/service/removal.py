"""Guarantee 8: taking words out of sessions and evidence, with the memories that rest on them alone."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import datetime
from secrets import token_hex

from slowwave.records.base import now
from slowwave.records.memory import Act, Basis, Evidence, Memory, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Turn
from slowwave.records.work import SessionState, Tombstone, Transcript
from slowwave.rules.dialogue import blanked, with_replies
from slowwave.service import links
from slowwave.service.tombstones import (
    TombstoneSet,
    delete_sessions,
    line_id,
    sentence_id,
)
from slowwave.store import UnitOfWork
from slowwave.text.sentences import normalise

_BARE_ANSWER = 12
"""An answer with fewer characters, such as "Yes.", is forgotten only where it answered that question."""


def drop_session(uow: UnitOfWork, state: SessionState) -> list[str]:
    """Delete a session for good, and return the memories that rested on it alone."""
    delete_sessions(uow, [state])
    uow.note(state.tenant, state.id)
    uow.rejections.erase_session(state.partition, state.session)
    return drop_evidence(uow, state)


def drop_evidence(uow: UnitOfWork, state: SessionState, turns: Collection[str] | None = None) -> list[str]:
    """Take a session, or some of its turns, out of all evidence. Return the memories that rested on that alone."""
    gone = []
    for memory in uow.memories.citing(state.tenant, str(state.user), state.session):
        kept = [
            piece
            for piece in memory.evidence
            if (piece.user, piece.session) != (state.user, state.session)
            or (turns is not None and piece.turn not in turns)
        ]
        if all(piece.question for piece in kept):
            gone.append(discard(uow, memory))
        elif len(kept) < len(memory.evidence):
            _blank_versions(memory, [piece for piece in memory.evidence if piece.quote and piece not in kept])
            rest_on(uow, memory, kept)
    return gone


def discard(uow: UnitOfWork, memory: Memory) -> str:
    """Delete a memory. What it had replaced stays out of use."""
    links.keep_replaced_out(uow, memory)
    links.detach(uow, memory)
    uow.memories.remove(memory)
    requests = [uow.caller.request] if uow.caller.request else []
    uow.tombstones.put(
        Tombstone(id=memory.id, partition=uow.ids.partition_of(memory.scope), hashes=requests, until=now())
    )
    return memory.id


def forget_quotes(uow: UnitOfWork, speaker: Scope, pieces: list[Evidence]) -> list[str]:
    """Blank a person's evidence wherever it is stored. Return the memories that go with it."""
    return forget_sentences(uow, speaker, _sentence_tombstones(uow, speaker, pieces))


def forget_sentences(uow: UnitOfWork, speaker: Scope, tombstones: Collection[str]) -> list[str]:
    """Apply new sentence tombstones to what is stored, replies included, and return the memories that go."""
    partition = uow.ids.partition_of(speaker)
    known = TombstoneSet(uow, [partition])

    def is_forgotten(piece: Evidence) -> bool:
        line = line_id(uow.ids, partition, piece.session, piece.turn or "", piece.quote)
        return piece.user == speaker.user and any(
            id in tombstones for id in (line, sentence_id(uow.ids, partition, piece.quote))
        )

    memories = [
        m for m in uow.memories.citing(speaker.tenant, str(speaker.user)) if m.status is not Status.HIDDEN
    ]
    replies = _Replies(speaker.user, memories, is_forgotten)
    for transcript in uow.transcripts.in_partition(partition):
        before = transcript.session.turns
        turns = [known.scrub(partition, transcript.session, turn, stored=tombstones) for turn in before]
        replies.blank(
            uow, transcript, turns, {new.id for new, old in zip(turns, before, strict=True) if new is not old}
        )
    gone = []
    for other in memories:
        cited = list(filter(is_forgotten, other.evidence))
        # Another memory may rest on the same sentence. It keeps its own text, unless that is the sentence.
        holds = any(_holds(other.text, piece) for piece in cited if not piece.question)
        if (holds and not other.approved) or replies.take_out_of(uow, other, cited):
            gone.append(discard(uow, other))
    return gone


def drop_replies(uow: UnitOfWork, memory: Memory, at: datetime) -> None:
    """Blank the replies and calls after an expired memory's turns, and delete what rests on those alone."""
    memory.cleared_at, tenant = at, memory.scope.tenant
    uow.memories.save(memory)
    said = [piece for piece in memory.statements if piece.turn and piece.author is Author.HUMAN]
    for user, session in {(str(piece.user), piece.session or "") for piece in said}:
        turns = {piece.turn for piece in said if (piece.user, piece.session) == (user, session)}
        memories = uow.memories.citing(tenant, user, session)
        replies = _Replies(user, memories, lambda piece: piece in said)
        if transcript := uow.transcripts.get(uow.ids.session(tenant, user, session)):
            replies.blank(uow, transcript, transcript.session.turns, turns)
        # What a person approved, wrote or confirmed rests on their word too.
        for other in (other for other in memories if other.extracted and other is not memory):
            if replies.take_out_of(uow, other, []):
                discard(uow, other)


class _Replies:
    """The assistant's replies and calls after some of one person's turns."""

    def __init__(self, user: str | None, memories: list[Memory], leaves: Callable[[Evidence], bool]) -> None:
        self._user = user
        self._blanked: dict[str | None, dict[str | None, bool]] = {}
        """By session and turn, whether it is one of them."""
        self._said: dict[str | None, dict[int, bool]] = defaultdict(dict)
        """By session and position, whether a cited turn of the person's is leaving. It outlives the session."""
        for piece in (piece for memory in memories for piece in memory.evidence):
            if piece.user == user and piece.turn and piece.author is Author.HUMAN:
                said = self._said[piece.session]
                said[piece.position] = said.get(piece.position, False) or leaves(piece)

    def blank(
        self, uow: UnitOfWork, transcript: Transcript, turns: list[Turn], after: Collection[str | None]
    ) -> None:
        """Store a session's turns, blanking the replies to the person's turns whose ids are in `after`."""
        said = {at for at, turn in enumerate(turns) if turn.id in after and turn.author is Author.HUMAN}
        replies = set(with_replies(turns, said)) - said
        self._blanked[transcript.session.id] = {turn.id: at in replies for at, turn in enumerate(turns)}
        replace_turns(uow, transcript, [blanked(t) if at in replies else t for at, t in enumerate(turns)])

    def take_out_of(self, uow: UnitOfWork, memory: Memory, cited: list[Evidence]) -> bool:
        """Blank a memory's quotes of the replies, and its `cited` ones. Return whether it rested on those alone."""
        lost = [piece for piece in memory.evidence if piece in cited or self._quoted_by(piece)]
        if memory.episode and memory.episode.account:
            return bool(lost)
        # What the person said stands without the words around it. What was agreed or observed does not.
        void = {
            (piece.user, piece.session, piece.wording)
            for piece in lost
            if piece.basis is not Basis.SAID and (piece.author is not Author.HUMAN or memory.episode)
        }
        kept = [piece for piece in memory.evidence if (piece.user, piece.session, piece.wording) not in void]
        if void and all(piece.question or piece.act is Act.CONFIRMED for piece in kept):
            return True
        if lost:
            _blank_versions(memory, [piece for piece in lost if piece.quote])
            memory.evidence = [_blanked(piece) if piece in lost else piece for piece in kept]
            uow.memories.save(memory)
        if void:
            rest_on(uow, memory, memory.evidence)
        return False

    def _quoted_by(self, piece: Evidence) -> bool:
        if piece.user != self._user or piece.author is Author.HUMAN or not piece.quote:
            return False
        if (known := self._blanked.get(piece.session, {}).get(piece.turn)) is not None:
            return known
        said = self._said.get(piece.session, {})
        return said.get(max((at for at in said if at < piece.position), default=-1), False)


def _blank_versions(memory: Memory, pieces: list[Evidence]) -> None:
    """Blank the earlier versions in a memory's timeline that repeat these forgotten sentences."""
    for event in memory.events:
        if event.text and any(_holds(event.text, piece) or event.text == piece.wording for piece in pieces):
            event.text = None


def replace_turns(uow: UnitOfWork, transcript: Transcript, turns: list[Turn]) -> None:
    """Store turns with words taken out, and void all else that was made of the old ones."""
    if turns == transcript.session.turns:
        return
    uow.replays.delete(transcript.id)
    transcript.session.turns, transcript.pending = turns, {}
    uow.transcripts.save(transcript)
    if state := uow.sessions.get(transcript.id):
        state.scrubbed, state.revision, state.bookmark = True, token_hex(4), None
        uow.sessions.save(state)
    uow.rejections.erase_session(transcript.partition, transcript.session.id)


def rest_on(uow: UnitOfWork, memory: Memory, evidence: list[Evidence]) -> None:
    """Give a memory less evidence, and a remaining piece's wording if its own has gone."""
    memory.evidence = evidence
    wordings = [piece.wording for piece in memory.statements if piece.wording]
    untouched = not memory.approved and all(piece.act in (Act.SAID, Act.IMPORTED) for piece in evidence)
    if untouched and wordings and memory.text not in wordings:
        # A merged proposal falls apart into the wordings that are left, so that none of them is lost.
        merged = any(event.action == "consolidated" for event in memory.events)
        memory.text = "\n".join(dict.fromkeys(wordings)) if merged else wordings[0]
        memory.version += 1
    links.refresh_with_less(uow, memory)


def _sentence_tombstones(uow: UnitOfWork, speaker: Scope, pieces: list[Evidence]) -> set[str]:
    partition, ids = uow.ids.partition_of(speaker), set()
    answers = {(piece.session, piece.wording) for piece in pieces if piece.question}
    for piece in (piece for piece in pieces if piece.quote):
        bare = len(piece.quote) < _BARE_ANSWER and (piece.session, piece.wording) in answers
        # A "yes", or the request behind an episode, is another matter wherever else it was said.
        if bare or piece.basis is not Basis.SAID or piece.author is not Author.HUMAN:
            id = line_id(uow.ids, partition, piece.session, piece.turn or "", piece.quote)
        else:
            id = sentence_id(uow.ids, partition, piece.quote)
        ids.add(id)
        earlier = uow.tombstones.get(id)
        hashes = set(earlier.hashes if earlier else ())
        if piece.session:
            hashes.add(
                f"{uow.ids.session(speaker.tenant, str(speaker.user), piece.session)}.{piece.position}"
            )
        uow.tombstones.put(Tombstone(id=id, partition=partition, hashes=sorted(hashes), until=now()))
    return ids


def _holds(text: str, piece: Evidence) -> bool:
    """Return whether the piece's sentence stands in the text, and not merely inside longer words."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(normalise(piece.quote))}(?![a-z0-9])", normalise(text)))


def _blanked(piece: Evidence) -> Evidence:
    return piece.model_copy(
        update={"quote": "", "wording": "" if _holds(piece.wording, piece) else piece.wording}
    )
