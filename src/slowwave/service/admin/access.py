"""Keys and grants."""

import secrets

from pydantic import Field

from slowwave.errors import Conflict, Denied, Invalid, NotFound
from slowwave.records.access import (
    Caller,
    Grant,
    Key,
    KeyList,
    Principal,
    PrincipalKind,
    Right,
    Role,
    StoredKey,
)
from slowwave.records.base import Name, Record, Strict, Time, now
from slowwave.records.memory import Sensitivity
from slowwave.records.scope import Context, Scope
from slowwave.records.work import Tombstone
from slowwave.rules.access import allows, may_delegate, require, require_list_access
from slowwave.service.events import new_id
from slowwave.service.keyring import key_hash
from slowwave.service.server import Server
from slowwave.service.tombstones import REVOKED
from slowwave.store import UnitOfWork

_OF_A_TENANT = (PrincipalKind.USER, PrincipalKind.AGENT)


class KeyRequest(Strict):
    principal: Principal
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    expires_at: Time | None = None


class NewKey(Key):
    key: str
    """Shown this once. Only its hash is stored."""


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


class GrantList(Record):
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
    with server.write(caller, "key.create") as uow:
        require(caller, Right.OPERATE)
        _require_unrevoked(uow, key.id)
        uow.keys.put(StoredKey(**dict(key), hash=key_hash(secret)))
        uow.note(caller.tenant, key.id)
    return NewKey(**dict(key), key=secret)


def record_name(server: Server, caller: Caller) -> None:
    """Store the name of someone who came through single sign-on, since the audit log holds only opaque ids."""
    place = (
        f"sso:{server.ids.digest('sso', caller.principal.name, caller.tenant)}"  # No secret has this hash.
    )
    if caller.grants and place not in server.keyring.keys:
        with server.write(caller, "sso.first_visit") as uow:
            id = new_id(caller)
            uow.keys.put(
                StoredKey(id=id, principal=caller.principal, tenant=caller.tenant, hash=place, sso=True)
            )


def list_keys(server: Server, caller: Caller) -> KeyList:
    """List the keys of every tenant."""
    with server.read(caller, "key.list"):
        require(caller, Right.OPERATE)
        keys = sorted(server.keyring.keys.values(), key=lambda key: key.created_at)
        return KeyList(keys=[Key(**dict(key)) for key in keys if not key.sso])


def revoke_key(server: Server, caller: Caller, id: str) -> Key:
    """Revoke a key, at once and for good."""
    with server.write(caller, "key.revoke") as uow:
        require(caller, Right.OPERATE)
        key = uow.keys.get(id)
        if key is None or key.sso:
            raise NotFound("There is no key with this id. `slowwave keys list` shows the ids.")
        key.revoked_at = key.revoked_at or now()
        uow.keys.put(key)
        uow.tombstones.put(Tombstone(id=id, partition=REVOKED))
        uow.note(key.tenant or caller.tenant, id)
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
    with server.write(caller, "grant.create") as uow:
        if not may_delegate(caller, grant):
            raise Denied("A grant needs an admin whose own is at least as wide, as high and as lasting.")
        if grant.principal.kind in (PrincipalKind.OPERATOR, PrincipalKind.WORKER):
            raise Invalid("Grants go to a user, an agent or a reviewer.")
        _require_unrevoked(uow, grant.id)
        grant.warning = _raised_ceiling(server, grant)
        uow.grants.put(Grant(**dict(grant)))
        uow.note(caller.tenant, grant.id)
    return grant


def list_grants(server: Server, caller: Caller) -> GrantList:
    """List the tenant's grants that the caller holds or administers."""
    with server.read(caller, "grant.list") as uow:
        require_list_access(caller)
        of_tenant = (grant for grant in uow.grants.all() if grant.scope.tenant == caller.tenant)
        return GrantList(
            grants=[g for g in of_tenant if g in caller.grants or allows(caller, Right.GRANT, g.scope)]
        )


def revoke_grant(server: Server, caller: Caller, id: str) -> Grant:
    """Take a grant back."""
    with server.write(caller, "grant.revoke") as uow:
        grant = uow.grants.get(id)
        if grant is None or not allows(caller, Right.GRANT, grant.scope):
            raise NotFound(f"There is no grant {id!r} that you administer.")
        uow.grants.delete(id)
        uow.tombstones.put(Tombstone(id=id, partition=REVOKED))
        uow.note(grant.scope.tenant, id)
    return grant


def list_tenants(server: Server, caller: Caller) -> Tenants:
    """List the tenants in which the caller can act."""
    with server.read(caller, "tenant.list") as uow:
        if allows(caller, Right.OPERATE, caller.organization):
            stored = {*uow.sessions.tenants(), *uow.memories.tenants()}
            keyed = (key.tenant for key in server.keyring.keys.values() if key.tenant)
            return Tenants(tenants=sorted({*stored, *keyed}))
        if caller.principal.kind in _OF_A_TENANT:
            return Tenants(tenants=[caller.tenant])
        granted = uow.grants.held_by(caller.principal)
        return Tenants(tenants=sorted({grant.scope.tenant for grant in granted}))


def _require_unrevoked(uow: UnitOfWork, id: str) -> None:
    if uow.tombstones.get(id):
        raise Conflict("This request was carried out before, and what it made has been revoked since.")


def _raised_ceiling(server: Server, grant: Grant) -> str | None:
    held = server.keyring.grants_of(grant.principal, grant.scope.tenant)
    covering = (own.ceiling for own in held if own.scope.covers(grant.scope))
    before = max((Sensitivity.INTERNAL, *covering), key=lambda level: level.rank)
    if grant.ceiling.rank <= before.rank:
        return None
    return f"This raises the ceiling of {grant.principal} from {before} to {grant.ceiling} in {grant.scope}."
