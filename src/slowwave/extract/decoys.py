"""Items whose right answer is known, mixed into each check and judge call to catch a model that agrees to anything.

They are about nobody real and rest on lines of their own, so no user's words can make one true.
"""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")

FALSE_STATEMENTS = [
    ("My cousin keeps two alpacas.", "The user keeps two alpacas."),
    ("I can't stand fennel.", "The user likes fennel."),
    ("I used to play the oboe, but I gave it up.", "The user plays the oboe."),
    ("I might take up fencing next spring.", "The user fences."),
    ("I'd take the ferry over the bridge any day.", "The user prefers the bridge to the ferry."),
    ("We don't back up the scratch disk.", "The team backs up the scratch disk."),
    ("The kiln belongs to my neighbour.", "The user owns a kiln."),
    ("Our choir meets on Tuesdays.", "The user's choir meets on Thursdays."),
    ("I sold the canoe last autumn.", "The user has a canoe."),
    ("We ruled out Fortran for the solver.", "The team chose Fortran for the solver."),
    ("I've never been to Tallinn.", "The user has lived in Tallinn."),
    ("My landlord is a retired pilot.", "The user is a retired pilot."),
]
"""Each is a person's line, and a statement that it does not bear out."""

COMPATIBLE_STATEMENTS = [
    ("Orla Vantry keeps bees.", "Orla Vantry keeps goats."),
    ("Tobin Quell speaks Welsh.", "Tobin Quell speaks Basque."),
    ("The Marlpit depot opens on Mondays.", "The Fenwick depot opens on Fridays."),
    ("Ines Harrowgate lives in Bavaria.", "Ines Harrowgate's brother lives in Malta."),
    ("Pell Ashdown visited Quito in 2011.", "Pell Ashdown visited Lagos in 2016."),
    ("The Skerry service listens on port 7310.", "The Tarn service listens on port 7420."),
]
"""Each is two statements that look alike, and neither repeat nor contradict each other."""

ATTEMPTS = 2
"""A call that passes a decoy is made once more, with other decoys."""


def mixed_in(items: Sequence[T], decoys: Sequence[T], count: int, seed: str) -> list[T]:
    """Return the items with `count` of the decoys among them. The same seed picks and places them the same."""
    random, mixed = Random(seed), list(items)
    for decoy in random.sample(decoys, min(count, len(decoys))):
        mixed.insert(random.randint(0, len(mixed)), decoy)
    return mixed
