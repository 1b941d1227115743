"""The built-in judge. It acts where words alone make it sure, and otherwise leaves both statements standing."""

from itertools import product

from slowwave.records.extraction import Verdict
from slowwave.rules.meaning import contrast
from slowwave.rules.meaning.choices import REGIONS
from slowwave.rules.meaning.gist import Clause, Gist, Stance, Words, gist
from slowwave.rules.meaning.vocabulary import ACTIVITIES, FRAMING, RELATIONS, VERBS, stems
from slowwave.rules.supersession import may_merge, may_retire

_CHANGING = FRAMING | stems(
    "move migrate upgrade downgrade went increase raise push postpone reschedule new job decrease reduce lower pin"
)
"""Words that tell of a change, and not of what changed."""
_COUNTING = _CHANGING | stems("own company")
_ASIDE = stems("job add put include answer")
"""Words that do not narrow a denial, as in "I quit my job at Acme"."""
_CALENDAR = stems("monday january")
_WEEKDAYS = stems("monday tuesday wednesday thursday friday saturday sunday")
_HOLDING = VERBS | stems("host built build base store manage bank")
"""Verbs that say no more than that a thing is in use."""
_OFTEN = stems("day week")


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
    if a.attributes and a.attributes == b.attributes and a.beyond_attributes == b.beyond_attributes:
        return True
    if (a.unreal, a.bygone, a.subject & RELATIONS) != (b.unreal, b.bygone, b.subject & RELATIONS):
        return False
    wrapping = contrast.wrapping(a, b)
    extra = (a.affirmed ^ b.affirmed | (a.denied ^ b.denied) - contrast.same_choice(a, b)) - wrapping
    if "chooses" in a.manner & b.manner and not (a.denials and b.denials):
        extra -= {
            word for one in a.denials + b.denials if one.stance is Stance.OUTRANKED for word in one.words
        }
    if not (a.words & b.words - wrapping):
        alike = bool(a.words) and a.words == b.words and not extra
    else:
        alike = not extra or _adds_little(a, b, extra, cosine)
    return alike and not _other_attitudes(a, b) and _counts(a) == _counts(b)


def _counts(statement: Gist) -> set[tuple[str, str]]:
    return {quantity for clause in statement.clauses for quantity in clause.quantities}


def _adds_little(a: Gist, b: Gist, extra: Words, cosine: float) -> bool:
    """The two differ by one word, which neither narrows the case, qualifies a thing nor makes a clause."""
    if len(extra) > 1:
        return False
    narrowing = a.conditions | b.conditions | a.modifiers | b.modifiers
    if extra & narrowing or any(clause.words == extra for clause in a.clauses + b.clauses):
        return False
    rank_alike = a.affirmed & b.affirmed and a.denied & b.denied
    return a.wish and b.wish and cosine >= (0.6 if rank_alike else 0.8)


def _other_attitudes(a: Gist, b: Gist) -> bool:
    """People use what they dislike, and like what they neither use nor have. A choice is shown either way."""
    if a.wish == b.wish or (
        a.manner == b.manner and a.words == b.words and (a.manner or a.words & ACTIVITIES)
    ):
        return False
    return not contrast.same_choice(a, b) or "we" in a.manner | b.manner


def _surely_conflict(a: Gist, b: Gist, cosine: float) -> bool:
    if changed := contrast.changed_attributes(a, b):
        return any(_displaces(a, b, attribute) for attribute in changed)
    if a.subject != b.subject:
        return False
    return (
        _choose_differently(a, b)
        or _swap_one_thing(a, b, cosine)
        or any(_count_one_thing(a, b, *clauses, cosine) for clauses in contrast.changed_quantities(a, b))
        or any(_denies(one, other) or _gives_up(one, other) for one, other in contrast.both_ways(a, b))
    )


def _displaces(a: Gist, b: Gist, attribute: str) -> bool:
    """Berlin and Germany are one home, what "we" moved to may be a tool, and a person can have two roles or a boss."""
    if attribute in ("job", "role"):
        return a.change or b.change or "work" in a.words & b.words
    if attribute.startswith(("own ", "lead ", "maintain ")):
        return a.change or b.change
    if attribute == "employer":
        return a.change or b.change or not (a.serves or b.serves)
    if attribute != "home":
        return True
    if all("we" in one.manner and "move" in one.words for one in (a, b)):
        return False
    return (
        a.change or b.change or bool(REGIONS & a.attributes["home"]) == bool(REGIONS & b.attributes["home"])
    )


