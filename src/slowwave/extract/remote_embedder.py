"""Embeddings from any model that LiteLLM can call."""

from collections.abc import Sequence

import numpy as np

from slowwave.errors import Unavailable
from slowwave.extract import provider
from slowwave.text.embedding import Vectors

BATCH = 64
TIMEOUT_SECONDS = 30
LONGEST_TEXT = 4000
"""In characters. The rest of a text is left out, as the local model leaves out what passes its window."""


class LiteLLMEmbedder:
    def __init__(self, name: str, api_base: str | None = None) -> None:
        self.name, self._api_base = name, api_base

    def embed(self, texts: Sequence[str]) -> Vectors:
        inputs = [text[:LONGEST_TEXT].encode(errors="replace").decode() or " " for text in texts]
        rows = [row for at in range(0, len(inputs), BATCH) for row in self._rows(inputs[at : at + BATCH])]
        if len(rows) != len(texts) or len({len(row) for row in rows}) != 1:
            raise Unavailable(f"The embedding model {self.name} did not return one vector for each text.")
        vectors = np.array(rows, np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise Unavailable(f"The embedding model {self.name} returned a vector with no direction.")
        return np.asarray(vectors / lengths, np.float32)

    def _rows(self, texts: list[str]) -> list[list[float]]:
        try:
            with provider.explained(self.name):
                response = provider.library().embedding(
                    model=self.name, api_base=self._api_base, input=texts, timeout=TIMEOUT_SECONDS
                )
        except provider.Failure as failure:
            raise Unavailable(f"Cannot use the embedding model {self.name}: {failure}.") from None
        return [row["embedding"] for row in sorted(response.data or [], key=lambda row: row["index"])]
