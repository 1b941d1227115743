"""Backups on a schedule. The files in the backup folder are its only record, so a restore does not confuse it."""

import logging
import re
import time
from datetime import UTC, datetime
from pathlib import Path

from slowwave.errors import is_unexpected
from slowwave.records.access import operator
from slowwave.records.base import Record, Time, now
from slowwave.runtime.config import Schedule
from slowwave.service.admin.backup import backup_folder, require_outside
from slowwave.service.server import Server

_RETRY_SECONDS = 600
_STAMP = "%Y%m%d-%H%M%S"


class BackupStatus(Record):
    folder: str
    kept: int = 0
    last: Time | None = None
    """When the newest nightly backup was made."""
    due: bool = True
    """The last night's backup has not been made yet."""
    failure: str | None = None
    """Why the last attempt failed."""


class NightlyBackup:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._done: object = None
        """The settings, night and ledger size that the last attempt saw."""
        self._retry_at = 0.0

    def tick(self) -> None:
        """Make the backup that is due, and keep the folder's copy of the tombstones up to date."""
        server, ledger = self._server, self._server.home.ledger
        if not server.config.backup.nightly:
            return
        state = server.config.backup, _last_night(server), ledger.exists() and ledger.stat().st_size
        if state == self._done and not (server.backup_failure and time.monotonic() > self._retry_at):
            return
        try:
            self._bring_up_to_date()
            server.backup_failure = None
        except Exception as error:
            server.backup_failure = str(error) or type(error).__name__
            unexpected = is_unexpected(error) and not isinstance(error, OSError)
            logging.getLogger(__name__).warning("The nightly backup failed: %s", error, exc_info=unexpected)
        self._done, self._retry_at = state, time.monotonic() + _RETRY_SECONDS

    def _bring_up_to_date(self) -> None:
        server, folder = self._server, backup_folder(self._server)
        require_outside(server.home, folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        server.store.copy_ledger(folder)
        earlier = _made(server, folder)
        if _is_due(server, earlier):
            with server.read(operator(name="upkeep"), "backup"):
                pass
            server.store.back_up(folder / f"{_prefix(server)}{now():{_STAMP}}.duckdb")
            for at in sorted(earlier, reverse=True)[server.config.backup.keep - 1 :]:
                earlier[at].unlink()


def backup_status(server: Server) -> BackupStatus | None:
    """Return how the nightly backups stand, or None if they are off."""
    if not server.config.backup.nightly:
        return None
    folder = backup_folder(server)
    try:
        made = _made(server, folder)
    except OSError as error:
        return BackupStatus(folder=str(folder), failure=server.backup_failure or str(error))
    return BackupStatus(
        folder=str(folder),
        kept=len(made),
        last=max(made, default=None),
        due=_is_due(server, made),
        failure=server.backup_failure,
    )


def _prefix(server: Server) -> str:
    return f"slowwave-nightly-{server.ids.directory}-"


def _made(server: Server, folder: Path) -> dict[datetime, Path]:
    """Return the backups that this data directory's schedule made, by their time."""
    name = re.compile(_prefix(server) + r"(\d{8}-\d{6})\.duckdb")
    matches = ((name.fullmatch(file.name), file) for file in (folder.iterdir() if folder.exists() else ()))
    return {datetime.strptime(match[1], _STAMP).replace(tzinfo=UTC): file for match, file in matches if match}


def _last_night(server: Server) -> datetime:
    schedule = Schedule.model_construct(
        cron=f"0 {server.config.backup.hour} * * *", timezone=server.config.schedule.timezone
    )
    return schedule.previous(now())


def _is_due(server: Server, made: dict[datetime, Path]) -> bool:
    """Return whether the last night has no backup. One dated in the future, by a wrong clock, does not count."""
    night = _last_night(server)
    return not any(night <= at <= now() for at in made)
