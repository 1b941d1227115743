"""The classifier that knows a question about memory itself: for an overview, or for what was said at some time."""

from training.recipe import HERE, Recipe, labelled

TIMES = [
    *("yesterday", "today", "last week", "this week", "on Monday", "last Friday", "two days ago", "in March"),
    *("last month", "this morning", "on 2026-03-02", "last night", "on May 4th", "3 weeks ago", "last time"),
    *("recently", "in our last session", "in the last few days", "earlier"),
]
STARTS = ["yesterday", "Monday", "last week", "March 3", "2026-02-01", "last month", "January"]


def examples():
    """Fill each `{when}` with three of the times, and each `{start}` with three of the starts."""
    filled = (
        (line.format(when=TIMES[n % len(TIMES)], start=STARTS[n % len(STARTS)]), label)
        for number, (line, label) in enumerate(labelled(HERE / "questions.txt"))
        for n in range(3 * number, 3 * number + 3)
    )
    return list(dict.fromkeys(filled))


RECIPES = [Recipe("question", examples, fit=30, balanced=True)]
