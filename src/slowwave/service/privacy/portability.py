"""A person's own data, to take away and to bring back, and what other memory systems hold of them."""

from typing import Literal

from pydantic import Field

from slowwave.errors import Conflict, Invalid, NotFound
from slowwave.records.access import Caller
from slowwave.records.base import Record, Strict, Time, now
from slowwave.records.candidate import Outcome, Reason, Result
from slowwave.records.enums import LEFT_OUT
from slowwave.records.memory import Act, Basis, Event, Hold, Kind, Memory, Status
from slowwave.records.portable import MAX_IMPORTED, Portable
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session
from slowwave.records.work import Rejection
from slowwave.rules.metadata import attach
from slowwave.rules.routing import guess_kind, route
from slowwave.service.privacy.forget import Person, own_scope
from slowwave.service.publish.reconcile import store_draft
from slowwave.service.review.writing import act_of
from slowwave.service.server import Server, previewed
from slowwave.service.tombstones import is_paused, was_removed
from slowwave.service.views import shown
from slowwave.store import UnitOfWork
from slowwave.text.labels import label
from slowwave.text.redaction import redact

NOT_IMPORTED = "not_importable"
"""The reason given for an episode, a shared memory, one that was out of use, or one of a project that is left out."""
_TAKEN_OUT = (Status.RETIRED, Status.SUPERSEDED, Status.REJECTED)


class PersonalData(Record):
    format: Literal["slowwave-data-1"] = "slowwave-data-1"
    tenant: str
    user: str
    exported_at: Time = Field(default_factory=now)
    memories: list[Memory]
    """Their own, of every status but hidden."""
    shared: list[Memory]
    """The shared memories that cite them, with only their evidence."""
    sessions: list[Session]
    rejections: list[Rejection]


class Import(Person):
    memories: list[Portable] = Field(max_length=MAX_IMPORTED)


class ExternalImport(Strict):
    memories: list[Portable] = Field(max_length=MAX_IMPORTED)


class ImportedMemories(Record):
    results: list[Result]


def export_data(server: Server, caller: Caller, person: Person) -> PersonalData:
    """Export all that is stored of one person."""
    with server.read(caller, "data.export") as uow:
        scope = own_scope(caller, person)
        partition = uow.ids.partition_of(scope)
        stored = uow.memories.in_partition(partition)
        memories = uow.memories.complete(memory for memory in stored if memory.status is not Status.HIDDEN)
        data = PersonalData(
            tenant=scope.tenant,
            user=scope.user,
            memories=[shown(caller, memory, all_evidence=True) for memory in memories],
            shared=[
                shown(caller, memory, all_evidence=True).model_copy(update={"evidence": own, "events": []})
                for memory in uow.memories.citing(scope.tenant, str(scope.user))
                if memory.scope.user is None
                and (own := [piece for piece in memory.evidence if piece.user == scope.user])
            ],
            sessions=[each.session for each in uow.transcripts.in_partition(partition)],
            rejections=uow.rejections.latest(scope.tenant, partition),
        )
        if not (caller.user == scope.user or data.memories or data.shared or data.sessions):
            raise NotFound(f"Nothing is stored of user {scope.user!r} in tenant {scope.tenant!r}.")
        uow.note(scope.tenant, partition, *(memory.id for memory in (*data.memories, *data.shared)))
        return data


def import_data(server: Server, caller: Caller, request: Import) -> ImportedMemories:
    """Add memories to a person's own. Each is routed like any other, so a procedure waits for review."""
    return _import(server, caller, [(request.user, item) for item in request.memories], request)


def import_external(server: Server, caller: Caller, request: ExternalImport) -> ImportedMemories:
    """Add another system's memories, each for the user in its `scope`. What was forgotten or erased stays out."""
    if not all(item.origin for item in request.memories):
        raise Invalid("Each memory needs `imported_from`, and no `basis`.")
    return _import(
        server, caller, [(item.scope.user if item.scope else None, item) for item in request.memories], None
    )


