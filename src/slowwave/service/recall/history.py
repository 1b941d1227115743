"""Search over a person's own stored words."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.records.memory import Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.rules.access import allows, may
from slowwave.rules.routing import sensitivity_of
from slowwave.search.passages import Passage, overlaps
from slowwave.store import UnitOfWork
from slowwave.text.embedding import Vectors


def search_history(
    uow: UnitOfWork, context: Scope, query: str, vector: Vectors, as_of: datetime | None
) -> Iterator[Passage]:
    """Yield the passages that the caller may read, best first. None quotes a memory that the caller may not get."""
    partition, at = uow.ids.partition_of(context), now()
    history, quotes = uow.transcripts.history(partition), uow.memories.quotes(partition)
    oldest = at - timedelta(days=uow.config.retention.session_days)

    def in_reach(session: str, said_in: Scope) -> bool:
        return said_in.project in (None, context.project) and history.received[session] > oldest

    for passage in history.index.rank(query, vector, in_reach, uow.multilingual):
        if as_of and (passage.said_at or history.received[passage.session]) > as_of:
            continue
        cited = [
            id for quote, id in quotes.get((passage.session, passage.turn), ()) if overlaps(quote, passage)
        ]
        memories = uow.memories.many(cited).values()
        if any(not may(uow.caller, Right.RECALL, each) or _expired(each, as_of or at) for each in memories):
            continue
        if _may_read(uow.caller, history.scopes[passage.session], passage):
            passage.superseded = any(each.status in (Status.SUPERSEDED, Status.RETIRED) for each in memories)
            yield passage


def _may_read(caller: Caller, said_in: Scope, passage: Passage) -> bool:
    """Return whether the caller's rights cover where the words were said. A tenant's agents share what they heard."""
    scope = said_in.model_copy(update={"agent": None}) if caller.agent else said_in
    return allows(caller, Right.RECALL, scope, Sensitivity.RESTRICTED) or allows(
        caller, Right.RECALL, scope, sensitivity_of(passage.text), [said_in.agent]
    )


def _expired(memory: Memory, at: datetime) -> bool:
    return memory.ends_at is not None and memory.ends_at <= at
