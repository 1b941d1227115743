"""The day that a sentence speaks of, and the day on which it stops holding."""

import re
from datetime import UTC, date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from slowwave.rules.language.lexicon import NUMBERS
from slowwave.rules.language.patterns import Cues, either, folded
from slowwave.rules.sieve import Pattern


def _numbered(rows: str, first: int) -> dict[str, int]:
    return {word: value for value, row in enumerate(rows.split(";"), first) for word in row.split("|")}


_DAYS = _numbered(
    "day before yesterday|vorgestern|avant-hier|anteayer|前天|一昨日;yesterday|last night|gestern"
    "|hier soir|ayer|anoche|昨天|昨日"
    ";today|tonight|this morning|heute|aujourd'hui|hoy|今天|今日;tomorrow|demain|明天|明日"
    ";day after tomorrow|übermorgen|après-demain|pasado mañana|后天|明後日",
    -2,
)
_AMBIGUOUS_DAYS = {
    "hier": (-1, r"\b(?:je|j'|nous|suis)"),
    "morgen": (1, r"^(?!.*(?:guten|jeden|am) morgen)"),
    "mañana": (1, r"^(?!.*(?:la|esta|cada) mañana)"),
}
"""Each is a day only where its pattern matches: "hier" is also German for here, and the others mean
morning."""
_WEEKDAYS = _numbered(
    "monday|montag|lundi|lunes|周一|月曜日;tuesday|dienstag|mardi|martes|周二|火曜日;wednesday|mittwoch"
    "|mercredi|miércoles|周三|水曜日"
    ";thursday|donnerstag|jeudi|jueves|周四|木曜日;friday|freitag|vendredi|viernes|周五|金曜日"
    ";saturday|samstag|samedi|sábado|周六|土曜日;sunday|sonntag|dimanche|domingo|周日|日曜日",
    0,
)
MONTHS = _numbered(
    "january|jan|januar|janvier|enero;february|feb|februar|février|febrero;march|märz|mars|marzo;april|apr"
    "|avril|abril"
    ";may|mai|mayo;june|juni|juin|junio;july|juli|juillet|julio;august|aug|août|agosto;september|sept|sep"
    "|septembre|septiembre"
    ";october|oct|oktober|octobre|octubre;november|nov|novembre|noviembre;december|dec|dezember|décembre"
    "|diciembre",
    1,
)
_UNITS = _numbered(
    "day|days|tag|tagen|jour|jours|día|días|天|日;week|weeks|woche|wochen|semaine|semaines|semana|semanas"
    "|周|週|週間"
    ";month|months|monat|monaten|mois|mes|meses|个月|ヶ月|か月;year|years|jahr|jahren|an|ans|année|año"
    "|años|年",
    0,
)
_STEPS = (relativedelta(days=1), relativedelta(weeks=1), relativedelta(months=1), relativedelta(years=1))
_COUNTS = NUMBERS | dict.fromkeys(("a", "an", "einem", "einer", "un", "une", "una", "一"), "1")


def _one_of(words: dict[str, int] | dict[str, str]) -> str:
    return "(?:" + "|".join(sorted(words, key=len, reverse=True)) + ")"


_START, _END = "(?<![a-zà-ÿ0-9])", "(?![a-zà-ÿ0-9])"
_LAST, _NEXT = r"last|letzte[nms]?|上个?|先", r"next|nächste[nms]?|下个?|来"
_AMOUNT = rf"(?P<count>\d{{1,3}}|{_one_of(_COUNTS)}) ?(?P<unit>{_one_of(_UNITS)})"
_YEAR = r"(?:,? (?:de )?(?P<year>(?:19|20)\d\d))?"
_MONTH = rf"(?P<month>{_one_of(MONTHS)})"
_PHRASES = [
    Cues(pattern)
    for pattern in (
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)-(?P<day>\d\d)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>(?:19|20)\d\d)",
        r"(?:(?P<year>(?:19|20)\d\d)年)?(?P<month>\d\d?)月(?P<day>\d\d?)[日号]",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)? (?:of |de )?{_MONTH}{_YEAR}",
        rf"{_MONTH}\.? (?:the )?(?P<day>\d\d?)(?:st|nd|rd|th)?{_YEAR}",
        rf"(?P<named>{_one_of(_DAYS)}|hier|morgen|mañana)",
        rf"{_AMOUNT}(?P<back> ago|前)",
        rf"(?P<back>vor|il y a|hace) {_AMOUNT}",
        rf"(?:in|for the next|dans|dentro de) {_AMOUNT}",
        rf"(?:(?P<back>{_LAST})|(?P<on>{_NEXT})|this|on|am|el)? ?(?P<weekday>{_one_of(_WEEKDAYS)})(?!\.\w)",
        rf"(?<!the )(?:(?P<back>{_LAST})|{_NEXT}) ?(?P<unit>{_one_of(_UNITS)})",
    )
]
_PERIOD = re.compile(
    rf"(?:the )?(?:end of |ende |fin de )?(?:{_MONTH}{_YEAR}"
    rf"|(?:the |this )(?P<unit>week(?:end)?|month|quarter|year)){_END}"
)
_UNTIL = Pattern(
    rf"{_START}(?:until|till|through|bis(?: zum?)?|jusqu'(?:à|au|en)|hasta(?: el)?"
    r"|(?=for the next ))(?: the(?= \d))? ?|直到"
    r"|(?<![\d月])(?=(?:\d\d?月\d\d?日|.曜日|明日)まで)"
)
_PAST = Cues(
    either(
        r"was|were|had|did|went|got|met|ran|took|began|left|saw|bought|(?:i|we) (?:just )?\w+[^e\W]ed|war"
        r"|habe|hatte|ai|était"
    ),
    "了|ました",
)
_RECURS = Cues(r"every|each|always|usually|jeden|chaque|cada|birthday|anniversary", "每|毎")


