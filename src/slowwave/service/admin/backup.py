"""A backup is one consistent copy of the record, in one file."""

from pathlib import Path
from secrets import token_hex
from typing import Annotated

from pydantic import StringConstraints

from slowwave.errors import Denied, Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, Strict, now
from slowwave.rules.access import require
from slowwave.runtime.home import Home
from slowwave.service.server import Server


class Location(Strict):
    path: Annotated[str | None, StringConstraints(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")] = (
        None
    )
    """A file name in the backup folder. Only the local operator, who uses no key, may give an absolute path."""


class Saved(Record):
    path: str
    bytes: int


def backup(server: Server, caller: Caller, location: Location) -> Saved:
    """Write a backup on the server's machine, while it goes on serving."""
    with server.read(caller, "backup"):
        require(caller, Right.OPERATE)
        server.checked_config()
        if caller.key and location.path:
            raise Denied("With a key, the server names the backup and puts it in its backup folder.")
    target = locate(server, caller, location) if location.path else backup_folder(server)
    if target.is_dir() or not location.path:
        target /= f"slowwave-{now():%Y%m%d-%H%M%S}-{token_hex(2)}.duckdb"
    require_outside(server.home, target)
    server.store.back_up(target)
    return Saved(path=str(target), bytes=target.stat().st_size)


def locate(server: Server, caller: Caller, location: Location) -> Path:
    path = Path(location.path or "")
    if path.is_absolute() and not caller.key:
        return path
    if path.name != location.path or path.name == "..":
        raise Invalid(f"`path` must be the name of a file in the backup folder, {backup_folder(server)}.")
    return backup_folder(server) / path


def require_outside(home: Home, path: Path) -> None:
    """Refuse a backup in the data directory, where an erasure must reach every file."""
    if path.resolve().is_relative_to(home.path.resolve()):
        raise Invalid(f"{path} lies in the data directory. Keep backups outside it.")


def backup_folder(server: Server) -> Path:
    home, folder = server.home.path, server.config.backup.folder
    return home / folder.expanduser() if folder else home.with_name(f"{home.name}-backups")
