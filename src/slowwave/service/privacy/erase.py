"""Guarantee 8: a person, or a whole tenant, leaves every layer."""

from contextlib import suppress
from typing import Any

from pydantic import Field
from pydantic_core import to_json

from slowwave.errors import Invalid, NotFound
from slowwave.records.access import Caller, Principal, PrincipalKind, Right
from slowwave.records.base import Name, Record, Strict, Time, now
from slowwave.records.memory import Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author
from slowwave.records.work import Tombstone
from slowwave.rules.access import require
from slowwave.rules.erasure import without_person
from slowwave.service import links
from slowwave.service.operation import Rehearsed, UnitOfWork
from slowwave.service.outbox import HISTORY
from slowwave.service.privacy.forget import replace_turns
from slowwave.service.privacy.purge import order_purge, purge
from slowwave.service.recall.exports import exports_of
from slowwave.service.review.writing import name_skill
from slowwave.service.server import Server
from slowwave.service.tombstones import REVOKED, bury, bury_sessions
from slowwave.store.tables import GRANTS, KEYS, SESSIONS, TOMBSTONES, TRANSCRIPTS

OUT_OF_REACH = (
    "Backups made earlier. A restore into this data directory erases again.",
    "The source traces, whose session ids are listed under `source_sessions`.",
    "The spools of clients that use another directory, and copies of exports or recalled text.",
    "What the model provider keeps of calls that were made.",
    "What other people said about this person in their own words.",
)
_SESSIONS_AT_ONCE = 2000
_LISTED = 10_000


class Erasure(Strict):
    user: Name | None = None
    """Default: the person whose key it is."""
    whole_tenant: bool = False
    dry_run: bool = False


class Removed(Record):
    sessions: int = 0
    memories: int = 0
    """With proposals and episodes."""
    rejections: int = 0
    verdicts: int = 0
    keys: int = 0
    grants: int = 0
    exports: int = 0
    other_memories: int = 0
    other_sessions: int = 0
    """Shared records and other people's that lost this person's name or words."""


class Receipt(Record):
    tenant: str
    user: str | None
    dry_run: bool = False
    at: Time = Field(default_factory=now)
    """The cut-off: nothing said until then is taken in again."""
    erased_before: Time | None = None
    """The cut-off of the last earlier erasure. What that one removed is not counted again."""
    removed: Removed = Field(default_factory=Removed)
    returned_to_review: list[str] = Field(default_factory=list)
    source_sessions: list[str] = Field(default_factory=list)
    """The first 10,000."""
    out_of_reach: list[str] = Field(default_factory=lambda: list(OUT_OF_REACH))


def erase(server: Server, caller: Caller, request: Erasure) -> Receipt:
    """Remove a person or the whole tenant from every layer, and rewrite the files. Other requests wait."""
    user = None if request.whole_tenant else request.user or caller.user
    if request.whole_tenant == bool(request.user or user):
        raise Invalid("Name either the `user` or `whole_tenant`.")
    receipt = Receipt(tenant=caller.tenant, user=user, dry_run=request.dry_run)
    shelf = server.db.shelf(caller.tenant, user)
    with server.outbox.lock, server.lock:
        with suppress(Rehearsed), server.operation(caller, "erase") as uow:
            _require(caller, user)
            _erase(uow, receipt, shelf)
        if request.dry_run:
            with server.operation(caller, "erase.dry_run") as uow:
                uow.note(caller.tenant, shelf)
        else:
            server.reload()
            receipt.out_of_reach += purge(server)
    return receipt


def _erase(uow: UnitOfWork, receipt: Receipt, shelf: str) -> None:
    earlier = uow.db.get(TOMBSTONES, shelf)
    receipt.erased_before = earlier.until if earlier else None
    remove(uow, receipt)
    receipt.removed.exports = len(exports_of(uow.server, {shelf}))
    if not earlier and receipt.removed == Removed():
        whom = f"user {receipt.user!r} in " if receipt.user else ""
        raise NotFound(f"Nothing is stored of {whom}tenant {receipt.tenant!r}. Check the spelling.")
    if receipt.dry_run:
        raise Rehearsed


def _require(caller: Caller, user: str | None) -> None:
    """People erase themselves, an admin those whose every memory they reach, and an operator anyone."""
    if user is None:
        require(caller, Right.OPERATE)
    elif user != caller.user:
        require(caller, Right.GRANT, Scope(tenant=caller.tenant, user=user), Sensitivity.RESTRICTED)


