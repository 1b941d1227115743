"""Vectors for texts: from a small cache, else the index, else the embedder."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from slowwave.runtime.config import EmbedderSettings
from slowwave.search.relevance import PHRASES, Lens
from slowwave.store.index import IndexLost, VectorIndex, text_key
from slowwave.text.embedding import Embedder, LocalEmbedder, Vectors

_RECENT = 20_000


def make_embedder(settings: EmbedderSettings) -> Embedder:
    if settings.name is None:
        return LocalEmbedder()
    from slowwave.extract.remote_embedder import LiteLLMEmbedder

    return LiteLLMEmbedder(settings.name, settings.api_base)


class VectorSource:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self.embedder = embedder
        self.index = VectorIndex(folder, embedder.name)
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    @cached_property
    def lens(self) -> Lens:
        return Lens(self.embedder.embed(PHRASES))

    def embed(self, texts: Collection[str]) -> dict[str, Vectors]:
        with self._lock:
            known = {text: self._recent[text] for text in texts if text in self._recent}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            made = dict(zip(new, self.embedder.embed(new), strict=True))
            known |= made
            with self._lock:
                self._recent.update(made)
                while len(self._recent) > _RECENT:
                    self._recent.popitem(last=False)
        return known

    def indexed(self, shelf: str, texts: Collection[str]) -> dict[str, Vectors]:
        """The vectors that the index has of these texts."""
        try:
            stored = self.index.vectors(shelf) if texts else {}
        except IndexLost:
            return {}
        return {text: vector for text in texts if (vector := stored.get(text_key(text))) is not None}

    def clear(self) -> None:
        with self._lock:
            self._recent.clear()
