"""Guarantee 8 at the door: what was forgotten, erased or said during a pause is not taken in again.

A tombstone's id says what it stands for:
- a partition's id: all that the user, or the whole tenant, said until a cut-off, and the records and
  imports whose `line_id` it lists;
- `pause_id`: all that the user said between two times;
- a session's id: the turns whose marks it lists, which were all said by its cut-off;
- `sentence_id`: one sentence, said until a cut-off or in the places that it lists, each a session and a position;
- `line_id`: one line of one turn, which means nothing, or something else, in another place;
- `citation_id`: that a shared memory drawn from a sentence was deleted, though the sentence stays;
- a memory's id: that memory, forgotten by the request that it lists;
- a key's or a grant's id, on the partition `REVOKED`: that it was revoked.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from slowwave.records.base import now
from slowwave.records.memory import Evidence, Memory
from slowwave.records.session import Author, Session, Turn
from slowwave.records.work import SessionState, Tombstone
from slowwave.rules.dialogue import blanked, citable_lines
from slowwave.store import Ids, UnitOfWork
from slowwave.text.sentences import normalise, own_sentences, sentences

SENTENCE = "sentence."
REVOKED = "revoked"
LOST = "lost"
"""In a sentence's tombstone: a restore lost its session, which could come back under any id if it had none."""
TimeSpan = tuple[datetime, datetime]


def sentence_id(ids: Ids, partition: str, sentence: str) -> str:
    return SENTENCE + ids.digest(partition, normalise(sentence))


def line_id(ids: Ids, partition: str, session: str | None, turn: str, line: str) -> str:
    """Return a sentence's tombstone id. A turn id as long as a UUID is taken to be shared by forked sessions."""
    return SENTENCE + ids.digest(partition, session if len(turn) < 32 else None, turn, normalise(line))


def citation_id(ids: Ids, tenant: str, piece: Evidence) -> str:
    return ids.digest("citation", tenant, piece.user, piece.session, normalise(piece.quote))


def pause_id(partition: str, ended: datetime | None = None) -> str:
    return f"pause.{partition}.{ended.timestamp() if ended else ''}"


def delete_sessions(uow: UnitOfWork, sessions: Collection[SessionState]) -> None:
    """Delete sessions, and keep their turns from being taken in again, with or without an owner."""
    ids = [(id, state) for state in sessions for id in {state.id, state.unowned} if id]
    earlier = uow.tombstones.many([id for id, _ in ids])
    for id, state in ids:
        hashes = dict.fromkeys([*(earlier[id].hashes if id in earlier else ()), *state.seen])
        earlier[id] = Tombstone(id=id, partition=state.partition, hashes=list(hashes), until=now())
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


def mark_of(ids: Ids, tenant: str, piece: Evidence) -> str:
    """Return the id of the tombstone that forgetting a record or an import leaves."""
    return line_id(ids, ids.partition(tenant, piece.user), None, piece.turn or "", piece.quote)


def was_removed(uow: UnitOfWork, draft: Memory, since: datetime | None = None) -> bool:
    """Return whether a record or an import was forgotten or erased, or dates from a pause.

    `since` is when it was first written, if that was before its last change.
    """
    ids, tenant, piece = uow.ids, draft.scope.tenant, draft.evidence[0]
    own, mark, at = ids.partition(tenant, piece.user), mark_of(ids, tenant, piece), since or piece.said_at
    # The same words that a person said and took back may well be true of another order.
    said = () if draft.recorded_by else (draft.text, *(sentence.text for sentence in sentences(draft.text)))
    wanted = {draft.id, mark, citation_id(ids, tenant, piece) if said else mark}
    wanted |= {sentence_id(ids, own, sentence) for sentence in said}
    for partition in {own, ids.tenant(tenant)}:
        tombstones = uow.tombstones.of(partition)
        erasure = tombstones.get(partition)
        if any(id in tombstones for id in wanted):
            return True
        if erasure and (at is None or _covers(erasure, at) or mark in erasure.hashes):
            return True
    pauses = (each for each in uow.tombstones.of(own).values() if each.since and at and each.since <= at)
    return any(_covers(pause, at) for pause in pauses)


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

    def silences(self, partitions: Iterable[str], at: datetime | None, span: TimeSpan) -> bool:
        """Return whether a turn is dated before an erasure, or may have been said during a pause.

        `at` is the date that its trace gives, and `span` the earliest and latest time that it can have had.
        """
        earliest, latest = span
        return any(
            each.since <= latest and earliest <= (each.until or earliest) if each.since else _covers(each, at)
            for partition in partitions
            for each in self._spans.get(partition, ())
        )

    def scrub(
        self,
        partition: str,
        session: Session,
        turn: Turn,
        *,
        stored: Collection[str] = (),
        follows: int = 0,
    ) -> Turn:
        """Return the turn with its forgotten sentences blanked. Other sentences keep their place.

        `stored` names tombstones newer than the turn's intake, which apply whatever its date. The turn is known
        to come after the first `follows` turns of its session, so it is no copy of those.
        """
        if partition not in self._with_sentences:
            return turn
        ids, text = self._ids, turn.text
        for start, end, line in citable_lines(turn):
            if line_id(ids, partition, session.id, turn.id, line) in self.tombstones:
                if turn.author is Author.TOOL:
                    return blanked(turn)
                text = text[:start] + " " * (end - start) + text[end:]
        own = ids.session(session.scope.tenant, str(session.user), session.id)
        for start, end, sentence in (
            () if turn.author is Author.TOOL else {*sentences(text), *own_sentences(turn.text)}
        ):
            tombstone = self.tombstones.get(sentence_id(ids, partition, sentence))
            if tombstone and (
                _may_be_copy(tombstone, own, session.anonymous, follows)
                or _covers(tombstone, turn.at)
                or tombstone.id in stored
            ):
                text = text[:start] + " " * (end - start) + text[end:]
        return turn if text == turn.text else turn.model_copy(update={"text": text, "forgotten": True})


def _may_be_copy(tombstone: Tombstone, session: str, anonymous: bool, follows: int) -> bool:
    """Return whether a turn may be the very one that a sentence was forgotten from. Format 1 kept no positions."""
    places = (place.partition(".") for place in tombstone.hashes)
    return any(
        (id == LOST and anonymous) or (id == session and int(position or follows) >= follows)
        for id, _, position in places
    )


def _covers(tombstone: Tombstone, at: datetime | None) -> bool:
    return at is not None and at <= (tombstone.until or at)
