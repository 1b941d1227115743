"""Makes a folder hold an export. A manifest of hashes tells our files and lines from a person's."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from secrets import token_hex
from typing import Annotated

from pydantic import Field, StringConstraints, TypeAdapter, ValidationError

from slowwave.errors import Invalid
from slowwave.records.base import Record

MANIFEST = ".slowwave-export.json"

ExportPath = Annotated[
    str,
    StringConstraints(
        pattern=r"^(MEMORY\.md|preferences\.md|topics/[a-z0-9-]+\.md|skills/[a-z0-9-]+/SKILL\.md)$"
    ),
]
"""The only paths that are ever written or removed, whatever a manifest or a server says."""

_MARKS = TypeAdapter(dict[ExportPath, set[str]])
_ID = re.compile(r"^- \[([0-9a-f]{12}) ")
_LABELS = re.compile(r"(?<=^- \[[0-9a-f]{12}) [^\]]*")


class Rendered(Record):
    files: dict[ExportPath, str] = Field(default_factory=dict)
    memories: int = 0
    withheld: int = 0
    """How many memories lie above the export's sensitivity ceiling."""


class Synced(Record):
    folder: str
    written: list[str] = Field(default_factory=list)
    removed: list[str] = Field(default_factory=list)
    edited: list[str] = Field(default_factory=list)
    """A person changed these. They lost the lines that no longer hold, and gained none."""
    foreign: list[str] = Field(default_factory=list)
    """Not written, because somebody else's file or a link is in the way."""
    error: str | None = None


def sync(folder: Path, files: Mapping[str, str], *, force: bool = False) -> Synced:
    """Make the folder hold `files`. With `force`, also replace our files that a person has edited."""
    known, synced = _read_manifest(folder), Synced(folder=str(folder))
    synced.foreign = [name for name in sorted({*files, *known}) if _is_foreign(folder, name, name in known)]
    wanted = {name: _marks(text) for name, text in files.items() if name not in synced.foreign}
    names = sorted({*wanted, *known} - {*synced.foreign})
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Both versions count as ours until all is written, so a crash leaves no file that passes for a person's.
    ours = {name: known.get(name, set()) | wanted.get(name, set()) for name in names}
    _write_manifest(folder, ours)
    for name in names:
        path = folder / name
        found = _read(path)
        if found is not None and not force and _hash(found, "file") not in ours[name]:
            _drop_lines(path, found, ours[name] - wanted.get(name, set()))
            synced.edited.append(name)
        elif name in files and found != files[name]:
            write_privately(path, files[name].encode())
            synced.written.append(name)
        elif name not in files:
            _remove(folder, name)
            synced.removed.append(name)
    _write_manifest(folder, {name: set() for name in synced.edited if files} | wanted)
    return synced


def write_privately(path: Path, content: bytes) -> None:
    """Write a file atomically, readable only by the current user."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{token_hex(8)}.new")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_foreign(folder: Path, name: str, known: bool) -> bool:
    path, *parents = (folder / part for part in (Path(name), *Path(name).parents[:-1]))
    if any(step.is_symlink() for step in (path, *parents)) or any(step.is_file() for step in parents):
        return True
    return path.exists() and not (known and path.is_file())


def _drop_lines(path: Path, text: str, stale: set[str]) -> None:
    lines = text.splitlines(keepends=True)
    kept = [line for line in lines if not stale & _line_marks(line)]
    if kept != lines:
        write_privately(path, "".join(kept).encode(errors="surrogateescape"))


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # A folder that holds anything else stays.
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _marks(text: str) -> set[str]:
    return {_hash(text, "file")}.union(*map(_line_marks, text.splitlines()))


def _line_marks(line: str) -> set[str]:
    """Return what identifies a line: its hash, and its memory's id, which outlasts a rewording."""
    unlabelled = _LABELS.sub("", line.strip(), 1)  # Its date changes when it is confirmed.
    return {_hash(unlabelled, "line"), *_ID.findall(line)} if unlabelled else set()


def _hash(text: str, kind: str) -> str:
    content = text.replace("\r\n", "\n").encode(errors="surrogateescape")
    return blake2b(content, digest_size=8, person=kind.encode()).hexdigest()


def _read(path: Path) -> str | None:
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else None


def _read_manifest(folder: Path) -> dict[str, set[str]]:
    try:
        return _MARKS.validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError:
        raise Invalid(
            f"{folder / MANIFEST} is damaged. Delete it with the exported files, and export again."
        ) from None


def _write_manifest(folder: Path, marks: dict[str, set[str]]) -> None:
    content = json.dumps({name: sorted(each) for name, each in sorted(marks.items())})
    if not marks:
        (folder / MANIFEST).unlink(missing_ok=True)
    elif content != _read(folder / MANIFEST):
        write_privately(folder / MANIFEST, content.encode())