def remove(uow: UnitOfWork, receipt: Receipt) -> None:
    """Deletes all that the receipt names from the record, and fills the receipt in."""
    tenant, user = receipt.tenant, receipt.user
    shelf = uow.db.shelf(tenant, user)
    where, value = ("shelf = ?", shelf) if user else ("tenant = ?", tenant)
    query = " UNION ".join(f"SELECT shelf FROM {name} WHERE {where}" for name in ("sessions", "memories"))
    shelves = list({shelf, *(id for (id,) in uow.db.sql(query, value, value))})
    _remove_sessions(uow, receipt, where, value)
    receipt.removed.memories = uow.db.value(f"DELETE FROM memories WHERE {where}", value)
    receipt.removed.rejections = uow.db.value(f"DELETE FROM rejections WHERE {where}", value)
    receipt.removed.verdicts = uow.db.value("DELETE FROM answers WHERE shelf = ANY(?)", shelves)
    for id in shelves:
        uow.server.shelves.cached.pop(id, None)
        uow.unindexed |= {id, id + HISTORY}
    _remove_access(uow, receipt)
    if user:
        _leave_memories(uow, receipt, user)
        _leave_sessions(uow, receipt, user)
    bury(uow, Tombstone(id=shelf, shelf=shelf, until=receipt.at))
    order_purge(uow, shelf)
    uow.note(tenant, shelf)


def _remove_sessions(uow: UnitOfWork, receipt: Receipt, where: str, value: str) -> None:
    while sessions := uow.db.find(SESSIONS, f"WHERE {where} LIMIT ?", value, _SESSIONS_AT_ONCE):
        bury_sessions(uow, sessions)
        receipt.removed.sessions += len(sessions)
        receipt.source_sessions += [p.session for p in sessions][: _LISTED - len(receipt.source_sessions)]


def _remove_access(uow: UnitOfWork, receipt: Receipt) -> None:
    tenant, user = receipt.tenant, receipt.user

    def goes(principal: Principal) -> bool:
        return user is None or principal == Principal(kind=PrincipalKind.USER, name=user)

    keys = [key for key in uow.db.find(KEYS) if key.tenant == tenant and goes(key.principal)]
    of_tenant = (grant for grant in uow.db.find(GRANTS) if grant.scope.tenant == tenant)
    grants = [grant for grant in of_tenant if goes(grant.principal) or grant.scope.user == user]
    removed: list[Any] = [(KEYS, keys), (GRANTS, grants)]
    for table, records in removed:
        for record in records:
            uow.db.delete(table, record.id)
            bury(uow, Tombstone(id=record.id, shelf=REVOKED))
    receipt.removed.keys, receipt.removed.grants = len(keys), len(grants)


def _leave_memories(uow: UnitOfWork, receipt: Receipt, user: str) -> None:
    query = "SELECT shelf, id FROM memories WHERE tenant = ? AND (contains(body, ?) OR contains(body, ?))"
    for shelf, id in uow.db.sql(query, receipt.tenant, _in_json(user), _in_json(f"user:{user}")):
        memory = uow.shelf(shelf).memories[id]
        if (left := without_person(memory, user)) == memory:
            continue
        receipt.removed.other_memories += 1
        if left is None or left.status is not memory.status:
            links.seal(uow, memory)
            links.detach(uow, memory)
        if left is None:
            uow.remove(memory)
        else:
            left.links = memory.links
            links.refresh(uow, left)
            uow.index(left)
            receipt.returned_to_review += [id] * (left.status is Status.PENDING is not memory.status)
        if memory.skill and not (left and left.skill):
            _rename_heirs(uow, memory, memory.skill.name)


def _rename_heirs(uow: UnitOfWork, memory: Memory, name: str) -> None:
    """A skill is named after its first wording, and its later versions keep that name."""
    for heir in list(uow.shelf_of(memory.scope).memories.values()):
        if heir.skill and heir.skill.name == name:
            name_skill(uow, heir, " ".join(heir.text.split()[:5]))
            uow.save(heir)


def _leave_sessions(uow: UnitOfWork, receipt: Receipt, user: str) -> None:
    """Blanks the turns that the person spoke in other people's sessions."""
    clause = "WHERE contains(body, ?) AND id IN (SELECT id FROM sessions WHERE tenant = ?)"
    for transcript in uow.db.find(TRANSCRIPTS, clause, f'"name":{_in_json(user)}', receipt.tenant):
        turns = [
            turn.model_copy(update={"text": "", "name": None})
            if turn.name == user and turn.author is Author.HUMAN
            else turn
            for turn in transcript.session.turns
        ]
        receipt.removed.other_sessions += turns != transcript.session.turns
        replace_turns(uow, transcript, turns)


def _in_json(text: str) -> str:
    return to_json(text).decode()
