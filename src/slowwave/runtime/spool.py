"""The names of spooled sessions, by which an erasure finds those of one person."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic_core import from_json

from slowwave.records.access import Key, PrincipalKind
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.runtime.home import Home


def file_name(content: bytes, key: str) -> str:
    """Name a spooled session. The name holds the key's hash, since the key may supply its tenant and user."""
    return f"{sha256(content).hexdigest()[:24]}-{sha256(key.encode()).hexdigest()}.json"


def find_spooled(home: Home, keys: Mapping[str, Key], tenant: str, user: str | None) -> Iterator[Path]:
    """Yield the spooled files of a user, or with None of a tenant. `keys` are the server's, by hash."""
    for path in home.spool.rglob("*"):
        if path.suffix in (".json", ".refused", ".new"):
            named = re.search(r"[0-9a-f]{64}", path.name)
            its_tenant, its_user = _whose(path, keys.get(named[0]) if named else None)
            if its_tenant == tenant and user in (None, its_user):
                yield path


def _whose(path: Path, key: Key | None) -> tuple[str, str | None]:
    """Return a file's tenant and user as the server would take them. A crash may have cut the file short."""
    session = {}
    with suppress(FileNotFoundError, TypeError, ValueError):
        session = dict(from_json(path.read_bytes(), allow_partial=True))
    key_user = key.principal.name if key and key.principal.kind is PrincipalKind.USER else None
    return session.get("tenant") or (key and key.tenant) or DEFAULT_TENANT, session.get("user") or key_user
