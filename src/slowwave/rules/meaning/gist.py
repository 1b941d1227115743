"""The features of one statement, worked out once and kept."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from slowwave.rules.meaning import vocabulary as v
from slowwave.rules.meaning.attributes import FREE_VALUES, HINTS, named_thing, stated_attributes
from slowwave.rules.meaning.choices import NOT_PLACES
from slowwave.rules.sieve import rewritten
from slowwave.text.memo import memo

Words = frozenset[str]

_TOKEN = re.compile(
    r"[\u3040-\u30ff\u4e00-\u9fff]|[\w.+-]{1,64}@[\w.-]+\w|[$€£]?\d(?:[\d:/.,-]*\d)?(?:[ap]m\b|%)?"
    r"|[^\W\d_][^\W\u3040-\u30ff\u4e00-\u9fff]*[+#]*|[,;.!?()]|(?<= )-(?= )"
)
_NAME = re.compile(r"(?<=[\w,;] )[\"'(]?([A-ZÀ-Þ]\w*)")
_LEADING_NAME = re.compile(
    r"([A-ZÀ-Þ]\w+)(?:'s\b| (?:now |no longer |\w+ly )?(?:is|was|ha[sd]|went|took|felt|made|got|\w+ed|\w+[^\Ws]s)\b)"
)
_SELF = re.compile(r"\b(?:i|we|ich|wir)\b")
_PREAMBLE = re.compile(r"^[\w ]{1,30}: (?=(?:I|[Ww]e|[Mm]y|[Oo]ur)\b)|(?:(?<=\b[DM]r)|(?<=\bMs)|(?<=\bSt))\.")
_SERVES = re.compile(r"\b[Ww]ork(?:s|ing)? for [A-Z][a-z]+\b(?! [A-Z&])")
_GO = re.compile(r"(?<=[a-z] )Go\b")
_HOLDER = re.compile(r"(?:the|my|our) ((?:\w+ ){1,3}?)(?:is|are|has|own|runs|uses|costs|starts)\b")
_ORDER = frozenset(["before", "after", "than", "over", "to", "into", "then", "from"])


class Stance(Enum):
    FOR = auto()
    AGAINST = auto()
    RETRACTED = auto()
    OUTRANKED = auto()
    """The loser of a comparison."""


@dataclass(frozen=True, slots=True)
class Clause:
    stance: Stance
    words: Words
    core: Words
    """The words before the first phrase that narrows them, such as "at work"."""
    quantities: frozenset[tuple[str, str]]
    """Each number as (unit, value)."""


@dataclass(frozen=True, slots=True)
class Gist:
    clauses: tuple[Clause, ...]
    denials: tuple[Clause, ...]
    """The clauses whose stance is not `FOR`."""
    words: Words
    """The stems that carry meaning, without numbers."""
    affirmed: Words
    denied: Words
    conditions: Words
    modifiers: Words
    """The words that stand right before another, as "iced" does in "iced coffee"."""
    names: Words
    numbers: Words
    subject: Words
    """Empty when the statement is about the speaker."""
    holder: Words
    """The thing that it describes, as in "the staging server has"."""
    attributes: dict[str, Words]
    hints: Words
    """The attributes that it may bear on."""
    beyond_attributes: Words
    """The words that play no part in stating an attribute."""
    order: tuple[str, ...]
    """The words in order, with those that relate two of them, such as "before"."""
    manner: Words
    """Which of "likes", "uses", "chooses" and "we" it says."""
    serves: bool
    """It says "work for" and one bare name, which may be a person's."""
    wish: bool
    """It says what the speaker likes or asks for."""
    additive: bool
    open_ended: bool
    change: bool
    tally: bool
    unreal: bool
    bygone: bool