@previewed
def _import(
    server: Server, caller: Caller, items: list[tuple[str | None, Portable]], own: Person | None
) -> ImportedMemories:
    """Store each item for its user. `own` is the person who brings back an export of their own, if one does."""
    with server.write(caller, "data.import") as uow:
        users = {own.user} if own else {user for user, _ in items}
        scopes, uow.quiet = {user: own_scope(caller, Person(user=user)) for user in users}, True
    server.checked_config()
    label([redact(item.text) for _, item in items])  # One batch is quicker than each by itself.
    drafts = [_drafted(server, caller, scopes[user], item, own is not None) for user, item in items]
    with server.write(caller, "data.import") as uow:
        if own and is_paused(uow, uow.ids.partition_of(scopes[own.user])):
            raise Conflict("Memory is paused for this user. Resume it first.")
        known = [
            _known(uow, draft, None if own else item)
            if isinstance(draft, Memory)
            else Result(outcome=Outcome.REJECTED, reason=draft)
            for draft, (_, item) in zip(drafts, items, strict=True)
        ]
        new = {at: draft for at, draft in enumerate(drafts) if isinstance(draft, Memory) and not known[at]}
        uow.embed([draft.text for draft in new.values()])
        uow.search.expect(new.values())
        return ImportedMemories(
            results=[result or store_draft(uow, new[at]) for at, result in enumerate(known)]
        )


def _known(uow: UnitOfWork, draft: Memory, external: Portable | None) -> Result | None:
    """Return the result for a draft that must stay out, or that an earlier import brought in."""
    if is_paused(uow, uow.ids.partition_of(draft.scope)):
        return Result(outcome=Outcome.REJECTED, reason=Reason.PAUSED)
    if external and was_removed(uow, draft, external.said_at):
        return Result(outcome=Outcome.REJECTED, reason=Reason.FORGOTTEN)
    # A copy of a file has a new date, which must not count as saying it again.
    for memory in uow.memories.worded(draft.scope, draft.text) if draft.imported_from else ():
        imported = any(piece.act is Act.IMPORTED and piece.wording == draft.text for piece in memory.evidence)
        ended = memory.status in _TAKEN_OUT and not memory.recorded_by  # Other metadata does not revive it.
        if memory.scope == draft.scope and (ended or (imported and draft.metadata in ({}, memory.metadata))):
            return Result(outcome=Outcome.MERGED, id=memory.id)
    return None


def _drafted(
    server: Server, caller: Caller, person: Scope, item: Portable, own: bool
) -> Memory | Reason | str:
    place = item.scope.model_dump(exclude_none=True) if item.scope else {}
    project = server.config.projects.get(place.get("project", ""), place.get("project"))
    shared = own and item.scope is not None and item.scope.user is None
    ended = item.status not in (Status.ACTIVE, Status.PENDING, Status.DEFERRED)
    if shared or ended or project == LEFT_OUT or (item.kind is Kind.EPISODE and not item.origin):
        return NOT_IMPORTED
    text = redact(item.text)
    piece = act_of(caller, Act.IMPORTED, text, person.user)
    piece.user, piece.wording, piece.private, piece.said_at = person.user, text, True, item.confirmed_at
    if item.origin:
        piece.basis, piece.author = Basis.IMPORTED, Author.TOOL
    draft = Memory(
        kind=item.kind or guess_kind(text),
        text=text,
        scope=Scope(
            tenant=person.tenant,
            user=person.user,
            project=project,
            case=place.get("case"),
            workspace=place.get("workspace"),
        ),
        evidence=[piece],
        speaker=item.speaker,
        imported_from=item.origin,
        sensitivity=item.sensitivity,
        expires_at=item.expires_at,
        held=Hold.SUGGESTED if caller.agent or item.status is not Status.ACTIVE else None,
        events=[Event(action=Act.IMPORTED, actor=str(caller.principal), text=text)],
    )
    attach(draft, item.metadata)
    routed = route(draft, policy=server.config.policy_of(person.tenant))
    if isinstance(routed, Memory):
        routed.tier = item.tier or routed.tier
    return routed
