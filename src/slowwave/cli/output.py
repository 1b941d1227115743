"""Plain text for people. Users' text stays text: no markup is read and no control character is passed on."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from slowwave.client import Json
from slowwave.text.plural import plural

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 5


def say(*lines: str) -> None:
    for line in lines:
        print(_CONTROL.sub("\ufffd", line.replace("\r\n", "\n")))


def at_terminal() -> bool:
    """Tell whether a person is at the keyboard. An agent's shell can have a terminal too, but names itself."""
    by_agent = {"CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX"} & os.environ.keys()
    return sys.stdin.isatty() and not by_agent


def read_key() -> str:
    """Wait for one key. What was typed before is dropped, so that it decides nothing unseen."""
    import termios
    import tty

    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin, termios.TCSAFLUSH)
        print("> ", end="", flush=True)
        return os.read(sys.stdin.fileno(), 32).decode(errors="replace").lower()
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def warn(line: str) -> None:
    print(_CONTROL.sub("\ufffd", line), file=sys.stderr)


def table(rows: Iterable[Sequence[Any]], empty: str = "", indent: str = "") -> None:
    """Print rows in aligned columns, or `empty` if there are none."""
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


def matching(**filters: str | None) -> str:
    """Name the filters that were given, to end a sentence about what was found."""
    named = [f"{name} {value!r}" for name, value in filters.items() if value]
    return f" for {' and '.join(named)}" if named else ""


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Yield a function that shows a line on stderr: in place on a terminal, and otherwise every few seconds."""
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


def show_memory(memory: Json) -> None:
    say(f"{memory['id']} is {memory['status']}, at version {memory['version']}: {memory['text']}")
    if memory["sensitivity"] in ("confidential", "restricted") and memory["status"] == "active":
        warn(
            f"It is {memory['sensitivity']}, so agents with the default ceiling do not get it. "
            f"`slowwave edit {memory['id']} --sensitivity internal` changes that."
        )


def kind_of(memory: Json) -> str:
    """Name a memory's kind, with its category, and its basis unless the person said it."""
    basis = None if memory["basis"] == "said" else memory["attribution"] or memory["basis"]
    return ", ".join(filter(None, (memory["kind"], basis, memory["category"], still_corrected(memory))))


def pairs_of(memory: Json) -> str:
    """Return a memory's metadata in one line."""
    return ", ".join(f"{key}={value}" for key, value in memory["metadata"].items())


def still_corrected(memory: Json) -> str | None:
    repeats = memory["repeats_since_approval"]
    return f"still corrected in {plural(repeats, 'session')} since approval" if repeats else None


def source_of(piece: Json) -> str:
    """Say where a piece of evidence is from, and who wrote it."""
    if not piece["session"]:
        return f"{piece['act']} for {piece['user']}" if piece["user"] else str(piece["act"])
    person = "assistant" if piece["question"] else piece["user"]
    author = {"human": person, "tool": "a tool call"}.get(piece["author"], piece["author"])
    return f"{author} in {piece['session']}, turn {piece['turn']}"


def first_of(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """Join the first items, and point to --json if there are more."""
    return separator.join(items[:most]) + (" and more, in --json" if len(items) > most else "")


def show_run(run: Json) -> None:
    sessions, reasons = run["sessions"], sorted(run["reasons"].items(), key=lambda item: -item[1])
    states = ", ".join(f"{sessions[state]:,} {state}" for state in ("done", "empty", "failed", "waiting"))
    if sessions["unowned"]:
        states += f" ({sessions['unowned']:,} with no user)"
    rows = [
        ("Sessions", states),
        *((outcome.capitalize(), f"{count:,}") for outcome, count in run["candidates"].items()),
        *((f"· {reason}", f"{count:,}") for reason, count in reasons[:5]),
        ("Model", spend_of(run["model"])),
    ]
    if run["consolidated"]:
        rows.insert(-1, ("Consolidated", f"{plural(run['consolidated'], 'proposal')} merged into others"))
    if run["stopped"]:
        rows.append(("Stopped", run["stopped"]))
    table(rows)
    if run["hidden"]:
        say(
            f"{plural(run['hidden'], 'memory', 'memories')} hidden, because a person asked to forget. "
            "`slowwave list --status hidden` lists them, `forget ID` deletes one, and `confirm ID` restores it."
        )


def spend_of(spend: Json) -> str:
    cost = f", ${spend['cost']:.4f}" if spend["cost"] else ""
    tokens = f"{spend['prompt_tokens']:,} prompt and {spend['completion_tokens']:,} completion tokens"
    return f"{plural(spend['calls'], 'call')}, {tokens}{cost}" if spend["calls"] else "no model calls"
