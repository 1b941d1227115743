"""A client sends a request again when the owner dies before it answers. The first may have committed."""

from collections.abc import Callable
from functools import wraps
from secrets import token_hex
from typing import Any, TypeVar, cast

from slowwave.records.access import Caller
from slowwave.records.memory import Memory
from slowwave.service.recall.browse import get_memory
from slowwave.service.server import Server
from slowwave.store.tables import MEMORIES

Change = TypeVar("Change", bound=Callable[..., Memory])


def new_id(caller: Caller) -> str:
    """A repeat gets the same id, so it replaces what the first try made."""
    return caller.request[:12] if caller.request else token_hex(6)


def was_done(caller: Caller, memory: Memory) -> bool:
    return caller.request is not None and any(event.request == caller.request for event in memory.events)


def idempotent(change: Change) -> Change:
    """A repeat of this change to the memory `id` is answered with the memory as it stands."""

    @wraps(change)
    def guarded(server: Server, caller: Caller, id: str, *arguments: Any, **named: Any) -> Memory:
        with server.lock:
            stored = server.db.get(MEMORIES, id) if caller.request else None
            if stored and was_done(caller, stored):
                return get_memory(server, caller, id)
            return change(server, caller, id, *arguments, **named)

    return cast(Change, guarded)
