"""What a statement says, as far as the built-in judge needs it. `training/judging.py` teaches the classifiers."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from py_rust_stemmers import SnowballStemmer

from slowwave.text.classifier import Input, classifier
from slowwave.text.frames import BLANK, is_number, pieces
from slowwave.text.memo import memo

_STEMMER = SnowballStemmer("english")
_SURE = 0.5
"""The probability from which a stance or an attribute is believed."""
_ONE_KIND = 0.7
"""The chance that two names are of one kind, below which neither takes the other's place."""
_SIMPLE = 4
"""A statement with more blanks says more than the value of one attribute."""
_REACH = 8
"""How many words of the frame, on each side of a blank, bear on its role."""


class Stance(StrEnum):
    PLAIN = "plain"
    LIKING = "liking"
    NOW = "now"
    """It holds now, which may be in place of something or beside it."""
    REPLACED = "replaced"
    """Something ended, or took another thing's place."""
    ADDITION = "addition"
    PAST = "past"
    UNREAL = "unreal"
    """It is planned, supposed or for a while only."""
    UNCLEAR = "unclear"


class WordRole(StrEnum):
    SUBJECT = "^"
    HELD = "_"
    DENIED = "~"
    WHEN = "@"


class Word(NamedTuple):
    """A word of content."""

    text: str
    stem: str
    role: WordRole
    blank: int
    """Words that stand together have the same."""
    number: bool
    name: bool


@dataclass(frozen=True, slots=True)
class ParsedStatement:
    text: str
    frame: tuple[str, ...]
    words: tuple[Word, ...]
    stance: Stance
    attribute: str | None
    """What it gives a value of, where the speaker has one at a time: home, employer, length of answers."""
    value: str | None
    """Which value, for the attributes that have only a few."""
    one_of_many: bool
    """It tells of something that people have several of, such as allergies, hobbies and languages."""

    def stems(self, *roles: WordRole) -> set[str]:
        """Return the stems of the words in these roles, or of all words."""
        return {word.stem for word in self.words if not roles or word.role in roles}

    def beyond(self, other: "ParsedStatement", *roles: WordRole) -> list[Word]:
        """Return the words in these roles, or in any, that the other statement lacks."""
        missing = self.stems(*roles) - other.stems()
        return [word for word in self.words if word.stem in missing]


@memo(32_768)
def read(text: str) -> ParsedStatement:
    split = pieces(text)
    frame = tuple(sys.intern(piece.frame) for piece in split)
    blanks = [at for at, word in enumerate(frame) if word == BLANK]
    roles = classifier("role").chances([around(frame, at) for at in blanks])
    words = tuple(
        _word(word, WordRole(max(role, key=role.__getitem__)), at, (at, place) == (0, 0))
        for at, role in zip(blanks, roles, strict=True)
        for place, word in enumerate(split[at].content)
    )
    stance = _believed(classifier("stance").chances([" ".join(frame)])[0])
    values = classifier("attribute").chances([text])[0]
    attribute = _attribute(values) if len(blanks) <= _SIMPLE else None
    # "My address is" gives the speaker's home, and "My wife moved to" does not.
    if attribute and (subject := " ".join(word.text for word in words if word.role is WordRole.SUBJECT)):
        spoken_of = _attribute(classifier("attribute").chances([f"my {subject}"])[0])
        attribute = attribute if spoken_of == attribute else None
    return ParsedStatement(
        text,
        frame,
        words,
        Stance(stance or Stance.UNCLEAR),
        attribute,
        (_believed(values) or "").partition(":")[2] or None,
        values["many"] > _SURE,
    )


@memo(32_768)
def _word(text: str, role: WordRole, blank: int, opens: bool) -> Word:
    """Return a word of content. Statements share them, which lets many stay cached."""
    stem = _STEMMER.stem_word(text.lower()).removesuffix("i") if text.isalpha() else text.lower()
    return Word(
        text, stem, role, blank, is_number(text), not opens and not text.islower() and text != text.lower()
    )


def around(frame: Sequence[str], at: int) -> Input:
    """Return what the role classifier sees of a blank: the frame on each side, and which words go together."""
    before, after = ["start", *frame[:at]][-_REACH:], [*frame[at + 1 :], "end"][:_REACH]
    together = [f"{word}_{before[-1]}" for word in before] + [f"{after[0]}__{word}" for word in before[-2:]]
    return " ".join(before), " ".join(after), " ".join(before[-2:]), " ".join(together)


def say_the_same(one: ParsedStatement, other: ParsedStatement) -> bool:
    """Return whether two frames make the same of their content, as "I'm a _" and "I have a _" do not."""
    differing = difference(one.frame, other.frame)
    return not any(differing) or classifier("pair").chances([differing])[0]["same"] > _SURE


def name_one_kind(ours: Sequence[Word], theirs: Sequence[Word]) -> bool:
    """Return whether two names are surely of one kind of thing, as Heroku and Fly.io are, and AWS and Node are not."""
    names = [" ".join(word.text for word in words if word.name) for words in (ours, theirs)]
    one, other = classifier("name").chances(names)
    return sum(one[kind] * other[kind] for kind in one) >= _ONE_KIND


def difference(one: Sequence[str], other: Sequence[str]) -> tuple[str, str]:
    """Return what the pair classifier sees: the words that only one frame has, singly and across the two."""
    ours, theirs = set(one) - set(other), set(other) - set(one)
    across = {"_".join(sorted((word, counterpart))) for word in ours for counterpart in theirs}
    return " ".join(sorted(ours | theirs)), " ".join(sorted(across))


def _attribute(values: dict[str, float]) -> str | None:
    attributes: dict[str, float] = defaultdict(float)
    for name, chance in values.items():
        attributes[name.partition(":")[0]] += chance
    attribute = _believed(attributes)
    return None if attribute in ("other", "many") else attribute


def _believed(chances: dict[str, float]) -> str | None:
    return next((name for name, chance in chances.items() if chance > _SURE), None)
