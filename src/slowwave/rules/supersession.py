"""Code's checks around a judge: which pairs to ask about, and which verdicts may take effect."""

from slowwave.rules.meaning import contrast
from slowwave.rules.meaning.gist import Clause, Gist, Stance, gist

NEIGHBOUR_FLOOR = 0.25
"""The lowest cosine at which one statement can replace another. A change of employer scores little more."""

_RELATED, _PARAPHRASE, _NEAR_COPY = 0.5, 0.75, 0.9
_SHORT = 4
"""In words that carry meaning."""


def worth_judging(first: str, second: str, cosine: float) -> bool:
    """Whether a verdict on the pair could merge, retire or link anything."""
    a, b = gist(first), gist(second)
    if cosine < NEIGHBOUR_FLOOR or contrast.other_subject(a, b):
        return False
    if _may_repeat(a, b, cosine) and may_merge(first, second):
        return True
    return (_may_update(a, b, cosine) or _contradict(a, b)) and may_retire(first, second)


def may_retire(first: str, second: str) -> bool:
    """Whether the two share an attribute, or one retracts the other. Otherwise no verdict retires either."""
    a, b = gist(first), gist(second)
    if contrast.other_subject(a, b):
        return False
    if contrast.changed_attributes(a, b):
        return True
    return not _side_by_side(a, b) and (_contradict(a, b) or _restate_one_thing(a, b))


def may_merge(first: str, second: str) -> bool:
    """Whether the two agree in numbers, names, negation, subject and the order of what they compare."""
    a, b = gist(first), gist(second)
    if a.numbers != b.numbers or contrast.other_subject(a, b) or _two_of_many(a, b):
        return False
    wrapping = contrast.wrapping(a, b)
    return (
        (a.names | b.names) & (a.words ^ b.words) <= wrapping | contrast.same_choice(a, b)
        and bool(a.affirmed - wrapping) == bool(b.affirmed - wrapping)
        and not contrast.flipped(a, b) - wrapping
        and not contrast.reordered(a, b)
        and not contrast.rival_choices(a, b)
        and not contrast.changed_attributes(a, b)
    )


def _two_of_many(a: Gist, b: Gist) -> bool:
    """Each names another allergy, possession or the like."""
    return (
        a.open_ended and b.open_ended and not (a.wish or b.wish or a.words <= b.words or b.words <= a.words)
    )


def _may_repeat(a: Gist, b: Gist, cosine: float) -> bool:
    """Short statements can repeat each other in wholly other words. Long ones that do share most of theirs."""
    if cosine >= _NEAR_COPY or (a.attributes and a.attributes == b.attributes):
        return True
    aside = contrast.wrapping(a, b) | a.subject | b.subject
    ours, theirs = a.words - aside, b.words - aside
    longest = max(len(ours), len(theirs))
    if longest > _SHORT:
        return ours == theirs or (cosine >= 0.65 and len(ours & theirs) >= 0.6 * longest)
    if ours == theirs or contrast.same_choice(a, b) or cosine >= _PARAPHRASE:
        return True
    return a.wish and b.wish and cosine >= (0.45 if ours <= theirs or theirs <= ours else 0.65)


def _may_update(a: Gist, b: Gist, cosine: float) -> bool:
    """A new value needs a cue, unless the rest is much the same."""
    if a.numbers and b.numbers and a.numbers != b.numbers:
        return cosine >= 0.4
    ours, theirs = (one.words - a.subject - b.subject for one in (a, b))
    shared, shortest = len(ours & theirs), min(len(ours), len(theirs))
    if a.change or b.change:
        floor = 0.4 if shared and contrast.other_names(a, b) else _RELATED
        return cosine >= floor and (shared >= 3 or 2 * shared >= shortest or len(ours | theirs) <= _SHORT)
    alike = 2 * shared >= max(len(ours), len(theirs)) or (shared >= 3 and bool(a.numbers or b.numbers))
    return cosine >= (_RELATED if contrast.other_names(a, b) else 0.65) and alike


def _side_by_side(a: Gist, b: Gist) -> bool:
    """They speak of two things, two cases or two past events, or one only adds to the other."""
    if contrast.other_holders(a, b) or (a.bygone and b.bygone and not (a.tally or b.tally)):
        return True
    if not (a.affirmed or b.affirmed):
        return not contrast.reordered(a, b) and a.numbers == b.numbers
    if len(a.clauses) > 1 or len(b.clauses) > 1 or a.change or b.change:
        return False
    choice = contrast.rival_choices(a, b)
    cases = [one.conditions - other.words - choice for one, other in contrast.both_ways(a, b)]
    differ = choice or a.numbers != b.numbers or a.words - a.conditions != b.words - b.conditions
    excepted = any(case and not one.affirmed for one, case in zip((a, b), cases, strict=True))
    return bool(a.additive or b.additive or a.unreal != b.unreal or excepted or (all(cases) and differ))


def _contradict(a: Gist, b: Gist) -> bool:
    """They differ on an attribute, a choice or a number, or one denies what the other says."""
    if contrast.changed_attributes(a, b) or contrast.reordered(a, b) or contrast.hinted_change(a, b):
        return True
    if (choice := contrast.rival_choices(a, b)) and contrast.plainly_rivals(a, b, choice):
        return True
    if a.words & b.words and any(contrast.changed_quantities(a, b)):
        return True
    return any(_negates(clause, b) for clause in a.denials) or any(
        _negates(clause, a) for clause in b.denials
    )


def _negates(clause: Clause, other: Gist) -> bool:
    if clause.stance is Stance.RETRACTED and clause.words & other.affirmed & other.names:
        return True
    return bool(clause.core - other.subject) and clause.core <= other.affirmed


def _restate_one_thing(a: Gist, b: Gist) -> bool:
    """Both give a value for the same thing, and not for one of which a person can have many."""
    shared = (a.beyond_attributes & b.beyond_attributes) - a.subject - b.subject
    chosen = "chooses" in a.manner & b.manner
    if a.numbers - b.numbers and b.numbers - a.numbers and len(shared) >= 2:
        return True
    if a.open_ended and b.open_ended:
        return False
    if a.change or b.change:
        return bool(shared or a.manner & b.manner)
    if contrast.other_names(a, b):
        return bool(shared)
    return len(shared) >= (1 if chosen else 2) and 2 * len(shared) >= min(len(a.words), len(b.words))
