"""A token count that errs a little high, for budgets that must hold whatever model reads the text."""

import re

from slowwave.search.language import STOP_WORDS

_ODD_SPELLING = r"[a-z]{0,8}?(?:[bcdfgjkmnpqrvwxz]{3}|q[^u]|[jvz][b-df-hj-np-tv-x])"
_ENDING = r"(?:ing|ed|s|ly|t?ion|al|er|ment|ive|ity|ce|e|y|t)?"
_FRAGMENT = r" ?[A-Za-z][a-z]?| [!-/:-@\[-`{-~]|."
_ENGLISH = re.compile(
    rf" (?!{_ODD_SPELLING})(?:[a-z]{{1,7}}{_ENDING}|[A-Z][a-z]{{0,7}})|'[a-z]{{1,2}}|{_FRAGMENT}", re.DOTALL
)
"""Common tokenizers hold most English words whole, and give a digit, or a mark with its space, a token each."""
_OTHER = re.compile(_FRAGMENT, re.DOTALL)
_WORDS_PER_STOP_WORD = 5


def count_tokens(text: str) -> int:
    """Return an estimate, which prose dense with rare terms can exceed. Outside ASCII, each byte counts as one."""
    words = text.lower().split()
    english = sum(map(STOP_WORDS.__contains__, words)) * _WORDS_PER_STOP_WORD >= len(words)
    pieces = len((_ENGLISH if english else _OTHER).findall(text))
    return pieces + len(text.encode(errors="replace")) - len(text)
