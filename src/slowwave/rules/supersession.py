"""Code's checks around a judge: which pairs to ask about, and which verdicts may take effect."""

from slowwave.rules.meaning import contrast
from slowwave.rules.meaning.gist import Gist, gist

NEIGHBOUR_FLOOR = 0.25
"""The lowest cosine at which one statement can replace another. A change of employer scores little more."""

_PARAPHRASE = 0.72


def worth_judging(first: str, second: str, cosine: float) -> bool:
    """Whether a verdict on the pair could merge, retire or link anything."""
    a, b = gist(first), gist(second)
    if cosine < NEIGHBOUR_FLOOR or contrast.other_subject(a, b):
        return False
    if _contradict(a, b):
        return True
    if cosine >= _PARAPHRASE or (a.words == b.words and cosine >= 0.5):
        return may_merge(first, second) or _restate_one_thing(a, b)
    return cosine >= 0.5 and (a.change or b.change) and _restate_one_thing(a, b)


def may_retire(first: str, second: str) -> bool:
    """Whether the two share an attribute, or one retracts the other. Without that, no verdict retires either."""
    a, b = gist(first), gist(second)
    return not contrast.other_subject(a, b) and (_contradict(a, b) or _restate_one_thing(a, b))


def may_merge(first: str, second: str) -> bool:
    """Whether the two agree in numbers, names, negation, subject and the order of what they compare."""
    a, b = gist(first), gist(second)
    return (
        a.numbers == b.numbers
        and a.names <= b.words
        and b.names <= a.words
        and bool(a.affirmed) == bool(b.affirmed)
        and not contrast.other_subject(a, b)
        and not contrast.flipped(a, b)
        and not contrast.reordered(a, b)
        and not contrast.rival_choices(a, b)
        and not contrast.changed_attributes(a, b)
    )


def _contradict(a: Gist, b: Gist) -> bool:
    """They differ on an attribute, a choice or a number, or one denies what the other says."""
    if contrast.changed_attributes(a, b) or contrast.reordered(a, b):
        return True
    if (choice := contrast.rival_choices(a, b)) and contrast.plainly_rivals(a, b, choice):
        return True
    if a.words & b.words and any(contrast.changed_quantities(a, b)):
        return True
    flipped = contrast.flipped(a, b)
    return bool(flipped) and any(clause.core and clause.core <= flipped for clause in a.clauses + b.clauses)


def _restate_one_thing(a: Gist, b: Gist) -> bool:
    """Both give a value for the same thing, and not for one of which a person can have many."""
    shared = (a.beyond_attributes & b.beyond_attributes) - a.subject - b.subject
    if not shared or (a.open_ended and b.open_ended):
        return False
    if a.change or b.change or contrast.other_names(a, b):
        return True
    chosen = "chooses" in a.manner & b.manner
    return (chosen or len(shared) >= 2) and 2 * len(shared) >= min(len(a.words), len(b.words))
