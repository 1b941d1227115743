"""The LanceDB index. It holds vectors and opaque ids, and the record can always rebuild it."""

import logging
import shutil
import threading
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slowwave.store.files import SharedLock
from slowwave.text.embedding import Vectors

MAX_FRAGMENTS = 32
"""Each write adds a fragment, and reads slow down with their number."""
_ROWS_AT_ONCE = 20_000

log = logging.getLogger(__name__)


class IndexRow(NamedTuple):
    partition: str
    id: str
    """A memory's id or, for a passage of history, its key."""
    scope: str
    key: str
    """A hash of the text that was embedded."""


class IndexLost(Exception):
    """The index could not be used, and has been removed to be built again."""


def text_key(text: str) -> str:
    return blake2b(text.encode(), digest_size=12).hexdigest()


class VectorIndex:
    """Any thread may read it, and one at a time may write."""

    def __init__(self, folder: Path, embedder: str) -> None:
        self._folder, self._name = folder, f"vectors-{text_key(embedder)}"
        self._table: Any = None
        self._opening, self._readers = threading.Lock(), SharedLock()
        self.lost = False
        """Set when it is removed, until its rebuilding has been queued."""

    def exists(self) -> bool:
        return not self.lost and (self._folder / f"{self._name}.lance").is_dir()

    def remove(self) -> None:
        """Remove every vector, those of earlier embedders too."""
        with self._readers.exclusive():
            self._table, self.lost = None, True
            shutil.rmtree(self._folder, ignore_errors=True)

    def nearest(
        self, vector: Vectors, scopes: Collection[str], limit: int
    ) -> tuple[list[str], dict[str, Vectors]]:
        """Return the ids of the nearest memories that lie in one of the scopes, and their vectors by text key.

        Reading every vector of a large scope is slow. So the signs of their components, which take a 32nd of
        the bytes, choose ten times as many candidates, and the vectors of those decide.
        """
        with self._open() as table:
            if table is None:
                raise IndexLost
            search = table.search(np.packbits(vector > 0), vector_column_name="signs").distance_type(
                "hamming"
            )
            search = search.where(_among("scope", scopes), prefilter=True).select(
                ["id", "key", "vector", "_distance"]
            )
            if not (rows := search.limit(10 * limit).to_arrow()):
                return [], {}
            rows = rows.take(np.argsort(-(_matrix(rows) @ vector))[:limit])
            return rows["id"].to_pylist(), dict(zip(rows["key"].to_pylist(), _matrix(rows), strict=True))

    def vectors(self, partition: str, ids: Collection[str] | None = None) -> dict[str, Vectors]:
        """Return the vectors of a partition, or of some of its rows, by the key of their text."""
        with self._open() as table:
            rows = table and _select(table, [partition], ids, ["key", "vector"])
            # Part by part, since joining them would copy every vector.
            parts = [rows.slice(at, 4096) for at in range(0, len(rows), 4096)] if rows else []
            return {
                key: vector
                for part in parts
                for key, vector in zip(part["key"].to_pylist(), _matrix(part), strict=True)
            }

    def rows(self, partitions: Collection[str], ids: Collection[str] | None = None) -> set[IndexRow]:
        with self._open() as table:
            rows = table and partitions and _select(table, partitions, ids, list(IndexRow._fields))
            return {IndexRow(**row) for row in rows.to_pylist()} if rows else set()

    def sizes(self) -> set[tuple[str, int]]:
        """Return each partition with its number of rows. It reads and checks every vector."""
        sizes: Counter[str] = Counter()
        while True:
            with self._open() as table:
                rows = table and table.search().offset(sizes.total()).limit(_ROWS_AT_ONCE).to_arrow()
                if not rows:
                    return set(sizes.items())
                _matrix(rows)
                sizes.update(rows["partition"].to_pylist())

    def add(self, vectors: Mapping[IndexRow, Vectors]) -> None:
        import lancedb
        import pyarrow as pa

        matrix = np.stack(list(vectors.values()))
        columns = dict(zip(IndexRow._fields, zip(*vectors, strict=True), strict=True))
        for name, values in (("vector", matrix), ("signs", np.packbits(matrix > 0, axis=1))):
            columns[name] = pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), values.shape[1])
        rows = pa.table(columns)
        with self._open(lock=None if self.exists() else self._readers.exclusive()) as table:
            if table is None:
                self._table = lancedb.connect(self._folder).create_table(self._name, rows)
                return
            table.add(rows)
            fragments = table.stats()["fragment_stats"]["num_fragments"] - table.count_rows() // 2**20
        if fragments > MAX_FRAGMENTS:
            self.compact()

    def delete(self, partitions: Collection[str], ids: Collection[str] | None = None) -> None:
        with self._open() as table:
            if table is not None and partitions:
                table.delete(_filter(partitions, ids))

    def purge(self) -> None:
        """Leave nothing on disk but this embedder's live rows."""
        with self._open() as table:
            empty = table is None or not table.count_rows()
        if empty:
            return self.remove()
        for other in self._folder.glob("*.lance"):
            if other.stem != self._name:
                shutil.rmtree(other)
        return self.compact()

    def compact(self) -> None:
        """Merge fragments, and leave no deleted row or old version on disk. Readers wait only for the last step."""
        from lancedb.index import BTree

        with self._open() as table:
            if table is None:
                return
            table.optimize(compaction_options={"materialize_deletions_threshold": 0.0})
            for column in ("partition", "scope"):
                table.create_index(column, config=BTree(), replace=True)
        # It warns of other readers and writers, which the lock keeps out.
        warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0\)")
        with self._open(lock=self._readers.exclusive()) as table:
            if table is not None:
                table.optimize(cleanup_older_than=timedelta(0), delete_unverified=True)
            self._table = None  # Its connection caches every version's manifest and index, up to 7 GB.

    @contextmanager
    def _open(self, lock: AbstractContextManager[None] | None = None) -> Iterator[Any]:
        """Give the table, or None before its first row. An error in the block removes the index."""
        try:
            with lock or self._readers.shared():
                with self._opening:
                    if self._table is None and self.exists():
                        import lancedb

                        self._table = lancedb.connect(self._folder).open_table(self._name)
                yield self._table
        except (OSError, RuntimeError, ValueError) as error:
            log.warning("The index cannot be used and will be rebuilt: %s", error)
            self.remove()
            raise IndexLost from error


def _among(column: str, values: Collection[str]) -> Any:
    from lancedb.expr import col

    return col(column).isin(list(values))


def _filter(partitions: Collection[str], ids: Collection[str] | None) -> Any:
    within = _among("partition", partitions)
    return within if ids is None else within & _among("id", ids)


def _select(table: Any, partitions: Collection[str], ids: Collection[str] | None, columns: list[str]) -> Any:
    return table.search().where(_filter(partitions, ids)).select(columns).limit(None).to_arrow()


def _matrix(rows: Any) -> Vectors:
    """Return the rows' vectors. The files have no checksums, so damage shows only as a wrong length."""
    matrix: Vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
    with np.errstate(all="ignore"):
        if not np.allclose(np.einsum("ij,ij->i", matrix, matrix), 1, atol=1e-3):
            raise ValueError("a vector is damaged")
    return matrix
