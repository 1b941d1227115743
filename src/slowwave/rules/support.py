"""Guarantee 1: whether a statement says what its sentence says."""

import re
from collections.abc import Collection, Sequence

from slowwave.records.candidate import Reason
from slowwave.rules.language import lexicon as lex
from slowwave.rules.language.instructions import is_request
from slowwave.rules.language.patterns import folded
from slowwave.rules.language.words import SPEAKER, Word, is_relation, language_of, names, root, tokens, words
from slowwave.rules.meaning.vocabulary import stem

Row = Sequence[Word]
_GERMAN_NAME = re.compile(r"\b(?:in|bei|nach|aus|heißt|namens) ([A-ZÄÖÜ]\w+)")
_REQUESTED = ("~like", "~want", "~use")


def objection(text: str, source: str, known: Collection[str] = ()) -> Reason | None:
    """Why the text is wrong, where code can tell. `known` are further names and numbers that it may hold."""
    claim, said = _rows(text, source)
    if not related(text, source):
        return Reason.UNRELATED
    if _changes_subject(claim, said):
        return Reason.SUBJECT_CHANGED
    if _adds_detail(text, source, known):
        return Reason.ADDS_DETAIL
    return Reason.NEGATION_CHANGED if _changes_negation(claim, said) else None


def related(text: str, source: str) -> bool:
    return bool(shared(text, source)) or folded(text) == folded(source)


def shared(text: str, source: str) -> set[str]:
    """The text's words of substance that the source has in some form."""
    claim, said = _rows(text, source)
    theirs = {key for word in said if word.weighty for key in _keys(word)}
    return {word.stem for word in claim if word.weighty and not theirs.isdisjoint(_keys(word))}


def supports(text: str, source: str) -> bool:
    """Whether the text repeats whole phrases of the source, in order, and leaves out nothing that limits them."""
    claim, said = _rows(text, source)
    if is_request(source):
        claim, said = ([word for word in row if word.stem not in _REQUESTED] for row in (claim, said))
    claim, said = _without_shared_opening(claim, said)
    return bool(claim) and any(
        all(map(_same, claim, said[start:])) and _stands_alone(said, start, start + len(claim))
        for start in range(len(said) - len(claim) + 1)
    )


def _rows(text: str, source: str) -> tuple[Row, Row]:
    language = language_of(source)
    return words(text, language), words(source, language)


def _keys(word: Word) -> set[str]:
    kin = lex.IRREGULAR.get(word.form) or lex.IRREGULAR.get(word.form.removesuffix("s"), word.form)
    return {word.stem, word.stem[:5], word.form[:5], stem(kin)}


def _same(one: Word, other: Word) -> bool:
    tense = one.form.endswith("ed") == other.form.endswith("ed")
    return tense and (one.stem, one.denied, one.about) == (other.stem, other.denied, other.about)


def _without_shared_opening(claim: Row, said: Row) -> tuple[Row, Row]:
    """Lets "For Go, use tabs" become "Uses tabs for Go"."""
    opening = [word for word in said if word.clause == 0]
    if not opening or len(opening) == len(said) or opening[0].opener not in lex.RESTRICTIONS | {"."}:
        return claim, said
    for size in range(min(len(opening), len(claim) - 1), 0, -1):
        moved = claim[-size:]
        if moved[0].opener and all(map(_same, moved, opening[-size:])):
            return claim[:-size], said[len(opening) :]
    return claim, said


def _stands_alone(said: Row, start: int, end: int) -> bool:
    opens_clause = start == 0 or said[start - 1].clause != said[start].clause
    ends_phrase = end == len(said) or said[end].opener is not None
    dropped = [*said[:start], *said[end:]]
    limited = any(
        word.opener in lex.RESTRICTIONS for word in (*dropped, said[start]) if start or word in dropped
    )
    hedged = any(word.form in lex.HEDGES for word in dropped)
    # Cutting "in the evening" from "no coffee in the evening" widens what is denied.
    widened = (
        end < len(said) and said[end].clause == said[end - 1].clause and said[end - 1].denied is not False
    )
    leans = start > 0 and said[start].opener in ("and", "that", "which", "who") and said[start].weighty
    bare = start > 0 and leans and said[start - 1].stem != said[start].stem and end - start == 1
    return opens_clause and ends_phrase and not (limited or hedged or widened or bare)


def _adds_detail(text: str, source: str, known: Collection[str]) -> bool:
    language, found = language_of(source), tokens(source)
    present = {*found, *known, *(lex.IMPLIED_NUMBERS.get(token, "") for token in found)}
    present |= {token.lstrip("0") for token in present}
    spelled_one = "one" in folded(text)
    numbers = {word.form.lstrip("0") for word in words(text, language) if word.number}
    if numbers - present - ({"1"} if spelled_one else set()):
        return True
    roots = {root(token, language) for token in present if token}
    initials = "".join(token[0] for token in found)
    named = _GERMAN_NAME.findall(text) if language_of(text) == "de" else names(text)
    return any(not _is_present(name.lower(), roots, initials, language) for name in named)


def _is_present(name: str, roots: set[str], initials: str, language: str) -> bool:
    if any(name in light for light in lex.LIGHT.values()) or name in lex.NEGATIONS or name in lex.MANNERS:
        return True
    own = root(name, language)
    longer = len(own) > 3 and any(
        len(other) > 3 and (own.startswith(other) or other.startswith(own)) for other in roots
    )
    return own in roots or longer or (2 <= len(name) <= 4 and name in initials)


def _changes_subject(claim: Row, said: Row) -> bool:
    """What the source says of one person, the text says of another."""
    claimed, present = {word.stem for word in claim}, {word.stem for word in said}
    pairs = [
        (one.about, other.about)
        for one in claim
        for other in said
        if one.weighty and one.stem == other.stem and one.stem not in (one.about, other.about)
    ]
    pronouns = {root(pronoun, "en") for pronoun in lex.THIRD_PERSONS} | lex.THIRD_PERSONS

    def differ(ours: str, theirs: str) -> bool:
        if ours == theirs or ours in pronouns:
            return False
        if ours == SPEAKER:
            return theirs not in claimed and theirs not in pronouns
        person = any(word.stem == ours and is_relation(word.form) for word in claim)
        return person and theirs not in pronouns and (ours not in present or theirs != SPEAKER)

    return bool(pairs) and all(differ(*pair) for pair in pairs)


def _changes_negation(claim: Row, said: Row) -> bool:
    """Words are denied on one side only, and nothing else in the wording can account for it."""
    stances: dict[str, set[bool | None]] = {}
    for word in said:
        stances.setdefault(word.stem, set()).add(word.denied)
    weighty = [word for word in claim if word.weighty and word.denied is not None]
    flipped = {word.stem for word in weighty if stances.get(word.stem) == {not word.denied}}
    if not flipped:
        return False
    novel = {word.stem for word in weighty if word.stem not in stances}
    ours = {word.stem for word in claim}
    differing = " ".join(
        word.form for word in (*claim, *said) if (word.stem in ours) != (word.stem in stances)
    )
    agreed = sum(word.denied in stances.get(word.stem, ()) for word in weighty)
    plainly = not novel or (len(novel) <= len(flipped) and not agreed)
    return plainly and not lex.IMPLIED_NEGATION.search(differing)
