"""Keys and grants."""

import secrets

from pydantic import Field

from slowwave.errors import Conflict, Denied, Invalid, NotFound
from slowwave.records.access import Caller, Grant, Key, Principal, PrincipalKind, Right, Role, StoredKey
from slowwave.records.base import Name, Record, Strict, Time, now
from slowwave.records.memory import Sensitivity
from slowwave.records.scope import Context, Scope
from slowwave.records.work import Tombstone
from slowwave.rules.access import allows, may_delegate, require, require_standing
from slowwave.service.idempotency import new_id
from slowwave.service.keyring import key_hash
from slowwave.service.operation import UnitOfWork
from slowwave.service.server import Server
from slowwave.service.tombstones import REVOKED, bury
from slowwave.store.tables import GRANTS, KEYS, TOMBSTONES

_OF_A_TENANT = (PrincipalKind.USER, PrincipalKind.AGENT)


class KeyRequest(Strict):
    principal: Principal
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    expires_at: Time | None = None


class NewKey(Key):
    key: str
    """Shown this once. Only its hash is stored."""


class Keys(Record):
    keys: list[Key]


class GrantRequest(Strict):
    principal: Principal
    role: Role
    scope: Context = Field(default_factory=Context)
    """The fields that must match. With none, the whole tenant."""
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    private: bool = False
    expires_at: Time | None = None


class NewGrant(Grant):
    warning: str | None = None


class Grants(Record):
    grants: list[Grant]


class Tenants(Record):
    tenants: list[Name]


def create_key(server: Server, caller: Caller, request: KeyRequest) -> NewKey:
    """Make a key. A tenant exists from its first key or session."""
    secret = f"slowwave_{secrets.token_urlsafe(32)}"
    tenant = caller.tenant if request.principal.kind in _OF_A_TENANT else None
    key = Key(
        id=new_id(caller),
        principal=request.principal,
        tenant=tenant,
        ceiling=request.sensitivity,
        expires_at=request.expires_at,
    )
    with server.operation(caller, "key.create") as uow:
        require(caller, Right.OPERATE)
        _require_unrevoked(uow, key.id)
        uow.db.put(KEYS, StoredKey(**dict(key), hash=key_hash(secret)))
        uow.note(caller.tenant, key.id)
    _reload(server)
    return NewKey(**dict(key), key=secret)


def list_keys(server: Server, caller: Caller) -> Keys:
    """The keys of every tenant."""
    with server.operation(caller, "key.list"):
        require(caller, Right.OPERATE)
        keys = sorted(server.keyring.keys.values(), key=lambda key: key.created_at)
        return Keys(keys=[Key(**dict(key)) for key in keys])


def revoke_key(server: Server, caller: Caller, id: str) -> Key:
    """Revoke a key, at once and for good."""
    with server.operation(caller, "key.revoke") as uow:
        require(caller, Right.OPERATE)
        key = uow.db.get(KEYS, id)
        if key is None:
            raise NotFound("There is no key with this id. `slowwave keys list` shows the ids.")
        key.revoked_at = key.revoked_at or now()
        uow.db.put(KEYS, key)
        bury(uow, Tombstone(id=id, shelf=REVOKED))
        uow.note(key.tenant or caller.tenant, id)
    _reload(server)
    return Key(**dict(key))


def create_grant(server: Server, caller: Caller, request: GrantRequest) -> NewGrant:
    """Give a user, a harness or a reviewer a role in a scope."""
    values = dict(request.scope)
    values["project"] = server.config.projects.get(values["project"], values["project"])
    grant = NewGrant(
        id=new_id(caller),
        principal=request.principal,
        scope=Scope(tenant=caller.tenant, **values),
        role=request.role,
        ceiling=request.sensitivity,
        private=request.private,
        expires_at=request.expires_at,
    )
    with server.operation(caller, "grant.create") as uow:
        if not may_delegate(caller, grant):
            raise Denied("A grant needs an admin whose own is at least as wide, as high and as lasting.")
        if grant.principal.kind in (PrincipalKind.OPERATOR, PrincipalKind.WORKER):
            raise Invalid("Grants go to a user, an agent or a reviewer.")
        _require_unrevoked(uow, grant.id)
        grant.warning = _raised_ceiling(server, grant)
        uow.db.put(GRANTS, Grant(**dict(grant)))
        uow.note(caller.tenant, grant.id)
    _reload(server)
    return grant


def list_grants(server: Server, caller: Caller) -> Grants:
    """The tenant's grants that the caller holds or administers."""
    with server.operation(caller, "grant.list"):
        require_standing(caller)
        every = (grant for grants in server.keyring.grants.values() for grant in grants)
        of_tenant = (grant for grant in every if grant.scope.tenant == caller.tenant)
        return Grants(
            grants=[g for g in of_tenant if g in caller.grants or allows(caller, Right.GRANT, g.scope)]
        )


def revoke_grant(server: Server, caller: Caller, id: str) -> Grant:
    """Take a grant back."""
    with server.operation(caller, "grant.revoke") as uow:
        grant = uow.db.get(GRANTS, id)
        if grant is None or not allows(caller, Right.GRANT, grant.scope):
            raise NotFound(f"There is no grant {id!r} that you administer.")
        uow.db.delete(GRANTS, id)
        bury(uow, Tombstone(id=id, shelf=REVOKED))
        uow.note(grant.scope.tenant, id)
    _reload(server)
    return grant


def list_tenants(server: Server, caller: Caller) -> Tenants:
    """The tenants in which the caller can act."""
    with server.operation(caller, "tenant.list") as uow:
        if allows(caller, Right.OPERATE, caller.organization):
            stored = uow.db.sql("SELECT tenant FROM sessions UNION SELECT tenant FROM memories")
            keyed = (key.tenant for key in server.keyring.keys.values() if key.tenant)
            return Tenants(tenants=sorted({*(tenant for (tenant,) in stored), *keyed}))
        if caller.principal.kind in _OF_A_TENANT:
            return Tenants(tenants=[caller.tenant])
        granted = server.keyring.grants.get(str(caller.principal), ())
        return Tenants(tenants=sorted({grant.scope.tenant for grant in granted}))


def _require_unrevoked(uow: UnitOfWork, id: str) -> None:
    if uow.db.get(TOMBSTONES, id):
        raise Conflict("This request was carried out before, and what it made has been revoked since.")


def _raised_ceiling(server: Server, grant: Grant) -> str | None:
    held = server.keyring.grants_of(grant.principal, grant.scope.tenant)
    covering = (own.ceiling for own in held if own.scope.covers(grant.scope))
    before = max((Sensitivity.INTERNAL, *covering), key=lambda level: level.rank)
    if grant.ceiling.rank <= before.rank:
        return None
    return f"This raises the ceiling of {grant.principal} from {before} to {grant.ceiling} in {grant.scope}."


def _reload(server: Server) -> None:
    with server.lock:
        server.keyring.reload()
