"""The difference between two versions of a text, word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal

from slowwave.records.base import Record

_WORD = re.compile(r"[ \t]*(?:[\u3040-\u9fff]|\w+|\S|\s)")
_MOST_WORDS = 1000
"""Longer texts are compared line by line, since the comparison takes quadratic time."""
_REWRITTEN = 0.5
"""With less in common, the few shared words would only get in the way."""


class Change(Record):
    kind: Literal["same", "removed", "added"]
    text: str


def diff(before: str, after: str) -> list[Change]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    if max(len(old), len(new)) > _MOST_WORDS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    matcher = SequenceMatcher(None, old, new)
    if matcher.ratio() < _REWRITTEN:
        return [Change(kind="removed", text=f"{before}\n"), Change(kind="added", text=after)]
    changes = []
    for action, start, end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            changes.append(Change(kind="removed", text="".join(old[start:end])))
        text = "".join(new[new_start:new_end])
        changes.append(Change(kind="same" if action == "equal" else "added", text=text))
    return [part for change in changes for part in _trimmed(change) if part.text]


def _trimmed(change: Change) -> list[Change]:
    """Split the leading spaces off a change, so that they are not marked as changed."""
    word = change.text.lstrip(" ")
    return [Change(kind="same", text=change.text.removesuffix(word)), Change(kind=change.kind, text=word)]
