"""The people of whom a tenant holds something."""

from typing import Annotated

from pydantic import Field

from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict
from slowwave.records.memory import Sensitivity
from slowwave.records.scope import Scope
from slowwave.rules.access import allows, require_list_access
from slowwave.service.server import Server
from slowwave.service.tombstones import is_paused


class UserQuery(Strict):
    search: Name | None = None
    """A part of the name."""
    after: Name | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


class User(Record):
    user: str
    memories: int
    """Their own that are in use."""
    sessions: int
    paused: bool


class Users(Record):
    users: list[User]
    next: str | None


def list_users(server: Server, caller: Caller, query: UserQuery) -> Users:
    """List the users whom the caller may export or erase, by name. A user gets only themself."""
    with server.read(caller, "user.list") as uow:
        require_list_access(caller)
        tenant = caller.tenant
        memories, sessions = uow.memories.by_user(tenant), uow.sessions.by_user(tenant)
        names = [
            name
            for name in sorted({*memories, *sessions, *filter(None, [caller.user])})
            if name > (query.after or "") and (query.search or "").casefold() in name.casefold()
            if name == caller.user
            or allows(caller, Right.GRANT, Scope(tenant=tenant, user=name), Sensitivity.RESTRICTED)
        ]
        users = [
            User(
                user=name,
                memories=memories.get(name, 0),
                sessions=sessions.get(name, 0),
                paused=is_paused(uow, uow.ids.partition(tenant, name)),
            )
            for name in names[: query.limit]
        ]
        return Users(users=users, next=users[-1].user if len(names) > query.limit else None)
