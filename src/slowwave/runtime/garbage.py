"""Python's garbage collector, set for processes that hold many long-lived objects."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_seldom() -> None:
    """At the default pace, a tenth of a run goes on searching libraries and shelves for garbage."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
