"""Reading and verifying the audit log."""

from typing import Annotated

from pydantic import Field

from slowwave.records.access import Caller, Principal, PrincipalKind, Right, operator
from slowwave.records.base import Record, Strict, Time
from slowwave.rules.access import require
from slowwave.service.operation import actor_id
from slowwave.service.server import Server
from slowwave.store import audit

Head = Annotated[str | None, Field(pattern=r"^[0-9]{1,18}:[0-9a-f]*$")]


class AuditQuery(Strict):
    actor: str | None = None
    """An opaque id, a name, or kind and name as in `user:ana`."""
    memory: str | None = None
    since: Time | None = None
    until: Time | None = None
    before: Annotated[int | None, Field(ge=0, lt=2**62)] = None
    """Only entries with a lower number."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


class Entries(Record):
    entries: list[audit.Entry]
    names: dict[str, str]
    """Who the opaque actors are, for those who still have a key. The log itself holds no names."""


class Verification(Record):
    ok: bool
    fault: str | None
    entries: int
    head: str
    """Save it elsewhere, and pass it to a later check to prove that nothing was cut from the end."""


def list_entries(server: Server, caller: Caller, query: AuditQuery) -> Entries:
    """The tenant's audit entries, newest first."""
    server.absorb_reads()
    with server.operation(caller, "audit.list") as uow:
        require(caller, Right.GRANT)
        filters = {
            "tenant = ?": uow.db.tenant(caller.tenant),
            "actor = ANY(?)": query.actor and _actor_ids(server, query.actor, caller.tenant),
            "list_contains(subjects, ?)": query.memory,
            '"at" >= ?': query.since,
            '"at" <= ?': query.until,
            "seq < ?": query.before,
        }
        given = {clause: value for clause, value in filters.items() if value not in (None, "")}
        clause = f"WHERE {' AND '.join(given)} ORDER BY seq DESC LIMIT ?"
        entries = audit.find(uow.db, clause, *given.values(), query.limit)
        known = [operator().principal, *(key.principal for key in server.keyring.keys.values())]
        names = {actor_id(uow.db, principal, caller.tenant): str(principal) for principal in known}
        return Entries(entries=entries, names={e.actor: names[e.actor] for e in entries if e.actor in names})


def verify(server: Server, caller: Caller, head: Head = None) -> Verification:
    """Check the whole hash chain, and that it still holds a `head` saved earlier."""
    server.absorb_reads()
    with server.operation(caller, "audit.verify") as uow:
        require(caller, Right.OPERATE)
        number, _, digest = (head or "").partition(":")
        fault = audit.first_fault(uow.db, (int(number), digest) if head else None)
        entries, last = audit.head(uow.db)
        return Verification(ok=fault is None, fault=fault, entries=entries, head=f"{entries}:{last}")


def _actor_ids(server: Server, actor: str, tenant: str) -> list[str]:
    names = {(kind, actor.removeprefix(f"{kind}:")[:1024] or actor) for kind in PrincipalKind}
    return [actor, *(actor_id(server.db, Principal(kind=kind, name=name), tenant) for kind, name in names)]
