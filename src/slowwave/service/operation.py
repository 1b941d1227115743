"""One governed operation: a transaction that changes the record and its cache together."""

from secrets import token_hex
from typing import TYPE_CHECKING

from slowwave.errors import NotFound
from slowwave.records.access import Caller, Principal, PrincipalKind
from slowwave.records.memory import Event, Memory
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.rules.access import may_see
from slowwave.service.outbox import HISTORY
from slowwave.service.shelves import Shelf
from slowwave.store.record import Database
from slowwave.store.tables import MEMORIES
from slowwave.text.redaction import redact

if TYPE_CHECKING:
    from slowwave.service.server import Server


def actor_id(database: Database, principal: Principal, tenant: str) -> str:
    of_tenant = principal.kind in (PrincipalKind.USER, PrincipalKind.AGENT)
    return database.digest("actor", str(principal), tenant if of_tenant else None)


class Rehearsed(Exception):
    """Raised in an operation to roll it back, once it has shown what it would do."""


class UnitOfWork:
    def __init__(self, server: "Server", caller: Caller) -> None:
        self.server = server
        self.db = server.db
        self.caller = caller
        self.quiet = False
        """Set when it turned out to read and change nothing, so that the audit log is spared."""
        self.subjects: dict[str, dict[str, None]] = {}
        self.opened: set[str] = set()
        self.unindexed: set[str] = set()
        self.buried: list[Tombstone] = []

    def note(self, tenant: str, *ids: str) -> None:
        """Names opaque ids in this operation's audit entry."""
        self.subjects.setdefault(tenant, {}).update(dict.fromkeys(ids))

    def shelf(self, id: str) -> Shelf:
        self.opened.add(id)
        return self.server.shelves[id]

    def shelf_of(self, scope: Scope) -> Shelf:
        return self.shelf(self.db.shelf(scope.tenant, scope.user))

    def visible(self, id: str) -> Memory:
        """A copy of a memory that the caller may see."""
        stored = self.db.get(MEMORIES, id)
        if stored is None or not may_see(self.caller, stored):
            raise NotFound(f"There is no memory {id!r}.")
        return stored

    def memory(self, id: str) -> Memory:
        """The same, to be changed in place and saved."""
        return self.shelf_of(self.visible(id).scope).memories[id]

    def save(self, memory: Memory) -> None:
        memory.id = memory.id or token_hex(6)
        self.shelf_of(memory.scope).put(memory)
        self.db.put_memory(memory)
        self.note(memory.scope.tenant, memory.id)

    def index(self, memory: Memory) -> None:
        """Makes a saved memory findable by its new text."""
        shelf = self.shelf_of(memory.scope)
        self.unindexed.add(shelf.id)
        if shelf.finder is not None:
            vector = self.server.vectors.embed([memory.text])[memory.text]
            shelf.finder.put([memory.id], [memory.text], vector[None])

    def remove(self, memory: Memory) -> None:
        shelf = self.shelf_of(memory.scope)
        shelf.drop(memory.id)
        self.db.delete(MEMORIES, memory.id)
        self.unindexed.add(shelf.id)
        self.note(memory.scope.tenant, memory.id)

    def log(self, memory: Memory, action: str, reason: str | None = None) -> None:
        """Adds the caller's act to a memory's timeline."""
        event = Event(action=action, actor=str(self.caller.principal), version=memory.version)
        event.reason, event.support = reason and redact(reason), memory.support
        event.request = self.caller.request
        memory.events.append(event)

    def words_changed(self, shelf: str, *, removed: bool = False) -> None:
        """To be called when a shelf's transcripts change."""
        if cached := self.server.shelves.cached.get(shelf):
            cached.drop_past()
        if removed:
            self.unindexed.add(shelf + HISTORY)
