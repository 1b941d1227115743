"""Search over a person's own stored words."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.records.memory import Memory, Sensitivity
from slowwave.records.scope import Scope
from slowwave.rules.access import allows, may
from slowwave.rules.routing import sensitivity_of
from slowwave.search.history import History, Passage
from slowwave.search.passages import quotes_of
from slowwave.service.operation import UnitOfWork
from slowwave.service.outbox import HISTORY, enqueue
from slowwave.service.server import Server
from slowwave.service.shelves import Past
from slowwave.store.tables import SESSIONS, TRANSCRIPTS
from slowwave.text.embedding import Vectors

EMBEDDED_AT_ONCE = 8000
"""A search waits for this many new passages and words, newest first. The rest are found by keyword until indexed."""


def warm_history(server: Server, id: str) -> None:
    with server.lock:
        shelf = server.shelves[id]
        past, version = shelf.past, shelf.past_version
    past = past or _load(server, id)
    missing = (
        [text for text in dict.fromkeys(past.history.texts) if text not in past.vectors]
        if not past.whole
        else []
    )
    found = server.vectors.indexed(id + HISTORY, missing)
    unindexed = [text for text in missing if text not in found]
    found |= server.vectors.embed(unindexed[-EMBEDDED_AT_ONCE:])
    with server.lock:
        past.vectors |= found
        past.whole = len(unindexed) <= EMBEDDED_AT_ONCE
        if shelf.past_version == version:
            shelf.past = past
        if unindexed:
            enqueue(server.db, [id + HISTORY])


def search_history(
    uow: UnitOfWork, context: Scope, query: str, vector: Vectors, as_of: datetime | None
) -> Iterator[Passage]:
    shelf = uow.shelf_of(context)
    if shelf.past is None:
        warm_history(uow.server, shelf.id)
    past = shelf.past
    assert past is not None
    at = now()
    oldest = at - timedelta(days=uow.server.config.retention.session_days)
    memories = list(shelf.memories.values())
    hidden = quotes_of(
        [m for m in memories if not may(uow.caller, Right.RECALL, m) or _expired(m, as_of or at)]
    )
    passages = past.history.rank(
        query,
        vector,
        past.vectors,
        memories,
        lambda session: session.project in (None, context.project) and past.received[session.id] > oldest,
        uow.server.vectors.lens,
    )
    for passage in passages:
        if as_of and (passage.said_at or past.received[passage.session]) > as_of:
            continue
        if any(quote in passage.text for quote in hidden.get((passage.session, passage.turn), ())):
            continue
        if _may_read(uow.caller, past.scopes[passage.session], passage):
            yield passage


def _may_read(caller: Caller, said_in: Scope, passage: Passage) -> bool:
    """A grant must cover where the words were said. A tenant's agents share what each of them heard."""
    scope = said_in.model_copy(update={"agent": None}) if caller.agent else said_in
    return allows(caller, Right.RECALL, scope, Sensitivity.RESTRICTED) or allows(
        caller, Right.RECALL, scope, sensitivity_of(passage.text), [said_in.agent]
    )


def _expired(memory: Memory, at: datetime) -> bool:
    return memory.ends_at is not None and memory.ends_at <= at


def _load(server: Server, shelf: str) -> Past:
    with server.lock:
        transcripts = {
            each.id: each.session for each in server.db.find(TRANSCRIPTS, "WHERE shelf = ?", shelf)
        }
        stored = list(server.db.get_many(SESSIONS, transcripts).values())
    stored.sort(key=lambda progress: (progress.ended_at or progress.received_at, progress.session))
    return Past(
        history=History([transcripts[progress.id] for progress in stored]),
        received={progress.session: progress.received_at for progress in stored},
        scopes={session.id: session.scope for session in transcripts.values()},
    )
