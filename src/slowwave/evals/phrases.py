"""How a case names a statement without fixing its wording."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]"
"""Of a script in which a word stands between spaces."""
_EDGE = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"


def matches(phrase: str, text: str) -> bool:
    """Match whole words in any case. `a|b` is either, `a + b` both, `a - b` the first alone, `a*` any ending."""
    text = _folded(text)
    return all(
        any(re.search(_pattern(words), text) for words in choices) == wanted
        for wanted, choices in _terms(phrase)
    )


def first_match(phrase: str, texts: Iterable[str]) -> str | None:
    return next((text for text in texts if matches(phrase, text)), None)


def _terms(phrase: str) -> list[tuple[bool, list[str]]]:
    parts = re.split(r" ([+-])(?: |$)", f" + {_folded(phrase)}")[1:]
    return [
        (sign == "+", [words.strip() for words in term.split("|")])
        for sign, term in zip(parts[::2], parts[1::2], strict=True)
    ]


def _pattern(words: str) -> str:
    return _EDGE + re.escape(words.removesuffix("*")) + ("" if words.endswith("*") else _EDGE)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def _whole(phrase: str) -> str:
    if not all(words.strip("*") for _, choices in _terms(phrase) for words in choices):
        raise ValueError("a phrase, or a part of it, is empty")
    return phrase


Phrase = Annotated[str, AfterValidator(_whole)]
Phrases = Annotated[list[Phrase], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
