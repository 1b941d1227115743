"""Tells a question about memory itself, which names no subject to search for, from any other query."""

from datetime import datetime, time
from typing import NamedTuple

from slowwave.text.classifier import classifier
from slowwave.text.dates import period_of
from slowwave.text.embedding import LocalEmbedder

_LONGEST = 160
"""In characters. A longer prompt has a subject."""
_LIKELY = 0.6


class Survey(NamedTuple):
    """A request for all that is known, or for what was said lately or at a certain time."""

    by_time: bool
    start: datetime | None = None
    end: datetime | None = None


def survey_in(query: str, asked_at: datetime) -> Survey | None:
    """Return what the query asks to have listed, if anything. Days are those of `asked_at`'s time zone."""
    if not 0 < len(query) <= _LONGEST:
        return None
    [chances] = classifier("question").chances([query], LocalEmbedder().embed_query(query)[None])
    if chances["other"] > 1 - _LIKELY:
        return None
    by_time = chances["overview"] < chances["period"] + chances["since"]
    if not (days := period_of(query, asked_at.date())):
        return Survey(by_time)
    start, end = (datetime.combine(day, time(), asked_at.tzinfo) for day in days)
    return Survey(True, start, None if chances["since"] > chances["period"] else end)
