"""The numbers, identifiers and addresses in a text: what a rewording must copy exactly."""

import re
from functools import cache
from typing import TYPE_CHECKING

from slowwave.text.sentences import plain

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = re.compile(r"(?<=\d)[., '](?=\d{3}(?!\d))")
_TOKEN = re.compile(r"[-.~/$]{0,2}[A-Za-z0-9_](?:[A-Za-z0-9_\-./:@=?&%+#~]*[A-Za-z0-9_])?")
_ADDRESS = re.compile(r"://|\w@\w|^www\.|\d{6}|^[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:com|org|net|io|co|app|dev)\b")
_IDENTIFIER = re.compile(
    r"_|^--|^[.~]*/|^\$[A-Z]|/.+/|[a-z]\.[a-z]{2}|^[a-z]+[A-Z]|[A-Za-z]\d|[A-Z]-\d|\d[A-Z]{3}|\d\.\d+\.\d"
)
_CODE = re.compile(r"`([^`]+)`")
_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru", "tr", "zh", "ja", "ko")
_LARGEST_SPELLED = 10**9


def missing_literals(text: str, source: str) -> list[str]:
    """Return the numbers, identifiers and addresses of a text that its source lacks."""
    text, source = plain(text), plain(source).casefold()
    tokens = [token for token in _TOKEN.findall(text) if _IDENTIFIER.search(token) or _ADDRESS.search(token)]
    tokens += [token for code in _CODE.findall(text) for token in _TOKEN.findall(code)]
    missing = [token for token in tokens if not _occurs(token.casefold(), source)]
    if numbers := _numbers(text):
        known = _numbers(source) | {_canonical(part) for part in re.findall(r"\d+", source)}
        missing += [number for number in sorted(numbers - known) if not _is_spelled_out(number, source)]
    return missing


def addresses(text: str) -> list[str]:
    """Return the links, e-mail addresses and account numbers of a text, in lower case."""
    joined = re.sub(r"(?<=\d)[ -](?=\d{3})", "", plain(text).casefold())
    return [token for token in _TOKEN.findall(joined) if _ADDRESS.search(token)]


def _occurs(token: str, source: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(token)}(?![a-z0-9])", source))


def _numbers(text: str) -> set[str]:
    return set(map(_canonical, _NUMBER.findall(_THOUSANDS.sub("", text))))


def _canonical(number: str) -> str:
    """Return one form for 07, 7.00 and 7,0."""
    return re.sub(r"\.0+$", "", number.replace(",", ".")).lstrip("0") or "0"


def _is_spelled_out(number: str, source: str) -> bool:
    if not number.isdigit() or len(number) > 10 or int(number) > _LARGEST_SPELLED:
        return False
    forms = (engine.format_number(int(number)).text_by_ruleset.values() for engine in _spellers())
    return any(_occurs(plain(form).casefold(), source) for spelled in forms for form in spelled)


@cache
def _spellers() -> "list[RbnfEngine]":
    from unicode_rbnf import RbnfEngine

    return [RbnfEngine.for_language(language) for language in _LANGUAGES]
