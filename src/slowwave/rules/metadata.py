"""Guarantees 4 and 6 for metadata: its secrets are redacted, and it is labelled as text is."""

import re

from slowwave.records.memory import Hold, Memory, Sensitivity
from slowwave.records.metadata import Metadata, Scalar, pairs
from slowwave.rules.routing import labels_only_tighten
from slowwave.text.labels import label
from slowwave.text.redaction import redact

_FEWEST_WORDS = 3
"""A shorter value is a code or a name, and no sentence."""
_FEWEST_FOREIGN_WORDS, _FEWEST_FOREIGN_LETTERS = 5, 40
"""Short of both, a value in an unread language is taken for the name of a product or a place."""
_WORD = re.compile("[A-Za-z]{3}")


def attach(draft: Memory, metadata: Metadata) -> None:
    """Give a draft its metadata, with the sensitivity and the hold that this calls for. Route the draft afterwards."""
    draft.metadata = {
        redact(key): [_redacted(key, each) for each in value]
        if isinstance(value, list)
        else _redacted(key, value)
        for key, value in metadata.items()
    }
    for _, value in pairs(draft.metadata):
        text = value.replace("_", " ")
        words, foreign = len(text.split()), sum(not letter.isascii() for letter in text)
        prose = words >= _FEWEST_WORDS or foreign
        if not (prose or _WORD.search(text)):
            continue
        [labels] = label([text])
        if not labels.readable and (words >= _FEWEST_FOREIGN_WORDS or foreign >= _FEWEST_FOREIGN_LETTERS):
            labels, draft.held = labels_only_tighten(labels, None), draft.held or Hold.UNREAD_LANGUAGE
        if labels.sensitivity.rank > max(draft.sensitivity.rank, Sensitivity.INTERNAL.rank):
            draft.sensitivity = labels.sensitivity
        if prose and (labels.permission or labels.instruction):
            draft.held = Hold.PERMISSION if labels.permission else draft.held or Hold.PROCEDURE


def _redacted(key: str, value: Scalar) -> Scalar:
    """Redact a value. Its key is read with it, since that may say that it is a password."""
    [(_, text)] = pairs({key: value})
    if isinstance(value, bool) or (line := redact(f'{key}: "{redact(text)}"')) == f'{key}: "{text}"':
        return value
    return line.removeprefix(f'{redact(key)}: "').removesuffix('"')
