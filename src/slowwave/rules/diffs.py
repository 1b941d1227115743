"""The difference between two versions of a text, word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal

from slowwave.records.base import Record

_MOST_WORDS = 1000
"""Longer texts are compared line by line, since the comparison takes quadratic time."""


class Change(Record):
    kind: Literal["same", "removed", "added"]
    text: str


def diff(before: str, after: str) -> list[Change]:
    old, new = (re.findall(r"\S+\s*|\s+", text) for text in (before, after))
    if max(len(old), len(new)) > _MOST_WORDS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    matcher = SequenceMatcher(None, [word.strip() for word in old], [word.strip() for word in new])
    changes = []
    for action, start, end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            changes.append(Change(kind="removed", text="".join(old[start:end])))
        changes.append(
            Change(kind="same" if action == "equal" else "added", text="".join(new[new_start:new_end]))
        )
    return [change for change in changes if change.text]
