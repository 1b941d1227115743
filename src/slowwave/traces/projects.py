"""Names the project that a folder belongs to. Hooks import this, so it leaves pydantic out."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from slowwave.traces import known_folders

_PATH = re.compile(r"[/\\]|~(?:[/\\]|$)|\.\.?(?:[/\\]|$)|[A-Za-z]:[/\\]")
_URL = re.compile(r"(?!file:)[A-Za-z][\w+.-]*://(?:.*@)?([^/:@]+)(?::\d*)?/([^?#@]*)")
_SCP = re.compile(r"(?:[^/\s]+@)?([^/:@\s]{2,}):(?!//)(\S+)$")
_REMOTE = re.compile(r'^\s*\[remote "(.+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.M | re.I)


def resolve_project(path_or_name: str, aliases: Mapping[str, str], remote: str | None = None) -> str:
    """Name a folder's project by its alias, git remote, repository folder or path. A plain name stays."""
    if path_or_name in aliases:
        return aliases[path_or_name]
    name, address, root = _canonical(path_or_name), address_of(remote or ""), None
    names: list[str] = []
    if Path(name).is_absolute():
        if gone := known_folders.last_seen_in(Path(name)):
            names, root = gone.names, _root_of(Path(gone.git))
        elif found := _repository(Path(name)):
            folder, git = found
            root = _root_of(git)
            names = known_folders.record(git, folder, root, address_of(_remote_of(git)) or root)
    # A trace may record a remote that the repository has since left.
    current = names[-1] if names and address in (None, *names) else address or name
    return _alias([*_enclosing(name), current, *_enclosing(root or ""), *reversed(names)], aliases) or current


def alias_of(project: str, aliases: Mapping[str, str]) -> str | None:
    """Return the alias that applies to a stored project's name, if one does."""
    return aliases.get(project) or _alias(_enclosing(project), aliases)


def _alias(places: list[str], aliases: Mapping[str, str]) -> str | None:
    known = {_canonical(key): project for key, project in aliases.items()}
    return next((known[place] for place in places if place and place in known), None)


def _root_of(git: Path) -> str:
    return str(git.parent if git.name == ".git" else git)


def _canonical(name: str) -> str:
    if not _PATH.match(name):
        return (address_of(name) if "://" in name or re.match(r"[^/\s]+@[^/\s]+:", name) else None) or name
    if os.name != "nt" and (name[0] == "\\" or name[1:2] == ":"):
        return name.replace("\\", "/").rstrip("/") or name
    return os.path.realpath(os.path.expanduser(name.replace("\0", "")))  # noqa: PTH111 (Path's can raise)


def _enclosing(name: str) -> list[str]:
    return [name, *map(str, Path(name).parents)] if _PATH.match(name) else [name]


def address_of(remote: str) -> str | None:
    """Return a remote as `host/owner/name`, or None for one on the local disk."""
    match = _URL.match(remote.strip()) or _SCP.match(remote.strip())
    return match and f"{match[1]}/{match[2].strip('/').removesuffix('.git')}".lower()


def _repository(folder: Path) -> tuple[Path, Path] | None:
    """Return the top of the working folder, and the `.git` folder that all its worktrees share."""
    for parent in (folder, *folder.parents):
        git = parent / ".git"
        if pointer := _text(git).removeprefix("gitdir:").strip():
            git = parent / pointer
        if _text(git / "HEAD"):
            return parent, Path(os.path.realpath(git / _text(git / "commondir").strip()))
    return None


def _remote_of(repository: Path) -> str:
    remotes: dict[str, str] = dict(_REMOTE.findall(_text(repository / "config")))
    return remotes.get("origin") or next(iter(remotes.values()), "")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    except (OSError, ValueError):
        return ""
