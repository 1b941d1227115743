"""What a model may be shown of a memory that it asks for by id. A key can often see more."""

from slowwave.errors import NotFound
from slowwave.records.memory import Memory, Status


def is_for(memory: Memory, tenant: str | None, user: str | None) -> bool:
    """With no tenant or no user, the key alone decides."""
    return tenant in (None, memory.scope.tenant) and (user is None or memory.scope.user in (None, user))


def in_use(memory: Memory, tenant: str | None, user: str | None) -> Memory:
    """Guarantee 4: a proposal or a retired procedure is not handed out."""
    if memory.status is not Status.ACTIVE or not is_for(memory, tenant, user):
        raise no_memory(memory.id)
    return memory


def no_memory(id: str) -> NotFound:
    return NotFound(f"There is no memory {id!r}.")
