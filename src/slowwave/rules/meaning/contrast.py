"""The ways in which two statements can differ. Every function is symmetric unless it says otherwise."""

from collections.abc import Iterator
from itertools import product

from slowwave.rules.meaning.choices import AMBIGUOUS_RIVALS, RIVALS
from slowwave.rules.meaning.gist import Clause, Gist, Stance, Words
from slowwave.rules.meaning.vocabulary import ACTIVITIES, FRAMING

_NONE = frozenset[str]()
_ALL_RIVALS = _NONE.union(*(choices for choices, _ in RIVALS))
_FRAMING_A_WISH = FRAMING | ACTIVITIES
_PIVOTS = frozenset(["befor", "after", "than", "over", "to", "into", "then", "from"])


def both_ways(a: Gist, b: Gist) -> tuple[tuple[Gist, Gist], tuple[Gist, Gist]]:
    return (a, b), (b, a)


def other_subject(a: Gist, b: Gist) -> bool:
    """One is about someone or something that the other never mentions."""
    return not (a.subject <= b.words and b.subject <= a.words)


def other_names(a: Gist, b: Gist) -> bool:
    return bool(a.names - b.words and b.names - a.words)


def other_holders(a: Gist, b: Gist) -> bool:
    return bool(a.holder - b.words and b.holder - a.words)


def hinted_change(a: Gist, b: Gist) -> bool:
    """One gives an attribute a value, and the other speaks of that attribute with a name of its own."""
    return bool(a.attributes or b.attributes) and any(
        (other.hints - other.attributes.keys()) & one.attributes.keys() and other.names - one.words
        for one, other in both_ways(a, b)
    )


def wrapping(a: Gist, b: Gist) -> Words:
    """The words in which the two may differ and still say one thing."""
    words = _NONE
    if shared := a.words & b.words & _ALL_RIVALS:
        words = _NONE.union(*(naming for choices, naming in RIVALS if shared & choices))
    if a.wish and b.wish:
        other_activities = a.words & ACTIVITIES - b.words and b.words & ACTIVITIES - a.words
        words |= FRAMING if other_activities else _FRAMING_A_WISH
    return words


def changed_attributes(a: Gist, b: Gist) -> list[str]:
    if not (a.attributes and b.attributes):
        return []
    shared = (
        (name, value, b.attributes[name]) for name, value in a.attributes.items() if name in b.attributes
    )
    return [name for name, one, other in shared if not (one <= other or other <= one)]


def flipped(a: Gist, b: Gist) -> Words:
    """The words that one affirms and the other denies."""
    return a.affirmed & b.denied | a.denied & b.affirmed


def reordered(a: Gist, b: Gist) -> bool:
    """Two things have changed sides, as around "before" or "than"."""
    for pivot in _PIVOTS.intersection(a.order):
        if pivot in b.order:
            i, j = a.order.index(pivot), b.order.index(pivot)
            if set(a.order[:i]) & set(b.order[j + 1 :]) and set(a.order[i + 1 :]) & set(b.order[:j]):
                return True
    return False


def changed_quantities(a: Gist, b: Gist) -> Iterator[tuple[Clause, Clause]]:
    """Pairs of clauses that give different numbers of one unit."""
    if not (a.numbers - b.numbers and b.numbers - a.numbers):
        return
    for one, other in product(a.clauses, b.clauses):
        units = {unit for unit, value in one.quantities if value not in b.numbers}
        if any(unit in units and value not in a.numbers for unit, value in other.quantities):
            yield one, other


def rival_choices(a: Gist, b: Gist) -> Words:
    """The words that make and name a choice, if the two choose differently."""
    ours, theirs = a.affirmed & _ALL_RIVALS, b.affirmed & _ALL_RIVALS
    if not (ours and theirs):
        return _NONE
    for choices, naming in RIVALS:
        one, other = ours & choices, theirs & choices
        if one and other and one.isdisjoint(other):
            return choices | naming
    return _NONE


def same_choice(a: Gist, b: Gist) -> Words:
    """The options of a choice that both make alike, in words that can mean nothing else."""
    shared = a.affirmed & b.affirmed
    if shared.isdisjoint(_ALL_RIVALS):
        return _NONE
    made = (
        choices
        for choices, naming in RIVALS
        if shared & choices and (shared & naming or shared & choices - AMBIGUOUS_RIVALS)
    )
    return _NONE.union(*made)


def plainly_rivals(a: Gist, b: Gist, choice: Words) -> bool:
    """Whether the words of a rival choice can mean nothing else here."""
    used = (a.words | b.words) & choice
    return bool(used - AMBIGUOUS_RIVALS) or (
        used.isdisjoint(a.words & b.words) and not a.open_ended | b.open_ended
    )


def retracted(gist: Gist) -> list[Clause]:
    return [clause for clause in gist.clauses if clause.stance is Stance.RETRACTED]
