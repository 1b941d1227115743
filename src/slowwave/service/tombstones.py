"""Guarantee 8 at the door: what was forgotten, erased or said during a pause is not taken in again.

A tombstone's id says what it stands for:
- a partition's id: all that the user, or the whole tenant, said until a cut-off;
- `pause_id`: all that the user said between two times;
- a session's id: the turns whose hashes it lists;
- `sentence_id`: one sentence, said until a cut-off or in the sessions that it lists;
- `citation_id`: that a shared memory drawn from a sentence was deleted, though the sentence stays;
- a memory's id: that memory, forgotten by the request that it lists;
- a key's or a grant's id, on the partition `REVOKED`: that it was revoked.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from slowwave.records.memory import Evidence, Memory
from slowwave.records.session import Author, Turn
from slowwave.records.work import SessionState, Tombstone
from slowwave.store import Ids, UnitOfWork
from slowwave.text.sentences import normalise, own_sentences, sentences

SENTENCE = "sentence."
REVOKED = "revoked"


def sentence_id(ids: Ids, partition: str, sentence: str) -> str:
    return SENTENCE + ids.digest(partition, normalise(sentence))


def citation_id(ids: Ids, tenant: str, piece: Evidence) -> str:
    return ids.digest("citation", tenant, piece.user, piece.session, normalise(piece.quote))


def pause_id(partition: str, ended: datetime | None = None) -> str:
    return f"pause.{partition}.{ended.timestamp() if ended else ''}"


def delete_sessions(uow: UnitOfWork, sessions: Collection[SessionState]) -> None:
    """Delete sessions, and keep their turns from being taken in again, with or without an owner."""
    ids = [(id, progress) for progress in sessions for id in {progress.id, progress.unowned} if id]
    earlier = uow.tombstones.many([id for id, _ in ids])
    for id, progress in ids:
        hashes = dict.fromkeys([*(earlier[id].hashes if id in earlier else ()), *progress.seen])
        earlier[id] = Tombstone(id=id, partition=progress.partition, hashes=list(hashes))
        uow.tombstones.put(earlier[id])
        uow.sessions.delete(id)
        drop_text(uow, id)


def drop_text(uow: UnitOfWork, session: str) -> None:
    """Delete a session's transcript, and what a pending replay made of it."""
    uow.transcripts.delete(session)
    uow.replays.delete(session)


def is_paused(uow: UnitOfWork, partition: str) -> bool:
    return pause_id(partition) in uow.tombstones.of(partition)


def was_deleted(uow: UnitOfWork, partition: str, draft: Memory) -> bool:
    """Return whether an editor deleted a shared memory that was drawn from the same words of this speaker."""
    tombstones = uow.tombstones.of(partition)
    return any(
        citation_id(uow.ids, draft.scope.tenant, piece) in tombstones
        for piece in draft.statements
        if tombstones
    )


class TombstoneSet:
    """The tombstones of some partitions, and of some sessions whatever their partition."""

    def __init__(self, uow: UnitOfWork, partitions: Collection[str], sessions: Collection[str] = ()) -> None:
        self._ids = uow.ids
        found = [tombstone for partition in partitions for tombstone in uow.tombstones.of(partition).values()]
        self.tombstones = {tombstone.id: tombstone for tombstone in found} | uow.tombstones.many(sessions)
        self._with_sentences = {
            tombstone.partition for tombstone in found if tombstone.id.startswith(SENTENCE)
        }
        self._spans: dict[str, list[Tombstone]] = {}
        for tombstone in found:
            if tombstone.id == tombstone.partition or tombstone.since:
                self._spans.setdefault(tombstone.partition, []).append(tombstone)

    def hashes(self, id: str) -> list[str]:
        return self.tombstones[id].hashes if id in self.tombstones else []

    def silences(self, partitions: Iterable[str], at: datetime | None) -> bool:
        """Return whether nothing said at this time may be stored."""
        return any(_covers(span, at) for partition in partitions for span in self._spans.get(partition, ()))

    def scrub(self, partition: str, session: str, turn: Turn, stored: Collection[str] = ()) -> Turn:
        """Return the turn with its forgotten sentences blanked. Other sentences keep their place.

        `stored` names tombstones newer than the turn's intake, which apply whatever its date.
        """
        if partition not in self._with_sentences or turn.author is Author.TOOL:
            return turn
        text = turn.text
        for start, end, sentence in {*sentences(text), *own_sentences(text)}:
            tombstone = self.tombstones.get(sentence_id(self._ids, partition, sentence))
            if tombstone and (
                session in tombstone.hashes or _covers(tombstone, turn.at) or tombstone.id in stored
            ):
                text = text[:start] + " " * (end - start) + text[end:]
        return turn if text == turn.text else turn.model_copy(update={"text": text})


def _covers(tombstone: Tombstone, at: datetime | None) -> bool:
    """Return whether a time lies in its span. What has no date is covered only by a pause that has not ended."""
    if at is None:
        return tombstone.until is None
    return (tombstone.since or at) <= at <= (tombstone.until or at)
