"""What a backend records under its own key: an outcome or a fact that is nobody's words."""

from pydantic import Field

from slowwave.errors import Conflict, Denied
from slowwave.records.access import Caller, Right
from slowwave.records.base import Strict, Time, now
from slowwave.records.candidate import Outcome, Reason, Result
from slowwave.records.extraction import Verdict
from slowwave.records.memory import Act, Basis, Event, Evidence, Kind, Memory, Sensitivity, Status
from slowwave.records.metadata import BoundedMetadata, tags
from slowwave.records.scope import Scope
from slowwave.records.session import Author
from slowwave.rules.access import PROPOSED, allows
from slowwave.rules.metadata import attach
from slowwave.rules.routing import route
from slowwave.rules.timeline import said_by
from slowwave.service.events import was_done
from slowwave.service.publish.reconcile import link_and_save
from slowwave.service.review.writing import Place, Text
from slowwave.service.server import Server
from slowwave.service.tombstones import is_paused, was_removed
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact


class Recording(Place, Strict):
    text: Text
    kind: Kind = Kind.FACT
    """An outcome is an `episode`. An instruction becomes a procedure, whatever this says."""
    metadata: BoundedMetadata = Field(default_factory=dict)
    """Up to 32 keys and 4,096 bytes. A value is a string, a number, a boolean or a list of those."""
    at: Time | None = None
    """When it happened or became true. Default: now."""
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    """The least that it gets. The classifiers may raise it."""
    expires_at: Time | None = None
    replaces: str | None = None
    """The id of an earlier record of the caller's in the same scope, which this one supersedes."""


def record(server: Server, caller: Caller, recording: Recording) -> Result:
    """Record an outcome or a fact in the caller's own name. It takes a `recorder` grant. A repeat adds nothing."""
    scope = recording.resolve(caller.tenant, caller.user, server.checked_config().projects)
    with server.read(caller, "record") as uow:
        uow.quiet = True
        if not allows(caller, Right.RECORD, scope):
            raise Denied(
                f"{caller.principal} has no right to record in {scope}. "
                "That takes a `recorder` grant, which must be private to reach a user's own memory."
            )
        draft = _drafted(server, caller, recording, scope)
    with server.write(caller, "record") as uow:
        if isinstance(draft, Reason):
            return Result(outcome=Outcome.REJECTED, reason=draft)
        if scope.user and is_paused(uow, uow.ids.partition_of(scope)):
            raise Conflict("Memory is paused for this user. Resume it first.")
        if was_removed(uow, draft):
            return Result(outcome=Outcome.REJECTED, reason=Reason.FORGOTTEN)
        if not (stored := _stored(uow, draft)):
            earlier = [_replaced(uow, draft, recording.replaces)] if recording.replaces else []
            uow.memories.save(stored := draft)
            link_and_save(uow, draft, [(memory, Verdict.CONFLICT) for memory in earlier])
        uow.note(scope.tenant, stored.id)
        if stored.status is Status.REJECTED:
            return Result(outcome=Outcome.REJECTED, reason=Reason.ALREADY_REJECTED, id=stored.id)
        if stored.status in PROPOSED:
            return Result(outcome=Outcome.QUEUED, reason=stored.held, id=stored.id)
        first = stored is draft or was_done(caller, stored)
        return Result(outcome=Outcome.PUBLISHED if first else Outcome.MERGED, id=stored.id)


def _drafted(server: Server, caller: Caller, recording: Recording, scope: Scope) -> Memory | Reason:
    text, actor = redact(recording.text), str(caller.principal)
    # The id follows from what was sent, so a repeat finds its record, or the tombstone of that.
    sent = recording.model_dump_json(include={"text", "user", "at", "replaces"})
    id = server.ids.digest("record", actor, server.ids.scope(scope), sent, *tags(recording.metadata))[:12]
    piece = Evidence(
        act=Act.RECORDED,
        basis=Basis.RECORDED,
        author=Author.TOOL,
        user=recording.user or scope.user,
        agent=caller.agent,
        turn=id,
        quote=text,
        wording=text,
        private=scope.user is not None,
        said_at=min(recording.at or now(), now()),
    )
    draft = Memory(
        id=id,
        kind=recording.kind,
        text=text,
        scope=scope,
        evidence=[piece],
        recorded_by=actor,
        sensitivity=recording.sensitivity,
        expires_at=recording.expires_at,
        events=[Event(action=Act.RECORDED, actor=actor, text=text, request=caller.request)],
    )
    attach(draft, recording.metadata)

    def routed(kind: Kind) -> Memory | Reason:
        draft.kind = kind
        return route(
            draft,
            policy=server.config.policy_of(caller.tenant),
            is_editor=lambda at: allows(caller, Right.WRITE, at),
        )

    # An episode with a doubtful label would be left unverified, where no reviewer sees it.
    found = routed(recording.kind)
    return routed(Kind.FACT) if isinstance(found, Memory) and found.status is Status.UNVERIFIED else found


def _stored(uow: UnitOfWork, draft: Memory) -> Memory | None:
    """Return the record that an earlier request with the same content, or the same Idempotency-Key, made."""
    alike = (
        memory for memory in uow.memories.worded(draft.scope, draft.text) if was_done(uow.caller, memory)
    )
    same = (memory for memory in alike if (memory.scope, memory.metadata) == (draft.scope, draft.metadata))
    return uow.memories.get(draft.id) or next(same, None)


def _replaced(uow: UnitOfWork, draft: Memory, id: str) -> Memory:
    earlier = uow.memories.get(id)
    if not earlier or (earlier.recorded_by, earlier.scope) != (draft.recorded_by, draft.scope):
        raise Conflict(f"{draft.recorded_by} has no record {id!r} in {draft.scope}.")
    if said_by(draft.evidence[0]) <= said_by(earlier.evidence[0]):
        raise Conflict("What is later wins, so `at` must lie after that of the record to be replaced.")
    return earlier
