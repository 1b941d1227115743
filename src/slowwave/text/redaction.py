"""Replaces credentials, card numbers and government ids with a marker."""

import re
from hashlib import blake2b

from slowwave.text.memo import memo
from slowwave.text.secrets.near_labels import secrets_near_labels
from slowwave.text.secrets.shapes import secrets_by_shape

MARKER = re.compile(r"\[REDACTED:[a-z_]+\]")


def redact(text: str) -> str:
    """Replace each secret with `[REDACTED:kind]`. Redacting twice changes nothing more."""
    while not (clean := _known_clean(blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest())):
        if (redacted := _redact_once(text)) == text:
            clean.append(True)
        text = redacted
    return text


@memo(32_768)
def _known_clean(digest: bytes) -> list[bool]:
    """Return a text's cache slot, which is filled once the text is known to hold no secret."""
    return []


def _redact_once(text: str) -> str:
    """Replace the secrets found in one pass. Earlier markers are masked, to pass for no label or secret."""
    masked = MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    found = [*secrets_by_shape(masked), *secrets_near_labels(masked)]
    pieces, at = [], 0
    for start, end, kind in sorted(found, key=lambda secret: (secret[0], -secret[1])):
        if masked[start:end].strip("\0"):
            if start >= at:
                pieces += [text[at:start], f"[REDACTED:{kind}]"]
            at = max(at, end)
    return "".join(pieces) + text[at:]
