"""Text to unit vectors: a local model by default, or any that LiteLLM can call."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from slowwave.errors import Unavailable

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vectors = NDArray[np.float32]
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each of one or more texts."""


class LocalEmbedder:
    name = DEFAULT_MODEL

    def __init__(self) -> None:
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._loading:
            model = _load()
        # A batch is padded to its longest text, so texts of like length go together.
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        vectors = np.array(list(model.embed([texts[index] for index in order], batch_size=16)), np.float32)
        return vectors[np.argsort(order)]


@cache
def _load() -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(model["model"] != DEFAULT_MODEL for model in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            DEFAULT_MODEL,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=DEFAULT_MODEL),
            dim=384,
        )
    try:
        return TextEmbedding(DEFAULT_MODEL, cache_dir=str(user_cache_path("slowwave") / "models"), threads=1)
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot download the embedding model {DEFAULT_MODEL} (90 MB): {error}") from error
