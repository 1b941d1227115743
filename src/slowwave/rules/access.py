"""Who may do what. `allows` decides for every interface; the default is deny."""

from collections.abc import Collection
from datetime import datetime

from slowwave.errors import Denied
from slowwave.records.access import Caller, Grant, PrincipalKind, Right, Role
from slowwave.records.base import now
from slowwave.records.memory import Act, Event, Evidence, Memory, Sensitivity, Status
from slowwave.records.scope import Level, Scope

_READING = {Right.LIST, Right.RECALL}
_RIGHTS = {
    Role.VIEWER: {Right.LIST},
    Role.USER: _READING,
    Role.EDITOR: _READING | {Right.WRITE, Right.REVIEW},
    Role.ADMIN: _READING | {Right.WRITE, Right.REVIEW, Right.GRANT},
    Role.RECORDER: {Right.RECORD},
}
PROPOSED = frozenset({Status.PENDING, Status.DEFERRED, Status.REJECTED, Status.TENTATIVE})


def allows(
    caller: Caller,
    right: Right,
    scope: Scope,
    sensitivity: Sensitivity = Sensitivity.PUBLIC,
    heard_by: Collection[str | None] = (),
) -> bool:
    """Return whether the caller has a right in a scope. `heard_by` names the agents that the user told the thing."""
    kind = caller.principal.kind
    if kind is PrincipalKind.OPERATOR:
        return True
    if kind is PrincipalKind.WORKER:
        return right is Right.WORK
    if scope.tenant != caller.tenant or (caller.agent and right in (Right.REVIEW, Right.GRANT)):
        return False
    return _by_key(caller, right, scope, sensitivity, heard_by) or any(
        grant_gives(grant, right, scope, sensitivity, now()) for grant in caller.grants
    )


def _by_key(
    caller: Caller, right: Right, scope: Scope, sensitivity: Sensitivity, heard_by: Collection[str | None]
) -> bool:
    readable = right in _READING and sensitivity.rank <= caller.ceiling.rank
    if caller.user:
        if scope.user == caller.user:
            return right in (*_READING, Right.WRITE, Right.REPORT)
        return readable and scope.level is Level.ORGANIZATION
    if caller.agent and scope.agent in (None, caller.agent):
        told = right in _READING and scope.user is not None and caller.agent in heard_by
        return readable or told or right is Right.REPORT
    return False


def grant_gives(grant: Grant, right: Right, scope: Scope, sensitivity: Sensitivity, at: datetime) -> bool:
    # Proposals start in the speaker's own scope, so reviewing reaches there from the scope around it.
    reaches = scope.user is None or grant.scope.user is not None or grant.private or right is Right.REVIEW
    return (
        reaches
        and right in _RIGHTS[grant.role]
        and grant.scope.covers(scope)
        and sensitivity.rank <= grant.ceiling.rank
        and (grant.expires_at is None or at < grant.expires_at)
    )


def require(
    caller: Caller, right: Right, scope: Scope | None = None, sensitivity: Sensitivity = Sensitivity.PUBLIC
) -> None:
    scope = scope or caller.organization
    if not allows(caller, right, scope, sensitivity):
        raise Denied(f"{caller.principal} has no right to {right} in {scope}.")


def require_review(caller: Caller, memory: Memory) -> None:
    if not may(caller, Right.REVIEW, memory):
        raise Denied(f"{caller.principal} has no right to review this in {memory.scope}.")


def require_list_access(caller: Caller) -> None:
    """Refuse a caller who may list nothing at all, so that they get an error and not an empty list."""
    granted = any(allows(caller, Right.LIST, grant.scope) for grant in caller.grants)
    if not granted:
        require(caller, Right.LIST)


def reviews_somewhere(caller: Caller) -> bool:
    scopes = (caller.organization, *(grant.scope for grant in caller.grants))
    return any(allows(caller, Right.REVIEW, scope) for scope in scopes)


def may_delegate(caller: Caller, grant: Grant) -> bool:
    """Return whether the caller may give a grant, which must be no wider, higher or longer than their own."""
    if not allows(caller, Right.GRANT, grant.scope, grant.ceiling):
        return False
    return allows(caller, Right.OPERATE, grant.scope) or any(
        grant_gives(own, Right.GRANT, grant.scope, grant.ceiling, now())
        and (own.private or own.scope.user is not None or not grant.private)
        and (own.expires_at is None or (grant.expires_at is not None and grant.expires_at <= own.expires_at))
        for own in caller.grants
    )


