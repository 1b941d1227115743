"""The LanceDB index: vectors by shelf, under a hash of their text. The record can always rebuild it."""

import logging
import shutil
import threading
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from slowwave.text.embedding import Vectors

MAX_FRAGMENTS = 32
"""Each write adds a fragment, and reads slow down with their number."""
_ROWS_AT_ONCE = 20_000

log = logging.getLogger(__name__)


def text_key(text: str) -> str:
    return blake2b(text.encode(), digest_size=12).hexdigest()


def _matrix(rows: Any) -> Vectors:
    """The files have no checksums, so damage can show only as a vector of the wrong length."""
    matrix: Vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
    with np.errstate(all="ignore"):
        if not np.allclose(np.einsum("ij,ij->i", matrix, matrix), 1, atol=1e-3):
            raise ValueError("a vector is damaged")
    return matrix


class IndexLost(Exception):
    """The index could not be used, and has been removed to be built again."""


class VectorIndex:
    def __init__(self, folder: Path, embedder: str) -> None:
        self._folder = folder
        self._name = text_key(embedder)
        self._table: Any = None
        self._lock = threading.RLock()

    def exists(self) -> bool:
        return (self._folder / f"{self._name}.lance").is_dir()

    def remove(self) -> None:
        """Removes every vector, those of earlier embedders too."""
        with self._lock:
            self._table = None
            shutil.rmtree(self._folder, ignore_errors=True)

    def vectors(self, shelf: str) -> dict[str, Vectors]:
        with self._open():
            rows = self._select([shelf], ["key", "vector"])
            return dict(zip(rows["key"].to_pylist(), _matrix(rows), strict=True)) if rows else {}

    def keys(self, shelves: Collection[str]) -> set[tuple[str, str]]:
        with self._open():
            rows = self._select(shelves, ["shelf", "key"])
            return (
                set(zip(rows["shelf"].to_pylist(), rows["key"].to_pylist(), strict=True)) if rows else set()
            )

    def sizes(self) -> set[tuple[str, int]]:
        """Each shelf, with its number of rows. Every vector is read, a slice at a time so that others get a turn."""
        sizes: Counter[str] = Counter()
        while True:
            with self._open() as table:
                rows = table and table.search().offset(sizes.total()).limit(_ROWS_AT_ONCE).to_arrow()
                if not rows:
                    return set(sizes.items())
                _matrix(rows)
                sizes.update(rows["shelf"].to_pylist())

    def add(self, vectors: Mapping[tuple[str, str], Vectors]) -> None:
        """Takes vectors by shelf and key."""
        import lancedb
        import pyarrow as pa

        matrix = np.stack(list(vectors.values()))
        shelves, keys = zip(*vectors, strict=True)
        column = pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
        rows = pa.table({"shelf": shelves, "key": keys, "vector": column})
        with self._open() as table:
            if table is None:
                self._table = lancedb.connect(self._folder).create_table(self._name, rows)
                return
            table.add(rows)
            if table.stats()["fragment_stats"]["num_fragments"] > MAX_FRAGMENTS + table.count_rows() // 2**20:
                self.compact()

    def delete(self, shelf: str, keys: Collection[str]) -> None:
        from lancedb.expr import col, lit

        with self._open() as table:
            if table is not None:
                table.delete((col("shelf") == lit(shelf)) & col("key").isin(list(keys)))

    def delete_shelves(self, shelves: Collection[str]) -> None:
        with self._open() as table:
            if table is not None and shelves:
                from lancedb.expr import col

                table.delete(col("shelf").isin(list(shelves)))

    def purge(self) -> None:
        """Leaves nothing on disk but this embedder's live rows."""
        with self._open() as table:
            if table is None or not table.count_rows():
                return self.remove()
            for other in self._folder.glob("*.lance"):
                if other.stem != self._name:
                    shutil.rmtree(other)
            return self.compact()

    def compact(self) -> None:
        """Merges fragments, and leaves no deleted row or old version on disk."""
        from lancedb.index import BTree

        # It warns of other readers and writers, which the lock keeps out.
        warnings.filterwarnings("ignore", r"optimize\(cleanup_older_than=0\)")
        purge = {"cleanup_older_than": timedelta(0), "delete_unverified": True}
        with self._open() as table:
            if table is not None:
                table.optimize(**purge, compaction_options={"materialize_deletions_threshold": 0.0})
                table.create_index("shelf", config=BTree(), replace=True)
                table.optimize(**purge)

    def _select(self, shelves: Collection[str], columns: list[str]) -> Any:
        with self._open() as table:
            if table is None:
                return None
            from lancedb.expr import col

            return (
                table.search().where(col("shelf").isin(list(shelves))).select(columns).limit(None).to_arrow()
            )

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """The table, or None before its first row."""
        with self._lock:
            try:
                if self._table is None and self.exists():
                    import lancedb

                    self._table = lancedb.connect(self._folder).open_table(self._name)
                yield self._table
            except (OSError, RuntimeError, ValueError) as error:
                log.warning("The index cannot be used and will be rebuilt: %s", error)
                self.remove()
                raise IndexLost from error
