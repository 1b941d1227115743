"""The built-in judge. It acts where words alone make it sure, and otherwise leaves both statements standing."""

from itertools import product

from slowwave.records.extraction import Verdict
from slowwave.rules.meaning import contrast
from slowwave.rules.meaning.gist import Clause, Gist, Stance, gist
from slowwave.rules.supersession import may_merge, may_retire


def judge(first: str, second: str, cosine: float) -> Verdict:
    """How two statements of one scope relate. Their order means nothing."""
    a, b = gist(first), gist(second)
    if contrast.other_subject(a, b):
        return Verdict.UNRELATED
    if _say_the_same(a, b, cosine) and may_merge(first, second):
        return Verdict.SAME
    if not may_retire(first, second):
        return Verdict.UNRELATED
    if _surely_conflict(a, b, cosine):
        return Verdict.CONFLICT
    return Verdict.UNSURE if _plausibly_conflict(a, b, cosine) else Verdict.UNRELATED


def _say_the_same(a: Gist, b: Gist, cosine: float) -> bool:
    if (a.unreal, a.bygone) != (b.unreal, b.bygone) or _liking_and_using(a, b):
        return False
    if a.attributes and a.attributes == b.attributes and a.beyond_attributes == b.beyond_attributes:
        return True
    return bool(a.words) and cosine >= 0.4 and _claims(a) == _claims(b)


def _claims(statement: Gist) -> set[object]:
    return {(clause.stance is Stance.FOR, clause.words, clause.quantities) for clause in statement.clauses}


def _liking_and_using(a: Gist, b: Gist) -> bool:
    """People use what they dislike, and like what they do not use."""
    return {a.manner, b.manner} == {frozenset({"likes"}), frozenset({"uses"})}


def _surely_conflict(a: Gist, b: Gist, cosine: float) -> bool:
    if contrast.changed_attributes(a, b):
        return True
    if a.subject != b.subject:
        return False
    return (
        _choose_differently(a, b)
        or any(_count_one_thing(a, b, *clauses, cosine) for clauses in contrast.changed_quantities(a, b))
        or any(_denies(one, other) for one, other in contrast.both_ways(a, b))
    )


def _choose_differently(a: Gist, b: Gist) -> bool:
    if a.unreal or b.unreal or a.bygone or b.bygone:
        return False
    if a.words == b.words and a.affirmed & b.denied and a.denied & b.affirmed:
        return True
    choice = contrast.rival_choices(a, b)
    return bool(choice) and a.words - choice == b.words - choice and contrast.plainly_rivals(a, b, choice)


def _count_one_thing(a: Gist, b: Gist, one: Clause, other: Clause, cosine: float) -> bool:
    if a.bygone or b.bygone or one.stance is not other.stance or contrast.other_names(a, b):
        return False
    if one.words == other.words and (a.words <= b.words or b.words <= a.words):
        return True
    shared = len(a.words & b.words)
    within = one.words <= b.words or other.words <= a.words
    return (a.tally or b.tally) and cosine >= 0.6 and shared >= 2 and (within or shared >= 4)


def _denies(a: Gist, b: Gist) -> bool:
    """Whether a clause of `a` takes back one of `b`."""
    if a.unreal or b.unreal or b.bygone:
        return False
    for denial, claim in product(a.clauses, b.clauses):
        if claim.stance is not Stance.FOR or not denial.words:
            continue
        if denial.stance is Stance.RETRACTED and denial.words in (claim.words, claim.core):
            return True
        if denial.words == claim.words == b.affirmed and not _liking_and_using(a, b):
            if denial.stance is Stance.AGAINST and a.conditions <= b.words:
                return True
            if denial.stance is Stance.OUTRANKED and not b.denied and "likes" not in b.manner:
                return True
    return False


def _plausibly_conflict(a: Gist, b: Gist, cosine: float) -> bool:
    if any(contrast.changed_quantities(a, b)) or contrast.retracted(a) or contrast.retracted(b):
        return cosine >= 0.4
    if contrast.rival_choices(a, b) or a.change or b.change or contrast.other_names(a, b):
        return cosine >= 0.5
    return cosine >= 0.65 and bool(a.words - b.words and b.words - a.words or contrast.flipped(a, b))