def may(caller: Caller, right: Right, memory: Memory) -> bool:
    if right is Right.REVIEW and memory.scope.user:
        grants = [
            grant for grant in caller.grants if grant.private or grant.scope.user or not memory.personal
        ]
        said_in = memory.scope.model_copy(update={"team": memory.session_team})
        return allows(caller.model_copy(update={"grants": grants}), right, said_in, memory.clearance)
    return allows(caller, right, memory.scope, memory.clearance) or bool(
        caller.agent and allows(caller, right, memory.scope, memory.clearance, agents_told(memory))
    )


def agents_told(memory: Memory) -> set[str | None]:
    """Return the agents that heard the memory in words as sensitive as those behind its text."""

    def rank(piece: Evidence) -> int:
        return (piece.sensitivity or memory.clearance).rank

    needed = min(map(rank, _sources(memory, memory.text)), default=0)
    return {piece.agent for piece in memory.evidence if rank(piece) >= needed}


def may_see(caller: Caller, memory: Memory) -> bool:
    """Return whether a memory exists for the caller. A proposal does only for its reviewers and its speaker."""
    if memory.status is Status.HIDDEN:
        return not caller.agent and allows(caller, Right.WRITE, memory.scope, Sensitivity.RESTRICTED)
    if memory.status in PROPOSED:
        own = caller.user is not None and any(piece.user == caller.user for piece in memory.evidence)
        return (own and memory.scope.tenant == caller.tenant) or may(caller, Right.REVIEW, memory)
    return may(caller, Right.LIST, memory) or (memory.approved and may(caller, Right.REVIEW, memory))


def may_read(caller: Caller, memory: Memory) -> bool:
    """Return whether a read may show a memory. A hidden one appears only in its person's list of those."""
    return memory.status is not Status.HIDDEN and may_see(caller, memory)


def may_change(caller: Caller, memory: Memory) -> bool:
    """Return whether the caller may change a memory: as its writer or, once approved, as its reviewer."""
    return may(caller, Right.WRITE, memory) or (memory.approved and may(caller, Right.REVIEW, memory))


def may_quote(caller: Caller, memory: Memory, piece: Evidence) -> bool:
    """Return whether someone who sees a memory may also read this piece of its evidence."""
    if not _within_ceiling(caller, memory, piece):
        return False
    if piece.user is None or piece.user == memory.scope.user:
        return True
    speaker = memory.scope.model_copy(update={"user": piece.user})
    if not caller.agent and allows(caller, Right.LIST, speaker, memory.clearance):
        return True
    return not piece.private and may(caller, Right.REVIEW, memory)


def _within_ceiling(caller: Caller, memory: Memory, piece: Evidence) -> bool:
    """Return whether the caller reaches a quote's own level, or said or heard it."""
    if piece.quote == memory.text or (caller.user and caller.user == piece.user):
        return True
    rated = piece.sensitivity if piece.sensitivity is not Sensitivity.INTERNAL else None
    level = max(memory.clearance, rated or memory.clearance, key=lambda each: each.rank)
    if caller.agent:
        return allows(caller, Right.LIST, memory.scope, level, [piece.agent])
    if level is memory.clearance:
        return True
    raised = memory.model_copy(update={"sensitivity": level})
    return may(caller, Right.LIST, raised) or may(caller, Right.REVIEW, raised)


def may_read_version(caller: Caller, memory: Memory, event: Event) -> bool:
    """Return whether the caller may read the text of an earlier version, which is as private as its source."""
    if event.text in (None, memory.text):
        return True
    sources = _sources(memory, event.text) or memory.evidence
    check = _within_ceiling if event in published_versions(memory) else may_quote
    return all(check(caller, memory, piece) for piece in sources)


def published_versions(memory: Memory) -> list[Event]:
    """Return the events that set a text, oldest first, less the wordings that a reviewer edited before approving."""
    approval = max((at for at, event in enumerate(memory.events) if event.action == "approved"), default=0)
    drafts = [event for event in memory.events[:approval] if event.text or event.action == Act.EDITED]
    return drafts[-1:] + [event for event in memory.events[approval:] if event.text]


def _sources(memory: Memory, text: str | None) -> list[Evidence]:
    return [piece for piece in memory.evidence if not piece.question and text in (piece.wording, piece.quote)]


def as_seen_by(caller: Caller, memory: Memory) -> Memory:
    """Return a copy without the quotes and earlier versions that the caller may not read."""
    evidence = [
        piece
        if may_quote(caller, memory, piece)
        else Evidence(act=piece.act, quote="", said_at=piece.said_at, recorded_at=piece.recorded_at)
        for piece in memory.evidence
    ]
    trusted = memory.scope.user is not None or may(caller, Right.REVIEW, memory)
    events = [
        event if may_read_version(caller, memory, event) else event.model_copy(update={"text": None})
        for event in (memory.events if trusted else ())
    ]
    return memory.model_copy(update={"evidence": evidence, "events": events, "links": list(memory.links)})
