"""What a model may be shown of a memory that it asks for by id. A key can often see more."""

from slowwave.errors import NotFound
from slowwave.records.memory import Memory, Status


def is_for(memory: Memory, tenant: str | None, user: str | None) -> bool:
    """Return whether the memory is of this tenant and open to this user. None matches any."""
    return tenant in (None, memory.scope.tenant) and (user is None or memory.scope.user in (None, user))


def in_use(memory: Memory, tenant: str | None, user: str | None) -> Memory:
    """Return the memory if it is active and for this user. A model never gets a proposal (guarantee 4)."""
    if memory.status is not Status.ACTIVE or not is_for(memory, tenant, user):
        raise no_memory(memory.id)
    return memory


def no_memory(id: str) -> NotFound:
    return NotFound(f"There is no memory {id!r}.")
