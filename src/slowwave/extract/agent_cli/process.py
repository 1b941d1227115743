"""Runs an agent CLI once, in an empty folder, and ends it on a timeout or when this process exits."""

import atexit
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from slowwave.extract.provider import TimedOut, Unusable

PLAN_LIMIT = "your plan's usage limit is reached; run again once it resets"
NO_MODEL = "your plan offers no model of that name; name another after the slash"
HAS_TOOLS = "this version of the CLI offers the model tools although they were switched off"

_running: set[int] = set()


class CliReply(NamedTuple):
    text: str
    prompt_tokens: int
    completion_tokens: int


def run(command: Sequence[str], text: str, timeout: float, environment: Mapping[str, str]) -> str:
    """Return what the command prints, given `text` on stdin. Its stderr may quote the text, and is dropped."""
    name, *arguments = command
    if not (program := shutil.which(name)):
        raise Unusable(f"`{name}` is not installed, or not on PATH")
    with TemporaryDirectory(prefix="slowwave-") as folder:
        try:
            child = subprocess.Popen(
                [Path(program).absolute(), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env={**os.environ, **environment},
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise Unusable(f"`{name}` does not start ({error.strerror})") from None
        with child:
            _running.add(child.pid)
            try:
                return child.communicate(text, timeout)[0]
            except subprocess.TimeoutExpired:
                raise TimedOut from None
            finally:
                _kill(child.pid)


def events(output: str) -> list[dict[str, Any]]:
    """Parse the lines that are JSON objects. A wrapper script may print others."""
    found = []
    for line in output.split("\n"):
        with suppress(ValueError):
            found.append(json.loads(line))
    return [event for event in found if isinstance(event, dict) and "type" in event]


def unsupported(program: str, version: str) -> Unusable:
    """Return the error for a CLI that ended without an answer, as it does on a flag that it does not know."""
    return Unusable(
        f"`{program}` ended without an answer; check that it runs, and that its version knows the options "
        f"that switch off its tools, as {version} does"
    )


def _kill(group: int) -> None:
    _running.discard(group)
    with suppress(ProcessLookupError, PermissionError):  # macOS denies it for an empty group.
        os.killpg(group, signal.SIGKILL)


@atexit.register
def _kill_all() -> None:
    """Kill the CLIs that still run. Their calls are in daemon threads, which Ctrl-C does not unwind."""
    for group in list(_running):
        _kill(group)
