"""The built-in judge. It acts where words alone make it sure, and otherwise leaves both statements standing."""

from itertools import product

from slowwave.records.extraction import Verdict
from slowwave.rules.meaning import contrast
from slowwave.rules.meaning.gist import Clause, Gist, Stance, gist
from slowwave.rules.meaning.vocabulary import FRAMING, REGIONS, VERBS, stems
from slowwave.rules.supersession import may_merge, may_retire

_CHANGING = FRAMING | stems(
    "move migrate upgrade downgrade went increase raise push postpone reschedule new job"
)
"""Words that tell of a change, and not of what changed."""


def judge(first: str, second: str, cosine: float) -> Verdict:
    """How two statements of one scope relate. Their order means nothing."""
    a, b = gist(first), gist(second)
    if may_merge(first, second) and _say_the_same(a, b):
        return Verdict.SAME
    if not may_retire(first, second):
        return Verdict.UNRELATED
    if _surely_conflict(a, b, cosine):
        return Verdict.CONFLICT
    return Verdict.UNSURE if _plausibly_conflict(a, b, cosine) else Verdict.UNRELATED


def _say_the_same(a: Gist, b: Gist) -> bool:
    if a.attributes and a.attributes == b.attributes and a.beyond_attributes == b.beyond_attributes:
        return a.words == b.words or a.names == b.names or not (a.wish or b.wish)
    choice = contrast.same_choice(a, b)
    if (a.unreal, a.bygone) != (b.unreal, b.bygone) or (not choice and _other_attitudes(a, b)):
        return False
    if a.numbers and _counts(a) != _counts(b):
        return False
    wrapping = contrast.wrapping(a, b)
    if (a.affirmed ^ b.affirmed | (a.denied ^ b.denied) - choice) <= wrapping:
        return bool(a.words & b.words - wrapping) or bool(a.words) and a.words == b.words
    return _rank_alike(a, b, (a.words ^ b.words) - wrapping)


def _counts(statement: Gist) -> set[tuple[str, str]]:
    return {quantity for clause in statement.clauses for quantity in clause.quantities}


def _rank_alike(a: Gist, b: Gist, extra: frozenset[str]) -> bool:
    """Both put one thing above another, and one adds a word that neither narrows the case nor qualifies them."""
    ranked = all(any(clause.stance is Stance.OUTRANKED for clause in one.clauses) for one in (a, b))
    shared = a.affirmed & b.affirmed and a.denied & b.denied
    return bool(ranked and shared) and len(extra) == 1 and extra.isdisjoint(a.conditions | b.conditions)


def _other_attitudes(a: Gist, b: Gist) -> bool:
    """People use what they dislike, and like what they neither use nor have."""
    if a.manner == b.manner == {"uses"}:
        return False
    return a.wish != b.wish


def _surely_conflict(a: Gist, b: Gist, cosine: float) -> bool:
    if changed := contrast.changed_attributes(a, b):
        return changed != ["home"] or _moved_house(a, b, cosine)
    if a.subject != b.subject:
        return False
    return (
        _choose_differently(a, b)
        or _swap_one_thing(a, b, cosine)
        or any(_count_one_thing(a, b, *clauses, cosine) for clauses in contrast.changed_quantities(a, b))
        or any(_denies(one, other) for one, other in contrast.both_ways(a, b))
    )


def _moved_house(a: Gist, b: Gist, cosine: float) -> bool:
    """Berlin and Germany are one home, and two moves that are little alike may not be to places at all."""
    if all("move" in one.words and "live" not in one.words for one in (a, b)):
        return cosine >= 0.4
    in_region = [not REGIONS.isdisjoint(one.attributes["home"]) for one in (a, b)]
    return a.change or b.change or in_region[0] == in_region[1]


def _choose_differently(a: Gist, b: Gist) -> bool:
    if a.unreal or b.unreal or a.bygone or b.bygone:
        return False
    choice = contrast.rival_choices(a, b)
    if not (a.words ^ b.words) - choice <= _CHANGING:
        return False
    if a.affirmed & b.denied and a.denied & b.affirmed:
        return True
    appointments = "own" in a.words & b.words and not (a.change or b.change)
    return bool(choice) and not appointments and contrast.plainly_rivals(a, b, choice)


def _swap_one_thing(a: Gist, b: Gist, cosine: float) -> bool:
    """One announces a change, and they differ only in a name or in what is preferred."""
    if not (a.change or b.change) or any(x.unreal or x.additive or x.open_ended or x.denied for x in (a, b)):
        return False
    ours, theirs = a.words - b.words - _CHANGING, b.words - a.words - _CHANGING
    if ours and theirs and ours <= a.names and theirs <= b.names:
        return bool(a.words & b.words - _CHANGING - a.subject) and not (a.bygone or b.bygone)
    return len(ours) == len(theirs) == 1 and "chooses" in a.manner & b.manner and cosine >= 0.5


def _count_one_thing(a: Gist, b: Gist, one: Clause, other: Clause, cosine: float) -> bool:
    if one.stance is not other.stance or contrast.other_names(a, b):
        return False
    dated = any(unit[0] == "0" for unit, _ in one.quantities) and "own" in one.words
    if (a.bygone or b.bygone or dated) and not (a.change or b.change):
        return False
    if one.words ^ other.words <= _CHANGING and (
        a.words - _CHANGING <= b.words or b.words - _CHANGING <= a.words
    ):
        return True
    shared = len(a.words & b.words)
    within = one.words <= b.words or other.words <= a.words
    return (a.tally or b.tally) and cosine >= 0.5 and shared >= 2 and (within or shared >= 4)


def _denies(a: Gist, b: Gist) -> bool:
    """Whether a clause of `a` takes back one of `b`."""
    if (
        a.unreal
        or b.unreal
        or b.bygone
        or ("likes" in a.manner) != ("likes" in b.manner)
        and not a.wish & b.wish
    ):
        return False
    for denial, claim in product(a.clauses, b.clauses):
        denied = denial.words - _CHANGING
        if claim.stance is not Stance.FOR or not denied:
            continue
        wordings = (claim.words - _CHANGING, claim.core - _CHANGING)
        if denial.stance is Stance.RETRACTED and any(denied in (words, words - VERBS) for words in wordings):
            return True
        if denied == b.affirmed - _CHANGING:
            if denial.stance is Stance.AGAINST and a.conditions - _CHANGING <= b.words:
                return True
            if denial.stance is Stance.OUTRANKED and not b.denied and "likes" not in b.manner:
                return True
    return False


def _plausibly_conflict(a: Gist, b: Gist, cosine: float) -> bool:
    if contrast.changed_attributes(a, b) or contrast.hinted_change(a, b):
        return True
    if (a.numbers - b.numbers and b.numbers - a.numbers) or contrast.retracted(a) or contrast.retracted(b):
        return cosine >= 0.4
    if contrast.rival_choices(a, b) or a.change or b.change or contrast.other_names(a, b):
        return cosine >= 0.5
    return cosine >= 0.65 and bool((a.words - b.words and b.words - a.words) or contrast.flipped(a, b))
