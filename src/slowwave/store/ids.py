"""Opaque ids: hashes under the data directory's own key. They are stored, so no input here may ever change."""

from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import product

from slowwave.records.access import Principal, PrincipalKind
from slowwave.records.scope import FIELDS, Scope


@dataclass(frozen=True)
class Ids:
    key: bytes = field(repr=False)

    def digest(self, *parts: str | None) -> str:
        return blake2b(ascii(parts).encode(), key=self.key, digest_size=12).hexdigest()

    @property
    def directory(self) -> str:
        """The id of the data directory, which tells its files from those of another in one backup folder."""
        return self.digest("directory")[:8]

    def partition(self, tenant: str, user: str | None) -> str:
        """Return the id under which one user's data is kept or, with no user, a tenant's shared data."""
        return self.digest("shelf", tenant, user)

    def partition_of(self, scope: Scope) -> str:
        return self.partition(scope.tenant, scope.user)

    def tenant(self, tenant: str) -> str:
        """Return a tenant's id, which is also that of its shared partition."""
        return self.partition(tenant, None)

    def scope(self, scope: Scope) -> str:
        return self.digest("scope", scope.tenant, *(getattr(scope, name) for name in FIELDS))

    def scopes_covering(self, context: Scope) -> set[str]:
        """Return the id of every scope whose memories apply in a context."""
        choices = ({None, getattr(context, name)} for name in FIELDS)
        return {self.digest("scope", context.tenant, *values) for values in product(*choices)}

    def session(self, tenant: str, user: str, session: str) -> str:
        return self.digest("session", tenant, user, session)

    def alias(self, tenant: str, session: str) -> str:
        """Return the id by which a session is found when its user is not named."""
        return self.digest("alias", tenant, session)

    def actor(self, principal: Principal, tenant: str) -> str:
        """Return the id under which the audit log knows a principal."""
        of_tenant = principal.kind in (PrincipalKind.USER, PrincipalKind.AGENT)
        return self.digest("actor", str(principal), tenant if of_tenant else None)
