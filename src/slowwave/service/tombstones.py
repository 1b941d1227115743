"""Guarantee 8 at the door: what was forgotten, erased or said during a pause is not taken in again.

A tombstone's id says what it stands for:
- a shelf's id: all that the user, or the whole tenant, said until a cut-off;
- `pause_id`: all that the user said between two times;
- a session's id: the turns whose hashes it lists;
- `sentence_id`: one sentence, said until a cut-off or in the sessions that it lists;
- `citation_id`: that a shared memory drawn from a sentence was deleted, though the sentence stays;
- a memory's id: that memory, forgotten by the request that it lists;
- a key's or a grant's id, on the shelf `REVOKED`: that it was revoked.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from slowwave.records.memory import Evidence, Memory
from slowwave.records.session import Author, Turn
from slowwave.records.work import Progress, Tombstone
from slowwave.service.operation import Operation
from slowwave.store.record import Database
from slowwave.store.tables import REPLAYED, SESSIONS, TOMBSTONES, TRANSCRIPTS
from slowwave.text.sentences import normalise, own_sentences, sentences

SENTENCE = "sentence."
REVOKED = "revoked"


def sentence_id(database: Database, shelf: str, sentence: str) -> str:
    return SENTENCE + database.digest(shelf, normalise(sentence))


def citation_id(database: Database, tenant: str, piece: Evidence) -> str:
    return database.digest("citation", tenant, piece.user, piece.session, normalise(piece.quote))


def pause_id(shelf: str, ended: datetime | None = None) -> str:
    return f"pause.{shelf}.{ended.timestamp() if ended else ''}"


def bury(op: Operation, tombstone: Tombstone) -> None:
    op.db.put(TOMBSTONES, tombstone)
    op.buried.append(tombstone)
    op.opened.add(tombstone.shelf)
    if cached := op.owner.shelves.cached.get(tombstone.shelf):
        cached.tombstones = None


def bury_sessions(op: Operation, sessions: Collection[Progress]) -> None:
    """Deletes sessions, and keeps their turns from being taken in again, with or without an owner."""
    ids = [(id, progress) for progress in sessions for id in {progress.id, progress.unowned} if id]
    earlier = op.db.get_many(TOMBSTONES, [id for id, _ in ids])
    for id, progress in ids:
        hashes = dict.fromkeys([*(earlier[id].hashes if id in earlier else ()), *progress.seen])
        earlier[id] = Tombstone(id=id, shelf=progress.shelf, hashes=list(hashes))
        bury(op, earlier[id])
        op.db.delete(SESSIONS, id)
        drop_text(op, id, progress.shelf)


def drop_text(op: Operation, session: str, shelf: str) -> None:
    """Deletes a session's transcript, and what a pending replay made of it."""
    op.db.delete(TRANSCRIPTS, session)
    op.db.delete(REPLAYED, session)
    op.words_changed(shelf, removed=True)


def is_paused(op: Operation, shelf: str) -> bool:
    return pause_id(shelf) in _stones_of(op, shelf)


def was_deleted(op: Operation, shelf: str, draft: Memory) -> bool:
    """Whether an editor deleted a shared memory that was drawn from the same words of this speaker."""
    stones = _stones_of(op, shelf)
    return any(
        citation_id(op.db, draft.scope.tenant, piece) in stones for piece in draft.statements if stones
    )


def _stones_of(op: Operation, id: str) -> dict[str, Tombstone]:
    shelf = op.shelf(id)
    if shelf.tombstones is None:
        shelf.tombstones = {stone.id: stone for stone in op.db.find(TOMBSTONES, "WHERE shelf = ?", id)}
    return shelf.tombstones


class Graveyard:
    """The tombstones of some shelves, and of some sessions whatever their shelf."""

    def __init__(self, database: Database, shelves: Collection[str], sessions: Collection[str] = ()) -> None:
        self._database = database
        found = database.find(TOMBSTONES, "WHERE shelf = ANY(?)", list(shelves))
        self.stones = {stone.id: stone for stone in found} | database.get_many(TOMBSTONES, sessions)
        self._with_sentences = {stone.shelf for stone in found if stone.id.startswith(SENTENCE)}
        self._spans: dict[str, list[Tombstone]] = {}
        for stone in found:
            if stone.id == stone.shelf or stone.since:
                self._spans.setdefault(stone.shelf, []).append(stone)

    def hashes(self, id: str) -> list[str]:
        return self.stones[id].hashes if id in self.stones else []

    def silences(self, shelves: Iterable[str], at: datetime | None) -> bool:
        """Whether nothing said at this time may be stored."""
        return any(_covers(span, at) for shelf in shelves for span in self._spans.get(shelf, ()))

    def scrub(self, shelf: str, session: str, turn: Turn, stored: Collection[str] = ()) -> Turn:
        """The turn with its forgotten sentences blanked. Other sentences keep their place.

        `stored` names tombstones newer than the turn's intake, which apply whatever its date.
        """
        if shelf not in self._with_sentences or turn.author is Author.TOOL:
            return turn
        text = turn.text
        for start, end, sentence in {*sentences(text), *own_sentences(text)}:
            stone = self.stones.get(sentence_id(self._database, shelf, sentence))
            if stone and (session in stone.hashes or _covers(stone, turn.at) or stone.id in stored):
                text = text[:start] + " " * (end - start) + text[end:]
        return turn if text == turn.text else turn.model_copy(update={"text": text})


def _covers(stone: Tombstone, at: datetime | None) -> bool:
    """What has no date is covered only by a pause that has not ended."""
    if at is None:
        return stone.until is None
    return (stone.since or at) <= at <= (stone.until or at)
