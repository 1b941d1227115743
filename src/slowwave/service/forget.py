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
from slowwave.records.work import Progress, Tombstone, Transcript
from slowwave.rules.access import PROPOSED, allows, require
from slowwave.service import links
from slowwave.service.exports import rewrite_exports
from slowwave.service.intake import session_id
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.tombstones import (
    Graveyard,
    bury,
    bury_sessions,
    citation_id,
    drop_text,
    pause_id,
    sentence_id,
)
from slowwave.service.writing import writable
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


def forget(owner: Owner, caller: Caller, id: str) -> Forgotten:
    """Delete a memory, and blank the sentences that it came from in the stored sessions."""
    with owner.lock:
        stone = owner.db.get(TOMBSTONES, id)
    if stone and caller.request in stone.hashes:
        rewrite_exports(owner)
        return Forgotten(forgotten=[id])
    with owner.operation(caller, "forget") as op:
        memory = op.memory(id)
        # Its only speaker may withdraw a proposal, though it is aimed at a scope they cannot write to.
        own = caller.user and all(piece.user == caller.user for piece in memory.evidence)
        if not (own and memory.status in PROPOSED):
            writable(op, id)
        gone = [discard(op, memory)]
        for user in {piece.user for piece in memory.statements if piece.user}:
            speaker = Scope(tenant=memory.scope.tenant, user=user)
            pieces = [piece for piece in memory.statements if piece.user == user and piece.quote]
            # An editor who deletes a shared memory has no say over its speakers' own words.
            if allows(caller, Right.WRITE, speaker, memory.sensitivity):
                gone += forget_quotes(op, speaker, pieces)
            else:
                for piece in pieces:
                    bury(
                        op,
                        Tombstone(
                            id=citation_id(op.db, speaker.tenant, piece), shelf=op.shelf_of(speaker).id
                        ),
                    )
    rewrite_exports(owner, memory.scope.tenant)
    return Forgotten(forgotten=gone)


def forget_session(owner: Owner, caller: Caller, request: OwnSession) -> Forgotten:
    """Delete a session's text, and every memory that rests on it alone."""
    with owner.operation(caller, "forget.session") as op:
        scope = own_scope(caller, request)
        id = session_id(op.db, caller.tenant, str(scope.user), request.session)
        progress = op.db.get(SESSIONS, id)
        if progress is None:
            raise NotFound(f"User {scope.user!r} has no session {request.session!r}.")
        gone = drop_session(op, progress)
    rewrite_exports(owner, caller.tenant)
    return Forgotten(forgotten=gone)


def drop_session(op: Operation, progress: Progress) -> list[str]:
    bury_sessions(op, [progress])
    op.note(progress.tenant, progress.id)
    _drop_rejections(op, progress.shelf, progress.session)
    return drop_evidence(op, progress)


def drop_evidence(op: Operation, progress: Progress, turns: Collection[str] | None = None) -> list[str]:
    """Take a session, or some of its turns, out of all evidence. Return the memories that rested on that alone."""
    gone = []
    for memory in memories_citing(op, Scope(tenant=progress.tenant, user=progress.user)):
        kept = [
            piece
            for piece in memory.evidence
            if (piece.user, piece.session) != (progress.user, progress.session)
            or (turns is not None and piece.turn not in turns)
        ]
        if all(piece.question for piece in kept):
            gone.append(discard(op, memory))
        elif len(kept) < len(memory.evidence):
            _blank_versions(memory, [piece for piece in memory.evidence if piece.quote and piece not in kept])
            rest_on(op, memory, kept)
    return gone


def pause(owner: Owner, caller: Caller, person: Person) -> Paused:
    """Stop storing and recalling for a user. What they say meanwhile is never stored."""
    with owner.operation(caller, "pause") as op:
        scope = own_scope(caller, person)
        shelf = op.shelf_of(scope).id
        bury(
            op,
            op.db.get(TOMBSTONES, pause_id(shelf)) or Tombstone(id=pause_id(shelf), shelf=shelf, since=now()),
        )
        op.note(caller.tenant, shelf)
    rewrite_exports(owner, caller.tenant)
    return Paused(user=scope.user, paused=True)


def resume(owner: Owner, caller: Caller, person: Person) -> Paused:
    """End a pause."""
    with owner.operation(caller, "resume") as op:
        scope = own_scope(caller, person)
        shelf, at = op.shelf_of(scope).id, now()
        if paused := op.db.get(TOMBSTONES, pause_id(shelf)):
            op.db.delete(TOMBSTONES, paused.id)
            bury(op, Tombstone(id=pause_id(shelf, at), shelf=shelf, since=paused.since, until=at))
        op.note(caller.tenant, shelf)
    rewrite_exports(owner, caller.tenant)
    return Paused(user=scope.user, paused=False)


def own_scope(caller: Caller, person: Person) -> Scope:
    """All of one user's memory, for a caller who may write to all of it."""
    scope = Scope(tenant=caller.tenant, user=person.user or caller.user)
    require(caller, Right.WRITE, scope, Sensitivity.RESTRICTED)
    if scope.user is None:
        raise Invalid("Name the `user`.")
    return scope


