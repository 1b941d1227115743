"""The server's own reading of a text."""

from collections.abc import Sequence

from slowwave.records.labels import Labels, Reach
from slowwave.records.memory import Sensitivity
from slowwave.rules.language import topics
from slowwave.rules.language.instructions import STYLE, claims_permission, is_instruction, is_request, is_wish
from slowwave.rules.language.patterns import folded


def label(texts: Sequence[str]) -> list[Labels]:
    """Return the labels of each text. It may be slow, so call it outside a transaction."""
    return [_labels(text, folded(text)) for text in texts]


def _labels(text: str, plain: str) -> Labels:
    delicate = topics.HEALTH(plain) or topics.MONEY(plain) or topics.INTIMATE(plain)
    sensitivity = Sensitivity.CONFIDENTIAL if delicate else Sensitivity.INTERNAL
    personal = (topics.PERSON(plain) or topics.HEALTH(plain)) and not topics.HERE(plain)
    return Labels(
        instruction=is_instruction(text),
        permission=claims_permission(text),
        sensitivity=Sensitivity.RESTRICTED if topics.RESTRICTED(plain) else sensitivity,
        preference=is_wish(text),
        standing=bool(STYLE(plain) or topics.WORK(plain) or is_request(text)),
        reach=Reach.PERSON if personal or topics.EVERYWHERE(plain) else Reach.HERE,
        ends=True,
    )
