"""Guarantee 8: taking words out of sessions and evidence, with the memories that rest on them alone."""

import re
from collections.abc import Collection
from secrets import token_hex

from slowwave.records.base import now
from slowwave.records.memory import Evidence, Memory, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Turn
from slowwave.records.work import SessionState, Tombstone, Transcript
from slowwave.service import links
from slowwave.service.tombstones import (
    TombstoneSet,
    delete_sessions,
    sentence_id,
)
from slowwave.store import UnitOfWork
from slowwave.text.sentences import normalise


def drop_session(uow: UnitOfWork, progress: SessionState) -> list[str]:
    """Delete a session for good, and return the memories that rested on it alone."""
    delete_sessions(uow, [progress])
    uow.note(progress.tenant, progress.id)
    uow.rejections.erase_session(progress.partition, progress.session)
    return drop_evidence(uow, progress)


def drop_evidence(uow: UnitOfWork, progress: SessionState, turns: Collection[str] | None = None) -> list[str]:
    """Take a session, or some of its turns, out of all evidence. Return the memories that rested on that alone."""
    gone = []
    for memory in uow.memories.citing(progress.tenant, str(progress.user), progress.session):
        kept = [
            piece
            for piece in memory.evidence
            if (piece.user, piece.session) != (progress.user, progress.session)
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
    """Blank the person's quoted sentences wherever they are stored. Return the memories that go with them."""
    own = [piece for piece in pieces if piece.quote and piece.author is Author.HUMAN]
    return forget_sentences(uow, speaker, _sentence_tombstones(uow, speaker, own))


def forget_sentences(uow: UnitOfWork, speaker: Scope, tombstones: Collection[str]) -> list[str]:
    """Apply new sentence tombstones to what is stored, and return the memories that go with them."""
    partition = uow.ids.partition_of(speaker)
    known = TombstoneSet(uow, [partition])
    for transcript in uow.transcripts.in_partition(partition):
        turns = [known.scrub(partition, transcript.id, turn, tombstones) for turn in transcript.session.turns]
        replace_turns(uow, transcript, turns)
    gone = []
    for other in (
        memory
        for memory in uow.memories.citing(speaker.tenant, str(speaker.user))
        if memory.status is not Status.HIDDEN
    ):
        own = (piece for piece in other.evidence if piece.user == speaker.user)
        cited = [piece for piece in own if sentence_id(uow.ids, partition, piece.quote) in tombstones]
        # Another memory may rest on the same sentence. It keeps its own text, unless that is the sentence.
        if not other.approved and any(_holds(other.text, piece) for piece in cited):
            gone.append(discard(uow, other))
        elif cited:
            other.evidence = [_blanked(piece) if piece in cited else piece for piece in other.evidence]
            _blank_versions(other, cited)
            uow.memories.save(other)
    return gone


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
    if progress := uow.sessions.get(transcript.id):
        progress.scrubbed, progress.revision = True, token_hex(4)
        uow.sessions.save(progress)
    uow.rejections.erase_session(transcript.partition, transcript.session.id)


def rest_on(uow: UnitOfWork, memory: Memory, evidence: list[Evidence]) -> None:
    """Give a memory less evidence, and a remaining piece's wording if its own has gone."""
    memory.evidence = evidence
    wordings = [piece.wording for piece in memory.statements if piece.wording]
    if memory.extracted and wordings and memory.text not in wordings:
        # A merged proposal falls apart into the wordings that are left, so that none of them is lost.
        merged = any(event.action == "consolidated" for event in memory.events)
        memory.text = "\n".join(dict.fromkeys(wordings)) if merged else wordings[0]
        memory.version += 1
    links.refresh(uow, memory)


def _sentence_tombstones(uow: UnitOfWork, speaker: Scope, pieces: list[Evidence]) -> set[str]:
    partition, ids = uow.ids.partition_of(speaker), set()
    for piece in pieces:
        ids.add(id := sentence_id(uow.ids, partition, piece.quote))
        earlier = uow.tombstones.get(id)
        hashes = set(earlier.hashes if earlier else ())
        if piece.session:
            hashes.add(uow.ids.session(speaker.tenant, str(speaker.user), piece.session))
        uow.tombstones.put(Tombstone(id=id, partition=partition, hashes=sorted(hashes), until=now()))
    return ids


def _holds(text: str, piece: Evidence) -> bool:
    """Return whether the piece's sentence stands in the text, and not merely inside longer words."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(normalise(piece.quote))}(?![a-z0-9])", normalise(text)))


def _blanked(piece: Evidence) -> Evidence:
    return piece.model_copy(
        update={"quote": "", "wording": "" if _holds(piece.wording, piece) else piece.wording}
    )
