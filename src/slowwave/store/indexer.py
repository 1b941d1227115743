"""Feeds the vector index. A commit lists in the outbox what it changed, and the indexer makes the index match."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from itertools import islice

from slowwave.records.work import Transcript
from slowwave.search.history_index import HistoryIndex
from slowwave.store.database import Database
from slowwave.store.repository import WHOLE, enqueue
from slowwave.store.vector_index import IndexLost, IndexRow, text_key
from slowwave.store.vectors import HISTORY, VectorSource

_PARTITIONS_AT_ONCE = 100
_TEXTS_AT_ONCE = 2000


class Indexer:
    """One thread at a time may use it."""

    def __init__(self, database: Database, vectors: VectorSource) -> None:
        self._database, self._vectors, self._index = database, vectors, vectors.index

    def step(self) -> bool:
        """Do a bounded share of the work that waits, and return whether there was any."""
        self._queue([self._vectors.lacking.pop() for _ in range(len(self._vectors.lacking))])
        self._queue_all_if_missing()
        query = "SELECT partition, id, seq FROM outbox ORDER BY seq LIMIT ?"
        waiting = self._database.rows(query, _TEXTS_AT_ONCE)
        whole = list({partition: None for partition, id, _ in waiting if id == WHOLE})[:_PARTITIONS_AT_ONCE]
        singles = [entry for entry in waiting if entry[1] != WHOLE]
        with suppress(IndexLost):
            if singles and self._sync({entry[0] for entry in singles}, {entry[1] for entry in singles}):
                self._dequeue(singles)
            if whole and self._sync(whole):
                self._dequeue([entry for entry in waiting if entry[1] == WHOLE and entry[0] in whole])
        return bool(waiting)

    def repair(self) -> None:
        """Compact the index, and queue each partition of which it has too few or too many rows."""
        with suppress(IndexLost):
            self._index.compact()
            sizes = set(self._database.rows("SELECT partition, count(*) FROM memories GROUP BY partition"))
            self._queue({name for name, _ in sizes ^ self._index.sizes() if not name.endswith(HISTORY)})
        self._queue_all_if_missing()

    def purge(self) -> None:
        """Remove from the disk every vector whose text has gone. It embeds nothing."""
        waiting = [name for (name,) in self._database.rows("SELECT DISTINCT partition FROM outbox")]
        with suppress(IndexLost):
            for start in range(0, len(waiting), _PARTITIONS_AT_ONCE):
                self._sync(waiting[start : start + _PARTITIONS_AT_ONCE], most=0)
            self._index.purge()

    def _queue_all_if_missing(self) -> None:
        if not self._index.exists():
            self._index.remove()
            query = "SELECT partition FROM memories EXCEPT SELECT partition FROM outbox WHERE id = ?"
            self._queue([name for (name,) in self._database.rows(query, WHOLE)])
            self._index.lost = False

    def _queue(self, partitions: Collection[str]) -> None:
        if partitions:
            with self._database.transaction() as transaction:
                enqueue(transaction, [(partition, WHOLE) for partition in partitions])
                transaction.commit()

    def _dequeue(self, entries: list[tuple[str, str, int]]) -> None:
        with self._database.transaction() as transaction:
            query = "DELETE FROM outbox WHERE concat_ws(' ', partition, id, seq) = ANY(?)"
            transaction.rows(query, [" ".join(map(str, entry)) for entry in entries])
            transaction.commit()

    def _sync(
        self, partitions: Collection[str], ids: Collection[str] | None = None, most: int = _TEXTS_AT_ONCE
    ) -> bool:
        """Make the index match these partitions, or these ids in them. Return False if `most` texts were too few."""
        present = self._index.rows(partitions, ids)
        wanted = self._memories(partitions, ids)
        for name in {row.partition for row in present} | self._vectors.searched.intersection(partitions):
            if name.endswith(HISTORY):
                wanted |= self._history(name)
        emptied = (
            {row.partition for row in present} - {row.partition for row in wanted} if ids is None else set()
        )
        self._index.delete(emptied)
        surplus = defaultdict(set)
        for row in present - wanted.keys():
            surplus[row.partition].add(row.id)
        for partition in surplus.keys() - emptied:
            self._index.delete([partition], surplus[partition])
        missing = wanted.keys() - present
        if batch := {row: wanted[row] for row in islice(missing, most)}:
            made = self._vectors.embed(batch.values())
            self._index.add({row: made[text] for row, text in batch.items()})
        return len(batch) == len(missing)

    def _memories(self, partitions: Collection[str], ids: Collection[str] | None) -> dict[IndexRow, str]:
        column, values = ("partition", partitions) if ids is None else ("id", ids)
        query = f"SELECT partition, id, scope, text FROM memories WHERE {column} IN ?"
        return {
            IndexRow(partition, id, scope, text_key(text)): text
            for partition, id, scope, text in self._database.rows(query, list(values))
            if partition in partitions
        }

    def _history(self, name: str) -> dict[IndexRow, str]:
        rows = self._database.rows(
            "SELECT body FROM transcripts WHERE partition = ?", name.removesuffix(HISTORY)
        )
        sessions = [Transcript.model_validate_json(body).session for (body,) in rows]
        texts = HistoryIndex(sessions, lambda _: {}).texts
        return {IndexRow(name, text_key(text), "", text_key(text)): text for text in texts}
