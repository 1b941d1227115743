"""Names the project that a folder belongs to. Hooks import this, so it needs the standard library only."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

_PATH = re.compile(r"[/\\]|~(?:[/\\]|$)|\.\.?(?:[/\\]|$)|[A-Za-z]:[/\\]")
_URL = re.compile(r"(?!file:)[A-Za-z][\w+.-]*://(?:.*@)?([^/:@]+)(?::\d*)?/([^?#@]*)")
_SCP = re.compile(r"(?:[^/\s]+@)?([^/:@\s]{2,}):(?!//)(\S+)$")
_REMOTE = re.compile(r'^\s*\[remote "(.+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.M | re.I)


def resolve_project(path_or_name: str, aliases: Mapping[str, str], remote: str | None = None) -> str:
    """Name a folder's project by its alias, git remote, repository folder or path. A plain name stays."""
    if path_or_name in aliases:
        return aliases[path_or_name]
    name = _canonical(path_or_name)
    repository = _common_directory(Path(name)) if Path(name).is_absolute() else None
    root = repository and str(repository.parent if repository.name == ".git" else repository)
    address = address_of(remote or "") or (repository and address_of(_remote_of(repository)))
    known = {_canonical(key): project for key, project in aliases.items()}
    places = [*_enclosing(name), address, *_enclosing(root or "")]
    return next((known[place] for place in places if place and place in known), address or root or name)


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


def _common_directory(folder: Path) -> Path | None:
    for parent in (folder, *folder.parents):
        git = parent / ".git"
        if pointer := _text(git).removeprefix("gitdir:").strip():
            git = parent / pointer
        if _text(git / "HEAD"):
            return Path(os.path.realpath(git / _text(git / "commondir").strip()))
    return None


def _remote_of(repository: Path) -> str:
    remotes: dict[str, str] = dict(_REMOTE.findall(_text(repository / "config")))
    return remotes.get("origin") or next(iter(remotes.values()), "")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    except (OSError, ValueError):
        return ""
