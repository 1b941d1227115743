"""Text to unit vectors: a local model by default, or any that LiteLLM can call."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from slowwave.errors import Unavailable
from slowwave.text.memo import batch_memo, memo

Vectors = NDArray[np.float32]
Tokens = tuple[int, ...]
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""The commit of the model that the classifiers were trained on."""
_MOST_TOKENS = 512
_FULL, _QUANTISED = "onnx/model.onnx", "onnx/model_quantized.onnx"
_TOKENS_A_PASS, _PADDING_A_PASS = 512, 24
"""A pass is padded to its longest text. Starting another costs as much as so many tokens of padding."""
_LOADING = threading.Lock()


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text. There must be at least one text."""


class LocalEmbedder:
    name = DEFAULT_MODEL

    def embed(self, texts: Sequence[str]) -> Vectors:
        return np.array(_vectors(texts))

    def embed_query(self, text: str) -> Vectors:
        """Return a query's vector from the 8-bit weights, which take a quarter of the time. It is never stored."""
        return _query_vector(text)

    def remember(self, text: str, vector: Vectors) -> None:
        """Take back a vector that this model made earlier, so that a classifier need not wait for it."""
        _vectors.put(text, vector.copy())


@batch_memo(4096)
def _vectors(texts: list[str]) -> list[Vectors]:
    return _embed(texts, _FULL)


@memo(256)
def _query_vector(text: str) -> Vectors:
    # Always alone: the scale of 8-bit activations is shared by a pass, so other texts would shift the result.
    return _embed([text], _QUANTISED)[0]


def _embed(texts: list[str], weights: str) -> list[Vectors]:
    with _LOADING:
        model = _load(weights)
    return model.embed(texts)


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
        tokens = [tuple(self._tokenizer.encode(text).ids) for text in texts]
        vectors = {
            own: vector
            for alike in _passes(tokens)
            for own, vector in zip(alike, self._run(alike), strict=True)
        }
        return [vectors[own] for own in tokens]

    def _run(self, tokens: list[Tokens]) -> list[Vectors]:
        ids, mask, types = np.zeros((3, len(tokens), max(map(len, tokens))), np.int64)
        for row, own in enumerate(tokens):
            ids[row, : len(own)], mask[row, : len(own)] = own, 1
        [states] = self._session.run(
            None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        )
        sums = (mask[:, None].astype(np.float32) @ states)[:, 0]
        return [each / np.linalg.norm(each) for each in sums]


def _passes(tokens: list[Tokens]) -> Iterator[list[Tokens]]:
    """Group texts of like length."""
    alike: list[Tokens] = []
    for own in sorted(dict.fromkeys(tokens), key=len):
        padded = len(own) * len(alike)
        if alike and (padded + len(own) > _TOKENS_A_PASS or padded - sum(map(len, alike)) > _PADDING_A_PASS):
            yield alike
            alike = []
        alike.append(own)
    yield alike


@cache
def _load(weights: str) -> _Model:
    """Load one set of weights. Both are downloaded, so that the first use is the last to need the network."""
    from huggingface_hub import hf_hub_download

    # With a commit named, a cached file costs no request.
    folder = user_cache_path("slowwave") / "models"
    fetch = partial(hf_hub_download, DEFAULT_MODEL, revision=REVISION, cache_dir=folder)
    try:
        paths = {name: fetch(name) for name in ("tokenizer.json", _FULL, _QUANTISED)}
        return _Model(paths["tokenizer.json"], paths[weights])
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot download the embedding model {DEFAULT_MODEL} (115 MB): {error}") from error
