"""Finds what a person asks of their memory outright: to remember, to forget, or to go off the record.

The phrases are in `cue_lists/`, one file a language, under headings in brackets. A line is a regular
expression in which case is ignored, with four marks of its own:

    …    what is to be remembered or forgotten
    { }  the same, where it begins with words of the phrase
    :    a colon, comma or dash
    '    any apostrophe, or none
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from slowwave.records.candidate import Request
from slowwave.records.session import Author, Turn
from slowwave.text.pasted import pasted_spans

CUE_LISTS = sorted((files("slowwave.text") / "cue_lists").iterdir(), key=lambda file: file.name)

_MARKS = str.maketrans(
    {
        "(": "(?:",
        "{": "(",
        "}": ")",
        ":": r"\s?[:：,，、،–—-]{1,2}+",
        "'": "['’ʼ]?",
        " ": r"(?:\s++)",
        "…": ".+?",
    }
)
_CLOSING = " \t\r\n.!。！।"
_QUESTION_MARKS = "?？؟"
_CLAUSE_END = re.compile(r"[,;，；]\s")
_PUNCTUATION = r".!?,;:()\[\]\n。！？，、：（）،–—-"
_NEIGHBOURS = {
    "off the record: what came before": ((-1,), 20),
    "off the record: what comes next": ((1,), 20),
    "off the record": ((-1, 1), 8),
}
"""The turns that a request may mean, if no more bytes than these ("Oops, sorry.") lie on that side of it."""


def requested(sentence: str) -> tuple[Request, str] | None:
    """Return what the sentence asks for, and the part of it that is to be remembered or forgotten.

    That part is empty when the request points to a neighbouring sentence, as "Remember this." does.
    """
    said = sentence.rstrip(_CLOSING + _QUESTION_MARKS + ":：")
    opening = _opening().match(said)
    assert opening  # It matches the empty string.
    if not opening["ask"] and sentence.rstrip(_CLOSING).endswith(tuple(_QUESTION_MARKS)):
        return None
    for request in (Request.FORGET, Request.REMEMBER):
        if match := _request(request).fullmatch(said, opening.end()):
            rest = match[match.lastindex].strip(" \t\r\n:：,，、") if match.lastindex else ""
            return request, _CLAUSE_END.split(rest)[0] if request is Request.FORGET else rest
    return None


def off_the_record(turns: Sequence[Turn]) -> set[int]:
    """Return the positions of the person's turns that must be neither stored nor sent.

    Those are each turn that asks for it, and the person's turn before or after a request that stands alone.
    """
    human = [position for position, turn in enumerate(turns) if turn.author is Author.HUMAN]
    return {
        human[index + step]
        for index, position in enumerate(human)
        for step in _steps(turns[position].text)
        if 0 <= index + step < len(human)
    }


def _steps(text: str) -> set[int]:
    """Return which turns this one takes off the record: 0 is itself, -1 the one before and 1 the next."""
    found: set[int] = set()
    matches = list(_off_the_record().finditer(text))
    pasted = pasted_spans(text) if matches else []
    for match in matches:
        if any(start <= match.end() - 1 < end for start, end in pasted):
            continue
        assert match.lastindex
        steps, few = list(_NEIGHBOURS.values())[match.lastindex - 1]
        beside = {-1: text[: match.start()], 1: text[match.end() :]}
        alone = all(len(beside[step].encode("utf-8", "replace")) <= few for step in steps)
        found |= {0, *(steps if alone else ())}
    return found


@cache
def _opening() -> re.Pattern[str]:
    fillers = rf"(?:{_filler()}[\s,:!，、]*)*"
    return re.compile(rf"[\s¿¡*#]*{fillers}(?P<ask>(?:{_either('ask')})\s+)?{fillers}", re.I)


@cache
def _request(request: Request) -> re.Pattern[str]:
    lines = [line if "{" in line else line.replace("…", "{…}") for line in _lines(request)]
    either = "|".join(line.translate(_MARKS) for line in lines)
    return re.compile(rf"(?:{either})(?:,?\s+(?:please|thanks))?", re.I | re.S)


@cache
def _off_the_record() -> re.Pattern[str]:
    """Compile a search for a clause that is such a request, with one group for each heading."""
    end = rf"(?=(?:\s+{_filler()})?[ \t\r]*(?:[{_PUNCTUATION}]|$)|\s+but\b)"
    groups = [
        "|".join(
            line[:-1].translate(_MARKS) if line.endswith("…") else f"(?:{line.translate(_MARKS)}){end}"
            for line in _lines(heading)
        )
        for heading in _NEIGHBOURS
    ]
    start = rf"(?:^|[{_PUNCTUATION}]|\b{_filler()}|\b(?:{_either('ask')}))[ \t]{{0,4}}"
    return re.compile(f"{start}(?:{'|'.join(f'({group})' for group in groups)})", re.I)


def _filler() -> str:
    # Chinese puts no space after a word.
    return rf"(?:{_either('filler')})(?:\b|(?<=[\u3400-\u9fff]))"


def _either(heading: str) -> str:
    return "|".join(_lines(heading)).translate(_MARKS)


@cache
def _lines(heading: str) -> list[str]:
    sections = (file.read_text("utf-8").partition(f"[{heading}]\n")[2] for file in CUE_LISTS)
    return [line for section in sections for line in section.partition("\n[")[0].splitlines()]
