"""Guarantee 8: a person, or a whole tenant, leaves every layer."""

from pydantic import Field

from slowwave.errors import Invalid, NotFound
from slowwave.records.access import Caller, Principal, PrincipalKind, Right
from slowwave.records.base import Name, Record, Strict, Time, now
from slowwave.records.memory import Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author
from slowwave.records.work import Tombstone
from slowwave.rules.access import require
from slowwave.rules.erasure import without_person
from slowwave.rules.skills import as_skill
from slowwave.runtime.spool import find_spooled
from slowwave.service import links
from slowwave.service.privacy.purge import order_purge, purge
from slowwave.service.recall.exports import exports_of
from slowwave.service.removal import replace_turns
from slowwave.service.review.writing import name_skill
from slowwave.service.server import Server
from slowwave.service.tombstones import REVOKED, delete_sessions, mark_of
from slowwave.store import UnitOfWork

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
    spooled: int = 0
    """Files of sessions that waited in this data directory to be delivered."""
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
    """Remove a person or the whole tenant from every layer, and rewrite the files."""
    user = None if request.whole_tenant else request.user or caller.user
    if request.whole_tenant == bool(request.user or user):
        raise Invalid("Name either the `user` or `whole_tenant`.")
    receipt = Receipt(tenant=caller.tenant, user=user, dry_run=request.dry_run)
    partition = server.ids.partition(caller.tenant, user)
    # Only the keys tell whose some of these are, so they go before the keys' deletion commits.
    spooled = list(find_spooled(server.home, server.keyring.keys, caller.tenant, user))
    receipt.removed.spooled = len(spooled)
    with server.write(caller, "erase", dry_run=request.dry_run) as uow:
        _require(caller, user)
        _erase(server, uow, receipt, partition)
        for path in () if request.dry_run else spooled:
            path.unlink(missing_ok=True)
    if request.dry_run:
        with server.read(caller, "erase.dry_run") as uow:
            uow.note(caller.tenant, partition)
    else:
        receipt.out_of_reach += purge(server)
    return receipt


def _erase(server: Server, uow: UnitOfWork, receipt: Receipt, partition: str) -> None:
    earlier = uow.tombstones.get(partition)
    known = bool(uow.tombstones.of(partition))  # What was only forgotten is still in the files.
    receipt.erased_before = earlier.until if earlier else None
    remove(uow, receipt)
    receipt.removed.exports = len(exports_of(server, {partition}))
    if not known and receipt.removed == Removed():
        whom = f"user {receipt.user!r} in " if receipt.user else ""
        raise NotFound(f"Nothing is stored of {whom}tenant {receipt.tenant!r}. Check the spelling.")


def _require(caller: Caller, user: str | None) -> None:
    """Require the right to erase: a person has it over themselves, an admin over those wholly in their grant."""
    if user is None:
        require(caller, Right.OPERATE)
    elif user != caller.user:
        require(caller, Right.GRANT, Scope(tenant=caller.tenant, user=user), Sensitivity.RESTRICTED)


def remove(uow: UnitOfWork, receipt: Receipt) -> None:
    """Delete all that the receipt names from the record, and fill the receipt in."""
    tenant, user = receipt.tenant, receipt.user
    partition = uow.ids.partition(tenant, user)
    holding = () if user else (uow.sessions, uow.memories, uow.rejections)
    partitions = {partition, *(each for repository in holding for each in repository.partitions(tenant))}
    _remove_sessions(uow, receipt, partitions)
    marks = {mark_of(uow.ids, tenant, piece) for piece in uow.memories.external_evidence(tenant, user)}
    marks.update(earlier.hashes if (earlier := uow.tombstones.get(partition)) else ())
    receipt.removed.memories = len(uow.memories.erase(partitions))
    receipt.removed.rejections = len(uow.rejections.erase(partitions))
    receipt.removed.verdicts = len(uow.answers.erase(partitions))
    _remove_access(uow, receipt)
    if user:
        _leave_memories(uow, receipt, user)
        _leave_sessions(uow, receipt, user)
    uow.tombstones.put(Tombstone(id=partition, partition=partition, hashes=sorted(marks), until=receipt.at))
    order_purge(uow, partition)
    uow.note(tenant, partition)


def _remove_sessions(uow: UnitOfWork, receipt: Receipt, partitions: set[str]) -> None:
    while sessions := uow.sessions.in_partitions(partitions, _SESSIONS_AT_ONCE):
        delete_sessions(uow, sessions)
        receipt.removed.sessions += len(sessions)
        receipt.source_sessions += [p.session for p in sessions][: _LISTED - len(receipt.source_sessions)]


def _remove_access(uow: UnitOfWork, receipt: Receipt) -> None:
    tenant, user = receipt.tenant, receipt.user

    def goes(principal: Principal) -> bool:
        return user is None or principal == Principal(kind=PrincipalKind.USER, name=user)

    keys = [key for key in uow.keys.all() if key.tenant == tenant]
    keys = [key for key in keys if goes(key.principal) or (key.sso and key.principal.name == user)]
    of_tenant = (grant for grant in uow.grants.all() if grant.scope.tenant == tenant)
    grants = [grant for grant in of_tenant if goes(grant.principal) or grant.scope.user == user]
    for repository, ids in (
        (uow.keys, [key.id for key in keys]),
        (uow.grants, [grant.id for grant in grants]),
    ):
        for id in ids:
            repository.delete(id)
            uow.tombstones.put(Tombstone(id=id, partition=REVOKED))
    receipt.removed.keys, receipt.removed.grants = len(keys), len(grants)


def _leave_memories(uow: UnitOfWork, receipt: Receipt, user: str) -> None:
    """Take the person's name and words out of shared memories and other people's."""
    for memory in uow.memories.naming(receipt.tenant, user):
        if (left := without_person(memory, user)) == memory:
            continue
        receipt.removed.other_memories += 1
        if left is None or left.status is not memory.status:
            links.keep_replaced_out(uow, memory)
            links.detach(uow, memory)
        if left is None:
            uow.memories.remove(memory)
        else:
            left.links = memory.links
            links.refresh_with_less(uow, left)
            if left.status is Status.PENDING and memory.status is not Status.PENDING:
                receipt.returned_to_review.append(memory.id)
        if memory.skill and not (left and left.skill):
            _rename_heirs(uow, memory, memory.skill.name)


def _rename_heirs(uow: UnitOfWork, memory: Memory, name: str) -> None:
    """Rename a skill's later versions, which kept a name made from the erased person's words."""
    for heir in uow.memories.skills(memory.scope):
        if heir.skill and heir.skill.name == name:
            name_skill(uow, heir, as_skill(heir.text, ()).name)
            uow.memories.save(heir)


def _leave_sessions(uow: UnitOfWork, receipt: Receipt, user: str) -> None:
    """Blank the turns that the person spoke in other people's sessions."""
    for transcript in uow.transcripts.with_speaker(receipt.tenant, user):
        turns = [
            turn.model_copy(update={"text": "", "name": None})
            if turn.name == user and turn.author is Author.HUMAN
            else turn
            for turn in transcript.session.turns
        ]
        if turns != transcript.session.turns:
            receipt.removed.other_sessions += 1
        replace_turns(uow, transcript, turns)
