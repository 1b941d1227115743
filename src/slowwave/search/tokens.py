"""A token count that errs high, for budgets that must hold whatever model reads the text."""

import re

_PIECE = re.compile(r" ?[A-Za-z][a-z]{0,4}|.", re.DOTALL)


def count_tokens(text: str) -> int:
    return sum(
        1 if piece.isascii() else len(piece.encode(errors="replace")) for piece in _PIECE.findall(text)
    )
