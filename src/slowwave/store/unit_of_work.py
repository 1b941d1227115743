"""What one request reads and changes."""

from collections.abc import Callable, Collection
from functools import cached_property

from slowwave.records.access import Caller
from slowwave.runtime.config import Config
from slowwave.store import schema
from slowwave.store.memories import Memories
from slowwave.store.repositories import CachedAnswers, Grants, Keys, Rejections, Tombstones
from slowwave.store.repository import Connection, Repository
from slowwave.store.search import MemorySearch
from slowwave.store.sessions import Replays, Runs, Sessions, Transcripts
from slowwave.text.embedding import DEFAULT_MODEL, LocalEmbedder, Vectors


class UnitOfWork:
    """The repositories, for one caller. What they save commits together, with one audit entry, or not at all."""

    def __init__(self, connection: Connection, caller: Caller, config: Callable[[], Config]) -> None:
        self._connection, self._config = connection, config
        self.caller, self.ids = caller, connection.ids
        self.quiet = False
        """Set it when the unit turned out to read and change nothing, and the audit log gets no entry."""
        self.memories = Memories(connection)
        self.search = MemorySearch(connection, self.memories)
        self.sessions = Sessions(connection, schema.SESSIONS)
        self.transcripts = Transcripts(connection)
        self.rejections = Rejections(connection, schema.REJECTIONS)
        self.runs = Runs(connection, schema.RUNS)
        self.answers = CachedAnswers(connection, schema.ANSWERS)
        self.replays = Replays(connection, schema.REPLAYS)
        self.tombstones = Tombstones(connection)
        self.keys = Keys(connection, schema.KEYS)
        self.grants = Grants(connection, schema.GRANTS)
        self.cursors = Repository(connection, schema.CURSORS)
        self.tasks = Repository(connection, schema.TASKS)

    @cached_property
    def config(self) -> Config:
        return self._config()

    def note(self, tenant: str, *ids: str) -> None:
        """Name opaque ids in the audit entry. A memory that is saved or removed is named without this."""
        self._connection.note(tenant, *ids)

    def embed(self, texts: Collection[str]) -> dict[str, Vectors]:
        """Return each text's vector. They are kept for a while, so embed in a read what a write will need."""
        return self._connection.vectors.embed(texts)

    @property
    def multilingual(self) -> bool:
        """Whether the embedder is trusted with languages other than English, as any but the default is."""
        return self._connection.vectors.embedder.name != DEFAULT_MODEL

    def embed_query(self, query: str) -> Vectors:
        embedder = self._connection.vectors.embedder
        return (
            embedder.embed_query(query) if isinstance(embedder, LocalEmbedder) else embedder.embed([query])[0]
        )
