"""A person's own data, to take away and to bring back."""

from typing import Literal

from pydantic import Field

from slowwave.errors import Conflict, NotFound
from slowwave.records.access import Caller
from slowwave.records.base import Record, Time, now
from slowwave.records.candidate import Outcome, Reason, Result
from slowwave.records.memory import Act, Event, Hold, Kind, Memory, Status
from slowwave.records.portable import MAX_IMPORTED, Portable
from slowwave.records.scope import Scope
from slowwave.records.session import Session
from slowwave.records.work import Rejection
from slowwave.rules.routing import guess_kind, route
from slowwave.service.privacy.forget import Person, own_scope
from slowwave.service.publish.reconcile import store_draft
from slowwave.service.review.writing import act_of
from slowwave.service.server import Server, previewed
from slowwave.service.tombstones import is_paused
from slowwave.service.views import shown
from slowwave.text.redaction import redact

NOT_IMPORTED = "not_importable"
"""The reason given for an episode, a shared memory, or one that was out of use."""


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


@previewed
def import_data(server: Server, caller: Caller, request: Import) -> ImportedMemories:
    """Add memories to a person's own. Each is routed like any other, so a procedure waits for review."""
    with server.write(caller, "data.import") as uow:
        scope, uow.quiet = own_scope(caller, request), True
    server.checked_config()
    drafts = [_drafted(server, caller, scope, item) for item in request.memories]
    with server.write(caller, "data.import") as uow:
        uow.embed([draft.text for draft in drafts if isinstance(draft, Memory)])
        if is_paused(uow, uow.ids.partition_of(scope)):
            raise Conflict("Memory is paused for this user. Resume it first.")
        return ImportedMemories(
            results=[
                store_draft(uow, draft)
                if isinstance(draft, Memory)
                else Result(outcome=Outcome.REJECTED, reason=draft)
                for draft in drafts
            ]
        )


def _drafted(server: Server, caller: Caller, person: Scope, item: Portable) -> Memory | Reason | str:
    place = item.scope.model_dump(exclude_none=True) if item.scope else {}
    shared = item.scope is not None and item.scope.user is None
    if (
        shared
        or item.kind is Kind.EPISODE
        or item.status not in (Status.ACTIVE, Status.PENDING, Status.DEFERRED)
    ):
        return NOT_IMPORTED
    text, project = redact(item.text), place.get("project")
    piece = act_of(caller, Act.IMPORTED, text, person.user)
    piece.user, piece.wording, piece.private, piece.said_at = person.user, text, True, item.confirmed_at
    draft = Memory(
        kind=item.kind or guess_kind(text),
        text=text,
        scope=Scope(
            tenant=person.tenant,
            user=person.user,
            project=server.config.projects.get(project or "", project),
            case=place.get("case"),
            workspace=place.get("workspace"),
        ),
        evidence=[piece],
        speaker=item.speaker,
        sensitivity=item.sensitivity,
        expires_at=item.expires_at,
        held=Hold.SUGGESTED if caller.agent or item.status is not Status.ACTIVE else None,
        events=[Event(action=Act.IMPORTED, actor=str(caller.principal), text=text)],
    )
    routed = route(draft, policy=server.config.policy_of(draft.scope.tenant))
    if isinstance(routed, Memory):
        routed.tier = item.tier or routed.tier
    return routed
