"""Text to unit vectors: a local model by default, or any that LiteLLM can call."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from slowwave.errors import Unavailable
from slowwave.text.memo import memo

if TYPE_CHECKING:
    from fastembed import TextEmbedding

Vectors = NDArray[np.float32]
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""The commit of the model that the classifiers were trained on."""
_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "onnx/model.onnx",
)
_LOADING = threading.Lock()


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text. There must be at least one text."""


class LocalEmbedder:
    name = DEFAULT_MODEL

    def embed(self, texts: Sequence[str]) -> Vectors:
        slots = {text: _slot(text) for text in texts}
        # A batch is padded to its longest text, so texts of like length go together.
        if new := sorted((text for text, slot in slots.items() if not slot), key=len):
            with _LOADING:
                model = _load()
            for text, vector in zip(new, model.embed(new, batch_size=16), strict=True):
                slots[text].append(vector.astype(np.float32))
        return np.array([slots[text][0] for text in texts])


@memo(4096)
def _slot(text: str) -> list[Vectors]:
    """Return the place where a text's vector is kept, which is empty until the text has been embedded."""
    return []


@cache
def _load() -> "TextEmbedding":
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import hf_hub_download

    if all(model["model"] != DEFAULT_MODEL for model in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(
            DEFAULT_MODEL,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=DEFAULT_MODEL),
            dim=384,
        )
    folder = user_cache_path("slowwave") / "models"
    try:
        # fastembed cannot ask for a revision. With a commit named, a cached file costs no request.
        paths = [hf_hub_download(DEFAULT_MODEL, name, revision=REVISION, cache_dir=folder) for name in _FILES]
        return TextEmbedding(
            DEFAULT_MODEL, cache_dir=str(folder), specific_model_path=str(Path(paths[0]).parent), threads=1
        )
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot download the embedding model {DEFAULT_MODEL} (90 MB): {error}") from error
