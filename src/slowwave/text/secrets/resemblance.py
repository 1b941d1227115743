"""Rates how much one word looks like a password or a key."""

import re
from enum import IntEnum

from slowwave.text.secrets.wordlists import listed


class Resemblance(IntEnum):
    NONE = 0  # sha256, ./keys, $PASSWORD
    PLAIN = 1  # sunflower, 123456, AUTH-12, web01
    NUMBERED = 2  # hunter2, blue-tiger-42
    MIXED = 3  # Summer2024, dragon88
    SCRAMBLED = 4  # Tr0ub4dor, Plum7!tree


_REFERENCE = re.compile(
    r"""\$[{(].* | \$[A-Z_]+\d? | \$[a-z_]+ | %\w+% | %s | (?:\w+\.)*[A-Z][A-Z\d]*(?:_[A-Z\d]+)+  # a variable
    | [a-zA-Z_]+(?:_pass(?:word)?|Password|_token|Token|_key|Key|_secret)
    | [{<].* | [*xX.•…]+ | (?i:your|my[_-])[a-zA-Z_-]+                                  # a placeholder
    | [A-Za-z_][\w.:?]*[(\[<].*                                                         # a call or index
    | (?!(?=.*[A-Z])[A-Za-z.]+\d)[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+(?<!\d\d)!?          # an attribute
    | (?:~|\.\.?)?/[\w.-]+/.* | \w+://.*                                                # a place""",
    re.VERBOSE,
)
_SHAPES = [
    (resemblance, re.compile(pattern))
    for resemblance, pattern in (
        (Resemblance.MIXED, r"(?=.*\d)(?=.*[A-Z])[A-Za-z\d+/]{30,}=*"),  # Base64
        (Resemblance.MIXED, r"(?=.*\d)[A-Z][a-z]+\d*(?:/[A-Za-z\d]+){2,}"),  # Bid/2026/north
        (Resemblance.NONE, r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),  # a mail address, or a package at a version
        (Resemblance.NONE, r"@?[\w.*~:-]*(?:[/\\][\w.*@{}:-]*)+"),  # a path
        (Resemblance.NONE, r"[\w.*-]*\.[a-z]{2,5}(?:[:#]L?[\d:-]+)?"),  # a file or host
        (Resemblance.NONE, r"[A-Za-z_^~<>=-]*\d+(?:\.[\dx]+)+[\w:/+-]*"),  # a version or address
        (Resemblance.NONE, r"--?[a-z].*|[@#&*][A-Za-z_-]+\d?|\w+(?:::\w+)+|\w+\+\+\d*|\^.*"),  # code
        (Resemblance.NONE, r"(?i:pr|gh|issue)?[#!]\d+|\d+(?:[:-]\d\d){2}\S*"),  # an issue or date
        (
            Resemblance.NONE,
            r"[~<>$]?\d[\d,]*(?:[+%]|[a-zA-Z]{1,2}|(?:-[a-z]+)+|(?:char|bit|day|min|sec|hour)s?)",
        ),
        (Resemblance.SCRAMBLED, r"(?=.*\d)(?=.*[!@#$%^&*?+~]).{6,}"),
        (Resemblance.SCRAMBLED, r"(?=.*[A-Za-z][!@#$%&]+[A-Za-z]|[A-Z].*[@#$%&]$).{6,}"),
        (
            Resemblance.NUMBERED,
            r"[A-Z]{4,}\d{2,4}|[a-z]{3,}(?:-[a-z]{3,}){3,}|[A-Z][a-z]+(?:-[A-Z][a-z]+){2,}",
        ),
        (Resemblance.PLAIN, r"\D+|[\d\W]+|.{4,5}"),
        (
            Resemblance.PLAIN,
            r"[A-Z]+\d+|[A-Z\d]+(?:-[A-Z\d]+)+|[\da-f]{7,}|[\da-f-]{36}|\w+[a-z]V\d",
        ),  # an id
    )
]


def resemblance(word: str) -> Resemblance:
    if not 4 <= len(word) <= 200 or " " in word or _REFERENCE.fullmatch(word):
        return Resemblance.NONE
    parts = re.split(r"[-_.]", word)
    if any(listed(part, "technical") for part in ("".join(parts), *parts)):
        return Resemblance.NONE
    for rating, shape in _SHAPES:
        if shape.fullmatch(word):
            return rating
    if listed(re.sub(r"(?<=\d)[A-Z][A-Za-z]+$", "", word), "technical"):  # OAuth2Client
        return Resemblance.PLAIN
    if any(listed(re.sub(r"(?<=\D\D)\d\d?$", "", part), "name part", "topic") for part in parts):
        return Resemblance.PLAIN
    if word.isalnum() and len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", word)) >= 2:
        return Resemblance.SCRAMBLED
    if re.fullmatch(
        r"[A-Za-z]+\d|[a-z\d]+(?:[-_.][a-z\d]+)+|[a-z]{1,2}\d+", word
    ):  # Also how things are named.
        return Resemblance.NUMBERED
    return Resemblance.MIXED


def is_literal(value: str) -> bool:
    """Return whether a value may be a secret itself, and is no variable, type or placeholder."""
    return not listed(value, "placeholder") and not _REFERENCE.fullmatch(value)


def is_unusual(value: str) -> bool:
    """Return whether a word in prose may be a secret, and is not just the sentence going on."""
    ordinary = ("ordinary", "before a name", "conjunction", "after a value", "to", "is")
    return is_literal(value) and not listed(value.rstrip("!"), *ordinary)


def is_random(value: str) -> bool:
    """Return whether a value looks generated, unlike a name that is made of words."""
    longest = max(re.split(r"[-_./]", value), key=len)
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d", longest)
    one_long_run = len(longest) >= 20 and len(pieces) == 1
    choppy = len(longest) >= 8 and len(pieces) > len(longest) / 3.5
    return (one_long_run or choppy) and not longest.isdigit()