def _choose_differently(a: Gist, b: Gist) -> bool:
    if a.unreal or b.unreal or a.bygone or b.bygone:
        return False
    choice = contrast.rival_choices(a, b)
    if not (a.words ^ b.words) - choice <= _CHANGING:
        return False
    if a.affirmed & b.denied and a.denied & b.affirmed:
        return True
    two_dates = choice & _CALENDAR and not (a.change or b.change or (a.holder and b.holder))
    return bool(choice) and not two_dates and contrast.plainly_rivals(a, b, choice)


def _swap_one_thing(a: Gist, b: Gist, cosine: float) -> bool:
    """One announces a change, and they differ only in a name or in what is preferred."""
    if not (a.change or b.change) or any(x.unreal or x.additive or x.open_ended or x.denied for x in (a, b)):
        return False
    ours, theirs = a.words - b.words - _CHANGING, b.words - a.words - _CHANGING
    if bool(ours & _WEEKDAYS) != bool(theirs & _WEEKDAYS):
        return False
    if ours and theirs and ours <= a.names and theirs <= b.names:
        return bool(a.words & b.words - _CHANGING - a.subject) and not (a.bygone or b.bygone)
    new, old, former = (ours, theirs, b) if a.change else (theirs, ours, a)
    if new and new <= a.names | b.names and old & former.names and len(a.words & b.words) >= 2:
        return len(old) <= 2 and not (a.bygone or b.bygone)
    return len(ours) == len(theirs) == 1 and "chooses" in a.manner & b.manner and cosine >= 0.5


def _count_one_thing(a: Gist, b: Gist, one: Clause, other: Clause, cosine: float) -> bool:
    if one.stance is not other.stance or contrast.other_names(a, b):
        return False
    dated = any(unit[0] == "0" for unit, _ in one.quantities) and "own" in one.words
    if (a.bygone or b.bygone or dated) and not (a.change or b.change):
        return False
    if one.words ^ other.words <= _COUNTING and (
        a.words - _COUNTING <= b.words or b.words - _COUNTING <= a.words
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
        or (b.open_ended and "we" in a.manner - b.manner)
        or (("likes" in a.manner) != ("likes" in b.manner) and not a.wish & b.wish)
    ):
        return False
    for denial, claim in product(a.clauses, b.clauses):
        denied = denial.words - _ASIDE
        if claim.stance is not Stance.FOR or denial.stance is Stance.FOR or denied <= a.affirmed:
            continue
        wordings = (claim.words - _CHANGING, claim.core - _CHANGING, claim.words - _CHANGING - _OFTEN)
        if denial.stance is Stance.RETRACTED and any(denied in (words, words - VERBS) for words in wordings):
            return True
        rest = b.affirmed - denied - _CHANGING
        if denied <= b.affirmed and rest <= a.affirmed and not (rest and b.open_ended):
            if denial.stance is not Stance.OUTRANKED and a.conditions - _CHANGING <= b.words:
                return True
            if denial.stance is Stance.OUTRANKED and not b.denied and "likes" not in b.manner:
                return True
    return False


def _gives_up(a: Gist, b: Gist) -> bool:
    """Whether `a` drops the very thing, by name, that `b` says is in use, or the habit that it tells of."""
    if a.unreal or b.unreal or b.bygone or b.denials or "likes" in b.manner:
        return False
    if ("home" in a.attributes and "we" not in a.manner) or (b.open_ended and "we" in a.manner - b.manner):
        return False
    for clause in contrast.retracted(a):
        gone = clause.words & b.words & a.names - b.holder
        if gone and clause.words - a.names <= b.words and not gone <= b.modifiers:
            described = set(b.order[1 : b.order.index(min(gone))][-1:]) & b.modifiers
            return b.words - a.words <= _HOLDING | b.holder | described
        if clause.words == set(b.order[:1]) - VERBS and b.words & _OFTEN and len(b.words) <= 3:
            return True
    return False


def _plausibly_conflict(a: Gist, b: Gist, cosine: float) -> bool:
    if contrast.changed_attributes(a, b) or contrast.hinted_change(a, b):
        return True
    if (a.numbers - b.numbers and b.numbers - a.numbers) or contrast.retracted(a) or contrast.retracted(b):
        return cosine >= 0.4
    if contrast.rival_choices(a, b):
        return cosine >= 0.35
    if a.change or b.change or contrast.other_names(a, b):
        return cosine >= 0.5
    return cosine >= 0.65 and bool((a.words - b.words and b.words - a.words) or contrast.flipped(a, b))


def is_about(request: str, text: str, cosine: float) -> bool:
    """Return whether a memory is what a request to forget names."""
    return judge(text, request, cosine) is Verdict.SAME
