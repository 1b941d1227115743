"""Rebuilds the built-in extractor's weights from the model-labelled sentences beside this script.

Run `python -m training.train` after changing the sentences or `slowwave.extract.features`.
In a file of sentences, a line such as `[fact]` labels the lines below it, and `#` starts a comment.
"""

import hashlib
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from slowwave.extract.features import features
from slowwave.extract.head import LABELS, WEIGHTS, Label
from slowwave.text.embedding import LocalEmbedder
from slowwave.text.sentences import normalise

SENTENCES = Path(__file__).parent / "sentences"
HELD_OUT = Path(__file__).parent / "held-out.txt"
FEATURE_SCALE = 2
"""Whether a sentence lasts shows more in its wording than in its topic, which is what the embedding holds."""


def labelled(*paths):
    pairs = []
    for path in paths:
        label = None
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("["):
                label = Label(line.strip("[]"))
            elif line and not line.startswith("#"):
                if label is None:
                    raise ValueError(f"{path} has a sentence above its first label")
                pairs.append((line, label))
    return pairs


def examples():
    return labelled(*sorted(SENTENCES.glob("*.txt")))


def digest(pairs):
    """It changes with a sentence, a label or a feature, so stale weights can be told."""
    seen = [(text, label.value, sorted(features(text))) for text, label in pairs]
    return hashlib.sha256(ascii(seen).encode()).hexdigest()


def fit(inputs, pairs):
    model = LogisticRegression(C=10, max_iter=1000).fit(inputs, [LABELS.index(label) for _, label in pairs])
    return model.coef_.T.astype(np.float32), model.intercept_.astype(np.float32)


def train(pairs, embedder):
    counter = CountVectorizer(analyzer=features)
    counts = FEATURE_SCALE * normalize(counter.fit_transform(text for text, _ in pairs))
    vectors = embedder.embed([normalise(text) for text, _ in pairs])
    quick, quick_bias = fit(counts, pairs)
    weights, bias = fit(sparse.hstack([counts, vectors]), pairs)
    return {
        "embedder": embedder.name,
        "trained_on": digest(pairs),
        "vocabulary": "\n".join(counter.get_feature_names_out()),
        "quick": FEATURE_SCALE * quick,
        "quick_bias": quick_bias,
        "sparse": FEATURE_SCALE * weights[: counts.shape[1]],
        "dense": weights[counts.shape[1] :],
        "bias": bias,
    }


if __name__ == "__main__":
    np.savez_compressed(str(WEIGHTS), **train(examples(), LocalEmbedder()))
