"""What a module of this package declares, in a list named `RECIPES`, to have a classifier trained."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from slowwave.text.classifier import Input, ngrams
from slowwave.text.embedding import REVISION

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Recipe:
    name: str
    examples: Callable[[], list[tuple[Input, str]]]
    """Inputs with their labels. Every input has the same number of parts."""
    embedded: tuple[int, ...] = (0,)
    """Which parts of an input are embedded. With none, the classifier reads n-grams alone and loads no model."""
    wording: float = 1.5
    """How much the n-grams count beside the embedding. Raise it where grammar matters more than topic."""
    fit: float = 10
    """The inverse strength of regularisation."""
    balanced: bool = False
    """Weigh each label alike, however many examples it has."""

    def digest(self):
        """Return a hash of all that the weights depend on, by which stale ones are known."""
        examples = self.examples()
        features = sorted(ngrams(examples[0][0])[0].tolist())
        settings = (REVISION, self.embedded, self.wording, self.fit, self.balanced, features)
        return hashlib.sha256(ascii((settings, examples)).encode()).hexdigest()


def labelled(*paths):
    """Read (line, label) pairs. A line such as `[fact]` labels the lines below it, and `#` starts a comment."""
    pairs = []
    for path in paths:
        label = None
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("[") and line.endswith("]"):
                label = line[1:-1]
            elif line and not line.startswith("#"):
                if label is None:
                    raise ValueError(f"{path} has a sentence above its first label")
                pairs.append((line, label))
    return pairs
