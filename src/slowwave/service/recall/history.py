"""Search over a person's own stored words."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from slowwave.records.access import Caller, Right
from slowwave.records.base import now
from slowwave.records.memory import Memory, Sensitivity, Status
from slowwave.records.scope import PLACE, Scope
from slowwave.rules.access import allows, may, may_quote
from slowwave.rules.routing import sensitivity_of
from slowwave.rules.timeline import has_expired
from slowwave.search.passages import Passage, overlaps
from slowwave.store import UnitOfWork
from slowwave.text.embedding import Vectors


def search_history(
    uow: UnitOfWork, context: Scope, query: str, vector: Vectors, as_of: datetime | None
) -> Iterator[Passage]:
    """Yield the passages that the caller may read, best first. None quotes a memory that the caller may not get."""
    partition, at = uow.ids.partition_of(context), now()
    history, quotes = uow.transcripts.history(partition), uow.memories.quotes(partition)
    oldest = at - timedelta(days=uow.config.retention_of(context.tenant).session_days)

    def in_reach(session: str, said_in: Scope) -> bool:
        here = all(getattr(said_in, field) in (None, getattr(context, field)) for field in PLACE)
        return here and history.received[session] > oldest

    for passage in history.index.rank(query, vector, in_reach, uow.multilingual):
        if as_of and (passage.said_at or history.received[passage.session]) > as_of:
            continue
        cited = [
            id for quote, id in quotes.get((passage.session, passage.turn), ()) if overlaps(quote, passage)
        ]
        memories = uow.memories.many(cited).values()
        if any(_withheld(uow.caller, each, passage) or has_expired(each, as_of or at) for each in memories):
            continue
        if may_read_words(uow.caller, passage.scope or history.scopes[passage.session], passage.text):
            passage.superseded = any(each.status in (Status.SUPERSEDED, Status.RETIRED) for each in memories)
            yield passage


def may_read_words(caller: Caller, said_in: Scope, text: str) -> bool:
    """Return whether the caller's rights cover where the words were said. A tenant's agents share what they heard."""
    scope = said_in.model_copy(update={"agent": None}) if caller.agent else said_in
    return allows(caller, Right.RECALL, scope, Sensitivity.RESTRICTED) or allows(
        caller, Right.RECALL, scope, sensitivity_of(text), [said_in.agent]
    )


def _withheld(caller: Caller, memory: Memory, passage: Passage) -> bool:
    """Return whether the caller may not get a memory, or the quote that it takes from this passage."""
    quoted = (p for p in memory.statements if (p.session, p.turn) == (passage.session, passage.turn))
    return not may(caller, Right.RECALL, memory) or not all(may_quote(caller, memory, p) for p in quoted)
