"""Splits a sentence into its frame and its content: "our _ is now on _", and "database", "port 6543".

The frames in `frames/`, one file a language, are never matched. They teach the classifiers of
`text.statements`, and any word that occurs in none of them is content. A heading gives the stance of the
frames below it, `{a|b}` stands for each alternative, and a blank says what its content is:

    ^  the thing or person spoken of      ~  what is denied or given up
    _  what is said to hold               @  when it happened
"""

import re
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from slowwave.text.sentences import plain

LANGUAGES = ("english", "german", "french", "spanish", "chinese", "japanese")
BLANK = "_"

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W{_UNSPACED}]+"
_WORD = rf"(?:(?<!\w)[-.]{{1,2}})?{_LETTERS}(?:(?:[-./@:]|,(?=\d{{3}})){_LETTERS})*[+#]*|[^\s.!?'\"`()。、-]"
_PUNCTUATION = frozenset(",:;")


class Piece(NamedTuple):
    """One word of the frame, or `BLANK` with the run of content words that fills it."""

    frame: str
    content: tuple[str, ...] = ()


def lines(language: str) -> list[tuple[str, str]]:
    """Return the lines of a language's file, each with its heading."""
    text = (files("slowwave.text") / "frames" / f"{language}.txt").read_text("utf-8")
    sections = re.findall(r"^\[(\w+)\]\n([^[]*)", text, re.M)
    return [(heading, line) for heading, section in sections for line in section.splitlines()]


def words(text: str) -> list[str]:
    """Return the words and signs of a text. In Chinese and Japanese, each character of content is one."""
    return _splitter().findall(plain(text))


def pieces(sentence: str) -> list[Piece]:
    """Split a sentence by the frames of the language that knows most of its words."""
    said = words(sentence)
    known = max(map(_frame_words, LANGUAGES), key=lambda known: sum(word.lower() in known for word in said))
    shouted = sentence.isupper()

    def is_frame(at: int) -> bool:
        named = at > 0 and said[at - 1] not in _PUNCTUATION and said[at][0].isupper() and said[at] != "I"
        return said[at].lower() in known and (shouted or not named)

    found: list[Piece] = []
    for frame, places in groupby(range(len(said)), is_frame):
        run = tuple(said[at] for at in places)
        found += [Piece(word.lower()) for word in run] if frame else [Piece(BLANK, run)]
    return found


def is_number(word: str) -> bool:
    return word.lower() in _number_words() or any(sign.isnumeric() for sign in word)


@cache
def _frame_words(language: str) -> frozenset[str]:
    frames = " ".join(line for heading, line in lines(language) if heading != "number")
    return frozenset(re.findall(r"[^\W_]+", frames.lower())) | _PUNCTUATION


@cache
def _number_words() -> frozenset[str]:
    listed = (line for language in LANGUAGES for heading, line in lines(language) if heading == "number")
    return frozenset(" ".join(listed).split())


@cache
def _splitter() -> re.Pattern[str]:
    unspaced = sorted(_frame_words("chinese") | _frame_words("japanese"), key=lambda word: (-len(word), word))
    return re.compile("|".join([*unspaced, _WORD]))
