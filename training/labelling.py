"""The classifiers behind `slowwave.text.labels`, from the sentences in `labels/`.

Every sentence teaches every classifier. Its heading lists all that is true of it, as in `[health person ends]`,
and `?name` keeps it from the classifier of that name. `{a|b}` gives one sentence for each alternative.
"""

import random
import re
from functools import partial
from zlib import crc32

from training.recipe import HERE, Recipe, labelled

TOPICS = ("health", "belief", "intimate", "legal", "money", "secret", "restricted")
_KINDS = {"talk": "no:talk", "everyday": "no:everyday", "person": "no:person", "wordings": "no:wording"}
_SLOT = re.compile(r"\{([^{}]*\|[^{}]*)\}")


def expand(line):
    """Return the sentences of a line. Its slots turn together, so the longest one says how many there are."""
    pieces = [piece.split("|") if at % 2 else [piece] for at, piece in enumerate(_SLOT.split(line))]
    return ["".join(piece[turn % len(piece)] for piece in pieces) for turn in range(max(map(len, pieces)))]


def tagged(*paths):
    return [(text, heading.split()) for line, heading in labelled(*paths) for text in expand(line)]


def examples(name, labels, otherwise="no"):
    """Return each sentence with the one of these labels that it has.

    With `otherwise=None`, the others are labelled by their kind. A linear model parts several compact classes
    better than one that is everything else.
    """
    return [
        (text, next((tag for tag in tags if tag in labels), otherwise or _KINDS.get(path.stem, "no")))
        for path in sorted((HERE / "labels").glob("*.txt"))
        for text, tags in tagged(path)
        if f"?{name}" not in tags and (name == "foreign" or "foreign" not in tags)
    ]


def topics():
    """Add sentences that join two statements, as a sensitive one is often an aside."""
    single = examples("topic", TOPICS, None)
    english = [(text, topic) for text, topic in single if text.isascii()]
    ordinary = [text.rstrip(".?") for text, topic in english if topic not in TOPICS]
    chance = random.Random(0)
    joined = [
        (chance.choice(["{0}, and {1}", "{1}, so {0}", "{0} because {1}", "{1} but {0}"]), text, topic)
        for text, topic in english
        if crc32(text.encode()) % 4 == 0
    ]
    return single + [
        (form.format(chance.choice(ordinary), text.rstrip(".")), topic) for form, text, topic in joined
    ]


def reaches():
    """Add rules in frames such as "In each repo I own, ...", so that the frame counts and not the rule's topic."""
    rules = [text.rstrip(".") for text, tags in tagged(HERE / "labels" / "work.txt") if "instruction" in tags]
    short, chance = [rule for rule in rules if len(rule) < 50], random.Random(0)
    return examples("reach", ("person", "trait"), "here") + [
        (frame.format(rule if frame[0] == "{" else rule[0].lower() + rule[1:]), reach)
        for frame, reach in labelled(HERE / "reach.txt")
        for rule in chance.sample(short, 8)
    ]


RECIPES = [
    Recipe("topic", topics, wording=1.2, fit=15),
    Recipe("instruction", partial(examples, "instruction", ("instruction",), None), wording=1, fit=20),
    Recipe("reach", reaches, wording=2.2),
    Recipe("foreign", partial(examples, "foreign", ("foreign",)), embedded=(), fit=30, balanced=True),
    *(
        Recipe(name, partial(examples, name, (name,)), balanced=True)
        for name in ("permission", "preference", "standing", "ends")
    ),
]
