"""Finds trace files and reads them."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from slowwave.errors import Invalid
from slowwave.records.session import Problem, Session
from slowwave.traces.base import REMOTE
from slowwave.traces.containers import DAMAGE, UnknownFormat, explained, read_path
from slowwave.traces.projects import resolve_project
from slowwave.traces.values import safe

_SIDECARS = ("-wal", "-shm", "-journal")
_PASSED_OVER = (".git", "node_modules", "__MACOSX", "tool-results", "tool-outputs", "agent-tools")
"""In the last three, coding agents save long tool output, which may look like a chat file."""


class TraceFile(NamedTuple):
    path: Path
    stamp: str
    """Changes whenever the file does, or a database's write-ahead log."""
    modified: float
    named: bool
    """The path given was this file, not a folder above it."""


def walk(path: Path) -> Iterator[TraceFile | Problem]:
    """Yield the file, or every file below the folder, in order of name. None is opened."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path's raises on a name that is too long)
        yield _file(path.absolute(), named=True, logged=os.path.lexists(f"{path}-wal"))
        return
    folders = [path.absolute()]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError as error:
            yield _problem(folder, explained(error))
            continue
        names = sorted(name for name in entries if name not in _PASSED_OVER)
        folders += [folder / name for name in reversed(names) if entries[name]]
        for name in names:
            if not entries[name] and not (name.endswith(_SIDECARS) and name.rpartition("-")[0] in entries):
                yield _file(folder / name, named=False, logged=f"{name}-wal" in entries)


def read(file: TraceFile, aliases: Mapping[str, str]) -> Iterator[Session | Problem]:
    """Yield the file's sessions, and a problem for whatever in it could not be read."""
    try:
        for found in read_path(file.path):
            if isinstance(found, Problem):
                found.path = safe(f"{file.path}{found.path}")
            elif found.project:
                remote = found.metadata.get(REMOTE)
                found.project = resolve_project(found.project, aliases, remote and f"https://{remote}")
            yield found
    except (Invalid, OSError, *DAMAGE) as error:
        yield _problem(
            file.path, explained(error), skipped=isinstance(error, UnknownFormat) and not file.named
        )


def _file(path: Path, *, named: bool, logged: bool) -> TraceFile | Problem:
    try:
        status = path.stat()
    except OSError as error:
        return _problem(path, explained(error), skipped=not named and isinstance(error, FileNotFoundError))
    if not stat.S_ISREG(status.st_mode):
        kind = (
            "a link to a folder, which is not followed"
            if stat.S_ISDIR(status.st_mode)
            else "not a regular file"
        )
        return _problem(path, kind, skipped=not named)
    parts = [status, *(_log_of(path) if logged else ())]
    stamp = "".join(f"|{part.st_size}|{part.st_mtime_ns}" for part in parts)
    return TraceFile(path, safe(str(path)) + stamp, max(part.st_mtime for part in parts), named)


def _log_of(database: Path) -> list[os.stat_result]:
    """Return the status of a write-ahead log, unless it is empty: even a reader leaves an empty one."""
    try:
        status = Path(f"{database}-wal").stat()
    except OSError:
        return []
    return [status] if status.st_size else []


def _problem(path: Path, message: str, *, skipped: bool = False) -> Problem:
    return Problem(path=safe(str(path)), message=message, skipped=skipped)
