"""Search over memories: in the cache where their partition is loaded, and otherwise on disk."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from heapq import merge, nlargest
from itertools import islice

import numpy as np

from slowwave.records.memory import Memory
from slowwave.records.scope import Scope
from slowwave.search.keywords import Scores, rarity
from slowwave.search.memory_index import Embedded, MemoryIndex, Shortlist
from slowwave.search.terms import Query
from slowwave.store.memories import SMALL, Memories
from slowwave.store.repository import WHOLE, Connection
from slowwave.store.vector_index import IndexLost, text_key
from slowwave.text.embedding import LocalEmbedder, Vectors

_SHORTLISTS = (100, 1000)
"""How many neighbours the disk is asked for, until enough of them are admitted."""
_BY_KEYWORD = 100
_MOST_TERMS = 60
_MOST_UNINDEXED = 200
_SCANNED = 1000
"""How many of the nearest memories a statement can be compared with."""
_SEARCHED_TOGETHER = 64


class MemorySearch:
    def __init__(self, connection: Connection, memories: Memories) -> None:
        self._connection, self._memories = connection, memories
        self._ids, self._vectors = connection.ids, connection.vectors
        self._ahead: dict[tuple[str, str], Scores] = {}
        self._expected: dict[str, dict[str, None]] = defaultdict(dict)
        self._unstored: dict[str, tuple[MemoryIndex, dict[str, str]]] = defaultdict(
            lambda: (MemoryIndex(), {})
        )
        """By partition, an index of the texts that this unit has saved, and those texts by id."""

    def load(self, partition: str) -> MemoryIndex:
        """Return the index of a whole partition. Call it ahead of a write, which then finds it cached."""
        return self._memories.partition(partition).index(self._vectors)

    def indexes(
        self, context: Scope, query: str, vector: Vectors, admits: Callable[[Memory], bool], enough: int
    ) -> list[MemoryIndex]:
        """Return the indexes that hold the best memories for a query: the user's own, and the shared ones.

        A large partition that is not loaded is searched on disk, until `enough` neighbours are admitted.
        """
        found = []
        for user in dict.fromkeys((context.user, None)):
            outline, index = self._memories.outline(self._ids.partition(context.tenant, user)), None
            if len(outline) > SMALL and not outline.searchable:
                with suppress(IndexLost):
                    index = self._shortlist(outline.id, context, Query(query), vector, admits, enough)
            found.append(index or self.load(outline.id))
        return found

    def tagged(self, context: Scope, tags: Sequence[str]) -> tuple[list[MemoryIndex], set[str]]:
        """Return indexes that hold every memory with these pairs of metadata, and the ids of those memories."""
        indexes, found = [], set()
        for user in dict.fromkeys((context.user, None)):
            partition = self._ids.partition(context.tenant, user)
            found.update(ids := self._memories.tagged(partition, context, tags))
            large = len(ids) > SMALL
            indexes.append(self.load(partition) if large else MemoryIndex(self._embedded(partition, ids)))
        return indexes, found

    def nearest(
        self, partition: str, text: str, scope: Scope | None = None
    ) -> Iterator[tuple[Memory, float]]:
        """Yield a partition's memories, or those of one scope in it, nearest to a text first, with their cosines."""
        index, (own, texts) = self.load(partition), self._saved(partition)
        vector = self._vectors.embed([text])[text]
        unchanged = (
            pair for pair in index.nearest(self._cosines(partition, index, text)) if pair[0] not in texts
        )
        found = merge(unchanged, own.nearest(own.cosines(vector)), key=lambda pair: -pair[1])
        read = self._reader(partition, scope)
        return ((memory, cosine) for id, cosine in islice(found, _SCANNED) if (memory := read(id)))

    def sharing_words(self, partition: str, text: str, scope: Scope | None = None) -> Iterator[Memory]:
        """Yield the memories that share uncommon words with a text, best first."""
        own, texts = self._saved(partition)
        unchanged = (row for row in self.load(partition).sharing_words(text) if row[2] not in texts)
        read = self._reader(partition, scope)
        return filter(None, (read(id) for _, _, id in merge(unchanged, own.sharing_words(text))))

    def share_vectors(self, partition: str, ids: Iterable[str]) -> None:
        """Give the classifiers these memories' stored vectors, if the index has the embedder that they use."""
        if isinstance(embedder := self._vectors.embedder, LocalEmbedder):
            for text, vector in filter(None, map(self.load(partition).embedded, ids)):
                embedder.remember(text, vector)

    def expect(self, drafts: Iterable[Memory]) -> None:
        """Note the drafts whose neighbours will be asked for, so that one pass over a partition serves them all."""
        for draft in drafts:
            self._expected[self._ids.partition_of(draft.scope)][draft.text] = None

    def _cosines(self, partition: str, index: MemoryIndex, text: str) -> Scores:
        if (partition, text) not in self._ahead:
            expected = self._expected[partition]
            block = [text, *islice(expected, _SEARCHED_TOGETHER if index.size > SMALL else 0)]
            vectors = self._vectors.embed(block)
            cosines = index.cosines(np.array([vectors[each] for each in block]))
            self._ahead = {(partition, each): row for each, row in zip(block, cosines, strict=True)}
            for each in block:
                expected.pop(each, None)
        return self._ahead[partition, text]

    def _reader(self, partition: str, scope: Scope | None) -> Callable[[str], Memory | None]:
        """Return a function that reads a memory by id, and gives None for one that lies elsewhere."""
        rows, saved = self._memories.partition(partition).rows, self._memories.saved[partition]
        scope_id = scope and self._ids.scope(scope)

        def read(id: str) -> Memory | None:
            if id not in saved and scope_id not in (None, rows[id].scope):
                return None
            memory = self._memories.read(id, rows.get(id))
            return memory if memory and self._ids.partition_of(memory.scope) == partition else None

        return read

    def _saved(self, partition: str) -> tuple[MemoryIndex, dict[str, str]]:
        """Return an index of what this unit has added to a partition or reworded there, and those texts by id."""
        index, texts = self._unstored[partition]
        rows, new = self._memories.partition(partition).rows, {}
        for memory in self._memories.unsearched.pop(partition, ()):
            stored = rows[memory.id].text if memory.id in rows else None
            if memory.text != texts.get(memory.id, stored):
                new[memory.id] = memory.text
        if new:
            vectors = self._vectors.embed(new.values())
            index = index.changed({id: (text, vectors[text]) for id, text in new.items()})
            texts.update(new)
            self._unstored[partition] = index, texts
        return index, texts

    def _shortlist(
        self,
        partition: str,
        context: Scope,
        query: Query,
        vector: Vectors,
        admits: Callable[[Memory], bool],
        enough: int,
    ) -> Shortlist | None:
        """Return the nearest memories by vector and by keyword, or None if the disk cannot give enough of them.

        The two searches run side by side. Whole rows are slow to read, so each reads only its likeliest.
        """
        waiting = "SELECT DISTINCT id FROM outbox WHERE partition = ? LIMIT ?"
        unindexed = [id for (id,) in self._connection.rows(waiting, partition, _MOST_UNINDEXED)]
        if WHOLE in unindexed or len(unindexed) == _MOST_UNINDEXED:
            return None
        scopes = self._ids.scopes_covering(context)
        own = scopes - self._ids.scopes_covering(context.model_copy(update={"user": None}))
        scopes = scopes - own if partition == self._ids.tenant(context.tenant) else own

        def by_keywords() -> tuple[int, dict[str, int], Embedded]:
            size, frequencies, ids = self._keywords(partition, scopes, query)
            rows = self._embedded(partition, [*ids, *unindexed])
            self._memories.fetch(nlargest(enough // 2, rows, key=lambda id: float(rows[id][1] @ vector)))
            return size, frequencies, rows

        with ThreadPoolExecutor(1) as beside:
            keywords = beside.submit(by_keywords)
            for limit in _SHORTLISTS:
                near, vectors = self._vectors.index.nearest(vector, scopes, limit)
                parts = (self._memories.many(near[at : at + enough]) for at in range(0, len(near), enough))
                admitted = (memory for part in parts for memory in part.values() if admits(memory))
                if len(near) < limit or len(list(islice(admitted, enough))) == enough:
                    rows = self._embedded(partition, near, vectors)
                    size, frequencies, more = keywords.result()
                    self._vectors.in_demand.add(partition)
                    return Shortlist({**rows, **more}, size, frequencies)
        return None

    def _embedded(
        self, partition: str, ids: Sequence[str], at_hand: Mapping[str, Vectors] | None = None
    ) -> Embedded:
        """Read memories' texts and vectors from the disk, but for the vectors `at_hand`, which go by text key."""
        rows = (
            self._connection.rows("SELECT id, partition, text FROM memories WHERE id IN ?", ids)
            if ids
            else []
        )
        texts = {id: text for id, holder, text in rows if holder == partition}
        vectors = {
            text: at_hand[key] for text in texts.values() if at_hand and (key := text_key(text)) in at_hand
        }
        vectors |= self._vectors.stored(partition, set(texts.values()) - vectors.keys(), texts)
        return {id: (text, vectors[text]) for id, text in texts.items()}

    def _keywords(
        self, partition: str, scopes: Collection[str], query: Query
    ) -> tuple[int, dict[str, int], list[str]]:
        """Return a partition's size, how many of its memories hold each term, and the best ids by those terms."""
        terms = sorted(query.terms, key=lambda term: term not in query.telling)[:_MOST_TERMS]
        held = " + ".join(
            ["0", *(f"if(contains(terms, ?), {1 << bit}, 0::BIGINT)" for bit in range(len(terms)))]
        )
        sql = f"""SELECT {held} AS held, count(*), min(id, {_BY_KEYWORD}) FILTER (held > 0 AND scope IN ?)
            FROM memories WHERE partition = ? GROUP BY held"""
        groups = self._connection.rows(sql, *(f" {term} " for term in terms), list(scopes), partition)
        size = sum(count for _, count, _ in groups)
        counts = [sum(count for mask, count, _ in groups if mask >> bit & 1) for bit in range(len(terms))]
        groups.sort(
            key=lambda group: -sum(rarity(n, size) for bit, n in enumerate(counts) if group[0] >> bit & 1)
        )
        return (
            size,
            dict(zip(terms, counts, strict=True)),
            [id for _, _, ids in groups for id in ids or ()][:_BY_KEYWORD],
        )
