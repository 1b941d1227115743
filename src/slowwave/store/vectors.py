"""Vectors for texts: those made lately, else those in the index, else the embedder's."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from slowwave.store.vector_index import IndexLost, VectorIndex, text_key
from slowwave.text.embedding import Embedder, Vectors

HISTORY = ":history"
"""Added to a partition's id, it names the vectors of that person's stored words."""
_RECENT = 8192


class VectorSource:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self.embedder = embedder
        self.index = VectorIndex(folder, embedder.name)
        self.lacking: set[str] = set()
        """The partitions of which a reader found that the index lacks vectors."""
        self.searched: set[str] = set()
        """The histories that have been searched. Others are not embedded."""
        self.in_demand: set[str] = set()
        """The large partitions that were searched on disk, and are worth loading."""
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    def recent(self, texts: Collection[str]) -> dict[str, Vectors]:
        with self._lock:
            known = {text: self._recent[text] for text in texts if text in self._recent}
            for text in known:
                self._recent.move_to_end(text)
        return known

    def embed(self, texts: Collection[str]) -> dict[str, Vectors]:
        known = self.recent(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            made = dict(zip(new, self.embedder.embed(new), strict=True))
            known |= made
            with self._lock:
                self._recent.update(made)
                while len(self._recent) > _RECENT:
                    self._recent.popitem(last=False)
        return known

    def stored(
        self,
        partition: str,
        texts: Collection[str],
        ids: Collection[str] | None = None,
        most: int | None = None,
    ) -> dict[str, Vectors]:
        """Return the vectors of a partition's texts. Of those that the index lacks, the last `most` are embedded."""
        known = self.recent(texts)
        if unknown := [text for text in dict.fromkeys(texts) if text not in known]:
            with suppress(IndexLost):
                indexed = self.index.vectors(partition, ids)
                known |= {text: indexed[key] for text in unknown if (key := text_key(text)) in indexed}
        if missing := [text for text in unknown if text not in known]:
            self.lacking.add(partition)
            known |= self.embed(missing[-most:] if most else missing)
        return known

    def clear(self) -> None:
        with self._lock:
            self._recent.clear()
