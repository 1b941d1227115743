"""The data directory's record, index and audit log, opened by one process."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from slowwave.errors import Conflict, Denied, NotFound
from slowwave.records.access import Caller, operator
from slowwave.records.work import Tombstone
from slowwave.runtime.config import Config
from slowwave.runtime.home import Home
from slowwave.store import files, ledger
from slowwave.store.audit import AuditLog
from slowwave.store.cache import Cache
from slowwave.store.database import Transaction
from slowwave.store.ids import Ids
from slowwave.store.indexer import Indexer
from slowwave.store.repository import Connection
from slowwave.store.unit_of_work import UnitOfWork
from slowwave.store.upgrade import open_record
from slowwave.store.vectors import VectorSource
from slowwave.text.embedding import Embedder, LocalEmbedder

_SERVER = operator()


class Store:
    """Reads wait for no writer. Writes take turns, so do what is slow, such as embedding, before them."""

    def __init__(
        self, home: Home, config: Callable[[], Config] = Config, embedder: Embedder | None = None
    ) -> None:
        self._home, self._config = home, config
        self._database = open_record(home.record)
        self.audit = AuditLog(self._database)
        self._files = threading.RLock()
        """Held while the index is written or the record is copied. No request to read or write needs it."""
        self.use_embedder(embedder or LocalEmbedder())

    @property
    def ids(self) -> Ids:
        return self._database.ids

    def use_embedder(self, embedder: Embedder) -> None:
        """Start with an empty cache, and with this embedder's index, which is built if there is none."""
        self._cache, self._vectors = Cache(self._capacity), VectorSource(self._home.index, embedder)

    @contextmanager
    def read(self, caller: Caller = _SERVER, action: str | None = None) -> Iterator[UnitOfWork]:
        """Open a unit of work that only reads. With an `action`, it is in the audit log before the block is left."""
        with self._logging_refusals(caller, action), self._begin(caller, None) as (connection, unit):
            yield unit
            if action and not unit.quiet:
                self._log(caller, action, connection.subjects)

    @contextmanager
    def write(
        self, caller: Caller = _SERVER, action: str | None = None, *, dry_run: bool = False
    ) -> Iterator[UnitOfWork]:
        """Open a unit of work that commits when the block is left, unless it raises or is a dry run.

        Only the server's own bookkeeping has no `action`, and so no audit entry.
        """
        with (
            self._logging_refusals(caller, action),
            self._database.transaction() as transaction,
            self._begin(caller, transaction) as (connection, unit),
        ):
            yield unit
            if dry_run:
                return
            connection.flush()
            # Before the commit, so that nothing is ever forgotten that a restore would bring back.
            ledger.append(self._home.ledger, unit.tombstones.added)
            try:
                if action and not unit.quiet:
                    self._log(
                        caller, action, connection.subjects, transaction if transaction.written else None
                    )
                else:
                    transaction.commit()
            finally:  # A commit that failed may yet have reached the disk.
                if written := connection.written:
                    self._cache.keep_latest(written if transaction.committed else dict.fromkeys(written))
                self._cache.invalidate(
                    connection.touched, unit.memories.update_cache() if transaction.committed else {}
                )

    @contextmanager
    def preview(self, caller: Caller = _SERVER, action: str | None = None) -> Iterator[UnitOfWork]:
        """Open a unit of work that takes no turn, stores nothing and logs nothing.

        It finds the memories that it has saved by id, wording and likeness. Other queries do not see its changes.
        """
        with self._begin(caller, None, preview=True) as (_, unit):
            yield unit

    def warm_up(self) -> None:
        """Load the libraries and the model that the first search would wait for."""
        import lancedb  # noqa: F401

        self._vectors.embedder.embed(["ready"])
        LocalEmbedder().embed_query("ready")

    def update_index(self) -> bool:
        """Do a bounded share of the indexing that waits, and return whether there was any."""
        with self._files:
            return Indexer(self._database, self._vectors).step()

    def repair_index(self) -> None:
        """Compact the index, queue for indexing whatever it has lost, and free what DuckDB has gathered."""
        with self._files:
            self._database.reopen()  # DuckDB keeps a kilobyte for each committed deletion until it is closed.
            Indexer(self._database, self._vectors).repair()

    def unindexed(self) -> int:
        """Return how many partitions the index has yet to catch up with."""
        return int(self._database.rows("SELECT count(DISTINCT partition) FROM outbox")[0][0])

    def load_in_demand(self) -> None:
        """Load the large partitions that were searched on disk, if the cache has ample room for them."""
        vectors = self._vectors
        while vectors.in_demand:
            id = vectors.in_demand.pop()
            [(size,)] = self._database.rows("SELECT count(*) FROM memories WHERE partition = ?", id)
            if size <= self._capacity() // 2:
                with self.read() as unit:
                    unit.memories.partition(id).index(vectors, keywords=True)

    def back_up(self, target: Path) -> None:
        """Write one consistent copy of the record to a new file."""
        self.audit.absorb()
        with self._files:
            if target.exists():
                raise Conflict(f"{target} exists. A backup replaces nothing.")
            with files.scratch(target.with_name(f".slowwave-partial-{self.ids.directory}")) as folder:
                self._database.copy_to(folder / "backup.duckdb")
                (folder / "backup.duckdb").replace(target)

    def copy_ledger(self, folder: Path) -> None:
        """Add the tombstones that a backup folder's copy lacks. A restore reads it, also if this directory is lost."""
        copy = ledger.copy_in(folder, self.ids)
        copied = {each.model_dump_json() for each in ledger.read(copy, Tombstone)}
        own = ledger.read(self._home.ledger, Tombstone)
        ledger.append(copy, (each for each in own if each.model_dump_json() not in copied))

    def purge(self) -> None:
        """Rewrite the files, so that nothing deleted so far is left in them."""
        with self._files:
            self._vectors.clear()
            Indexer(self._database, self._vectors).purge()
            with files.scratch(self._home.scratch) as folder:
                self._database.rewrite(folder)

    def remove_leftovers(self) -> None:
        """Remove the copies that a crash left behind."""
        with self._files:
            shutil.rmtree(self._home.scratch, ignore_errors=True)

    def close(self) -> None:
        with self._files:
            self._database.close()

    def _capacity(self) -> int:
        return self._config().limits.cached_memories

    @contextmanager
    def _begin(
        self, caller: Caller, transaction: Transaction | None, preview: bool = False
    ) -> Iterator[tuple[Connection, UnitOfWork]]:
        connection = Connection(self._database, self._cache, self._vectors, transaction, preview)
        try:
            yield connection, UnitOfWork(connection, caller, self._config)
        finally:
            connection.repositories.clear()  # That cycle would keep all that was read until a garbage collection.

    def _log(
        self,
        caller: Caller,
        action: str,
        noted: dict[str, dict[str, None]],
        transaction: Transaction | None = None,
    ) -> None:
        subjects = {
            self.ids.tenant(tenant): list(ids) for tenant, ids in (noted or {caller.tenant: {}}).items()
        }
        self.audit.append(self.ids.actor(caller.principal, caller.tenant), action, subjects, transaction)

    @contextmanager
    def _logging_refusals(self, caller: Caller, action: str | None) -> Iterator[None]:
        try:
            yield
        except (Denied, NotFound):
            if action:
                self._log(caller, f"{action}.refused", {})
            raise
