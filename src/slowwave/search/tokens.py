"""A token count that errs a little high, for budgets that must hold whatever model reads the text."""

import re

from slowwave.search.language import STOP_WORDS

_ENGLISH = re.compile(r" [a-z]{1,8}| [A-Z][a-z]{0,4}|'[a-z]{1,2}|[A-Za-z][a-z]{0,2}|.", re.DOTALL)
"""Common tokenizers hold most short English words whole, and give a digit or a mark a token each."""
_OTHER = re.compile(r" ?[A-Za-z][a-z]?|.", re.DOTALL)
_WORDS_PER_STOP_WORD = 4
_CHARACTERS = 4


def count_tokens(text: str) -> int:
    """An estimate. Outside ASCII it is the number of bytes, which no byte-level tokenizer exceeds."""
    words = text.lower().split()
    english = sum(map(STOP_WORDS.__contains__, words)) * _WORDS_PER_STOP_WORD >= len(words)
    pieces = len((_ENGLISH if english else _OTHER).findall(text))
    return pieces + len(text.encode(errors="replace")) - len(text)
