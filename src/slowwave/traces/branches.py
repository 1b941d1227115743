"""Picks the branch that a conversation ended on."""

from collections.abc import Mapping


def ancestry(leaf: str | None, parents: Mapping[str, str | None]) -> list[str]:
    """Return the ids from the root down to the leaf. A missing parent or a cycle ends the line."""
    line: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in line:
        line[leaf] = None
        leaf = parents[leaf]
    return list(reversed(line))
