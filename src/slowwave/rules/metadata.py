"""Guarantees 4 and 6 for metadata: its secrets are redacted, and it is labelled as text is."""

from slowwave.records.memory import Hold, Memory, Sensitivity
from slowwave.records.metadata import Metadata, Scalar, pairs
from slowwave.text.labels import label
from slowwave.text.redaction import redact

_FEWEST_WORDS = 3
"""A shorter value is a code or a name, and no sentence."""


def attach(draft: Memory, metadata: Metadata) -> None:
    """Give a draft its metadata, with the sensitivity and the hold that this calls for. Route the draft afterwards."""
    draft.metadata = {
        redact(key): [_redacted(key, each) for each in value]
        if isinstance(value, list)
        else _redacted(key, value)
        for key, value in metadata.items()
    }
    for _, value in pairs(draft.metadata):
        prose = len(value.split()) >= _FEWEST_WORDS or not value.isascii()
        if not (prose or value.replace(" ", "").isalpha()):
            continue
        [labels] = label([value])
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
