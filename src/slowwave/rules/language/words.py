"""A statement as a row of words, each with what it is said of and whether it is denied."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from slowwave.rules.language import lexicon as lex
from slowwave.rules.language.patterns import folded, wordset
from slowwave.rules.meaning.vocabulary import stem
from slowwave.rules.sieve import rewritten
from slowwave.text.memo import memo
from slowwave.text.sentences import plain

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_UNSPACED = re.compile(f"[{_CJK}]")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_COMPOUNDS = sorted(
    word
    for word in lex.RELATIONS | lex.CLAUSE_NEGATIONS | lex.THIRD_PERSONS | lex.LIGHT["cjk"] | {"喜欢", "けど"}
    if len(word) > 1 and _UNSPACED.match(word)
)
_TOKEN = re.compile(
    rf"{'|'.join(_COMPOUNDS)}|[\u30a1-\u30ff]++|[{_CJK}]|\d++(?:[.:]\d++)*+|[^\W\d_{_CJK}]++(?:[+#]++(?!\d))?"
    r"|[,;:.!?](?!\w)|[,()。、$€£¥%<>=]|(?<= )-(?= )"
)
_CAPITALISED = re.compile(r"(?<![A-Za-zÀ-ÿ])[a-z]?[A-ZÀ-Þ][A-Za-zÀ-ÿ]*+")
_NAMED_SUBJECT = re.compile(
    r"(?:^|(?<=[,.;] )|(?<= and )|(?<= but ))([A-ZÀ-Þ][a-zà-ÿ]++)(?<!ing)(?<!ly)(?: [A-Z][a-z]++)?"
    r"(?:'s\b| (?:now |always |never |also |really )?(?:is|was|has|had|does|doesn't|said|\w{2,20}ed"
    r"|(?:like|love|hate|prefer|live|work|use|want|need|own|eat|drive|play|speak|say|think|enjoy|dislike)s)\b)"
)
_VERB_FIRST = re.compile(r"(?:\w+ly|\w{3,}(?:[^aeiu]s|ed)|is|has|was|uses?|never|always|please|keep|get)")
_SILENT = {
    language: light | lex.LIGHT["en"] | lex.PREPOSITIONS | lex.CLAUSE_NEGATIONS
    for language, light in lex.LIGHT.items()
}
_SILENT["en"] -= lex.ENGLISH_TOO
_BREAKS = dict.fromkeys(lex.LIGHT, lex.CLAUSE_BREAKS) | {"en": lex.CLAUSE_BREAKS - lex.ENGLISH_TOO}
_ENDING = re.compile(r"(?<=\w{3})(?:en|st|[aeost])$")
_ORDERING = wordset("must should can may will need always never to not")
_TELLTALES = frozenset[str]().union(*lex.TELLTALES.values())
_LETTERS = re.compile(r"[^\W\d_]++(?:[+#]++(?!\d))?")
SPEAKER = ""


class Word(NamedTuple):
    stem: str
    form: str
    denied: bool | None
    """None where a negation follows in its clause, and may or may not reach it."""
    about: str
    """The subject of its clause: `SPEAKER`, or the stem that names someone else."""
    opener: str | None
    """What stands before it, if it opens a phrase."""
    clause: int
    weighty: bool
    """It is a word of substance."""

    @property
    def number(self) -> bool:
        return self.stem[0].isdigit()


@memo(256)
def language_of(*texts: str) -> str:
    """English, unless more of their common words belong to another language."""
    if any(map(_UNSPACED.search, texts)):
        return "cjk"
    found = frozenset[str]().union(*map(_telltales, texts))
    return max(lex.TELLTALES, key=lambda language: len(found & lex.TELLTALES[language]))


@memo(256)
def _telltales(text: str) -> frozenset[str]:
    return _TELLTALES.intersection(_LETTERS.findall(folded(text)))


@memo(256)
def tokens(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for token in _TOKEN.findall(rewritten(folded(text), lex.REWRITES)):
        if (
            token in lex.NUMBERS
            and found
            and re.fullmatch("[2-9]0", found[-1])
            and len(lex.NUMBERS[token]) == 1
        ):
            found[-1] = found[-1][0] + lex.NUMBERS[token]
        else:
            found.append(lex.NUMBERS.get(token, token))
    return tuple(found)


@memo(256)
def words(text: str, language: str) -> tuple[Word, ...]:
    named = {name.lower() for name in named_subjects(text)}
    row: list[Word] = []
    about, listing = SPEAKER, False
    found = tokens(text)
    for index, (opener, clause) in enumerate(_clauses(found, language)):
        subject = _subject(clause, named, language)
        if subject == "you" and opener in lex.RESTRICTIONS:
            subject = None
        about = SPEAKER if subject is None and opener in (".", "!", "?") else about
        if subject is None and opener == "who" and row:
            subject = row[-1].stem if is_relation(row[-1].form) else None
        about = about if subject is None else subject
        joined = opener == "and" or (opener == "," and not {"or", "nor", "and"}.isdisjoint(found))
        listed = listing and joined and subject is None and _is_item(clause, language)
        row += _read(clause, opener, listed, language, about, index)
        listing = bool(row and row[-1].denied)
    return tuple(row)


def names(text: str) -> list[str]:
    """The words that are capitalised for another reason than opening a sentence."""
    text = plain(text)
    inner = (
        match[0]
        for match in _CAPITALISED.finditer(text)
        if text[max(0, match.start() - 3) : match.start()].rstrip(" \"'(")[-1:]
        not in ("", ".", "!", "?", ":")
    )
    return [*inner, *named_subjects(text)]


def named_subjects(text: str) -> list[str]:
    found = _NAMED_SUBJECT.findall(plain(text))
    common = (lex.LIGHT["en"], lex.MANNERS, lex.NEGATIONS, lex.ADJUNCTS, lex.CLAUSE_BREAKS, ("let",))
    return [
        name
        for name in found
        if not any(name.lower() in group for group in common) and not _VERB_FIRST.fullmatch(name.lower())
    ]


@memo(20_000)
def root(token: str, language: str) -> str:
    if token in lex.MANNERS:
        return lex.MANNERS[token]
    if language == "en":
        return stem(token)
    return "~like" if token in ("喜欢", "好") else _ENDING.sub("", lex.IRREGULAR.get(token, token))


def is_relation(token: str) -> bool:
    return token in lex.RELATIONS or token.removesuffix("s") in lex.RELATIONS


def _clauses(found: tuple[str, ...], language: str) -> Iterator[tuple[str, list[str]]]:
    opener = "."
    for breaks, run in groupby(found, _BREAKS[language].__contains__):
        if breaks:
            marks = list(run)
            opener = next((mark for mark in marks if mark in lex.RESTRICTIONS), marks[-1])
            continue
        clause: list[str] = []
        for token in run:
            anew = token in ("i", "we") and len(clause) > 1 and clause[-1] not in ("think", "that", "say")
            if anew or (token == "my" and clause == ["i", "think"]):
                yield opener, clause
                opener, clause = "that", []
            clause.append(token)
        yield opener, clause


def _subject(clause: list[str], named: set[str], language: str) -> str | None:
    """Whom a clause opens with. None if it names nobody."""
    for index, token in enumerate(clause[:5]):
        following = clause[index + 1 : index + 4]
        if token in lex.THIRD_PERSONS or (token == "you" and not index and _ORDERING.isdisjoint(following)):
            return token
        if is_relation(token) or token in named:
            return root(token, language)
        if following and (token in lex.ROLES or (index and _acts(token, following[0]))):
            return root(token, language)
        if token in lex.SELF:
            owns = any(map(is_relation, following[:2])) or (len(following) > 1 and _acts(*following[:2]))
            if not owns or token not in ("user", "我", "私", "僕") or following[0] in lex.MANNERS:
                return SPEAKER
        elif token in lex.MANNERS or token in lex.PREPOSITIONS or token in ("is", "are", "am", "是"):
            break
        elif index == 0 and not _may_lead(token, following, language):
            return None
    return SPEAKER if not lex.POSSESSIVES.isdisjoint(clause[:1]) else None


def _may_lead(token: str, following: list[str], language: str) -> bool:
    """Whether a clause's first word can stand before its subject."""
    aside = token in lex.LIGHT[language] or token in lex.ADJUNCTS or token == "1" or token.endswith("ly")
    return aside or any(map(is_relation, following[:1]))


