"""Guarantee 1: whether a statement says what its sentence says."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby, islice, pairwise, product

from slowwave.records.candidate import Reason
from slowwave.rules.language import lexicon as lex
from slowwave.rules.language.instructions import is_instruction, is_request
from slowwave.rules.language.patterns import folded
from slowwave.rules.language.words import SPEAKER, Word, is_relation, language_of, names, root, tokens, words
from slowwave.rules.meaning.vocabulary import stem
from slowwave.text.dates import MONTHS
from slowwave.text.memo import memo

Row = Sequence[Word]
_GERMAN_NAME = re.compile(r"\b(?:in|bei|nach|aus|heißt|namens) ([A-ZÄÖÜ]\w+)")
_LIMITING = lex.RESTRICTIONS | lex.PREPOSITIONS
_PLACING = {"in", "at", "for", "on"}
_REQUESTED = ("~like", "~want", "~use")


def objection(text: str, source: str, known: Collection[str] = ()) -> Reason | None:
    """Why the text is wrong, where code can tell. `known` are further names and numbers that it may hold."""
    claim, said = _rows(text, source)
    drawn = len(shared(text, source))
    if not drawn or (drawn == 1 and _invents_a_rule(text, source)):
        return Reason.UNRELATED
    if _changes_subject(claim, said) and not _names_the_relative(claim, said, source):
        return Reason.SUBJECT_CHANGED
    if _adds_detail(text, source, known):
        return Reason.ADDS_DETAIL
    return Reason.NEGATION_CHANGED if _changes_negation(claim, said) else None


def related(text: str, source: str) -> bool:
    return bool(shared(text, source)) or folded(text) == folded(source)


@memo(256)
def shared(text: str, source: str) -> frozenset[str]:
    """The text's words of substance that the source has in some form."""
    claim, said = _rows(text, source)
    theirs = {key for word in said if word.weighty for key in _keys(word.stem, word.form)}
    return frozenset(
        word.stem for word in claim if word.weighty and not theirs.isdisjoint(_keys(word.stem, word.form))
    )


def denies(text: str) -> bool:
    return any(word.denied for word in words(text, language_of(text)))


def supports(text: str, source: str) -> bool:
    """Whether the text repeats whole phrases of the source, in order, and leaves out nothing that limits them."""
    claim, said = _rows(text, source)
    if is_request(source):
        claim, said = _without_asking(claim), _without_asking(said)
        if len(claim) == len(said) == 2 and claim[0].stem == said[1].stem and not said[1].opener:
            claim = claim[::-1]  # "Keep answers short" and "Prefers short answers".
    claim, said = _without_shared_opening(claim, said)
    return bool(claim) and any(
        all(map(_same, claim, said[start:])) and _stands_alone(said, start, start + len(claim))
        for start in range(len(said) - len(claim) + 1)
    )


def _invents_a_rule(text: str, source: str) -> bool:
    return is_instruction(text) and not is_instruction(source)


def _language(text: str, source: str) -> str:
    """A short sentence often has no word that gives its language away."""
    return language_of(source) if language_of(source) != "en" else language_of(source, text)


def _rows(text: str, source: str) -> tuple[Row, Row]:
    language = _language(text, source)
    return words(text, language), words(source, language)


@memo(20_000)
def _keys(base: str, form: str) -> frozenset[str]:
    kin = lex.IRREGULAR.get(form) or lex.IRREGULAR.get(form.removesuffix("s"), form)
    return frozenset([base, base[:5], form[:5], stem(kin)])


def _same(one: Word, other: Word) -> bool:
    tense = one.form.endswith("ed") == other.form.endswith("ed")
    links = {one.opener, other.opener}
    linked = len(links) == 1 or links <= _PLACING or not links <= _LIMITING | lex.EXCLUSIONS
    about = one.about == other.about or (other.about == SPEAKER and one.about not in ("you", "he", "she"))
    return tense and linked and about and (one.stem, one.denied) == (other.stem, other.denied)


def _without_asking(row: Row) -> Row:
    """A request's "use" and a preference's "prefers" say the same, unless they open a condition."""
    return [word for word in row if word.stem not in _REQUESTED or word.opener in lex.RESTRICTIONS]


def _without_shared_opening(claim: Row, said: Row) -> tuple[Row, Row]:
    """Lets "For Go, use tabs" become "Uses tabs for Go"."""
    opening = [word for word in said if word.clause == 0]
    if not opening or len(opening) == len(said) or opening[0].opener not in _LIMITING:
        return claim, said
    for size in range(min(len(opening), len(claim) - 1), 0, -1):
        moved = claim[-size:]
        if moved[0].opener and all(map(_same, moved, opening[-size:])):
            return claim[:-size], said[len(opening) :]
    return claim, said


