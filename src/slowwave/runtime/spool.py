"""The names of spooled sessions, by which an erasure finds those of one person."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

from pydantic import ValidationError

from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.session import Session
from slowwave.runtime.home import Home


def file_name(content: bytes, key: str) -> str:
    """Name a spooled session. The name holds the key's hash, since the key may supply its tenant and user."""
    return f"{sha256(content).hexdigest()[:24]}-{sha256(key.encode()).hexdigest()}.json"


def erase_spooled(home: Home, is_erased: Callable[[str, str | None], bool]) -> None:
    """Guarantee 8: deletes the sessions of erased tenants and users that wait in the data directory."""
    for path in (*home.spool.glob("*/*.json"), *home.spool.glob("*/*.refused")):
        with suppress(FileNotFoundError, ValidationError):
            session = Session.model_validate_json(path.read_bytes())
            if any(is_erased(session.tenant or DEFAULT_TENANT, user) for user in (session.user, None)):
                path.unlink()