def _acts(noun: str, verb: str) -> bool:
    """As in "my accountant drives"."""
    return bool(re.fullmatch(r"\w{4,}(?:er|or|ant|ist|ian) \w{3,}s", f"{noun} {verb}"))


def _is_item(clause: list[str], language: str) -> bool:
    """Whether it only continues a list, as in "no meat, fish or eggs"."""
    ordinary = (token not in lex.MANNERS and token not in lex.LIGHT[language] for token in clause)
    return all(ordinary) and len(clause) <= (5 if "or" in clause else 2) and lex.NEGATIONS.isdisjoint(clause)


def _read(
    clause: list[str], opening: str, denied: bool, language: str, about: str, index: int
) -> Iterator[Word]:
    opener: str | None = opening
    denied ^= sum(token in lex.CLAUSE_NEGATIONS for token in clause) % 2 == 1
    ahead = sum(token in lex.NEGATIONS for token in clause)
    for token in clause:
        if token in lex.NEGATIONS or token in lex.EXCLUSIONS:
            denied = True if token in ("nor", "neither") else not denied
            ahead -= token in lex.NEGATIONS
            opener = opener or (token if token in lex.EXCLUSIONS else None)
            if token not in lex.MANNERS and token != "stopped":
                continue
        if token in lex.PREPOSITIONS or token in lex.ADJUNCTS:
            fronted = opener == "." and token == clause[0]
            opener = token if opener is None or fronted or token in lex.RESTRICTIONS else opener
        if token not in _SILENT[language]:
            base = root(token, language)
            weighty = base[0].isalnum() and (base.isascii() or not _HIRAGANA.fullmatch(base))
            yield Word(base, token, denied or (None if ahead else False), about, opener, index, weighty)
            opener = None
