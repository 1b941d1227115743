"""Finds the dates in a text: the day that a sentence speaks of, and the day on which it stops holding.

dateutil does the arithmetic. Libraries that also find the phrases take words such as "may" and "we" for dates.
"""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from slowwave.text.classifier import classifier
from slowwave.text.memo import memo
from slowwave.text.sentences import normalise

_WORDS: dict[str, list[str]] = tomllib.loads((files("slowwave.text") / "calendar.toml").read_text("utf-8"))
_YEAR, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er)?"
_AMOUNT = r"(?:(?P<number>\d\d?\d?)|{counts}) ?{units}"
_FORMS = (
    _YEAR + r"-(?P<month>\d\d)(?:-(?P<day>\d\d))?",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\." + _YEAR,
    rf"(?:{_YEAR}年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?",
    _DAY + r"\.? (?:of |de )?{months}" + rf"(?:,? (?:de )?{_YEAR})?",
    r"{months}\.? (?:the )?" + rf"{_DAY}(?:,? ?{_YEAR})?",
    "{months},? (?:of |de )?" + _YEAR,
    "{days}",
    _AMOUNT + " ?{after_ago}",
    "{before_ago} " + _AMOUNT,
    "{before_ahead} " + _AMOUNT,
    r"(?:{which} ?)?{weekdays}(?!\.\w)",
    "(?<!the ){which} ?{units}(?!'s)",
    "{before_period}[ -]{months}",
    "{before_period} " + _YEAR,
)
"""From the most exact to the least. A name in braces stands for that list of calendar.toml."""
_UNITS = [relativedelta(days=1), relativedelta(weeks=1), *(relativedelta(months=n) for n in (1, 3, 12))]


class Mention(NamedTuple):
    """A phrase that names a time. It holds a part of a calendar date, a weekday, or a shift from today."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    shift: int | None = None
    """In units: -1 for "last", 0 for "this"."""
    unit: int = 0
    whole: bool = False
    """It means all of that unit, as "next week" does and "in a week" does not."""


@memo(4096)
def mentions(text: str) -> Sequence[Mention]:
    """Return the times that a text names, the most exact first."""
    found, text = [], normalise(text)
    for form in _forms():
        if named := [_mention(match) for match in form.finditer(text)]:
            found += named
            text = form.sub("|", text)
    return found


def event_date(sentence: str, said_at: datetime | None) -> date | None:
    """Return the day that a sentence speaks of. Without the speaker's own time, only a full date counts."""
    named = [one for one in mentions(sentence) if one.day or one.weekday is not None or _is_a_shift(one)]
    if not named or (tense := _tense(sentence)) == "recurring":
        return None
    return _day(named[0], said_at.date() if said_at else None, past=tense == "past")


def end_of(sentence: str, said_at: datetime | None) -> datetime | None:
    """Return the midnight, in the speaker's zone, after the last day that a sentence names, if that is ahead."""
    named, today = mentions(sentence), said_at.date() if said_at else None
    if not named or _tense(sentence) != "coming":
        return None
    last = max(filter(None, (_last_day(one, today) for one in named)), default=None)
    if last is None or (today and last < today):
        return None
    return datetime.combine(last + timedelta(days=1), time(), said_at.tzinfo if said_at else UTC).astimezone(
        UTC
    )


def period_of(question: str, today: date) -> tuple[date, date] | None:
    """Return the first day of the past time that a question names, and the day after its last."""
    days = [(one, day) for one in mentions(question) if (day := _day(one, today, past=True))]
    periods = [_period(*pair) for pair in days]
    return (min(first for first, _ in periods), max(end for _, end in periods)) if periods else None


def _period(named: Mention, day: date) -> tuple[date, date]:
    """Return the bounds of the day, week, month, quarter or year around a day that was named."""
    unit = _UNITS[0 if named.day else 2 if named.month else 4 if named.year else named.unit]
    if months := unit.years * 12 + unit.months:
        day -= relativedelta(months=(day.month - 1) % months, day=1)
    elif unit.weeks:
        day -= timedelta(days=day.weekday())
    return day, day + unit


def _is_a_shift(mention: Mention) -> bool:
    return mention.shift is not None and not (mention.whole and mention.shift == 0)


def _tense(sentence: str) -> str:
    [chances] = classifier("tense").chances([sentence])
    return max(chances, key=chances.__getitem__)


def _day(named: Mention, today: date | None, *, past: bool) -> date | None:
    """Return the day named, or a day of the period. With no year, it is the nearest on that side of today."""
    with suppress(ValueError, OverflowError):  # No such day in the calendar.
        if named.year:
            return date(named.year, named.month or 12, named.day or 1)
        if today and named.month:
            here, now = (named.month, named.day or today.day), (today.month, today.day)
            year = today.year
            if past and here > now:
                year -= 1
            elif not past and here < now:
                year += 1
            return date(year, named.month, named.day or 1)
        if today and named.weekday is not None:
            sign = named.shift or (-1 if past else 1)
            days_away = (sign * (named.weekday - today.weekday())) % 7 or 7
            return today + timedelta(days=sign * days_away)
        if today and named.shift is not None and not (past and named.shift > 0):
            return today + _UNITS[named.unit] * named.shift
    return None


def _last_day(named: Mention, today: date | None) -> date | None:
    day = _day(named, today, past=False)
    if day is None or named.day or not (named.whole or named.month or named.year):
        return day
    if named.whole and named.unit < 2:
        return day + timedelta(days=(6 - day.weekday()) * named.unit)
    months = _UNITS[named.unit].years * 12 + _UNITS[named.unit].months if named.whole else 1
    return day + relativedelta(months=-day.month % months, day=31)


def _mention(match: re.Match[str]) -> Mention:
    """Read a match, in which the group `months_4` stands for the fifth entry of that list."""
    groups = {name: text for name, text in match.groupdict().items() if text}
    number = {name: int(text) for name, text in groups.items() if "_" not in name}
    index = {name.rpartition("_")[0]: int(name.rpartition("_")[2]) for name in groups if "_" in name}
    if "days" in index:
        return Mention(shift=index["days"] - 2)
    which = index["which"] - 1 if "which" in index else None
    if "weekdays" in index:
        return Mention(weekday=index["weekdays"], shift=which)
    if "units" in index:
        count = number.get("number", index.get("counts", 0) + 1) * (1 if "before_ahead" in index else -1)
        return Mention(shift=count if which is None else which, unit=index["units"], whole=which is not None)
    month = index["months"] + 1 if "months" in index else number.get("month")
    return Mention(number.get("year"), month, number.get("day"))


@cache
def _forms() -> list[re.Pattern[str]]:
    lists = {
        name: "(?:" + "|".join(f"(?P<{name}_{at}>{words})" for at, words in enumerate(entries)) + ")"
        for name, entries in _WORDS.items()
    }
    # Chinese and Japanese have no word boundaries, so only Latin letters and digits make one.
    latin = "[a-zà-ÿ0-9]"
    start, end = f"(?:(?<!{latin})|(?!{latin}))", f"(?:(?!{latin})|(?<!{latin}))"
    return [re.compile(f"{start}(?:{form.format_map(lists)}){end}") for form in _FORMS]
