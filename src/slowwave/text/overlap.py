"""Which wording one text takes from another."""

import re
from collections.abc import Container, Iterator

Trigram = tuple[str, str, str]
"""Three words in a row."""

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:[-./:@'’]+[^\W{_UNSPACED}]+)*")
_STEM = 4
_REPEATED_SHARE = 0.4
_REPEATED_WORDS = 6


def words(text: str) -> list[str]:
    """Return the words in lower case. A path is one word, and so is each character of a script without spaces."""
    return _WORD.findall(text.casefold())


def stems(text: str, shortest: int = _STEM) -> set[str]:
    """Return the openings of the longer words, which most inflections in most languages leave alone."""
    telling = (
        word for word in words(text) if len(word) >= shortest or not word.isascii() or not word.isalpha()
    )
    return {word[:_STEM] if word.isalpha() else word for word in telling}


def phrases(text: str) -> Iterator[Trigram]:
    found = words(text)
    return zip(found, found[1:], found[2:], strict=False)


def repeats(text: str, known: Container[Trigram]) -> bool:
    """Return whether much of a text consists of known phrases."""
    starts = [at for at, phrase in enumerate(phrases(text)) if phrase in known]
    covered = len({start + offset for start in starts for offset in range(3)})
    return bool(covered) and covered >= min(_REPEATED_WORDS, _REPEATED_SHARE * len(words(text)))
