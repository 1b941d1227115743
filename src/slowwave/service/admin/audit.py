"""Reading and verifying the audit log."""

from typing import Annotated

from pydantic import Field

from slowwave.records.access import AuditEntry, Caller, Principal, PrincipalKind, Right, operator
from slowwave.records.base import Name, Record, Strict, Time
from slowwave.rules.access import may_read, require
from slowwave.service.server import Server
from slowwave.store import UnitOfWork

HeadText = Annotated[str | None, Field(pattern=r"^[0-9]{1,18}:[0-9a-f]*$")]
_LINKED = 20
"""Of each entry, so many subjects are looked up."""
_READS = (
    *(
        "recall",
        "ask",
        "list",
        "get",
        "why",
        "dossier",
        "review.list",
        "conflicts",
        "skill.get",
        "rejections",
    ),
    *("knowledge.list", "data.export", "export", "export.refresh", "export.register", "run.read"),
    *("run.claim", "run.backlog", "run.consolidate", "replay.ask", "replay.read"),
)


class AuditQuery(Strict):
    actor: str | None = None
    """An opaque id, a name, or kind and name as in `user:ana`."""
    memory: str | None = None
    user: Name | None = None
    """Only entries that name this person's own memories or sessions, forgotten ones included."""
    reads: bool = False
    """Only entries in which something was read."""
    since: Time | None = None
    until: Time | None = None
    before: Annotated[int | None, Field(ge=0, lt=2**62)] = None
    """Only entries with a lower number."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100


class Entries(Record):
    entries: list[AuditEntry]
    names: dict[str, str]
    """Who the opaque actors are, for those who still have a key. The log itself holds no names."""
    memories: list[str]
    """Which of the subjects are memories that the caller can open."""


class Verification(Record):
    ok: bool
    fault: str | None
    entries: int
    head: str
    """Save it elsewhere, and pass it to a later check to prove that nothing was cut from the end."""


def list_entries(server: Server, caller: Caller, query: AuditQuery) -> Entries:
    """List the tenant's audit entries, newest first."""
    server.store.audit.absorb()
    with server.read(caller, "audit.list") as uow:
        require(caller, Right.GRANT)
        subjects = _subjects_of(uow, query.user) if query.user else None
        if query.memory:
            subjects = [query.memory if subjects is None or query.memory in subjects else ""]
        entries = server.store.audit.find(
            uow.ids.tenant(caller.tenant),
            actors=_actor_ids(server, query.actor, caller.tenant) if query.actor else None,
            actions=_READS if query.reads else None,
            subjects=subjects,
            **query.model_dump(include={"since", "until", "before", "limit"}),
        )
        named = uow.memories.many({id for entry in entries for id in entry.subjects[:_LINKED]})
        known = [operator().principal, *(key.principal for key in server.keyring.keys.values())]
        names = {uow.ids.actor(principal, caller.tenant): str(principal) for principal in known}
        return Entries(
            entries=entries,
            names={e.actor: names[e.actor] for e in entries if e.actor in names},
            memories=[id for id, memory in named.items() if may_read(caller, memory)],
        )


def verify(server: Server, caller: Caller, head: HeadText = None) -> Verification:
    """Check the whole hash chain, and that it still holds a `head` saved earlier."""
    server.store.audit.absorb()
    with server.read(caller, "audit.verify"):
        require(caller, Right.OPERATE)
        number, _, digest = (head or "").partition(":")
        fault = server.store.audit.first_fault((int(number), digest) if head else None)
        entries, last = server.store.audit.head()
        return Verification(ok=fault is None, fault=fault, entries=entries, head=f"{entries}:{last}")


def _subjects_of(uow: UnitOfWork, user: str) -> list[str]:
    partition = uow.ids.partition(uow.caller.tenant, user)
    return [
        partition,
        *uow.tombstones.of(partition),
        *(memory.id for memory in uow.memories.in_partition(partition)),
        *(state.id for state in uow.sessions.in_partitions([partition], 2**31)),
        *(rejection.id for rejection in uow.rejections.latest(uow.caller.tenant, partition)),
    ]


def _actor_ids(server: Server, actor: str, tenant: str) -> list[str]:
    names = {(kind, actor.removeprefix(f"{kind}:")[:1024] or actor) for kind in PrincipalKind}
    return [actor, *(server.ids.actor(Principal(kind=kind, name=name), tenant) for kind, name in names)]
