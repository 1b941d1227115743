"""Trains the classifiers from the model-labelled sentences in this folder.

    python -m training.train [--check] [NAME ...]

With no name it trains every classifier. `--check` writes nothing: it cross-validates, and prints the mistakes.
"""

import argparse
import importlib
import pkgutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report
from sklearn.model_selection import GroupKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from slowwave.text.classifier import WEIGHTS, embed, ngrams, parts
from slowwave.text.embedding import REVISION
from training.recipe import HERE


def recipes():
    names = [module.name for module in pkgutil.iter_modules([str(HERE)]) if module.name != "train"]
    modules = [importlib.import_module(f"training.{name}") for name in names]
    return {recipe.name: recipe for module in modules for recipe in getattr(module, "RECIPES", [])}


def vectors(texts):
    """Embed the texts, through a cache on disk."""
    path = user_cache_path("slowwave", ensure_exists=True) / f"training-{REVISION}.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as cache, cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")
        known = dict(cache.execute("SELECT text, vector FROM vectors"))
        if new := sorted(set(texts) - known.keys()):
            fresh = {text: vector.tobytes() for text, vector in zip(new, embed(new), strict=True)}
            cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
            known |= fresh
    return np.array([np.frombuffer(known[text], np.float32) for text in texts])


def matrix(recipe, inputs):
    """Return the hashes that occur more than once, and a row of those and the embeddings for each input."""
    found = [ngrams(given) for given in inputs]
    hashes, columns, counts = np.unique(
        np.concatenate([hashes for hashes, _ in found]), return_inverse=True, return_counts=True
    )
    rows = np.repeat(np.arange(len(found)), [len(values) for _, values in found])
    values = recipe.wording * np.concatenate([values for _, values in found])
    wording = sparse.csr_matrix((values, (rows, columns)))[:, counts > 1]
    meaning = [sparse.csr_matrix(vectors([parts(given)[at] for given in inputs])) for at in recipe.embedded]
    return hashes[counts > 1], sparse.hstack([wording, *meaning], format="csr")


def learner(recipe):
    return LogisticRegression(
        C=recipe.fit, max_iter=1000, class_weight="balanced" if recipe.balanced else None
    )


def train(recipe):
    inputs, labels = zip(*recipe.examples(), strict=True)
    hashes, rows = matrix(recipe, inputs)
    model = learner(recipe).fit(rows, labels)
    weights, bias = model.coef_.T, model.intercept_
    if len(model.classes_) == 2:  # scikit-learn keeps only the second label's column.
        weights, bias = np.hstack([np.zeros_like(weights), weights]), np.append(0, bias)
    Path(str(WEIGHTS)).mkdir(exist_ok=True)
    np.savez_compressed(
        str(WEIGHTS / f"{recipe.name}.npz"),
        labels=model.classes_,
        trained_on=recipe.digest(),
        hashes=hashes,
        sparse=(recipe.wording * weights[: len(hashes)]).astype(np.float16),
        embedded=np.array(recipe.embedded, int),
        dense=weights[len(hashes) :].astype(np.float32),
        bias=bias.astype(np.float32),
    )
    print(f"{recipe.name}: {len(inputs)} examples, {len(hashes)} n-grams")


def check(recipe):
    inputs, labels = zip(*recipe.examples(), strict=True)
    folds = GroupKFold(4, shuffle=True, random_state=0)
    texts = [parts(given)[0] for given in inputs]
    guesses = cross_val_predict(learner(recipe), matrix(recipe, inputs)[1], labels, groups=texts, cv=folds)
    for given, label, guess in zip(inputs, labels, guesses, strict=True):
        if guess != label:
            print(f"{label} taken for {guess}: {given}")
    print(recipe.name, classification_report(labels, guesses, zero_division=0), sep="\n")


if __name__ == "__main__":
    known = recipes()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - known.keys():
        parser.error(f"no classifier is named {', '.join(sorted(unknown))}")
    with threadpool_limits(1):
        for name in arguments.names or known:
            (check if arguments.check else train)(known[name])