def discard(op: Operation, memory: Memory) -> str:
    """Deletes a memory. What it had replaced stays out of use."""
    links.seal(op, memory)
    links.detach(op, memory)
    op.remove(memory)
    requests = [op.caller.request] if op.caller.request else []
    bury(op, Tombstone(id=memory.id, shelf=op.shelf_of(memory.scope).id, hashes=requests, until=now()))
    return memory.id


def forget_quotes(op: Operation, speaker: Scope, pieces: list[Evidence]) -> list[str]:
    """Blank the person's quoted sentences wherever they are stored. Return the memories that go with them."""
    own = [piece for piece in pieces if piece.quote and piece.author is Author.HUMAN]
    return forget_sentences(op, speaker, _bury_sentences(op, speaker, own))


def forget_sentences(op: Operation, speaker: Scope, stones: Collection[str]) -> list[str]:
    """Applies new sentence tombstones to what is stored, and returns the memories that go with them."""
    shelf = op.shelf_of(speaker).id
    graveyard = Graveyard(op.db, [shelf])
    for transcript in op.db.find(TRANSCRIPTS, "WHERE shelf = ?", shelf):
        turns = [graveyard.scrub(shelf, transcript.id, turn, stones) for turn in transcript.session.turns]
        replace_turns(op, transcript, turns)
    gone = []
    for other in (memory for memory in memories_citing(op, speaker) if memory.status is not Status.HIDDEN):
        own = (piece for piece in other.evidence if piece.user == speaker.user)
        cited = [piece for piece in own if sentence_id(op.db, shelf, piece.quote) in stones]
        # Another memory may rest on the same sentence. It keeps its own text, unless that is the sentence.
        if not other.approved and any(_holds(other.text, piece) for piece in cited):
            gone.append(discard(op, other))
        elif cited:
            other.evidence = [_blanked(piece) if piece in cited else piece for piece in other.evidence]
            _blank_versions(other, cited)
            op.save(other)
    return gone


def _blank_versions(memory: Memory, pieces: list[Evidence]) -> None:
    """An earlier version in the timeline may be the very sentence that is forgotten."""
    for event in memory.events:
        if event.text and any(_holds(event.text, piece) or event.text == piece.wording for piece in pieces):
            event.text = None


def replace_turns(op: Operation, transcript: Transcript, turns: list[Turn]) -> None:
    """Stores turns with words taken out, and voids all else that was made of the old ones."""
    if turns == transcript.session.turns:
        return
    drop_text(op, transcript.id, transcript.shelf)
    transcript.session.turns, transcript.pending = turns, {}
    op.db.put(TRANSCRIPTS, transcript)
    if progress := op.db.get(SESSIONS, transcript.id):
        progress.scrubbed, progress.revision = True, token_hex(4)
        op.db.put(SESSIONS, progress)
    _drop_rejections(op, transcript.shelf, transcript.session.id)


def rest_on(op: Operation, memory: Memory, evidence: list[Evidence]) -> None:
    """The text must not go on being the wording of evidence that has gone."""
    memory.evidence = evidence
    wordings = [piece.wording for piece in memory.statements if piece.wording]
    if memory.extracted and wordings and memory.text not in wordings:
        memory.text, memory.version = wordings[0], memory.version + 1
        op.index(memory)
    links.refresh(op, memory)


def _bury_sentences(op: Operation, speaker: Scope, pieces: list[Evidence]) -> set[str]:
    shelf, ids = op.shelf_of(speaker).id, set()
    for piece in pieces:
        ids.add(id := sentence_id(op.db, shelf, piece.quote))
        earlier = op.db.get(TOMBSTONES, id)
        hashes = set(earlier.hashes if earlier else ())
        if piece.session:
            hashes.add(session_id(op.db, speaker.tenant, str(speaker.user), piece.session))
        bury(op, Tombstone(id=id, shelf=shelf, hashes=sorted(hashes), until=now()))
    return ids


def _holds(text: str, piece: Evidence) -> bool:
    """Whether the piece's sentence stands in the text, and not merely inside longer words."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(normalise(piece.quote))}(?![a-z0-9])", normalise(text)))


def _blanked(piece: Evidence) -> Evidence:
    return piece.model_copy(
        update={"quote": "", "wording": "" if _holds(piece.wording, piece) else piece.wording}
    )


def memories_citing(op: Operation, speaker: Scope) -> list[Memory]:
    """The memories that can cite a user: their own, and the tenant's shared ones."""
    shelves = {op.shelf_of(speaker).id, op.db.tenant(speaker.tenant)}
    return [memory for shelf in shelves for memory in op.shelf(shelf).memories.values()]


def _drop_rejections(op: Operation, shelf: str, session: str) -> None:
    for rejection in op.db.find(REJECTIONS, "WHERE shelf = ?", shelf):
        if rejection.candidate.session == session:
            op.db.delete(REJECTIONS, rejection.id)