@memo(4096)
def gist(text: str) -> Gist:
    text = " ".join(text.replace("’", "'").replace("—", " - ").split())
    text = _GO.sub("Golang", _PREAMBLE.sub("", text))
    plain = " ".join(rewritten(text.lower(), v.REWRITES).split())
    tokens = _tokens(plain)
    clauses = tuple(_clauses(tokens))
    words = _union(clause.words for clause in clauses)
    affirmed = _union(clause.words for clause in clauses if clause.stance is Stance.FOR)
    names = frozenset(v.stem(name.lower()) for name in _NAME.findall(text)) & words
    attributes, spent = _attributes(
        plain, affirmed, words if text == text.lower() else names | _words(tokens[:1])
    )
    if not attributes and (named := named_thing(text)) and _holds_now("", plain, frozenset()):
        value = _tokens(named[1].lower())
        attributes = {named[0]: _words(value) | frozenset(filter(_is_number, value))}
        spent = _words(value)
    return Gist(
        clauses=clauses,
        denials=tuple(clause for clause in clauses if clause.stance is not Stance.FOR),
        words=words,
        affirmed=affirmed,
        denied=words - affirmed,
        conditions=_union(clause.words - clause.core for clause in clauses),
        modifiers=_words(word for word, after in pairwise(tokens) if _is_word(after) or after == "or"),
        names=names,
        numbers=frozenset(filter(_is_number, tokens)),
        subject=_subject(text, plain) & words - _union(attributes.values()),
        holder=_words(holder[1].split()) - _LEAD_IN if (holder := _HOLDER.match(plain)) else frozenset(),
        attributes=attributes,
        hints=frozenset(name for name, hint in HINTS.items() if hint.search(plain)),
        beyond_attributes=words - spent,
        order=tuple(v.stem(token) for token in tokens if token in _ORDER or _is_word(token)),
        manner=_manner(tokens),
        serves=bool(_SERVES.search(text)),
        wish=bool(v.WISH.search(plain)),
        additive=bool(v.ADDITIVE.search(plain)),
        open_ended=bool(v.OPEN_ENDED.search(plain) or v.OPEN_ENDED_CHINESE.search(plain)),
        change=bool(v.CHANGE.search(plain)),
        tally=bool(v.TALLY.search(plain)),
        unreal=bool(v.UNREAL.search(plain)),
        bygone=bool(v.BYGONE.search(plain)),
    )


def _union(sets: Iterable[Words]) -> Words:
    return frozenset().union(*sets)


def _tokens(plain: str) -> list[str]:
    return [v.NUMBERS.get(token, token).replace(",", "") or token for token in _TOKEN.findall(plain)]


def _is_number(token: str) -> bool:
    return token[0].isdigit() or token[0] in "$€£"


_SILENT = v.FILLER | v.CLAUSE_BREAKS | v.NEGATIONS | v.AVERSIONS | v.RETRACTIONS | {"than", "over", "without"}


@memo(20_000)
def _is_word(token: str) -> bool:
    return token not in _SILENT and not _is_number(token)


def _words(tokens: Iterable[str]) -> Words:
    return frozenset(map(v.stem, filter(_is_word, tokens)))


def _manner(tokens: list[str]) -> Words:
    manners = (("likes", v.LIKING), ("uses", v.USING), ("chooses", v.CHOOSING), ("we", {"we", "our"}))
    return frozenset(manner for manner, cues in manners if not cues.isdisjoint(tokens))


def _clauses(tokens: list[str]) -> Iterator[Clause]:
    stance = Stance.FOR
    for opener, part in _parts(tokens):
        stance = _stance(opener, part, stance)
        if any(_is_word(token) or _is_number(token) for token in part):
            yield Clause(stance, _words(part), _words(_core(part)), frozenset(_quantities(part)))


