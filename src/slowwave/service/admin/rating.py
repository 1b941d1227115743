"""Rates the memories of an upgraded record by today's classifiers. Until then each counts as restricted."""

import time

from slowwave.records.base import now
from slowwave.records.memory import Memory
from slowwave.rules.routing import rated_again
from slowwave.rules.timeline import PUBLISHED, derive_status
from slowwave.service.server import Server
from slowwave.text.labels import label

_AT_ONCE = 50
_SECONDS = 10


def rate_upgraded(server: Server) -> None:
    """Rate memories for a few seconds, which is enough for most directories. `server.unrated` says if any are left."""
    deadline, server.unrated = time.monotonic() + _SECONDS, True
    while time.monotonic() < deadline:
        with server.read() as uow:
            unrated = {memory.id: memory for memory in uow.memories.unrated(_AT_ONCE)}
        if not unrated:
            server.unrated = False
            return
        rated = {id: _rated(memory) for id, memory in unrated.items()}
        with server.write() as uow:
            for memory in uow.memories.complete(uow.memories.many(unrated).values()):
                if memory == unrated[memory.id]:  # One that changed meanwhile comes up again.
                    uow.memories.save(rated[memory.id])


def _rated(memory: Memory) -> Memory:
    """Return a copy that is at least as sensitive, and without an end date that its wording does not give."""
    rated = rated_again(memory)
    [labels] = label([memory.text])
    dated_by_wording = memory.extracted and not any(event.action == "changed" for event in memory.events)
    if memory.expires_at and dated_by_wording and labels.readable and not labels.ends:
        rated.expires_at = None
        if rated.status in PUBLISHED:
            rated.status, rated.valid_until = derive_status(rated, now())
    return rated
