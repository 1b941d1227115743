"""Turns a key into a caller."""

import secrets
from collections.abc import Mapping
from hashlib import sha256

from slowwave.errors import Denied, Unauthenticated
from slowwave.records.access import Caller, Grant, Principal, PrincipalKind, Right, StoredKey, operator
from slowwave.records.base import now
from slowwave.records.scope import DEFAULT_TENANT, Scope
from slowwave.rules.access import allows
from slowwave.store import Store


def key_hash(secret: str) -> str:
    """Hash a key. Keys are 256 random bits, so a fast hash is enough."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class Keyring:
    def __init__(self, store: Store) -> None:
        self.token = secrets.token_urlsafe(32)
        """Published in the data directory: whoever can read that administers it."""
        self._store = store

    @property
    def keys(self) -> Mapping[str, StoredKey]:
        """Every key, by its hash."""
        with self._store.read() as uow:
            return uow.keys.by_hash()

    def authenticate(self, secret: str, tenant: str | None = None) -> Caller:
        if key_hash(secret) == key_hash(self.token):
            return operator(tenant or DEFAULT_TENANT)
        return self.caller(self.keys.get(key_hash(secret)), tenant)

    def caller(self, key: StoredKey | None, tenant: str | None = None) -> Caller:
        if key is None:
            raise Unauthenticated("Send a valid key, as `Authorization: Bearer KEY`.")
        if key.revoked_at or (key.expires_at and key.expires_at <= now()):
            raise Unauthenticated(f"This key {'was revoked' if key.revoked_at else 'has expired'}.")
        if key.tenant and tenant not in (None, key.tenant):
            raise Denied("This key belongs to another tenant.")
        grants = self.grants_of(key.principal)
        tenant = key.tenant or tenant or min((grant.scope.tenant for grant in grants), default=DEFAULT_TENANT)
        grants = [grant for grant in grants if grant.scope.tenant == tenant]
        return Caller(principal=key.principal, tenant=tenant, ceiling=key.ceiling, grants=grants, key=key.id)

    def grants_of(self, principal: Principal, tenant: str | None = None) -> list[Grant]:
        with self._store.read() as uow:
            return uow.grants.held_by(principal, tenant)

    def is_editor(self, user: str, scope: Scope) -> bool:
        person = Principal(kind=PrincipalKind.USER, name=user)
        caller = Caller(principal=person, tenant=scope.tenant, grants=self.grants_of(person, scope.tenant))
        return allows(caller, Right.WRITE, scope)
