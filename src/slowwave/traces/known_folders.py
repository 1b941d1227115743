"""The repositories seen on this machine, so that a project is still known after its folder or remote changes.

A repository is known by its `.git` folder and not by its commits, which forks and templates share.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock

from slowwave.runtime.home import Home

_MOST_FOLDERS = 200


@dataclass
class KnownRepository:
    created: int
    """When `git init` or `git clone` wrote the description, which git never rewrites."""
    inode: int = 0
    git: str = ""
    names: list[str] = field(default_factory=list)
    """The current one is last."""
    folders: list[str] = field(default_factory=list)
    """Its working folders and worktrees, also those that are gone."""

    @property
    def is_there(self) -> bool:
        return _identity(Path(self.git)) == (self.created, self.inode)


def record(git: Path, folder: Path, root: str, name: str) -> list[str]:
    """Note the name of the repository in `git`, as seen from `folder`. Return all the names that it has had.

    Its first was `root`, its own folder, before it had a remote.
    """
    if (identity := _identity(git)) is None:
        return [name]
    seen = next((each for each in _load() if (each.created, each.inode) == identity), None)
    if seen and (seen.git, seen.names[-1]) == (str(git), name) and str(folder) in seen.folders:
        return seen.names
    if (home := Home()).path.is_dir():
        # A data directory that cannot be written only loses the history.
        with suppress(OSError), FileLock(home.path / "projects.lock", mode=0o600, timeout=1):
            known = _load()
            seen = _entry(known, *identity)
            for other in (
                known if name not in seen.names else ()
            ):  # A name that is in use again is no longer theirs.
                other.names[:-1] = [old for old in other.names[:-1] if old != name]
            seen.inode, seen.git, seen.names = identity[1], str(git), _with_last(seen.names or [root], name)
            seen.folders = _with_last(seen.folders, str(folder))[-_MOST_FOLDERS:]
            draft = home.projects.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(json.dumps([asdict(each) for each in known]))
            draft.replace(home.projects)
    return seen.names if seen else [name]


def last_seen_in(folder: Path) -> KnownRepository | None:
    """Return the repository that a folder lay in before it was moved or removed."""
    for place in (folder, *folder.parents):
        if os.path.exists(place):  # noqa: PTH110 (Path's raises on a name that is too long)
            break
        if found := next((each for each in reversed(_load()) if str(place) in each.folders), None):
            return found
    return None


def former_names(name: str) -> list[str]:
    """Return a project's earlier names, but for those that another repository on this machine still has."""
    known = _load()
    former = {old for each in known if each.names[-1] == name for old in each.names[:-1]}
    return sorted(former - {each.names[-1] for each in known if each.names[-1] in former and each.is_there})


def _entry(known: list[KnownRepository], created: int, inode: int) -> KnownRepository:
    """Find or add a repository. A copy has another inode, and so has one that was moved to another disk."""
    alike = [each for each in known if each.created == created]
    found = [each for each in alike if each.inode == inode] or [each for each in alike if not each.is_there]
    if not found:
        known.append(KnownRepository(created))
    return found[0] if found else known[-1]


def _with_last(items: list[str], last: str) -> list[str]:
    return [*(item for item in items if item != last), last]


def _identity(git: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (git / "description").stat().st_mtime_ns, git.stat().st_ino
    return None


def _load() -> list[KnownRepository]:
    with suppress(OSError, TypeError, ValueError):
        return [KnownRepository(**each) for each in json.loads(Home().projects.read_bytes())]
    return []
