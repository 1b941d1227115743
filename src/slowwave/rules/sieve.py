"""Regular expressions that run only on text that they may match.

A search tries every alternative at every character, and nearly always fails. So each pattern is read once for
its keys, of which any match must hold one: a word, the start of a word, or a mark. A text is read once for its
keys too, and a pattern that shares none of them is not run.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from slowwave.text.memo import memo

Outlines = set[str]
"""Every match looks like one of these. A space stands for a word's edge, and `_ANY` for what is not known."""

_ANY = "\0"
_MOST_OUTLINES = 200
_KEY_LENGTH = 8
_TEXT_KEY = re.compile(rf"(?<![a-z])[a-z]{{1,{_KEY_LENGTH}}}+|[^a-z ]")
_OUTLINE_KEY = re.compile(r"(?<=[^a-z\0])[a-z]++(?: |(?=([^\0]))|)|[^a-z \0]")
_DISGUISED = re.compile(r"[^\D0-9]|[\u0307ıſ]")
"""What can match a digit or letter of ASCII without being it. Such text is always searched."""
_COMMON = re.compile(
    r"[A-Z.,'!?-]|(?:i|a|s|an|the|to|of|in|on|at|is|it|my|we|you|and|for|has|have|that|this|with) "
)


class Pattern:
    """The parts of `re.Pattern` that scan a text. It is compiled when first needed."""

    def __init__(self, source: str, flags: int = 0) -> None:
        self._source, self._flags = source, flags
        self._any_case = bool(flags & re.I)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self._source, self._flags)

    @cached_property
    def keys(self) -> frozenset[str]:
        # Flags within the source apply to a group, or else the parser refuses them here.
        outlines = _outlines(import_module("re._parser").parse(f"(?:{self._source})", self._flags))
        return frozenset([_ANY, *(_rarest_key(one.lower() if self._any_case else one) for one in outlines)])

    def search(self, text: str) -> re.Match[str] | None:
        return None if self._misses(text) else self.regex.search(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return iter(()) if self._misses(text) else self.regex.finditer(text)

    def _misses(self, text: str) -> bool:
        return self.keys.isdisjoint(_keys_of(text.lower() if self._any_case else text))


def rewritten(text: str, rules: Iterable[tuple[Pattern, str]]) -> str:
    """With each replacement made in turn. The patterns must heed case."""
    found = _keys_of(text)
    for pattern, replacement in rules:
        if not pattern.keys.isdisjoint(found):
            text = pattern.regex.sub(replacement, text)
            found = _keys_of(text)
    return text


@memo(512)
def _keys_of(text: str) -> set[str]:
    """Every text has the empty key, and every pattern has `_ANY`."""
    if not text.isascii() and _DISGUISED.search(text):
        return {_ANY}
    return {""}.union(*map(_starts, _TEXT_KEY.findall(text)))


@memo(20_000)
def _starts(word: str) -> frozenset[str]:
    return frozenset(f"{word} "[:length] for length in range(1, len(word) + 2))


def _outlines(parsed: Iterable[tuple[Any, Any]]) -> Outlines:
    whole = {""}
    for code, argument in parsed:
        part = _part(str(code), argument)
        if min(len(whole), len(part)) > 1 and len(whole) * len(part) > _MOST_OUTLINES:
            whole, part = min((whole, _blurred(part)), (_blurred(whole), part), key=_chance_of_pair)
        whole = {left + right for left in whole for right in part}
    return whole


def _part(code: str, argument: Any) -> Outlines:
    match code, argument:
        case "LITERAL", number:
            return {chr(number)}
        case "IN", members:
            return set().union(*(_part(str(kind), value) for kind, value in members))
        case "RANGE", (low, high) if high - low < 10:
            return set(map(chr, range(low, high + 1)))
        case "CATEGORY", name if str(name) == "CATEGORY_DIGIT":
            return set("0123456789")
        case "CATEGORY", name if str(name) in ("CATEGORY_SPACE", "CATEGORY_NOT_WORD"):
            return {" "}
        case "BRANCH", (_, branches):
            return set().union(*map(_outlines, branches))
        case "SUBPATTERN", (_, 0, 0, inner):
            return _outlines(inner)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, most, inner):
            return {_ANY * (most > 1) + last for last in _outlines(inner)} | (set() if least else {""})
        case "AT", name if str(name) != "AT_NON_BOUNDARY":
            return {" "}
        case "ASSERT", (-1, inner):
            return {_ANY + behind for behind in _outlines(inner)}
        case "ASSERT_NOT", (_, inner) if len(inner) == 1 and _is_letter(*inner[0]):
            return {" "}
    return {""} if code.startswith("ASSERT") else {_ANY}


def _is_letter(code: Any, members: Any) -> bool:
    return str(code) == "IN" and members[0][1] == (ord("a"), ord("z"))


def _blurred(outlines: Outlines) -> Outlines:
    """One outline for all, with only the edges that they share."""
    opens, closes = (all(outline and outline[at] == " " for outline in outlines) for at in (0, -1))
    return {" " * opens + _ANY + " " * closes}


def _chance_of_pair(pair: tuple[Outlines, Outlines]) -> float:
    return sum(map(_chance, {_rarest_key(f" {left}{right}") for left in pair[0] for right in pair[1]}))


def _rarest_key(outline: str) -> str:
    keys = (match[0] + " " * bool(match[1]) for match in _OUTLINE_KEY.finditer(outline))
    return min(keys, key=_chance, default="")[:_KEY_LENGTH]


@cache
def _chance(key: str) -> float:
    """A guess at how often a text holds the key. A poor one costs only time."""
    if not key.isascii():
        return 0
    if not key or _COMMON.fullmatch(key):
        return 0.5 if key else 100
    return 0.4 ** len(key) if key[0].isalpha() else 0.005
