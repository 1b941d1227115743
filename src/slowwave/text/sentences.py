"""Sentences with their place in a turn, and which of them are the person's own words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import sentencex

from slowwave.text.memo import memo
from slowwave.text.pasted import pasted_spans

_BREAK = re.compile(r"[\n\r\u2028\u2029]++| {8,}+")
_UNFINISHED = re.compile(
    r"(?:,|n['’]t|\b(?:not|never|no|if|unless|to|the|a|an|of|and|or|but|is|am|are|my|i|we|with))\s*$", re.I
)
_WRAP_WIDTH = 66
_MISSED_END = re.compile(
    r"[.!?](?:(?<=\s[A-Za-z]\.) (?=(?:I|We|My|Our|The|Please)\b)|(?<=[a-z]{2}.)(?=I[ '’])"
    r"|(?:(?<=\s(?:me|no|in|is|am|us|on|or|ok|hi|it|ed|co)\.)|(?<=\s(?:sun|sat|fig|art|ill|man|max|pop|ore"
    r"|may)\.)) (?=[A-Z]))"
)
_ORDINAL = re.compile(r"\b(?:am|den|dem|zum|vom|bis|ab|der|im|seit) \d{1,2}\. $", re.I)
_OPENER = (
    r"(?:I|Im|My|We|Our|You|Your|He|His|She|Her|It|Its|They|Their|The|This|That|Thats|These|Those|There|An?|And|But"
    r"|So|Also|Then|If|In|Just|Please|Thanks?|Yes|No|Never|Always|What|How|Why|When|Where|Who|Are|Can|Did|Have|Don"
    r"|Do(?= you| not)|Is(?= it| th)|Ich|Wir|Meine?|Bitte|Je|Nous|Mon|Yo|Mi)[ ,'’]"
)
_DOTTED_NAME = re.compile(rf"(?<=[A-Za-z0-9_)\]]\.)(?!{_OPENER})[A-Z]")
"""A full stop with no space after it, as in "os.Exit", ends a sentence only before a word that often opens one."""
_BULLET = re.compile(r"\s*+(?:(?:[-*•+]|\d{1,2}[.)]|#{1,6})\s++)?")
_ENVELOPE = re.compile(
    r"^\[[^\]\n]{0,80}?\b\d\d?:\d\d[^\]\n]{0,30}+\] |</?(?:user_query|user_message)>|\A<task>|</task>", re.M
)
"""What a harness puts around the person's words: the time, or a tag."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_LETTER = re.compile(r"[^\W_]")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_QUOTES = str.maketrans("‘’‚ʼ´“”„«»–—‑", "'''''\"\"\"\"\"---")
_CHUNK = 4000
"""The splitter is given no more at once, which keeps its time linear."""


class Sentence(NamedTuple):
    start: int
    end: int
    text: str


def sentences(text: str) -> list[Sentence]:
    """Return every sentence of a turn, without list markers."""
    return list(_between(text, 0, len(text)))


@memo(4096)
def own_sentences(text: str) -> Sequence[Sentence]:
    """Return the sentences of a turn that the person did not quote or paste (guarantee 2)."""
    own: list[Sentence] = []
    at = 0
    left_out = [*pasted_spans(text), *(match.span() for match in _ENVELOPE.finditer(text))]
    for start, end in [*sorted(left_out), (len(text), len(text))]:
        if start > at:
            own.extend(_between(text, at, start))
        at = max(at, end)
    return own


def plain(text: str) -> str:
    """Return the text without typographic variants or invisible characters."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text).translate(_QUOTES))


def normalise(text: str) -> str:
    """Return the form in which exact repeats are equal."""
    return " ".join(plain(text).casefold().split()).rstrip(".!。,; ")


def _between(text: str, start: int, end: int) -> Iterator[Sentence]:
    for line_start, line_end in _lines(text, start, end):
        cuts = [line_start, *_ends(text, line_start, line_end), line_end]
        for left, right in pairwise(cuts):
            piece = text[left:right].rstrip()
            marker = _BULLET.match(piece)
            skip = marker.end() if marker else 0
            if _LETTER.search(piece, skip):
                yield Sentence(left + skip, left + len(piece), piece[skip:])


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span of each line, joining lines that were wrapped in the middle of a sentence."""
    previous = start
    for gap in _BREAK.finditer(text, start, end):
        if not _wrapped(text[previous : gap.start()], gap[0], text[gap.end() : gap.end() + 1]):
            yield start, gap.start()
            start = gap.end()
        previous = gap.end()
    yield start, end


def _wrapped(line: str, gap: str, following: str) -> bool:
    if gap not in ("\n", "\r\n") or not following.isalnum():
        return False
    return (following.islower() and len(line) >= _WRAP_WIDTH) or bool(_UNFINISHED.search(line[-12:]))


def _ends(text: str, start: int, end: int) -> list[int]:
    ends = {match.end() for match in _MISSED_END.finditer(text, start, end)}
    while start < end:
        chunk = _SURROGATE.sub("?", text[start : min(end, start + _CHUNK)]).replace("\n", " ")
        inner = _inner_ends(chunk)
        ends.update(start + at for at in inner)
        start += inner[-1] if inner and start + _CHUNK < end and inner[-1] > _CHUNK // 2 else _CHUNK
    return sorted(ends)


def _inner_ends(chunk: str) -> list[int]:
    ends, at = [], 0
    for piece in sentencex.segment("en", chunk)[:-1]:
        at = max(chunk.find(piece, at), at) + len(piece)
        if at < len(chunk) and not (_ORDINAL.search(piece[-12:]) or _DOTTED_NAME.match(chunk, at)):
            ends.append(at)
    return ends
