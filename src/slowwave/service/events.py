"""A memory's timeline. It also tells a request that is sent again, after a lost answer, from a new one."""

from collections.abc import Callable
from functools import wraps
from secrets import token_hex
from typing import Concatenate, ParamSpec

from slowwave.records.access import Caller
from slowwave.records.memory import Event, Memory
from slowwave.service.server import Server
from slowwave.service.views import shown, visible
from slowwave.store import UnitOfWork
from slowwave.text.redaction import redact

P = ParamSpec("P")
MemoryChange = Callable[Concatenate[Server, Caller, P], Memory]


class _AlreadyDone(Exception):
    """Raised for a repeated request, with the id of the memory that it changed the first time."""


def log_event(uow: UnitOfWork, memory: Memory, action: str, reason: str | None = None) -> None:
    """Add the caller's act to a memory's timeline."""
    event = Event(action=action, actor=str(uow.caller.principal), version=memory.version)
    event.reason, event.support, event.request = reason and redact(reason), memory.support, uow.caller.request
    memory.events.append(event)


def new_id(caller: Caller) -> str:
    """Return an id for something new. A repeated request gets the same, and so replaces what it made before."""
    return caller.request[:12] if caller.request else token_hex(6)


def was_done(caller: Caller, memory: Memory) -> bool:
    return caller.request is not None and any(event.request == caller.request for event in memory.events)


def to_change(uow: UnitOfWork, id: str) -> Memory:
    """Return the memory that an `idempotent` operation is to change, or end the operation if it already has."""
    if (memory := uow.memories.get(id)) and was_done(uow.caller, memory):
        raise _AlreadyDone(id)
    return visible(uow, id, hidden=True)


def idempotent(change: MemoryChange[P]) -> MemoryChange[P]:
    """Answer a repeat of a request with the memory as it stands."""

    @wraps(change)
    def guarded(server: Server, caller: Caller, /, *arguments: P.args, **named: P.kwargs) -> Memory:
        try:
            return change(server, caller, *arguments, **named)
        except _AlreadyDone as done:
            with server.read(caller, "get") as uow:
                memory = visible(uow, done.args[0])
                uow.note(memory.scope.tenant, memory.id)
                return shown(caller, memory)

    return guarded