def _parts(tokens: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The tokens between breaks, each run with the break that opened it."""
    opener, part = "", list[str]()
    for index, token in enumerate(tokens):
        if _ends(part, token, tokens[index + 1 : index + 2]):
            yield opener, part
            opener, part = token, []
        else:
            part.append(token)
    yield opener, part


def _ends(part: list[str], token: str, following: list[str]) -> bool:
    if token in v.CLAUSE_BREAKS or token in ("than", "without"):
        return True
    if token == "over":
        return any(map(_is_word, part)) and not any(word == "the" or _is_number(word) for word in following)
    compares = token == "to" and any(map(_is_word, part)) and "to" not in part
    return compares and (part[0] == "stopped" or any(word.startswith("prefer") for word in part))


def _stance(opener: str, part: list[str], previous: Stance) -> Stance:
    against = sum(token in v.NEGATIONS or token in v.AVERSIONS for token in part) % 2 == 1
    if "anymore" in part or not v.RETRACTIONS.isdisjoint(part[:4]):
        return Stance.FOR if against and "anymore" not in part else Stance.RETRACTED
    if opener in ("than", "over", "to"):
        return Stance.OUTRANKED if previous is Stance.FOR else Stance.FOR
    if opener == "without":
        return Stance.AGAINST if previous is Stance.FOR else Stance.FOR
    continues_list = opener in ("and", ",") and len(part) <= 3 and all(map(_is_word, part))
    if continues_list and not against:
        return previous
    return Stance.AGAINST if against else Stance.FOR


def _core(part: list[str]) -> list[str]:
    """The part up to the first preposition that follows a word other than a verb."""
    for index, token in enumerate(part):
        if token in v.PREPOSITIONS and _words(part[:index]) - v.VERBS:
            return part[:index]
    return part


def _quantities(part: list[str]) -> Iterator[tuple[str, str]]:
    for index, token in enumerate(part):
        if _is_number(token):
            shape = re.sub(r"[\d.]+", "0", re.sub(r"[\d:]{1,8}[ap]m|\d{1,4}:\d+", "clock", token))
            following = [word for word in part[index + 1 : index + 3] if word not in ("new", "different")]
            counts = shape in ("0", "0-0") and following and _is_word(following[0])
            yield v.stem(following[0]) if counts else shape, token


def _subject(text: str, plain: str) -> Words:
    """Whom or what the statement opens with, unless that is the speaker."""
    opening = _SELF.split(plain, maxsplit=1)[0]
    subject = frozenset[str]()
    if leading := _LEADING_NAME.match(text):
        subject = _words([leading[1].lower()]) - v.VERBS if not leading[1].endswith("ed") else subject
    for word in _tokens(opening)[:5]:
        if word in _AFTER_SUBJECT or v.stem(word) in v.VERBS:
            break
        subject |= v.RELATIONS & {v.stem(word)}
    return subject


def _attributes(plain: str, affirmed: Words, names: Words) -> tuple[dict[str, Words], Words]:
    """The value of each attribute that is said to hold now, and all the words spent on saying so."""
    attributes, spent = dict[str, Words](), frozenset[str]()
    for name, match in stated_attributes(plain):
        lead_in = re.split(r"[,;]| but | and ", plain[: match.start()])[-1]
        tokens = _tokens(match["value"])
        name = " ".join(map(v.stem, name.split())) if "name" in match.groupdict() else name
        exact = frozenset(token for token in tokens if _is_number(token) or "@" in token)
        exact = frozenset() if name in _NAMED else exact
        value = _words(tokens) & affirmed
        if not FREE_VALUES.match(name):
            value = value if exact else value & names
        value |= exact
        if value and _holds_now(name, lead_in, _words(tokens)):
            owner = (
                _words(_tokens(_SELF.split(lead_in)[-1]))
                - _LEAD_IN
                - (_CUSTOMER if name == "plan" else set())
            )
            attributes.setdefault(" ".join([*sorted(owner), name]), value)
            spent |= _words(_tokens(match[0]))
    return attributes, spent


def _holds_now(name: str, lead_in: str, value: Words) -> bool:
    if value & _NO_VALUES.get(name, frozenset()):
        return False
    if name in ("employer", "job", "car") and v.ADDITIVE.search(lead_in):
        return False
    wished = name != "nickname" and not (v.LIKING | v.CHOOSING | {"will", "should"}).isdisjoint(
        lead_in.split()
    )
    denied = not (v.NEGATIONS | v.RETRACTIONS).isdisjoint(lead_in.split())
    return not (wished or denied or v.UNREAL.search(lead_in) or _FORMERLY.search(lead_in))


_AFTER_SUBJECT = v.PREPOSITIONS | v.LIKING | v.CHOOSING | v.AVERSIONS | {"is", "to", "own"}
_FORMERLY = v.any_of("was|were|previous(?:ly)?|former(?:ly)?|old")
_NAMED = ("home", "employer", "nickname", "manag")
_CUSTOMER = v.stems("company team account organization workspace")
_NO_VALUES = {"home": NOT_PLACES, "employer": v.stems("office team campus site branch desk project")}
_LEAD_IN = v.stems(
    "new current start finally upgraded downgraded moved took accepted family happily work own update news"
)
