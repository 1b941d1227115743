"""A bounded cache of the record. A shelf holds one user's memories, or a tenant's shared ones."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from operator import itemgetter

from slowwave.records.memory import Memory, Tier
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.search.finder import Finder
from slowwave.search.history import History
from slowwave.store.record import Database
from slowwave.store.tables import MEMORIES
from slowwave.text.embedding import Vectors
from slowwave.text.sentences import normalise


@dataclass
class Past:
    """A person's stored words, ready to search."""

    history: History
    received: dict[str, datetime]
    scopes: dict[str, Scope]
    """By session id: when it was taken in, and where it was said."""
    vectors: dict[str, Vectors] = field(default_factory=dict)
    whole: bool = False
    """Every passage has its vector."""


class Shelf:
    def __init__(self, id: str, memories: list[Memory]) -> None:
        self.id = id
        self.memories = {memory.id: memory for memory in memories}
        self._standing: list[tuple[tuple[int, float], Memory]] | None = None
        self.finder: Finder | None = None
        self.past: Past | None = None
        self.past_version = 0
        self.tombstones: dict[str, Tombstone] | None = None

    def __len__(self) -> int:
        return 10 + len(self.memories) + (len(self.past.history.texts) if self.past else 0)

    def put(self, memory: Memory) -> None:
        self.memories[memory.id] = memory
        self._standing = None
        if "_wordings" in vars(self):
            _file(self._wordings, memory)

    def drop(self, id: str) -> None:
        del self.memories[id]
        self._standing = None
        if self.finder is not None:
            self.finder.drop(id)

    @property
    def standing(self) -> list[tuple[tuple[int, float], Memory]]:
        """What a block can hold whatever the query, with its rank: best supported first, then newest."""
        if self._standing is None:
            chosen = (memory for memory in self.memories.values() if memory.tier is Tier.CORE or memory.skill)
            ranked = (((-m.support, -(m.confirmed_at or m.recorded_at).timestamp()), m) for m in chosen)
            self._standing = sorted(ranked, key=itemgetter(0))
        return self._standing

    def worded(self, text: str) -> Iterator[Memory]:
        """The memories that have been put in these words."""
        wording = normalise(text)
        found = (self.memories.get(id) for id in list(self._wordings.get(wording, ())))
        return (memory for memory in found if memory and wording in _wordings(memory))

    def drop_past(self) -> None:
        self.past = None
        self.past_version += 1

    @cached_property
    def _wordings(self) -> dict[str, dict[str, None]]:
        wordings: dict[str, dict[str, None]] = {}
        for memory in self.memories.values():
            _file(wordings, memory)
        return wordings


def _wordings(memory: Memory) -> set[str]:
    return set(map(normalise, {memory.text, *(piece.wording for piece in memory.evidence if piece.wording)}))


def _file(wordings: dict[str, dict[str, None]], memory: Memory) -> None:
    for wording in _wordings(memory):
        wordings.setdefault(wording, {})[memory.id] = None


class Shelves:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.cached: OrderedDict[str, Shelf] = OrderedDict()
        self._grown = False

    def __getitem__(self, id: str) -> Shelf:
        if id not in self.cached:
            self.cached[id] = Shelf(id, self._database.find(MEMORIES, "WHERE shelf = ?", id))
            self._grown = True
        self.cached.move_to_end(id)
        return self.cached[id]

    def trim(self, capacity: int, keep: int) -> None:
        """Evicts the shelves used longest ago, but never the last `keep`."""
        size = sum(map(len, self.cached.values())) if self._grown else 0
        self._grown = False
        while size > capacity and len(self.cached) > keep:
            size -= len(self.cached.popitem(last=False)[1])
