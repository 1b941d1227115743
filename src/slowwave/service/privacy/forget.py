"""Guarantee 8 for a person's own controls: forget a memory or a session, pause and resume."""

import re
from collections.abc import Collection
from secrets import token_hex

from slowwave.errors import Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.memory import Evidence, Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Turn
from slowwave.records.work import SessionState, Tombstone, Transcript
from slowwave.rules.access import PROPOSED, allows, require
from slowwave.service import links
from slowwave.service.ingest.intake import session_id
from slowwave.service.operation import UnitOfWork
from slowwave.service.recall.exports import rewrite_exports
from slowwave.service.review.writing import writable
from slowwave.service.server import Server
from slowwave.service.tombstones import (
    TombstoneSet,
    bury,
    bury_sessions,
    citation_id,
    drop_text,
    pause_id,
    sentence_id,
)
from slowwave.store.tables import REJECTIONS, SESSIONS, TOMBSTONES, TRANSCRIPTS
from slowwave.text.sentences import normalise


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
    with server.lock:
        tombstone = server.db.get(TOMBSTONES, id)
    if tombstone and caller.request in tombstone.hashes:
        rewrite_exports(server)
        return Forgotten(forgotten=[id])
    with server.operation(caller, "forget") as uow:
        memory = uow.memory(id)
        # Its only speaker may withdraw a proposal, though it is aimed at a scope they cannot write to.
        own = caller.user and all(piece.user == caller.user for piece in memory.evidence)
        if not (own and memory.status in PROPOSED):
            writable(uow, id)
        gone = [discard(uow, memory)]
        for user in {piece.user for piece in memory.statements if piece.user}:
            speaker = Scope(tenant=memory.scope.tenant, user=user)
            pieces = [piece for piece in memory.statements if piece.user == user and piece.quote]
            # An editor who deletes a shared memory has no say over its speakers' own words.
            if allows(caller, Right.WRITE, speaker, memory.sensitivity):
                gone += forget_quotes(uow, speaker, pieces)
            else:
                for piece in pieces:
                    bury(
                        uow,
                        Tombstone(
                            id=citation_id(uow.db, speaker.tenant, piece), shelf=uow.shelf_of(speaker).id
                        ),
                    )
    rewrite_exports(server, memory.scope.tenant)
    return Forgotten(forgotten=gone)


def forget_session(server: Server, caller: Caller, request: OwnSession) -> Forgotten:
    """Delete a session's text, and every memory that rests on it alone."""
    with server.operation(caller, "forget.session") as uow:
        scope = own_scope(caller, request)
        id = session_id(uow.db, caller.tenant, str(scope.user), request.session)
        progress = uow.db.get(SESSIONS, id)
        if progress is None:
            raise NotFound(f"User {scope.user!r} has no session {request.session!r}.")
        gone = drop_session(uow, progress)
    rewrite_exports(server, caller.tenant)
    return Forgotten(forgotten=gone)


def drop_session(uow: UnitOfWork, progress: SessionState) -> list[str]:
    bury_sessions(uow, [progress])
    uow.note(progress.tenant, progress.id)
    _drop_rejections(uow, progress.shelf, progress.session)
    return drop_evidence(uow, progress)


def drop_evidence(uow: UnitOfWork, progress: SessionState, turns: Collection[str] | None = None) -> list[str]:
    """Take a session, or some of its turns, out of all evidence. Return the memories that rested on that alone."""
    gone = []
    for memory in memories_citing(uow, Scope(tenant=progress.tenant, user=progress.user)):
        kept = [
            piece
            for piece in memory.evidence
            if (piece.user, piece.session) != (progress.user, progress.session)
            or (turns is not None and piece.turn not in turns)
        ]
        if all(piece.question for piece in kept):
            gone.append(discard(uow, memory))
        elif len(kept) < len(memory.evidence):
            _blank_versions(memory, [piece for piece in memory.evidence if piece.quote and piece not in kept])
            rest_on(uow, memory, kept)
    return gone


def pause(server: Server, caller: Caller, person: Person) -> Paused:
    """Stop storing and recalling for a user. What they say meanwhile is never stored."""
    with server.operation(caller, "pause") as uow:
        scope = own_scope(caller, person)
        shelf = uow.shelf_of(scope).id
        bury(
            uow,
            uow.db.get(TOMBSTONES, pause_id(shelf))
            or Tombstone(id=pause_id(shelf), shelf=shelf, since=now()),
        )
        uow.note(caller.tenant, shelf)
    rewrite_exports(server, caller.tenant)
    return Paused(user=scope.user, paused=True)


def resume(server: Server, caller: Caller, person: Person) -> Paused:
    """End a pause."""
    with server.operation(caller, "resume") as uow:
        scope = own_scope(caller, person)
        shelf, at = uow.shelf_of(scope).id, now()
        if paused := uow.db.get(TOMBSTONES, pause_id(shelf)):
            uow.db.delete(TOMBSTONES, paused.id)
            bury(uow, Tombstone(id=pause_id(shelf, at), shelf=shelf, since=paused.since, until=at))
        uow.note(caller.tenant, shelf)
    rewrite_exports(server, caller.tenant)
    return Paused(user=scope.user, paused=False)