def _stands_alone(said: Row, start: int, end: int) -> bool:
    """Whether that stretch of the source means the same without the rest."""
    dropped = [*said[:start], *said[end:]]
    if any(word.opener in lex.RESTRICTIONS or word.form in lex.HEDGES for word in dropped):
        return False
    first, last = said[start], said[end - 1]
    leans = said[start - 1].clause == first.clause or first.opener in lex.DEPENDENT
    if start and (leans or said[0].opener in _LIMITING):
        return False
    if end == len(said) or said[end].clause != last.clause:
        return True
    # Cutting the end from "no coffee in the evening" or "likes tabs in Go" would widen it.
    chooses = any(word.stem in _REQUESTED for word in said[start:end]) and said[end].opener != "as"
    return said[end].opener is not None and last.denied is False and not chooses


def _adds_detail(text: str, source: str, known: Collection[str]) -> bool:
    found = tokens(source)
    present = {*found, *known, *(lex.IMPLIED_NUMBERS.get(token, "0") for token in found)}
    if "one" in folded(text) and not any(token.isdigit() for token in found):
        present.add("1")
    numbers = {token.lstrip("0") for token in tokens(text) if token[0].isdigit()}
    if numbers - {token.lstrip("0") for token in present}:
        return True
    addresses = (word.strip(".,;()") for word in folded(text).split() if "@" in word or "://" in word)
    return any(address not in folded(source) for address in addresses) or _adds_name(text, source, present)


def _adds_name(text: str, source: str, present: set[str]) -> bool:
    language = _language(text, source)
    named = _GERMAN_NAME.findall(text) if language == "de" else names(text)
    if len(named) > 1 and "".join(name[0] for name in named).lower() in present:
        return False
    roots, initials = (
        {root(token, language) for token in present},
        "".join(token[0] for token in tokens(source)),
    )
    return any(not _is_present(name.lower(), roots, initials, language) for name in set(named))


def _is_present(name: str, roots: set[str], initials: str, language: str) -> bool:
    """As it is, in a longer or shorter form ("Fri", "Italian"), or as initials."""
    if any(name in group for group in (*lex.LIGHT.values(), lex.NEGATIONS, lex.MANNERS, lex.RELATIONS)):
        return True
    own = root(name, language)
    shortest = 3 if name.endswith("day") or name in MONTHS else 4
    akin = (min(own, other, key=len) for other in roots if own.startswith(other) or other.startswith(own))
    return (
        own in roots
        or any(len(part) >= shortest for part in akin)
        or (2 <= len(name) <= 4 and name in initials)
    )


def _changes_subject(claim: Row, said: Row) -> bool:
    """What the source says of one person, the text says of another."""
    claimed, present = {word.stem for word in claim}, {word.stem for word in said}
    relatives = {word.stem for word in claim if is_relation(word.form)}
    keys = {key for word in claim for key in _keys(word.stem, word.form)}
    mentioned = claimed | {word.stem for word in said if not keys.isdisjoint(_keys(word.stem, word.form))}
    ours, theirs = ({(word.stem, word.about) for word in row if word.weighty} for row in (claim, said))
    pairs = {(a, b) for (one, a), (other, b) in product(ours, theirs) if one == other and one not in (a, b)}

    def differ(ours: str, theirs: str) -> bool:
        if ours == theirs or ours in lex.THIRD_PERSONS:
            return False
        if ours == SPEAKER:
            return theirs not in mentioned and (theirs not in lex.THIRD_PERSONS or claimed <= present)
        if ours not in relatives or theirs in lex.THIRD_PERSONS:
            return False
        return (
            theirs not in claimed if theirs != SPEAKER else ours not in present and len(claimed - present) < 3
        )

    return bool(pairs) and all(differ(*pair) for pair in pairs)


def _names_the_relative(claim: Row, said: Row, source: str) -> bool:
    """As "Reports to Priya" does for "My manager is Priya"."""
    named = {name.lower() for name in names(source)} & {word.form for word in claim[1:]}
    return any(
        is_relation(one.form) and other.form in named and not other.opener for one, other in pairwise(said)
    )


def _changes_negation(claim: Row, said: Row) -> bool:
    """A negation is on one side only, and nothing else in the wording can account for it."""
    stances: dict[str, set[bool | None]] = {}
    for word in said:
        stances.setdefault(word.stem, set()).add(word.denied)
    ours = {word.stem for word in claim}
    differing = (word.form for word in (*claim, *said) if (word.stem in ours) != (word.stem in stances))
    if lex.IMPLIED_NEGATION.search(" ".join(differing)):
        return False
    restated = {word.stem for word in claim if word.denied in stances.get(word.stem, ())}

    for _, words_of_clause in groupby(claim, lambda word: word.clause):
        clause = [word for word in words_of_clause if word.weighty and word.denied is not None]
        flipped = {word.stem for word in clause if stances.get(word.stem) == {not word.denied}}
        novel = {word.stem for word in clause} - stances.keys()
        agreed = any(word.denied in stances.get(word.stem, ()) for word in clause)
        heads = {*_denied_first(claim, 2), *_denied_first(said, 1 if novel else 2)} - restated
        if flipped & heads and (not novel or (len(novel) <= len(flipped) and not agreed)):
            return True
    return False


def _denied_first(row: Row, count: int) -> set[str]:
    """The words that a negation surely reaches: the first few after it in each clause."""
    denied = groupby((word for word in row if word.weighty and word.denied), lambda word: word.clause)
    return {word.stem for _, clause in denied for word in islice(clause, count)}
