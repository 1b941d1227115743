"""Text to unit vectors: a local model by default, or any that LiteLLM can call."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import takewhile
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from slowwave.batching import Batcher
from slowwave.errors import Unavailable
from slowwave.text.memo import memo

Vectors = NDArray[np.float32]
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""The commit of the model that the classifiers were trained on."""
_MOST_TOKENS = 512
_SHORT, _AT_ONCE = 250, 16
"""Texts of up to so many characters are embedded so many at a time. Longer ones gain nothing from a batch."""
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
        new = sorted((text for text, slot in slots.items() if not slot), key=len)
        lone = len(new) == 1 and len(new[0]) <= _SHORT
        for text, vector in zip(new, [_with_others(new[0])] if lone else _embed(new), strict=True):
            slots[text].append(vector)
        return np.array([slots[text][0] for text in texts])


@memo(4096)
def _slot(text: str) -> list[Vectors]:
    """Return the place where a text's vector is kept, which is empty until the text has been embedded."""
    return []


def _embed(texts: list[str]) -> Iterator[Vectors]:
    start = 0
    while batch := texts[start : start + _AT_ONCE]:
        batch = list(takewhile(lambda text: len(text) <= _SHORT, batch)) or batch[:1]
        with _LOADING:
            model = _load()
        yield from model.embed(batch)
        start += len(batch)


_with_others = Batcher(_embed)
"""Half the time for one query goes on reading the weights from memory, so concurrent queries share a pass."""


class _Model:
    def __init__(self, tokenizer: str, weights: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The arena never gives back what the largest batch took, and a pattern is kept for every shape of batch.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed(self, texts: list[str]) -> list[Vectors]:
        """Return the mean of each text's token vectors, scaled to unit length."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        ids, mask, types = np.zeros((3, len(texts), max(map(len, tokens))), np.int64)
        for row, own in enumerate(tokens):
            ids[row, : len(own)], mask[row, : len(own)] = own, 1
        [states] = self._session.run(
            None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        )
        sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return [each / np.linalg.norm(each) for each in sums]


@cache
def _load() -> _Model:
    from huggingface_hub import hf_hub_download

    # With a commit named, a cached file costs no request.
    folder = user_cache_path("slowwave") / "models"
    fetch = partial(hf_hub_download, DEFAULT_MODEL, revision=REVISION, cache_dir=folder)
    try:
        return _Model(fetch("tokenizer.json"), fetch("onnx/model.onnx"))
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot download the embedding model {DEFAULT_MODEL} (90 MB): {error}") from error
