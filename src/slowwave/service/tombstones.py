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
from slowwave.records.work import SessionState, Tombstone
from slowwave.service.operation import UnitOfWork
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


def bury(uow: UnitOfWork, tombstone: Tombstone) -> None:
    uow.db.put(TOMBSTONES, tombstone)
    uow.buried.append(tombstone)
    uow.opened.add(tombstone.shelf)
    if cached := uow.server.shelves.cached.get(tombstone.shelf):
        cached.tombstones = None


def bury_sessions(uow: UnitOfWork, sessions: Collection[SessionState]) -> None:
    """Deletes sessions, and keeps their turns from being taken in again, with or without an owner."""
    ids = [(id, progress) for progress in sessions for id in {progress.id, progress.unowned} if id]
    earlier = uow.db.get_many(TOMBSTONES, [id for id, _ in ids])
    for id, progress in ids:
        hashes = dict.fromkeys([*(earlier[id].hashes if id in earlier else ()), *progress.seen])
        earlier[id] = Tombstone(id=id, shelf=progress.shelf, hashes=list(hashes))
        bury(uow, earlier[id])
        uow.db.delete(SESSIONS, id)
        drop_text(uow, id, progress.shelf)


def drop_text(uow: UnitOfWork, session: str, shelf: str) -> None:
    """Deletes a session's transcript, and what a pending replay made of it."""
    uow.db.delete(TRANSCRIPTS, session)
    uow.db.delete(REPLAYED, session)
    uow.words_changed(shelf, removed=True)


def is_paused(uow: UnitOfWork, shelf: str) -> bool:
    return pause_id(shelf) in _stones_of(uow, shelf)


def was_deleted(uow: UnitOfWork, shelf: str, draft: Memory) -> bool:
    """Whether an editor deleted a shared memory that was drawn from the same words of this speaker."""
    tombstones = _stones_of(uow, shelf)
    return any(
        citation_id(uow.db, draft.scope.tenant, piece) in tombstones
        for piece in draft.statements
        if tombstones
    )


def _stones_of(uow: UnitOfWork, id: str) -> dict[str, Tombstone]:
    shelf = uow.shelf(id)
    if shelf.tombstones is None:
        shelf.tombstones = {
            tombstone.id: tombstone for tombstone in uow.db.find(TOMBSTONES, "WHERE shelf = ?", id)
        }
    return shelf.tombstones


class TombstoneSet:
    """The tombstones of some shelves, and of some sessions whatever their shelf."""

    def __init__(self, database: Database, shelves: Collection[str], sessions: Collection[str] = ()) -> None:
        self._database = database
        found = database.find(TOMBSTONES, "WHERE shelf = ANY(?)", list(shelves))
        self.tombstones = {tombstone.id: tombstone for tombstone in found} | database.get_many(
            TOMBSTONES, sessions
        )
        self._with_sentences = {tombstone.shelf for tombstone in found if tombstone.id.startswith(SENTENCE)}
        self._spans: dict[str, list[Tombstone]] = {}
        for tombstone in found:
            if tombstone.id == tombstone.shelf or tombstone.since:
                self._spans.setdefault(tombstone.shelf, []).append(tombstone)

    def hashes(self, id: str) -> list[str]:
        return self.tombstones[id].hashes if id in self.tombstones else []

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
            tombstone = self.tombstones.get(sentence_id(self._database, shelf, sentence))
            if tombstone and (
                session in tombstone.hashes or _covers(tombstone, turn.at) or tombstone.id in stored
            ):
                text = text[:start] + " " * (end - start) + text[end:]
        return turn if text == turn.text else turn.model_copy(update={"text": text})


def _covers(tombstone: Tombstone, at: datetime | None) -> bool:
    """What has no date is covered only by a pause that has not ended."""
    if at is None:
        return tombstone.until is None
    return (tombstone.since or at) <= at <= (tombstone.until or at)
