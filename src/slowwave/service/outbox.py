"""Feeds the index. A transaction names the shelves that it changed, and draining makes the index match them."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from slowwave.search.history import History
from slowwave.store.index import IndexLost, text_key
from slowwave.store.record import Database
from slowwave.store.tables import TRANSCRIPTS

if TYPE_CHECKING:
    from slowwave.service.server import Server

HISTORY = ":history"
"""Added to a shelf's id, it names the vectors of that person's stored words."""

_SHELVES_AT_ONCE = 100
_TEXTS_AT_ONCE = 2000


def enqueue(database: Database, shelves: Collection[str]) -> None:
    if shelves:
        database.insert("outbox", [{"shelf": shelf, "seq": time.time_ns()} for shelf in shelves])


class Outbox:
    def __init__(self, server: "Server") -> None:
        self._server = server
        self.lock = threading.RLock()
        """Held while the index is written. Take it before the owner's lock."""

    def drain(self) -> None:
        while self.step():
            pass

    def step(self) -> bool:
        """Does a bounded share of the work, and says whether there was any."""
        server = self._server
        with self.lock:
            with server.transaction():
                self._rebuild_if_missing()
                query = "SELECT shelf, list(seq) FROM outbox GROUP BY shelf ORDER BY min(seq) LIMIT ?"
                waiting = dict(server.db.sql(query, _SHELVES_AT_ONCE))
            with suppress(IndexLost):
                if waiting and self._sync(list(waiting)):
                    with server.transaction():
                        done = list({seq for seqs in waiting.values() for seq in seqs})
                        query = "DELETE FROM outbox WHERE shelf = ANY(?) AND seq = ANY(?)"
                        server.db.sql(query, list(waiting), done)
        return bool(waiting)

    def _rebuild_if_missing(self) -> None:
        index, database = self._server.vectors.index, self._server.db
        if not index.exists():
            index.remove()
            query = "SELECT DISTINCT shelf FROM memories EXCEPT SELECT shelf FROM outbox"
            enqueue(database, [shelf for (shelf,) in database.sql(query)])

    def check(self) -> None:
        """Queues each shelf of which the index has too few or too many rows, as after damage to its files."""
        server = self._server
        with self.lock, suppress(IndexLost):
            query = "SELECT (shelf, count(DISTINCT hash(text))) FROM memories GROUP BY shelf"
            differing = set(server.db.stream(query, {})) ^ server.vectors.index.sizes()
            with server.transaction():
                enqueue(server.db, {shelf for shelf, _ in differing if not shelf.endswith(HISTORY)})
        with self.lock, server.transaction():
            self._rebuild_if_missing()

    def purge(self) -> None:
        """Removes from the disk every vector whose text has gone. It embeds nothing."""
        with self.lock, suppress(IndexLost):
            with self._server.lock:
                waiting = [shelf for (shelf,) in self._server.db.sql("SELECT DISTINCT shelf FROM outbox")]
            for start in range(0, len(waiting), _SHELVES_AT_ONCE):
                self._sync(waiting[start : start + _SHELVES_AT_ONCE], most=0)
            self._server.vectors.index.purge()

    def _sync(self, shelves: list[str], most: int = _TEXTS_AT_ONCE) -> bool:
        """Whether the index now matches these shelves. It embeds at `most` this many texts."""
        vectors = self._server.vectors
        present = vectors.index.keys(shelves)
        indexed = {shelf for shelf, _ in present}
        wanted = {
            (shelf, text_key(text)): text
            for shelf in shelves
            for text in self._texts(shelf, shelf in indexed)
        }
        surplus: dict[str, list[str]] = {}
        for shelf, key in present - wanted.keys():
            surplus.setdefault(shelf, []).append(key)
        emptied = indexed - {shelf for shelf, _ in wanted}
        vectors.index.delete_shelves(emptied)
        for shelf in surplus.keys() - emptied:
            vectors.index.delete(shelf, surplus[shelf])
        missing = wanted.keys() - present
        if batch := {row: wanted[row] for row in islice(missing, most)}:
            made = vectors.embed(batch.values())
            vectors.index.add({row: made[text] for row, text in batch.items()})
        return len(batch) == len(missing)

    def _texts(self, name: str, indexed: bool) -> list[str]:
        server, id = self._server, name.removesuffix(HISTORY)
        with server.lock:
            shelf = server.shelves.cached.get(id)
            if name == id and shelf:
                return [memory.text for memory in shelf.memories.values()]
            if name == id:
                query = "SELECT body ->> '$.text' FROM memories WHERE shelf = ?"
                return [text for (text,) in server.db.sql(query, id)]
            if shelf and shelf.past:
                return list(shelf.past.history.texts)
            # History is embedded only for people who have searched it.
            transcripts = server.db.find(TRANSCRIPTS, "WHERE shelf = ?", id) if indexed else []
        return list(History([transcript.session for transcript in transcripts]).texts)
