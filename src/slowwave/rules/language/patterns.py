"""A compact way to write the patterns of this package."""

from slowwave.rules.sieve import Pattern
from slowwave.text.memo import memo
from slowwave.text.sentences import plain


def wordset(words: str) -> frozenset[str]:
    return frozenset(words.split())


def either(alternatives: str) -> str:
    """A group of alternatives that may be written over several lines."""
    return "(?:" + "|".join(line.strip() for line in alternatives.strip().splitlines()) + ")"


@memo(256)
def folded(text: str) -> str:
    return " ".join(plain(text).lower().split())


class Cues(Pattern):
    """Whole words or phrases in folded text, and `unspaced` ones for scripts that mark no word's end."""

    def __init__(self, spaced: str, unspaced: str = "") -> None:
        source = rf"(?<![a-zà-ÿ0-9_]){either(spaced)}(?![a-zà-ÿ0-9_])"
        source += f"|{either(unspaced)}" if unspaced else ""
        # A word has a longest length, so that a long run of letters costs linear time.
        super().__init__(source.replace(r"\w+", r"\w{1,30}").replace(r"\w*", r"\w{0,30}"))

    def __call__(self, text: str) -> bool:
        return self.search(text) is not None

    def opens(self, text: str) -> bool:
        return self.regex.match(text) is not None
