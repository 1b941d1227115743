"""What a format provides."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from slowwave.errors import Invalid
from slowwave.records.session import Problem, Session
from slowwave.traces.values import Json

REMOTE = "git_remote"
"""The metadata key under which a trace gives its repository, as `host/owner/name`."""

Found = Iterator[Session | Problem]
Tables = dict[str, set[str]]
"""The columns of each table."""


class Array:
    """An array at the top of a file."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.closed = False


class Row(NamedTuple):
    """A value at the top of a JSON file, or an element of an array that is."""

    line: int
    value: Any
    array: Array | None = None


class TextFormat(NamedTuple):
    """A format of JSON records. `detects` sees the first records, and `read` gets all with the file's path."""

    name: str
    detects: Callable[[Json], bool]
    read: Callable[[Iterable[Row], Path], Found]
    personal: bool = False
    """One person's own files, which name no user."""
    folders: tuple[str, ...] = ()
    """Where its tool keeps sessions. A pattern may hold `~`, `$VARIABLE` and `*`."""


class DocumentFormat(NamedTuple):
    """A format of text that is not JSON. `detects` sees its start, and `read` gets all of it."""

    name: str
    detects: Callable[[str], bool]
    read: Callable[[str, Path], Found]
    personal: bool = False
    folders: tuple[str, ...] = ()


class DatabaseFormat(NamedTuple):
    name: str
    detects: Callable[[Tables], bool]
    read: Callable[[sqlite3.Connection, Tables], Found]
    personal: bool = False
    folders: tuple[str, ...] = ()


Format = TextFormat | DocumentFormat | DatabaseFormat


def problem(message: str, line: int | None = None, *, skipped: bool = False) -> Problem:
    """Return a problem with no path. The caller that opened the file fills that in."""
    return Problem(path="", line=line, message=message, skipped=skipped)


def attempt(line: int | None, build: Callable[..., Session | None], *arguments: object) -> Found:
    """Yield the session that `build` returns, or why it failed, so that other sessions are still read."""
    try:
        session = build(*arguments)
    except Invalid as error:
        yield problem(str(error), line)
    else:
        if session:
            yield session


def session_per_row(
    name: str, detects: Callable[[Json], bool], build: Callable[[Json], Session | None], *, personal: bool
) -> TextFormat:
    def read(rows: Iterable[Row], path: Path) -> Found:
        for row in rows:
            if isinstance(row.value, dict) and detects(row.value):
                yield from attempt(row.line, build, row.value)
            else:
                yield problem(f"this record is not in the file's format, {name}", row.line)

    return TextFormat(name, detects, read, personal)
