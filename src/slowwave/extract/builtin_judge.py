"""The built-in judge. It merges or retires only when it is sure, and otherwise links what may conflict."""

from collections.abc import Sequence
from itertools import pairwise

from slowwave.records.extraction import Verdict
from slowwave.text.classifier import embed
from slowwave.text.frames import BLANK
from slowwave.text.sentences import normalise, sentences
from slowwave.text.statements import (
    ParsedStatement,
    Stance,
    Word,
    WordRole,
    name_one_kind,
    read,
    say_the_same,
)

FAR = 0.15
"""Statements with a lower cosine are not read."""
_FEW_WORDS = 8
_CHANGES = (Stance.NOW, Stance.REPLACED)
_NOT_CURRENT = (Stance.PAST, Stance.UNREAL)
_AFFIRMED = (WordRole.SUBJECT, WordRole.HELD)


def judge(first: str, second: str, cosine: float) -> Verdict:
    """Say how a statement relates to one of the same scope. `first` was said earlier than `second`."""
    if cosine < FAR:
        return Verdict.UNRELATED
    if normalise(first) == normalise(second):
        return Verdict.SAME
    old, new, cosine = read(first), read(second), _cosine(first, second)
    if _repeats(old, new, cosine):
        return Verdict.SAME
    if _replaces(old, new, cosine):
        return Verdict.CONFLICT
    return Verdict.UNSURE if _may_conflict(old, new, cosine) else Verdict.UNRELATED


def is_about(request: str, text: str, cosine: float) -> bool:
    """Return whether a memory is what a request to forget names: "I live in Ghent", "my address", "mangoes"."""
    named, memory = read(request), read(text)
    missing = named.beyond(memory)
    if not named.words or any(word.name or word.number for word in missing):
        return False
    if named.attribute and named.attribute == memory.attribute:
        other_value = named.beyond(memory, WordRole.HELD) and named.stems() & memory.stems()
        return not other_value and named.value in (None, memory.value)
    if named.attribute and memory.beyond(named, WordRole.SUBJECT):
        return False
    return not missing or (
        cosine >= 0.6 and len(missing) * 3 <= len(named.words) and named.words[-1] not in missing
    )


def _repeats(old: ParsedStatement, new: ParsedStatement, cosine: float) -> bool:
    """Return whether both have one content in two frames, or give one attribute the same value."""
    extra = [(word, other) for one, other in ((old, new), (new, old)) for word in one.beyond(other)]
    stances = {old.stance, new.stance}
    if not old.words or not new.words or _contradict(old, new) or any(word.number for word, _ in extra):
        return False
    if stances & {*_NOT_CURRENT, Stance.UNCLEAR}:
        return (old.frame, _order(old, new)) == (new.frame, _order(new, old)) and not extra
    same_attribute = old.attribute is not None and old.attribute == new.attribute
    if same_attribute and old.value and new.value and old.attribute != "home":
        return (
            old.value == new.value
            and not (_narrows(old, new) or _narrows(new, old))
            and all(_is_reworded(word, other) for word, other in extra)
        )
    if old.stems(WordRole.DENIED) != new.stems(WordRole.DENIED) or _swapped(old, new):
        return False
    if len(extra) == 1 and stances == {Stance.LIKING} and cosine >= 0.88:
        return _adds_a_verb(old, new) or _adds_a_verb(new, old)
    if same_attribute:
        return not extra or _name_one_value(old, new)
    return not extra and (Stance.REPLACED not in stances or len(stances) == 1) and say_the_same(old, new)


def _contradict(old: ParsedStatement, new: ParsedStatement) -> bool:
    """Return whether one denies what the other holds."""
    return any(
        (one.stems(WordRole.DENIED) - one.stems(*_AFFIRMED))
        & (other.stems(*_AFFIRMED) - other.stems(WordRole.DENIED))
        for one, other in ((old, new), (new, old))
    )


def _order(one: ParsedStatement, other: ParsedStatement) -> list[str]:
    shared = other.stems()
    return [word.stem for word in one.words if word.stem in shared]


def _swapped(old: ParsedStatement, new: ParsedStatement) -> bool:
    """Return whether words traded places, as in "lint before tests". "Teal is my colour" only turns around."""
    ours, theirs = _order(old, new), _order(new, old)
    return ours != theirs and (old.frame == new.frame or len(ours) > 2 or old.stance is not new.stance)


def _narrows(one: ParsedStatement, other: ParsedStatement) -> bool:
    """Return whether it only adds a word in front of one of the other's, as "wide tabs" does."""
    added = one.beyond(other)
    return not other.beyond(one) and any(
        word in added and following not in added and word.blank == following.blank
        for word, following in pairwise(one.words)
    )


def _adds_a_verb(longer: ParsedStatement, shorter: ParsedStatement) -> bool:
    """Return whether the one word more stands first and alone, as in "I enjoy listening to jazz"."""
    first, *rest = longer.words
    return (
        longer.beyond(shorter) == [first]
        and not first.name
        and first.role is not WordRole.SUBJECT
        and all(word.blank > first.blank for word in rest)
    )


def _name_one_value(old: ParsedStatement, new: ParsedStatement) -> bool:
    """Return whether they differ in the verb alone, as "I live in Lisbon" and "I'm based in Lisbon" do."""
    ours, theirs = ([word.stem for word in one.words if word.name] for one in (old, new))
    return bool(ours) and ours == theirs and all(len(one.words) - len(ours) <= 1 for one in (old, new))


