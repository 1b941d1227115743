"""Guarantee 8 at the door: what was forgotten, erased or said during a pause is not taken in again.

A tombstone's id says what it stands for:
- a shelf's id: all that the user, or the whole tenant, said until a cut-off;
- `pause_id`: all that the user said between two times;
- a session's id: the turns whose hashes it lists;
- `sentence_id`: one sentence, said until a cut-off or in the sessions that it lists;
- a memory's id: that memory.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

from slowwave.records.session import Author, Turn
from slowwave.records.work import Tombstone
from slowwave.rules.sentences import normalise, sentences
from slowwave.service.operation import Operation
from slowwave.store.record import Database
from slowwave.store.tables import TOMBSTONES

_SENTENCE = "sentence."


def sentence_id(database: Database, shelf: str, sentence: str) -> str:
    return _SENTENCE + database.digest(shelf, normalise(sentence))


def pause_id(shelf: str, ended: datetime | None = None) -> str:
    return f"pause.{shelf}.{ended.timestamp() if ended else ''}"


def bury(op: Operation, tombstone: Tombstone) -> None:
    op.db.put(TOMBSTONES, tombstone)
    op.shelf(tombstone.shelf).tombstones = None


def is_paused(op: Operation, id: str) -> bool:
    shelf = op.shelf(id)
    if shelf.tombstones is None:
        shelf.tombstones = {stone.id: stone for stone in op.db.find(TOMBSTONES, "WHERE shelf = ?", id)}
    return pause_id(id) in shelf.tombstones


class Graveyard:
    """The tombstones of some shelves."""

    def __init__(self, database: Database, shelves: Collection[str]) -> None:
        self._database = database
        found = database.find(TOMBSTONES, "WHERE shelf = ANY(?)", list(shelves))
        self.stones = {stone.id: stone for stone in found}
        self._with_sentences = {stone.shelf for stone in found if stone.id.startswith(_SENTENCE)}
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
        for start, end, sentence in sentences(text):
            stone = self.stones.get(sentence_id(self._database, shelf, sentence))
            if stone and (session in stone.hashes or _covers(stone, turn.at) or stone.id in stored):
                text = text[:start] + " " * (end - start) + text[end:]
        return turn if text == turn.text else turn.model_copy(update={"text": text})


def _covers(stone: Tombstone, at: datetime | None) -> bool:
    """A pause that has not ended covers all that arrives."""
    if stone.until is None or at is None:
        return stone.until is None
    return (stone.since is None or stone.since <= at) and at <= stone.until
