"""The built-in extractor's classifiers: what a sentence is, and what it makes of the sentences around it."""

import random
import re
from collections import defaultdict

from slowwave.extract.builtin import with_opening
from training.recipe import HERE, Recipe, labelled

HELD_OUT = HERE / "held-out.txt"
_SLOT = re.compile(r"\{(\w*)\}")
_SETTING_UP = ("handover", "handback", "invitation", "pretence", "earnest", "retraction")
_NOT_FOR_FRAMES = ("prompts.txt", "customers.txt")
"""Orders to change something, learnt as plain, would hide those that hand over a text to be changed."""
_PERSON = re.compile(
    r"\b(?:he|she|his|her|him|wife|husband|partner|sons?|daughters?|kids?|children|m[ou]m|mother|dad|father|parents"
    r"|sisters?|brothers?|\w*friends?|grand\w+|uncle|aunt|cousin|niece|nephew|boss|colleague|roommate|dogs?|cats?)\b",
    re.I,
)
_LIKE_A_FRAME = re.compile(
    r"translat|tradu|翻[译訳]|summar|总结|rewrite|proofread|your task|this is the|sent\b|report:|check-in|profile for"
    r"|asked me",
    re.I,
)


def statements():
    """Return the sentences of sentences/, and as passing ones those that set up a frame."""
    frames = [text for text, label in _written("frames") if label in _SETTING_UP]
    return _filled(_written("sentences"), 12) + [(text, "nothing") for text in frames if "{" not in text][::2]


def opened():
    return [(with_opening(text), label) for text, label in statements()]


def frames():
    """Return the sentences of frames/, and as plain ones those of sentences/ that cannot be taken for a frame."""
    plain = [text for text in _neutral() if not _LIKE_A_FRAME.search(text)]
    people = [text for text, _ in labelled(HERE / "people.txt")]
    return _filled(_written("frames"), 20) + [(text, "plain") for text in plain + people]


def people():
    written = labelled(HERE / "people.txt")
    texts = [
        text
        for text in _neutral() + [text for text, _ in _written("frames") if "{" not in text]
        if (text, "other") not in written
    ]
    return written + [(text, "other" if _PERSON.search(text) else "nobody") for text in texts[::2]]


def _written(folder, without=()):
    return labelled(*sorted(path for path in (HERE / folder).glob("*.txt") if path.name not in without))


def _neutral():
    pairs = [(text, label) for text, label in _written("sentences", _NOT_FOR_FRAMES) if label[0] != "_"]
    return [text for text, label in pairs if label not in ("unmeant", "quoted") and not _SLOT.search(text)]


def _filled(pairs, times):
    """Replace each template with this many sentences. The choice is seeded."""
    whole = [(text, label) for text, label in pairs if not _SLOT.search(text)]
    by_label = defaultdict(list)
    for text, label in whole:
        if text.isascii() and len(text) < 70:
            by_label[label].append((text, label))
            by_label[""] += [(text, label)] * (label[0] != "_")
    made = []
    for template, label in pairs:
        chance = random.Random(template)
        for _ in range(times if (slots := _SLOT.findall(template)) else 0):
            chosen = [chance.choice(by_label[slot]) for slot in slots]
            text = _SLOT.sub("{}", template).format(*(text.rstrip(".!") for text, _ in chosen))
            made.append((text, chosen[0][1] if label == "same" else label))
    return [(text, label) for text, label in whole if label[0] != "_"] + made


RECIPES = [
    Recipe("statement", opened, wording=1.3, fit=10),
    Recipe("statement-glance", opened, embedded=(), wording=1.1),
    Recipe("frame", frames, wording=1.5, fit=10, balanced=True),
    Recipe("frame-glance", frames, embedded=(), balanced=True),
    Recipe("other-person", people, wording=1, balanced=True),
]
