"""Guarantee 8 for a person's own controls: forget a memory or a session, pause and resume."""

from slowwave.errors import Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.memory import Sensitivity
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.rules.access import PROPOSED, allows, require
from slowwave.service.recall.exports import rewrite_exports
from slowwave.service.removal import discard, drop_session, forget_quotes
from slowwave.service.review.writing import writable
from slowwave.service.server import Server
from slowwave.service.tombstones import (
    citation_id,
    pause_id,
)
from slowwave.service.views import visible


class Forgotten(Record):
    forgotten: list[str]
    """The ids of the memories that are gone."""


class Person(Strict):
    user: Name | None = None


class OwnSession(Person):
    session: Name


class Paused(Record):
    user: str
    paused: bool


def forget(server: Server, caller: Caller, id: str) -> Forgotten:
    """Delete a memory, and blank the sentences that it came from in the stored sessions."""
    with server.read() as uow:
        tombstone = uow.tombstones.get(id)
    if tombstone and caller.request in tombstone.hashes:
        rewrite_exports(server)
        return Forgotten(forgotten=[id])
    with server.write(caller, "forget") as uow:
        memory = visible(uow, id, hidden=True)
        # Its only speaker may withdraw a proposal, though it is aimed at a scope they cannot write to.
        own = caller.user and all(piece.user == caller.user for piece in memory.evidence)
        if not (own and memory.status in PROPOSED):
            writable(uow, id)
        gone, evidence = [], memory.evidence
        for user in {piece.user for piece in evidence if piece.user}:
            speaker = Scope(tenant=memory.scope.tenant, user=user)
            pieces = [piece for piece in evidence if piece.user == user and piece.quote]
            # An editor who deletes a shared memory has no say over its speakers' own words.
            if allows(caller, Right.WRITE, speaker, memory.sensitivity):
                gone += forget_quotes(uow, speaker, pieces)
            else:
                for piece in pieces:
                    uow.tombstones.put(
                        Tombstone(
                            id=citation_id(uow.ids, speaker.tenant, piece),
                            partition=uow.ids.partition_of(speaker),
                        ),
                    )
        if memory.id not in gone:
            discard(uow, memory)
    rewrite_exports(server, memory.scope.tenant)
    return Forgotten(forgotten=list(dict.fromkeys([memory.id, *gone])))


def forget_session(server: Server, caller: Caller, request: OwnSession) -> Forgotten:
    """Delete a session's text, and every memory that rests on it alone."""
    with server.write(caller, "forget.session") as uow:
        scope = own_scope(caller, request)
        id = uow.ids.session(caller.tenant, str(scope.user), request.session)
        state = uow.sessions.get(id)
        if state is None:
            raise NotFound(f"User {scope.user!r} has no session {request.session!r}.")
        gone = drop_session(uow, state)
    rewrite_exports(server, caller.tenant)
    return Forgotten(forgotten=gone)


def pause(server: Server, caller: Caller, person: Person) -> Paused:
    """Stop storing and recalling for a user. What they say meanwhile is never stored."""
    with server.write(caller, "pause") as uow:
        scope = own_scope(caller, person)
        partition = uow.ids.partition_of(scope)
        uow.tombstones.put(
            uow.tombstones.get(pause_id(partition))
            or Tombstone(id=pause_id(partition), partition=partition, since=now()),
        )
        uow.note(caller.tenant, partition)
    rewrite_exports(server, caller.tenant)
    return Paused(user=scope.user, paused=True)


def resume(server: Server, caller: Caller, person: Person) -> Paused:
    """End a pause."""
    with server.write(caller, "resume") as uow:
        scope = own_scope(caller, person)
        partition, at = uow.ids.partition_of(scope), now()
        if paused := uow.tombstones.get(pause_id(partition)):
            uow.tombstones.delete(paused.id)
            uow.tombstones.put(
                Tombstone(id=pause_id(partition, at), partition=partition, since=paused.since, until=at)
            )
        uow.note(caller.tenant, partition)
    rewrite_exports(server, caller.tenant)
    return Paused(user=scope.user, paused=False)


def own_scope(caller: Caller, person: Person) -> Scope:
    """Return the scope of all of one user's memory, for a caller who may write to all of it."""
    scope = Scope(tenant=caller.tenant, user=person.user or caller.user)
    require(caller, Right.WRITE, scope, Sensitivity.RESTRICTED)
    if scope.user is None:
        raise Invalid("Name the `user`.")
    return scope
