"""Who is signed in to the review pages. It is held in memory alone, so a restart signs everyone out."""

import secrets
import threading
import time
from dataclasses import dataclass, field

from slowwave.errors import Denied, Unauthenticated
from slowwave.records.access import Caller, PrincipalKind, operator
from slowwave.service.keyring import Keyring, key_hash

LINK_SECONDS = 600
VISIT_SECONDS = 12 * 3600
ATTENDED_SECONDS = 1800
"""A background owner stays this long after a sign of life from a page."""
_MOST_A_KEY = 20


@dataclass
class Visit:
    key: str | None
    """The hash of the key that signed in. None for the data directory's own token."""
    tenant: str
    ends: float
    seen: float = field(default_factory=time.monotonic)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notices: list[tuple[str, str]] = field(default_factory=list)
    """What the next page says, each with its tone."""
    draft: dict[str, str] = field(default_factory=dict)
    """What was typed into a form that was refused, for the next page to offer again."""


class Visits:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring
        self._lock = threading.Lock()
        self._links: dict[str, Visit] = {}
        self._visits: dict[str, Visit] = {}

    def invite(self, caller: Caller) -> str:
        """The secret of a link that signs in once, as this caller."""
        if caller.principal.kind in (PrincipalKind.AGENT, PrincipalKind.WORKER):
            raise Denied("The review pages are for people. Use a user's, a reviewer's or an operator's key.")
        key = caller.key and next(key.hash for key in self._keyring.keys.values() if key.id == caller.key)
        return self._add(self._links, Visit(key, caller.tenant, time.time() + LINK_SECONDS))

    def enter(self, link: str) -> str:
        """Uses a link up, and returns the secret of the visit."""
        with self._lock:
            visit = self._links.pop(key_hash(link), None)
        if visit is None or visit.ends < time.time():
            raise Unauthenticated(
                "This link was used or has expired. `slowwave review open` prints a new one."
            )
        return self._add(self._visits, Visit(visit.key, visit.tenant, time.time() + VISIT_SECONDS))

    def find(self, secret: str) -> Visit:
        visit = self._visits.get(key_hash(secret))
        if visit is None or visit.ends < time.time():
            raise Unauthenticated("Your sign-in has ended." if secret else "")
        visit.seen = time.monotonic()
        return visit

    def caller(self, visit: Visit, tenant: str) -> Caller:
        """Worked out for each request, so that a revoked key or grant ends at once."""
        return (
            self._keyring.caller(self._keyring.keys.get(visit.key), tenant) if visit.key else operator(tenant)
        )

    def leave(self, secret: str) -> None:
        with self._lock:
            self._visits.pop(key_hash(secret), None)

    def clear_messages(self) -> None:
        """Notices and drafts quote memories, so they go when a person is erased."""
        with self._lock:
            for visit in self._visits.values():
                visit.notices, visit.draft = [], {}

    @property
    def attended(self) -> bool:
        """Whether someone is reading, or has a link still to open."""
        with self._lock:
            live = (v for v in (*self._links.values(), *self._visits.values()) if v.ends > time.time())
            return any(time.monotonic() - visit.seen < ATTENDED_SECONDS for visit in live)

    def _add(self, held: dict[str, Visit], visit: Visit) -> str:
        secret = secrets.token_urlsafe()
        with self._lock:
            surplus = [id for id, other in held.items() if other.key == visit.key][: 1 - _MOST_A_KEY]
            for id in {*surplus, *(id for id, other in held.items() if other.ends < time.time())}:
                del held[id]
            held[key_hash(secret)] = visit
        return secret
