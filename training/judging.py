"""The classifiers behind `slowwave.text.statements`, from this folder's text files and the package's frames."""

import random
import re
from itertools import combinations, product

from slowwave.text import frames
from slowwave.text.statements import WordRole, around, difference
from training.labelling import tagged
from training.recipe import HERE, Recipe, labelled

_SLOT = re.compile(r"\{([^{}]*)\}")
_FEWEST, _MOST = 40, 250
"""Frames that are taken from one line. A short line is repeated, so that it counts beside the long ones."""


def filled():
    """Yield each frame as its stance, its words, and the role of each blank by its place."""
    chance = random.Random(0)
    for language in frames.LANGUAGES:
        for stance, line in frames.lines(language):
            if stance == "number":
                continue
            every = list(product(*(piece.split("|") for piece in _SLOT.split(line))))
            every *= -(-_FEWEST // len(every))
            for choice in chance.sample(every, min(len(every), _MOST)):
                marked = frames.words(re.sub(r"[_^~@]", r" \g<0> ", "".join(choice)).lower())
                # Neighbouring blanks are one run of content.
                said = [
                    word
                    for at, word in enumerate(marked)
                    if not (at and {word, marked[at - 1]} <= set(WordRole))
                ]
                roles = {at: word for at, word in enumerate(said) if word in set(WordRole)}
                yield stance, [frames.BLANK if at in roles else word for at, word in enumerate(said)], roles


def stances():
    return [(" ".join(frame), stance) for stance, frame, _ in filled()]


def roles():
    return [
        (around(frame, at), role)
        for stance, frame, blanks in filled()
        if stance not in ("past", "unreal")
        for at, role in blanks.items()
    ]


def pairs():
    groups = [
        (heading, number, frames.words(frame.lower().replace("_", " _ ")))
        for number, (line, heading) in enumerate(labelled(HERE / "pairs.txt"))
        for frame in line.split(" | ")
    ]
    return [
        (difference(one, other), "same" if line == other_line else "different")
        for (heading, line, one), (other_heading, other_line, other) in combinations(groups, 2)
        if heading == other_heading
    ]


def attributes():
    return [(text, attribute) for text, (attribute,) in tagged(HERE / "attributes.txt")]


def names():
    return [(name, kind) for name, (kind,) in tagged(HERE / "names.txt")]


RECIPES = [
    Recipe("stance", stances, embedded=(), fit=30),
    Recipe("pair", pairs, embedded=(), fit=30),
    Recipe("role", roles, embedded=(), fit=30),
    Recipe("attribute", attributes, fit=200),
    Recipe("name", names, wording=0.5, fit=200),
]
