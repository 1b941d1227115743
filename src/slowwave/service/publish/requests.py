"""What leaves a stored session on its extractor's word: forgotten statements, private turns and secrets."""

import re

from slowwave.extract.builtin_judge import is_about
from slowwave.records.extraction import Extraction
from slowwave.records.memory import Event, Memory, Status
from slowwave.records.scope import Scope
from slowwave.records.work import SessionState
from slowwave.rules.dialogue import blanked
from slowwave.rules.timeline import said_by
from slowwave.rules.validation import Statement, evidence_of
from slowwave.service import links
from slowwave.service.publish.neighbours import Verdicts, forgettable
from slowwave.service.removal import drop_evidence, forget_quotes, replace_turns
from slowwave.store import UnitOfWork

_NOTICED = "[REDACTED:secret]"
_SHORTEST_SECRET = 4


def hide(uow: UnitOfWork, request: Statement, verdicts: Verdicts) -> int:
    """Take the person's own earlier memories that a request to forget names out of every read, and count them.

    Their sentences leave the stored sessions, as does the request, which repeats them. Each memory keeps its
    quotes until the person deletes or restores it.
    """
    session = request.dialogue.session
    person = Scope(tenant=session.scope.tenant, user=session.user)
    named = uow.memories.complete(named_by(uow, request, verdicts))
    asked = [piece for piece in evidence_of(request, private=True) if not piece.question]
    speaker, last = request.dialogue.guest(request.own[0].turn), asked[-1]

    def is_earlier(memory: Memory) -> bool:
        return all(
            piece.position <= last.position
            if piece.session == last.session
            else said_by(piece) <= said_by(last)
            for piece in memory.statements
        )

    own = (memory for memory in named if memory.speaker == speaker and memory.status is not Status.HIDDEN)
    hidden = {memory.id: memory for memory in own if is_earlier(memory) and not memory.canonical}
    for memory in hidden.values():
        links.keep_replaced_out(uow, memory)
        memory.hidden_from, memory.status, memory.version = memory.status, Status.HIDDEN, memory.version + 1
        memory.events.append(Event(action="hidden", actor=f"user:{person.user}", version=memory.version))
        links.refresh(uow, memory)
    forget_quotes(uow, person, [*asked, *(piece for memory in hidden.values() for piece in memory.evidence)])
    return len(hidden)


def named_by(uow: UnitOfWork, request: Statement, verdicts: Verdicts) -> list[Memory]:
    """Return the memories that a request to forget names, by a model's verdicts or else the built-in judge."""
    scope = request.dialogue.session.scope
    if (texts := verdicts.named_by(uow.ids.partition_of(scope), request.text)) is not None:
        return [memory for text in texts for memory in uow.memories.worded(scope, text)]
    return [
        memory for memory, cosine in forgettable(uow, request) if is_about(request.text, memory.text, cosine)
    ]


def take_off_the_record(uow: UnitOfWork, state: SessionState, request: Statement) -> None:
    """Blank the cited turns and the replies to them, and drop what rests on those."""
    ids = {turn.id for turn in request.exchanges}
    if transcript := uow.transcripts.get(state.id):
        replace_turns(uow, transcript, [blanked(t) if t.id in ids else t for t in transcript.session.turns])
    drop_evidence(uow, state, ids)


def blank_secrets(uow: UnitOfWork, state: SessionState, extraction: Extraction) -> Extraction:
    """Blank the secrets that a model noticed, in the session, its quotes and the extraction (guarantee 6)."""
    secrets = {secret.strip() for secret in extraction.secrets if secret.strip() not in _NOTICED}
    longest_first = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)
    clean = extraction.model_copy(update={"secrets": []}, deep=True)
    if not longest_first or (transcript := uow.transcripts.get(state.id)) is None:
        return clean
    pattern = re.compile("|".join(r"\s+".join(map(re.escape, secret.split())) for secret in longest_first))

    def blank(record: object, *fields: str) -> bool:
        held = [field for field in fields if pattern.search(getattr(record, field) or "")]
        for field in held:
            setattr(record, field, pattern.sub(_NOTICED, getattr(record, field)))
        return bool(held)

    for candidate in clean.candidates:
        blank(candidate, "text")
        for citation in candidate.evidence:
            blank(citation, "quote")
    if sum(blank(turn, "text", "arguments") for turn in transcript.session.turns):
        uow.transcripts.save(transcript)
        for memory in uow.memories.citing(state.tenant, str(state.user), state.session):
            cited = [p for p in memory.evidence if (p.user, p.session) == (state.user, state.session)]
            if sum(blank(piece, "quote", "wording") for piece in cited):
                blank(memory, "text")
                uow.memories.save(memory)
    return clean
