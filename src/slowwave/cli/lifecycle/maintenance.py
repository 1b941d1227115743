"""Commands that keep a data directory in order: backup, restore and maintain."""

import re
import sys
import time
from pathlib import Path

from filelock import Timeout

from slowwave.cli.lifecycle.erase import ask
from slowwave.cli.options import Common
from slowwave.cli.output import say, table
from slowwave.client import Json
from slowwave.errors import Unavailable
from slowwave.runtime.home import Home
from slowwave.runtime.launch import stop_server
from slowwave.text.plural import plural


def backup(path: Path | None = None, /, *, common: Common = Common()) -> None:
    """Write one consistent backup file of all tenants, while the server goes on serving.

    Parameters
    ----------
    path
        A new file, or a folder to put one in. Default: the backup folder, the only place for a key.
    """
    saved = common.client.backup(str(path.expanduser().absolute()) if path else None)
    common.report(saved, lambda _: say(f"Wrote {saved['path']}, {saved['bytes'] / 1e6:,.1f} MB."))


def restore(path: Path, /, *, yes: bool = False, common: Common = Common()) -> None:
    """Replace all tenants' data with a backup, less what was forgotten, erased or revoked since.

    Parameters
    ----------
    path
        A backup file, or a folder, of which the newest is taken. With a key: a name in the backup folder.
    yes
        Do not ask first on a terminal.
    """
    home = None if common.client.key else common.client.home
    if home:
        path = path.expanduser().absolute()
        path = max(path.glob("slowwave-*.duckdb"), key=_made_at, default=path)
    if not (yes or common.json) and sys.stdin.isatty():
        ask("All that was stored after this backup will be lost. Restore it?")
    restored = (home and _restore_here(home, path)) or common.client.restore(str(path))
    counts = f"{plural(restored['sessions'], 'session')} and {restored['memories']:,} memories"
    applied = (
        f"Applied {plural(restored['reapplied'], 'later tombstone')} of forgetting, erasure or revocation."
    )
    common.report(restored, lambda _: say(f"Restored {counts}.", applied))


def _made_at(backup: Path) -> tuple[str, float]:
    """Order backups by the time in their names, since a copy of the folder has new modification times."""
    named, modified = re.search(r".*-(\d{8}-\d{6})\b", backup.name), backup.stat().st_mtime
    return named[1] if named else time.strftime("%Y%m%d-%H%M%S", time.gmtime(modified)), modified


def _restore_here(home: Home, backup: Path) -> Json | None:
    """Restore in this process, since no server can start on a damaged record. Return None if one is serving."""
    from slowwave.service.admin.restore import restore_stopped

    home.create()
    with home.handover_lock():
        stop_server(home)
        if home.address():
            return None
        try:
            with home.server_lock().acquire(timeout=60):
                return restore_stopped(home, backup).model_dump()
        except Timeout:
            raise Unavailable(f"Another process holds {home.path} and does not answer.") from None


def maintain(*, common: Common = Common()) -> None:
    """Apply retention and compact the index now. A running server does so once a day."""
    labels = {
        "stale": "Marked stale",
        "expired": "Expired",
        "retimed": "Given a new retention",
        "unconfirmed": "Episodes and requests deleted",
        "sessions": "Session texts deleted",
        "abandoned": "Unread sessions deleted",
        "rejections": "Rejections deleted",
    }
    counts = common.client.maintain()
    common.report(counts, lambda _: table((label, f"{counts[name]:,}") for name, label in labels.items()))
