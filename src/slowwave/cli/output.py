"""Plain text for people. Users' text stays text: no markup is read and no control character is passed on."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from slowwave.client import Json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 5


def say(*lines: str) -> None:
    for line in lines:
        print(_CONTROL.sub("\ufffd", line.replace("\r\n", "\n")))


def warn(line: str) -> None:
    print(_CONTROL.sub("\ufffd", line), file=sys.stderr)


def table(rows: Iterable[Sequence[Any]], empty: str = "", indent: str = "") -> None:
    """Columns that line up. The last one is left ragged, since it holds the long text."""
    cells = [[" ".join(("" if cell is None else str(cell)).split()) for cell in row] for row in rows]
    if not cells and empty:
        say(empty)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


def day(stamp: str | None) -> str:
    return stamp[:10] if stamp else "undated"


def minute(stamp: str | None) -> str:
    return f"{stamp[:10]} {stamp[11:16]}" if stamp else "undated"


def scope_of(scope: Json) -> str:
    named = [f"{field} {value}" for field, value in scope.items() if value and field != "tenant"]
    return ", ".join(named) or f"all of {scope['tenant']}"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or f'{noun}s'}"


def matching(**filters: str | None) -> str:
    """The filters that were given, to end a sentence about what was found."""
    named = [f"{name} {value!r}" for name, value in filters.items() if value]
    return f" for {' and '.join(named)}" if named else ""


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line on stderr: rewritten in place on a terminal, and otherwise printed every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True, markup=False).status("Starting") as status:
            yield status.update
        return
    last = time.monotonic()

    def update(line: str) -> None:
        nonlocal last
        if time.monotonic() - last > _QUIET_SECONDS:
            last = time.monotonic()
            warn(line)

    yield update


def show_run(run: Json) -> None:
    sessions, reasons = run["sessions"], sorted(run["reasons"].items(), key=lambda item: -item[1])
    states = ", ".join(f"{sessions[state]:,} {state}" for state in ("done", "empty", "failed", "waiting"))
    rows = [
        ("Sessions", states + f" ({sessions['unowned']:,} with no user)" * bool(sessions["unowned"])),
        *((outcome.capitalize(), f"{count:,}") for outcome, count in run["candidates"].items()),
        *((f"· {reason}", f"{count:,}") for reason, count in reasons[:5]),
        ("Model", spend_of(run["model"])),
    ]
    table(rows + [("Stopped", run["stopped"])] * bool(run["stopped"]))


def spend_of(spend: Json) -> str:
    cost = f", ${spend['cost']:.4f}" if spend["cost"] else ""
    tokens = f"{spend['prompt_tokens']:,} prompt and {spend['completion_tokens']:,} completion tokens"
    return f"{plural(spend['calls'], 'call')}, {tokens}{cost}" if spend["calls"] else "no model calls"
