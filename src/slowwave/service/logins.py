"""Who is signed in to the review pages. It is held in memory alone, so a restart signs everyone out."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from slowwave.errors import Denied, Unauthenticated
from slowwave.records.access import Caller, Grant, PrincipalKind, operator
from slowwave.service.keyring import Keyring, key_hash

LINK_SECONDS = 600
LOGIN_SECONDS = 12 * 3600
ATTENDED_SECONDS = 1800
"""A background server stays this long after a sign of life from a page."""
_MOST_A_KEY = 20


@dataclass
class Login:
    key: str | None
    """The hash of the key that signed in. None for the data directory's own token."""
    tenant: str
    ends: float
    grants: Sequence[Grant] = ()
    """Only after single sign-on: what the person's groups give. `key` is then an opaque id of the person."""
    seen: float = field(default_factory=time.monotonic)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    notices: list[tuple[str, str, Sequence[str]]] = field(default_factory=list)
    """What the next page says: each with its tone, and the decisions that it offers to undo."""
    draft: dict[str, str] = field(default_factory=dict)
    """What was typed into a form that was refused, for the next page to offer again."""


class Logins:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring
        self._lock = threading.Lock()
        self._links: dict[str, Login] = {}
        self._logins: dict[str, Login] = {}

    def invite(self, caller: Caller) -> str:
        """Return the secret of a link that signs in once, as this caller."""
        if caller.principal.kind in (PrincipalKind.AGENT, PrincipalKind.WORKER):
            raise Denied("The review pages are for people. Use a user's, a reviewer's or an operator's key.")
        key = caller.key and next(key.hash for key in self._keyring.keys.values() if key.id == caller.key)
        return self._add(self._links, Login(key, caller.tenant, time.time() + LINK_SECONDS))

    def enter(self, link: str) -> str:
        """Use a link up, and return the secret of the login."""
        with self._lock:
            login = self._links.pop(key_hash(link), None)
        if login is None or login.ends < time.time():
            raise Unauthenticated(
                "This link was used or has expired. `slowwave review open` prints a new one."
            )
        return self._add(self._logins, Login(login.key, login.tenant, time.time() + LOGIN_SECONDS))

    def find(self, secret: str) -> Login:
        login = self._logins.get(key_hash(secret))
        if login is None or login.ends < time.time():
            raise Unauthenticated("Your sign-in has ended." if secret else "")
        login.seen = time.monotonic()
        return login

    def vouched(self, person: str, grants: Sequence[Grant]) -> Login:
        """Return the login of someone whom the proxy vouches for in this request. No cookie leads to it.

        Other grants have another login, so that no notice or form outlives a lost group.
        """
        id = f"{person}:{key_hash(repr(grants))}"
        with self._lock:
            if (login := self._logins.get(id)) is None or login.ends < time.time():
                _drop_ended(self._logins)
                login = self._logins[id] = Login(person, grants[0].scope.tenant, 0, grants)
            login.seen, login.ends = time.monotonic(), time.time() + LOGIN_SECONDS
        return login

    def caller(self, login: Login, tenant: str) -> Caller:
        """Return who is signed in. It is worked out for each request, so that a revoked key or grant ends at once."""
        if login.grants:
            held = [grant for grant in login.grants if grant.scope.tenant == tenant]
            return Caller(principal=login.grants[0].principal, tenant=tenant, grants=held, key=login.key)
        if login.key and login.key not in self._keyring.keys:
            raise Unauthenticated("Your key no longer exists.")
        return self._keyring.caller(self._keyring.keys[login.key], tenant) if login.key else operator(tenant)

    def leave(self, secret: str) -> None:
        with self._lock:
            self._logins.pop(key_hash(secret), None)

    def clear_messages(self) -> None:
        """Drop all notices and drafts, which may quote an erased person."""
        with self._lock:
            for login in self._logins.values():
                login.notices, login.draft = [], {}

    @property
    def attended(self) -> bool:
        """Whether someone is reading, or has a link still to open."""
        with self._lock:
            live = (v for v in (*self._links.values(), *self._logins.values()) if v.ends > time.time())
            return any(time.monotonic() - login.seen < ATTENDED_SECONDS for login in live)

    def _add(self, held: dict[str, Login], login: Login) -> str:
        secret = secrets.token_urlsafe()
        with self._lock:
            _drop_ended(held)
            for id in [id for id, other in held.items() if other.key == login.key][: 1 - _MOST_A_KEY]:
                del held[id]
            held[key_hash(secret)] = login
        return secret


def _drop_ended(held: dict[str, Login]) -> None:
    for id in [id for id, login in held.items() if login.ends < time.time()]:
        del held[id]
