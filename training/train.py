"""Rebuilds the built-in extractor's weights from the model-labelled sentences beside this script."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from slowwave.embedding import LocalEmbedder
from slowwave.extract.head import LABELS, WEIGHTS, ngrams, plain

SENTENCES = Path(__file__).parent / "sentences"


def main():
    pairs = [
        (line, index)
        for index, label in enumerate(LABELS)
        for line in (SENTENCES / f"{label}.txt").read_text("utf-8").splitlines()
        if line and not line.startswith("#")
    ]
    texts, labels = zip(*pairs, strict=True)
    counter = CountVectorizer(analyzer=ngrams)
    grams = normalize(counter.fit_transform(texts))
    embedder = LocalEmbedder()
    model = LogisticRegression(C=10, max_iter=1000).fit(
        sparse.hstack([grams, embedder.embed([plain(t) for t in texts])]), labels
    )
    weights = model.coef_.T.astype(np.float32)
    np.savez_compressed(
        str(WEIGHTS),
        embedder=embedder.name,
        trained_on="",
        vocabulary="\n".join(counter.get_feature_names_out()),
        grams=weights[: grams.shape[1]],
        dense=weights[grams.shape[1] :],
        bias=model.intercept_.astype(np.float32),
    )


if __name__ == "__main__":
    main()