_NOT_AN_END = re.compile(rf"{_one_of(_WEEKDAYS)} $|\b(?:and|but|und|et|y|not|never)\b|n't|;")
"""Before "until", these make it a weekly range, the end of only one part, or a beginning."""
_STATE = Cues(r"i'm|we're|am|is|are")
_THIS_PERIOD = Cues(r"this (?:week(?:end)?|month|quarter)(?!'s)")
_BEGINS = Cues(
    r"since|as of|from this|and|but|new|now"
    r"|(?:start|beginn|mov|join|leav|switch|turn|retir|becom|quitt|gett)ing"
)
"""With these, "this month" says when something begins, or bounds only a part of it."""


def event_date(sentence: str, said_at: datetime | None) -> date | None:
    """Relative dates resolve against the time of speaking, so without one only a full date counts."""
    text = folded(sentence)
    if _RECURS(text):
        return None
    return _first_date(text, said_at.date() if said_at else None, _PAST(text), anchored=False)


def end_of(sentence: str, said_at: datetime | None) -> datetime | None:
    """The end of the day, in UTC, until which the sentence says that it holds."""
    text = folded(sentence)
    until = _UNTIL.search(text)
    if until and not _NOT_AN_END.search(text[: until.start()]):
        rest = text[until.end() :]
    elif (period := _THIS_PERIOD.search(text)) and _STATE(text) and not _BEGINS(text):
        rest = period[0]
    else:
        return None
    if _PAST(text) or _RECURS(text):
        return None
    today = said_at.date() if said_at else None
    last = _first_date(rest, today, past=False, anchored=True) or _period_end(rest, today)
    if last is None or (today and last < today):
        return None
    return datetime.combine(last + timedelta(days=1), time(), UTC)


def _first_date(text: str, today: date | None, past: bool, anchored: bool) -> date | None:
    for phrase in _PHRASES:
        match = phrase.regex.match(text) if anchored else phrase.search(text)
        if match:
            try:
                return _resolve(match, today, past)
            except (ValueError, OverflowError):  # No such day in the calendar.
                return None
    return None


def _resolve(match: re.Match[str], today: date | None, past: bool) -> date | None:
    parts = {name: value for name, value in match.groupdict().items() if value}
    if "day" in parts:
        return _calendar_day(parts, today, past)
    if today is None:
        return None
    if named := parts.get("named"):
        offset, setting = _AMBIGUOUS_DAYS.get(named) or (_DAYS[named], "")
        return today + timedelta(days=offset) if re.search(setting, match.string) else None
    sign = -1 if "back" in parts or (past and "weekday" in parts and "on" not in parts) else 1
    if "weekday" in parts:
        return today + timedelta(
            days=sign * (sign * (_WEEKDAYS[parts["weekday"]] - today.weekday()) % 7 or 7)
        )
    if past and sign > 0:
        return None
    count = parts.get("count", "1")
    return today + _STEPS[_UNITS[parts["unit"]]] * (sign * int(_COUNTS.get(count, count)))


def _calendar_day(parts: dict[str, str], today: date | None, past: bool) -> date | None:
    month, day = MONTHS.get(parts["month"]) or int(parts["month"]), int(parts["day"])
    if "year" in parts:
        return date(int(parts["year"]), month, day)
    if today is None:
        return None
    here, now = (month, day), (today.month, today.day)
    return date(today.year + (-(here > now) if past else here < now), month, day)


def _period_end(text: str, today: date | None) -> date | None:
    match = _PERIOD.match(text)
    if not match or not today:
        return None
    if match["unit"] in ("week", "weekend"):
        return today + timedelta(days=6 - today.weekday())
    month = MONTHS.get(match["month"]) or {"month": today.month, "quarter": (today.month + 2) // 3 * 3}.get(
        match["unit"], 12
    )
    return date(int(match["year"] or today.year + (month < today.month)), month, 1) + relativedelta(day=31)
