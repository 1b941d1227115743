"""Sessions that wait on disk for the server to come back."""

import logging
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from slowwave.client import ServerApi
from slowwave.errors import Denied, Invalid, SlowwaveError, TooLarge
from slowwave.exports.folder import write_privately
from slowwave.records.base import now
from slowwave.records.session import Session
from slowwave.records.work import Delivery
from slowwave.runtime.spool import file_name
from slowwave.text.redaction import redact

log = logging.getLogger("slowwave")


class Spool:
    def __init__(self, folder: Path, key: str) -> None:
        self.folder, self._key = folder, key

    def add(self, session: Session) -> None:
        """Write a session to the spool, with its secrets redacted (guarantee 6)."""
        turns = [
            turn.model_copy(
                update={"text": redact(turn.text), "arguments": turn.arguments and redact(turn.arguments)}
            )
            for turn in session.turns
        ]
        kept = session.model_copy(update={"turns": turns, "metadata": {}})
        name = file_name(kept.model_dump_json().encode(), self._key)
        kept.ended_at = kept.ended_at or now()  # So that a late delivery does not make it the newest.
        write_privately(self.folder / name, kept.model_dump_json().encode())

    def waiting(self) -> list[Path]:
        return list(self.folder.glob("*.json"))

    def deliver(self, client: ServerApi) -> int:
        """Send the sessions, oldest first, until the server cannot be reached. Return how many it took."""
        delivered = 0
        if self.waiting():
            with suppress(Timeout), FileLock(self.folder / "lock", mode=0o600, timeout=60):
                for path in sorted(self.waiting(), key=lambda path: path.stat().st_mtime_ns):
                    try:
                        delivered += _deliver(client, path)
                    except SlowwaveError as error:
                        log.warning("Sessions stay spooled: %s", type(error).__name__)
                        break
        return delivered


def _deliver(client: ServerApi, path: Path) -> bool:
    """Send one file and remove it. The server takes each turn once, so a crash in between does no harm."""
    try:
        session = Session.model_validate_json(path.read_bytes())
        client.work.deliver(Delivery(sessions=[session], trigger=True))
    except (Denied, Invalid, TooLarge, ValidationError) as error:
        kept = path.replace(path.with_suffix(".refused"))
        log.error("A spooled session was refused (%s), and is kept as %s", type(error).__name__, kept)
        return False
    except SlowwaveError as error:
        if type(error) is not SlowwaveError:
            raise
        log.warning("The server failed on %s, which stays spooled.", path)
        return False
    path.unlink(missing_ok=True)
    return True
