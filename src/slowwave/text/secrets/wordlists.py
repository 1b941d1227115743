"""Loads the word lists in `words/`, of which the README there gives the format."""

import re
from collections import defaultdict
from functools import cache
from itertools import groupby
from pathlib import Path

LETTERS = "a-zß-ÿ\u0100-\u052f\u1e00-\u1eff"
UNSPACED = "\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
"""Scripts in which no space need follow a word."""
LABEL_KINDS = ("password", "maybe password", "phrase", "login", "key", "maybe key", "pin", "government_id")


def listed(word: str, *headings: str) -> bool:
    """Return whether any language lists the word under one of the headings."""
    return len(word) <= 40 and bool(_pattern(headings).fullmatch(word.lower()))


@cache
def label_pattern() -> re.Pattern[str]:
    """Match any label in lower-case text. Grouping labels by their first letter makes the search fast."""
    labels = [label for kind in LABEL_KINDS for label in _entries()[kind]]
    labels.sort(key=lambda label: (label[0], -len(label)))
    groups = (
        f"{letter}(?:{'|'.join(_expression(label[1:]) for label in group)})"
        for letter, group in groupby(labels, key=lambda label: label[0])
    )
    return re.compile(f"(?:{'|'.join(groups)})(?:(?<=[{UNSPACED}])|(?![{LETTERS}\\d]))")


@cache
def _pattern(headings: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(_expression(entry) for heading in headings for entry in _entries()[heading]))


@cache
def _entries() -> dict[str, list[str]]:
    entries: dict[str, list[str]] = defaultdict(list)
    for file in sorted(Path(__file__).with_name("words").glob("*.txt")):
        for heading, body in re.findall(r"\[(.+)\]\n([^\[]*)", file.read_text("utf-8")):
            entries[heading] += re.split(r"[|\n]", body.strip())
    return entries


def _expression(entry: str) -> str:
    wildcards = {"*": r"[\w-]{0,20}?", "#": r"\d{1,2}", " ": "[ _-]?", "'": "['’]"}
    stem = r"[\w-]{4}" if entry.startswith("*") and len(entry) > 1 else ""
    return stem + "".join(wildcards.get(character) or re.escape(character) for character in entry)
