"""Guarantee 8 for a person's own controls: forget a memory or a session, pause and resume."""

from collections.abc import Collection
from secrets import token_hex

from slowwave.errors import Invalid, NotFound
from slowwave.records.access import Caller, Right
from slowwave.records.base import Name, Record, Strict, now
from slowwave.records.memory import Evidence, Memory, Sensitivity
from slowwave.records.scope import Scope
from slowwave.records.work import Progress, Tombstone
from slowwave.rules.access import PROPOSED, allows, require
from slowwave.rules.sentences import normalise
from slowwave.service import links
from slowwave.service.intake import session_id
from slowwave.service.operation import Operation
from slowwave.service.owner import Owner
from slowwave.service.tombstones import Graveyard, bury, pause_id, sentence_id
from slowwave.service.writing import writable
from slowwave.store.tables import REJECTIONS, SESSIONS, TOMBSTONES, TRANSCRIPTS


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
    with owner.operation(caller, "forget") as op:
        memory = op.memory(id)
        # Its only speaker may withdraw a proposal, though it is aimed at a scope they cannot write to.
        own = caller.user and all(piece.user == caller.user for piece in memory.evidence)
        if not (own and memory.status in PROPOSED):
            writable(op, id)
        gone = [discard(op, memory)]
        for user in {piece.user for piece in memory.statements if piece.user and piece.session}:
            speaker = Scope(tenant=memory.scope.tenant, user=user)
            pieces = [piece for piece in memory.statements if piece.user == user and piece.session]
            # An editor who deletes a shared memory has no say over its speakers' own words.
            if allows(caller, Right.WRITE, speaker, memory.sensitivity):
                gone += _forget_sentences(op, speaker, pieces)
        return Forgotten(forgotten=gone)


def forget_session(owner: Owner, caller: Caller, request: OwnSession) -> Forgotten:
    """Delete a session's text, and every memory that rests on it alone."""
    with owner.operation(caller, "forget.session") as op:
        scope = own_scope(caller, request)
        id = session_id(op.db, caller.tenant, str(scope.user), request.session)
        progress = op.db.get(SESSIONS, id)
        if progress is None:
            raise NotFound(f"User {scope.user!r} has no session {request.session!r}.")
        return Forgotten(forgotten=drop_session(op, progress))


def drop_session(op: Operation, progress: Progress) -> list[str]:
    earlier = op.db.get(TOMBSTONES, progress.id)
    hashes = list(dict.fromkeys([*(earlier.hashes if earlier else []), *progress.seen]))
    bury(op, Tombstone(id=progress.id, shelf=progress.shelf, hashes=hashes))
    op.db.delete(SESSIONS, progress.id)
    op.db.delete(TRANSCRIPTS, progress.id)
    op.words_changed(progress.shelf, removed=True)
    op.note(progress.tenant, progress.id)
    _drop_rejections(op, progress.shelf, {progress.session})
    gone = []
    for memory in _memories_near(op, Scope(tenant=progress.tenant, user=progress.user)):
        kept = [p for p in memory.evidence if (p.user, p.session) != (progress.user, progress.session)]
        if all(piece.question for piece in kept):
            gone.append(discard(op, memory))
        elif len(kept) < len(memory.evidence):
            _rest_on(op, memory, kept)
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
    bury(op, Tombstone(id=memory.id, shelf=op.shelf_of(memory.scope).id, until=now()))
    return memory.id


def scrub_transcripts(op: Operation, shelf: str, new: Collection[str]) -> None:
    """Blanks forgotten sentences in the shelf's stored sessions. `new` names the tombstones just laid."""
    graveyard = Graveyard(op.db, [shelf])
    changed = {}
    for transcript in op.db.find(TRANSCRIPTS, "WHERE shelf = ?", shelf):
        turns = [graveyard.scrub(shelf, transcript.id, turn, new) for turn in transcript.session.turns]
        if turns != transcript.session.turns:
            transcript.session.turns = turns
            op.db.put(TRANSCRIPTS, transcript)
            changed[transcript.id] = transcript.session.id
    for progress in op.db.get_many(SESSIONS, changed).values():
        progress.scrubbed, progress.revision = True, token_hex(4)
        op.db.put(SESSIONS, progress)
    _drop_rejections(op, shelf, set(changed.values()))
    op.words_changed(shelf, removed=True)


def _forget_sentences(op: Operation, speaker: Scope, pieces: list[Evidence]) -> list[str]:
    shelf = op.shelf_of(speaker).id
    for piece in pieces:
        id = sentence_id(op.db, shelf, piece.quote)
        earlier = op.db.get(TOMBSTONES, id)
        hashes = {
            *(earlier.hashes if earlier else ()),
            session_id(op.db, speaker.tenant, str(speaker.user), str(piece.session)),
        }
        bury(op, Tombstone(id=id, shelf=shelf, hashes=sorted(hashes), until=now()))
    scrub_transcripts(op, shelf, {sentence_id(op.db, shelf, piece.quote) for piece in pieces})
    quotes = {normalise(piece.quote) for piece in pieces if piece.quote}
    gone = []
    for other in _memories_near(op, speaker):
        shared = [p for p in other.evidence if p.user == speaker.user and normalise(p.quote) in quotes]
        # Another memory may rest on the same sentence. It keeps its own text, unless that is the sentence.
        if shared and other.extracted and any(quote in normalise(other.text) for quote in quotes):
            gone.append(discard(op, other))
        elif shared:
            other.evidence = [
                p.model_copy(update={"quote": ""}) if p in shared else p for p in other.evidence
            ]
            op.save(other)
    return gone


def _rest_on(op: Operation, memory: Memory, evidence: list[Evidence]) -> None:
    """The text must not go on being the wording of evidence that has gone."""
    memory.evidence = evidence
    wordings = [piece.wording for piece in memory.statements if piece.wording]
    if memory.extracted and wordings and memory.text not in wordings:
        memory.text, memory.version = wordings[0], memory.version + 1
        op.index(memory)
    links.refresh(op, memory)


def _memories_near(op: Operation, speaker: Scope) -> list[Memory]:
    """The memories that can cite a user: their own, and the tenant's shared ones."""
    shelves = {op.shelf_of(speaker).id, op.db.tenant(speaker.tenant)}
    return [memory for shelf in shelves for memory in op.shelf(shelf).memories.values()]


def _drop_rejections(op: Operation, shelf: str, sessions: Collection[str]) -> None:
    for rejection in op.db.find(REJECTIONS, "WHERE shelf = ?", shelf):
        if rejection.candidate.session in sessions:
            op.db.delete(REJECTIONS, rejection.id)