def _replaces(old: ParsedStatement, new: ParsedStatement, cosine: float) -> bool:
    """Return whether the later statement tells that the very thing of the earlier one changed."""
    if new.stance not in _CHANGES or old.stance in _NOT_CURRENT:
        return False
    if "and" in old.frame or len(sentences(old.text)) > 1:  # The rest of it would be lost.
        return False
    if old.attribute and old.attribute == new.attribute:
        return _changes_attribute(old, new)
    if old.beyond(new, WordRole.SUBJECT) or new.beyond(old, WordRole.SUBJECT):
        return False
    return (cosine >= 0.4 and _retracts(old, new)) or _swaps_value(old, new)


def _changes_attribute(old: ParsedStatement, new: ParsedStatement) -> bool:
    if _retracts(old, new):
        return True
    if (old.value or new.value) and old.attribute != "home":
        return (
            None not in (old.value, new.value)
            and old.value != new.value
            and not new.stems(WordRole.DENIED) - old.stems()
        )
    if len(new.words) > _FEW_WORDS:
        return False
    if old.attribute == "occupation" and new.stance is Stance.NOW:  # People are several things at once.
        return False
    if old.value == "region" != new.value:  # Columbus may be in Ohio.
        return False
    gone, come = old.beyond(new, WordRole.HELD), new.beyond(old, WordRole.HELD)
    if any(word.name for word in old.words) and not any(word.name for word in gone):
        return False
    place = [word for word in gone if word.name]
    if old.attribute == "home" and place and len(come) == 1 and _similarity(place, come) < 0.15:
        return False  # People also move to tools.
    return (
        bool(gone and come)
        and not old.stems(WordRole.DENIED)
        and _trailing(gone) <= 1
        and not _trailing(come)
    )


def _trailing(words: Sequence[Word]) -> int:
    """Count the words that follow the first name at a distance. They may narrow it: "in Nice in the summer"."""
    place = next((word.blank for word in words if word.name), words[0].blank + 2)
    return sum(word.blank > place for word in words)


def _retracts(old: ParsedStatement, new: ParsedStatement) -> bool:
    """Return whether the later statement gives up all that the earlier one holds, and nothing narrower."""
    if not _contradict(old, new) or new.beyond(old, WordRole.DENIED) or len(new.beyond(old)) > 3:
        return False
    if old.stems(WordRole.DENIED) and not new.stems(WordRole.DENIED):
        return old.stems() == new.stems()
    if old.attribute:
        return not any(word.name for word in old.beyond(new))
    if old.stance is Stance.LIKING and not set(old.frame) & set(new.frame) - {"i", BLANK}:
        return False  # "I love Berlin" outlasts a move.
    first = [word for word in old.words if word.blank == old.words[0].blank]
    return first[0].stem in new.stems() and not any(word.name for word in old.beyond(new))


def _swaps_value(old: ParsedStatement, new: ParsedStatement) -> bool:
    """Return whether they differ in one value only, of a thing that has one value at a time."""
    gone, come = old.beyond(new, WordRole.HELD), new.beyond(old, WordRole.HELD)
    if not _differ_in_one_place(old, new) or old.stems(WordRole.DENIED) or new.beyond(old, WordRole.DENIED):
        return False
    if (
        new.stance is Stance.NOW
        and old.frame[max(gone[0].blank - 1, 0)] not in new.frame
        and not gone[0].number
    ):
        return False  # "In Leeds" and "on Sundays" fill different places.
    if any(sum(word.number for word in words) > 1 for words in (gone, come)):
        return False
    if all(word.number for word in gone + come):
        return not old.one_of_many or not any(word.name for word in old.words)
    if old.one_of_many or new.one_of_many:
        return False
    if all(word.name or word.number for word in gone + come):
        return gone[0].number == come[0].number and name_one_kind(gone, come)
    definite = new.stance is Stance.REPLACED or bool(old.stems(WordRole.SUBJECT))
    return definite and _similarity(gone, come) >= 0.35


def _differ_in_one_place(old: ParsedStatement, new: ParsedStatement) -> bool:
    differences = (old.beyond(new, WordRole.HELD), new.beyond(old, WordRole.HELD))
    return bool(old.stems(*_AFFIRMED) & new.stems(*_AFFIRMED)) and all(
        len({word.blank for word in words}) == 1 and len(words) <= 3 for words in differences
    )


def _may_conflict(old: ParsedStatement, new: ParsedStatement, cosine: float) -> bool:
    """Return whether the two might be values of one thing."""
    if (old.attribute and old.attribute == new.attribute) or (_contradict(old, new) and cosine >= 0.3):
        return True
    if new.stance is Stance.ADDITION or (old.attribute and new.attribute and new.stance not in _CHANGES):
        return False
    if old.one_of_many and new.one_of_many and new.stance not in _CHANGES:
        return False
    if old.beyond(new, WordRole.SUBJECT) and new.beyond(old, WordRole.SUBJECT):
        return cosine >= (0.4 if new.stance in _CHANGES else 0.75)
    if new.stance in _CHANGES:
        return cosine >= (0.25 if old.stems() & new.stems() or new.stance is Stance.REPLACED else 0.35)
    numbers = all(any(word.number for word in words) for words in (old.beyond(new), new.beyond(old)))
    if old.stance is new.stance is Stance.LIKING and not numbers:
        return cosine >= (0.6 if _differ_in_one_place(old, new) else 0.7)
    return cosine >= (0.45 if numbers or _differ_in_one_place(old, new) else 0.6)


def _is_reworded(word: Word, other: ParsedStatement) -> bool:
    return any(_similarity([word], [theirs]) >= 0.22 for theirs in other.words[:30])


def _similarity(ours: Sequence[Word], theirs: Sequence[Word]) -> float:
    return _cosine(" ".join(word.text for word in ours), " ".join(word.text for word in theirs))


def _cosine(first: str, second: str) -> float:
    """Return the cosine by the local embedder, on which the thresholds were chosen. The index may use another."""
    one, other = embed([first, second])
    return float(one @ other)
