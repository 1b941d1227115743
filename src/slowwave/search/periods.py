"""The days that a query speaks of."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from slowwave.search.keywords import Scores

Days = NDArray[np.datetime64]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})"
_FORMS = [
    re.compile(rf"\b{form}\b", re.IGNORECASE | re.ASCII)
    for form in (
        rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])(?:-{_DAY})?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?:in|of|during|since|last|early|late|mid)[ -]{_MONTH}",
        rf"(?:in|of|during|spring|summer|autumn|fall|winter) {_YEAR}",
    )
]
"""From the most exact to the least."""
_DAYS_AFTER = 7
"""People tell of an event for days after it, and seldom long before."""
_DAYS_BEFORE = 2


def nearness(query: str, days: Days) -> Scores:
    """For each day, 1 inside a period that the query names, and falling to 0 outside."""
    near = np.zeros(len(days), np.float32)
    for fields in _mentions(query):
        first, end = _period(fields, days)
        late, early = (days - end + 1).astype(np.float32), (first - days).astype(np.float32)
        near = np.maximum(near, np.exp(-np.maximum(late / _DAYS_AFTER, early / _DAYS_BEFORE).clip(0, 50)))
    return np.where(np.isnat(days), 0, near)


def _mentions(query: str) -> Iterator[dict[str, str]]:
    for form in _FORMS:
        yield from (match.groupdict("") for match in form.finditer(query))
        query = form.sub("|", query)


def _period(fields: dict[str, str], days: Days) -> tuple[Days, Days]:
    """Its first day and the day after its last. With no year named, it lies in each day's own year."""
    start = (np.full(len(days), fields["year"]) if fields.get("year") else days).astype("datetime64[Y]")
    if month := fields.get("month"):
        number = int(month) - 1 if month.isdigit() else _MONTHS.index(month[:3].lower())
        start = start.astype("datetime64[M]") + number
    if day := fields.get("day"):
        start = start.astype("datetime64[D]") + int(day) - 1
    return start.astype("datetime64[D]"), (start + 1).astype("datetime64[D]")