def own_scope(caller: Caller, person: Person) -> Scope:
    """All of one user's memory, for a caller who may write to all of it."""
    scope = Scope(tenant=caller.tenant, user=person.user or caller.user)
    require(caller, Right.WRITE, scope, Sensitivity.RESTRICTED)
    if scope.user is None:
        raise Invalid("Name the `user`.")
    return scope


def discard(uow: UnitOfWork, memory: Memory) -> str:
    """Deletes a memory. What it had replaced stays out of use."""
    links.seal(uow, memory)
    links.detach(uow, memory)
    uow.remove(memory)
    requests = [uow.caller.request] if uow.caller.request else []
    bury(uow, Tombstone(id=memory.id, shelf=uow.shelf_of(memory.scope).id, hashes=requests, until=now()))
    return memory.id


def forget_quotes(uow: UnitOfWork, speaker: Scope, pieces: list[Evidence]) -> list[str]:
    """Blank the person's quoted sentences wherever they are stored. Return the memories that go with them."""
    own = [piece for piece in pieces if piece.quote and piece.author is Author.HUMAN]
    return forget_sentences(uow, speaker, _bury_sentences(uow, speaker, own))


def forget_sentences(uow: UnitOfWork, speaker: Scope, tombstones: Collection[str]) -> list[str]:
    """Applies new sentence tombstones to what is stored, and returns the memories that go with them."""
    shelf = uow.shelf_of(speaker).id
    known = TombstoneSet(uow.db, [shelf])
    for transcript in uow.db.find(TRANSCRIPTS, "WHERE shelf = ?", shelf):
        turns = [known.scrub(shelf, transcript.id, turn, tombstones) for turn in transcript.session.turns]
        replace_turns(uow, transcript, turns)
    gone = []
    for other in (memory for memory in memories_citing(uow, speaker) if memory.status is not Status.HIDDEN):
        own = (piece for piece in other.evidence if piece.user == speaker.user)
        cited = [piece for piece in own if sentence_id(uow.db, shelf, piece.quote) in tombstones]
        # Another memory may rest on the same sentence. It keeps its own text, unless that is the sentence.
        if not other.approved and any(_holds(other.text, piece) for piece in cited):
            gone.append(discard(uow, other))
        elif cited:
            other.evidence = [_blanked(piece) if piece in cited else piece for piece in other.evidence]
            _blank_versions(other, cited)
            uow.save(other)
    return gone


def _blank_versions(memory: Memory, pieces: list[Evidence]) -> None:
    """An earlier version in the timeline may be the very sentence that is forgotten."""
    for event in memory.events:
        if event.text and any(_holds(event.text, piece) or event.text == piece.wording for piece in pieces):
            event.text = None


def replace_turns(uow: UnitOfWork, transcript: Transcript, turns: list[Turn]) -> None:
    """Stores turns with words taken out, and voids all else that was made of the old ones."""
    if turns == transcript.session.turns:
        return
    drop_text(uow, transcript.id, transcript.shelf)
    transcript.session.turns, transcript.pending = turns, {}
    uow.db.put(TRANSCRIPTS, transcript)
    if progress := uow.db.get(SESSIONS, transcript.id):
        progress.scrubbed, progress.revision = True, token_hex(4)
        uow.db.put(SESSIONS, progress)
    _drop_rejections(uow, transcript.shelf, transcript.session.id)


def rest_on(uow: UnitOfWork, memory: Memory, evidence: list[Evidence]) -> None:
    """The text must not go on being the wording of evidence that has gone."""
    memory.evidence = evidence
    wordings = [piece.wording for piece in memory.statements if piece.wording]
    if memory.extracted and wordings and memory.text not in wordings:
        memory.text, memory.version = wordings[0], memory.version + 1
        uow.index(memory)
    links.refresh(uow, memory)


def _bury_sentences(uow: UnitOfWork, speaker: Scope, pieces: list[Evidence]) -> set[str]:
    shelf, ids = uow.shelf_of(speaker).id, set()
    for piece in pieces:
        ids.add(id := sentence_id(uow.db, shelf, piece.quote))
        earlier = uow.db.get(TOMBSTONES, id)
        hashes = set(earlier.hashes if earlier else ())
        if piece.session:
            hashes.add(session_id(uow.db, speaker.tenant, str(speaker.user), piece.session))
        bury(uow, Tombstone(id=id, shelf=shelf, hashes=sorted(hashes), until=now()))
    return ids


def _holds(text: str, piece: Evidence) -> bool:
    """Whether the piece's sentence stands in the text, and not merely inside longer words."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(normalise(piece.quote))}(?![a-z0-9])", normalise(text)))


def _blanked(piece: Evidence) -> Evidence:
    return piece.model_copy(
        update={"quote": "", "wording": "" if _holds(piece.wording, piece) else piece.wording}
    )


def memories_citing(uow: UnitOfWork, speaker: Scope) -> list[Memory]:
    """The memories that can cite a user: their own, and the tenant's shared ones."""
    shelves = {uow.shelf_of(speaker).id, uow.db.tenant(speaker.tenant)}
    return [memory for shelf in shelves for memory in uow.shelf(shelf).memories.values()]


def _drop_rejections(uow: UnitOfWork, shelf: str, session: str) -> None:
    for rejection in uow.db.find(REJECTIONS, "WHERE shelf = ?", shelf):
        if rejection.candidate.session == session:
            uow.db.delete(REJECTIONS, rejection.id)
