"""SQL conditions on the table of memories."""

from collections.abc import Sequence
from typing import Any

from slowwave.records.access import Caller
from slowwave.rules.facets import facet, sight

Condition = tuple[str, object]

_MOST_WORDS = 12


def visible(caller: Caller, conditions: Sequence[Condition] = ()) -> tuple[str, list[Any]]:
    """A clause and its values: the rows of the caller's tenant that meet the conditions and are in sight."""
    ways = sight(caller)
    seen = " OR ".join(" AND ".join(["TRUE", *["contains(facets, ?)"] * len(way)]) for way in ways)
    clauses, values = zip(("tenant = ?", caller.tenant), *conditions, strict=True)
    return f"{' AND '.join(clauses)} AND ({seen or 'FALSE'})", [
        *values,
        *(each for way in ways for each in way),
    ]


def having(name: str, value: str | None = None) -> Condition:
    return "contains(facets, ?)", facet(name, value)


def holding(search: str | None) -> list[Condition]:
    """The text holds every word of the search, whatever its case and accents."""
    clause = "contains(strip_accents(lower(text)), strip_accents(lower(?)))"
    return [(clause, word) for word in (search or "").split()[:_MOST_WORDS]]
