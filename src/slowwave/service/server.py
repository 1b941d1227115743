"""The one holder of the data directory. Every read and write is an operation on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from slowwave.errors import Denied, Invalid, NotFound
from slowwave.records.access import Caller
from slowwave.runtime.config import Config, load_config
from slowwave.runtime.home import Home
from slowwave.search.finder import Finder
from slowwave.service.keyring import Keyring
from slowwave.service.leases import Leases
from slowwave.service.logins import Logins
from slowwave.service.operation import UnitOfWork, actor_id
from slowwave.service.outbox import Outbox, enqueue
from slowwave.service.shelves import Shelf, Shelves
from slowwave.service.vectors import VectorSource, make_embedder
from slowwave.store import audit, ledger
from slowwave.store.record import Database
from slowwave.text.embedding import Embedder, Vectors
from slowwave.text.memo import clear_memos


class Server:
    def __init__(self, home: Home, embedder: Embedder | None = None) -> None:
        self.home = home
        self.lock = threading.RLock()
        self._config_stamp = self._stamp()
        self._config = load_config(home.config)
        self.db = Database(home.record)
        self.log = audit.Log(self.db)
        self.vectors = VectorSource(home.index, embedder or make_embedder(self._config.embedder))
        self.shelves = Shelves(self.db)
        self.outbox = Outbox(self)
        self.keyring = Keyring(self.db)
        self.logins = Logins(self.keyring)
        self.leases = Leases()
        self.used: set[str] = set()
        """The memories whose use in a recall has yet to be recorded."""
        self.on_post: Callable[[], None] = lambda: None

    @property
    def config(self) -> Config:
        """The last configuration that was valid, so that a slip in the file does not stop recall."""
        with suppress(Invalid):
            self.checked_config()
        return self._config

    def checked_config(self) -> Config:
        """The configuration as the file has it now."""
        if (stamp := self._stamp()) != self._config_stamp:
            config = load_config(self.home.config)
            if config.embedder != self._config.embedder:
                with self.lock:
                    self.vectors = VectorSource(self.home.index, make_embedder(config.embedder))
                    self.shelves.cached.clear()
            self._config, self._config_stamp = config, stamp
        return self._config

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = self.home.config.stat()
            return status.st_mtime_ns, status.st_size
        return None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """For the owner's own bookkeeping, which has no caller to audit."""
        with self.lock, self.db.transaction():
            yield

    @contextmanager
    def operation(self, caller: Caller, action: str) -> Iterator[UnitOfWork]:
        """A transaction that commits with its audit entry. A refusal is rolled back, and logged too."""
        with self.lock:
            operation = UnitOfWork(self, caller)
            try:
                with self.db.transaction():
                    yield operation
                    enqueue(self.db, operation.unindexed)
                    if not operation.quiet:
                        self._audit(operation, action)
                    # Before the commit, so that nothing is ever forgotten that a restore would bring back.
                    ledger.append(self.home.ledger, operation.buried)
            except BaseException as error:
                self.log.reload()
                for shelf in operation.opened:
                    self.shelves.cached.pop(shelf, None)
                if isinstance(error, Denied | NotFound):
                    with self.operation(caller, f"{action}.refused"):
                        pass
                raise
            self.shelves.trim(self._config.limits.cached_memories, keep=max(2, len(operation.opened)))

    def _audit(self, operation: UnitOfWork, action: str) -> None:
        caller = operation.caller
        noted = operation.subjects or {caller.tenant: {}}
        subjects = {self.db.tenant(tenant): list(ids) for tenant, ids in noted.items()}
        actor = actor_id(self.db, caller.principal, caller.tenant)
        self.log.append(actor, action, subjects)

    def absorb_reads(self) -> None:
        """Moves the audit entries of reads from their journal into the record."""
        with self.lock:
            self.log.absorb()

    def reload(self) -> None:
        """Drops all that is held in memory, after the record was changed behind the cache."""
        with self.lock:
            self.log.reload()
            self.shelves.cached.clear()
            self.used.clear()
            self.vectors.clear()
            self.keyring.reload()
            self.logins.clear_messages()
            clear_memos()

    def warm(self, id: str) -> None:
        """Readies a shelf for search ahead of an operation, so that others do not wait for its vectors."""
        with self.lock:
            shelf = self.shelves[id]
            if shelf.finder is not None:
                return
            texts = {memory.text for memory in shelf.memories.values()}
        known = self._vectors_of(id, texts)
        with self.lock:
            self.finder(shelf, known)

    def finder(self, shelf: Shelf, known: dict[str, Vectors] | None = None) -> Finder:
        if shelf.finder is None:
            texts = [memory.text for memory in shelf.memories.values()]
            known = known or self._vectors_of(shelf.id, set(texts))
            known |= self.vectors.embed([text for text in texts if text not in known])
            shelf.finder = Finder()
            shelf.finder.put(list(shelf.memories), texts, np.array([known[text] for text in texts]))
        return shelf.finder

    def _vectors_of(self, shelf: str, texts: set[str]) -> dict[str, Vectors]:
        known = self.vectors.indexed(shelf, texts)
        if missing := texts - known.keys():
            known |= self.vectors.embed(missing)
            with self.lock:
                enqueue(self.db, [shelf])
        return known

    def close(self) -> None:
        with self.outbox.lock, self.lock:
            self.db.close()
