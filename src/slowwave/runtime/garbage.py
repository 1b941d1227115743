"""Python's garbage collector, set for processes that hold many long-lived objects."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """Make the garbage collector run less often. At its default pace it takes a tenth of a run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
