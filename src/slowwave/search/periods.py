"""The days that a query speaks of."""

import numpy as np
from numpy.typing import NDArray

from slowwave.search.keywords import Scores
from slowwave.text.dates import Mention, mentions

DayArray = NDArray[np.datetime64]

_DAYS_AFTER = 7
"""People tell of an event for days after it, and seldom long before."""
_DAYS_BEFORE = 2


def nearness(query: str, days: DayArray) -> Scores:
    """Return for each day 1 inside a period that the query names, and falling to 0 outside."""
    near = np.zeros(len(days), np.float32)
    for named in (one for one in mentions(query) if one.year or one.month):
        first, end = _period(named, days)
        late, early = (days - end + 1).astype(np.float32), (first - days).astype(np.float32)
        near = np.maximum(near, np.exp(-np.maximum(late / _DAYS_AFTER, early / _DAYS_BEFORE).clip(0, 50)))
    return np.where(np.isnat(days), 0, near)


def _period(named: Mention, days: DayArray) -> tuple[DayArray, DayArray]:
    """Return its first day and the day after its last. With no year named, it lies in each day's own year."""
    start = (np.full(len(days), str(named.year)) if named.year else days).astype("datetime64[Y]")
    if named.month:
        start = start.astype("datetime64[M]") + named.month - 1
    if named.day:
        start = start.astype("datetime64[D]") + named.day - 1
    return start.astype("datetime64[D]"), (start + 1).astype("datetime64[D]")
