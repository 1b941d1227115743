"""Whatever is written, rolled back or evicted, the cache and the index say what the record says."""

import tempfile
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from slowwave.errors import Conflict
from slowwave.records.base import now
from slowwave.records.memory import Relation, Tier
from slowwave.records.scope import Scope
from slowwave.records.work import Tombstone
from slowwave.runtime.home import Home
from slowwave.service.links import connect
from slowwave.store import Store
from tests.store.support import WordEmbedder, index, memory, said, save

USERS = ["ana", "ben", None]
TEXTS = ["red apples", "green pears", "blue plums", "red plums"]
ACTIONS = [
    "add",
    "add",
    "reword",
    "repeat",
    "promote",
    "move",
    "link",
    "remove",
    "erase",
    "tombstone",
    "query",
]
changes = st.tuples(
    st.sampled_from(ACTIONS), st.integers(0, 5), st.sampled_from(USERS), st.sampled_from(TEXTS)
)


def scope_of(user):
    return Scope(tenant="default", user=user)


class Cached(RuleBasedStateMachine):
    """`expected` is a plain copy of what has been committed."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(Home(self.folder.name), embedder=WordEmbedder())
        self.expected, self.tombstones, self.hours = {}, {}, count(1)

    def teardown(self):
        self.store.close()
        self.folder.cleanup()

    @rule(steps=st.lists(changes, min_size=1, max_size=5), commits=st.sampled_from([True, True, False]))
    def write(self, steps, commits):
        after, tombstones = {id: each.model_copy(deep=True) for id, each in self.expected.items()}, {}
        with suppress(ZeroDivisionError), self.store.read() as earlier:
            before = self.contents(earlier)
            with self.store.write() as uow:
                for step in steps:
                    self.change(uow, after, tombstones, *step)
                self.check(uow, after, self.tombstones | tombstones)
                _ = 1 / commits
            self.expected, self.tombstones = after, self.tombstones | tombstones
            assert self.contents(earlier) == before

    def change(self, uow, after, tombstones, action, number, user, text):
        partition, ids = uow.ids.partition("default", user), list(after)
        chosen = uow.memories.many(ids[number % len(ids) :][:1]).popitem()[1] if ids else None
        if action == "erase":
            uow.memories.erase([partition])
            for id in [id for id in ids if after[id].scope.user == user]:
                del after[id]
        elif action == "tombstone":
            uow.tombstones.put(Tombstone(id=text, partition=partition))
            tombstones[text] = partition
        elif action == "query":
            assert uow.memories.count() == len(after)
        elif action == "add" or chosen is None:
            uow.memories.save(new := memory(text, next(self.hours), user, id=f"m{next(self.hours)}"))
            after[new.id] = new.model_copy(deep=True)
        elif action == "remove":
            uow.memories.remove(chosen)
            del after[chosen.id]
        else:
            repeats = [said(chosen.text, next(self.hours), user) for _ in range(15)]
            if action == "move":
                uow.memories.complete([chosen])
            for each in (chosen, after[chosen.id]):
                if action == "link":
                    connect(each, memory(text, id=ids[0]), Relation.POSSIBLE_CONFLICT)
                else:
                    field, value = {
                        "reword": ("text", text),
                        "repeat": ("evidence", [*each.evidence, *repeats]),
                        "promote": ("tier", Tier.CORE),
                        "move": ("scope", scope_of(user)),
                    }[action]
                    setattr(each, field, value)
            uow.memories.save(chosen)

    @rule(number=st.integers(0, 5))
    def use(self, number):
        ids, at = list(self.expected)[number % 2 :: 2], now()
        with self.store.write() as uow:
            uow.memories.record_use([*ids, "gone"], at)
        for id in ids:
            self.expected[id].used_at = at

    @rule()
    def evict(self):
        self.store.use_embedder(WordEmbedder())

    @rule()
    def catch_up(self):
        index(self.store)
        partitions = [self.store.ids.partition("default", user) for user in USERS]
        indexed = {(row.id, row.scope) for row in self.store._vectors.index.rows(partitions)}
        assert indexed == {(id, self.store.ids.scope(each.scope)) for id, each in self.expected.items()}

    @invariant()
    def reads_match_what_was_committed(self):
        with self.store.read() as uow:
            self.check(uow, self.expected, self.tombstones)
            assert {each.id: each for each in uow.memories.all()} == self.expected
            for user in USERS[:2]:
                core = {
                    id
                    for id, m in self.expected.items()
                    if m.tier is Tier.CORE and m.scope.user in (user, None)
                }
                assert {each.id for each in uow.memories.core(scope_of(user))} == core
        links = {(id, link.id) for id, each in self.expected.items() for link in each.links}
        assert set(self.store._database.rows("SELECT memory, other FROM links")) == links
        pieces = {id: len(each.evidence) for id, each in self.expected.items()}
        assert dict(self.store._database.rows("SELECT memory, count(*) FROM evidence GROUP BY 1")) == pieces

    def check(self, uow, expected, tombstones):
        for user in USERS:
            partition = uow.ids.partition("default", user)
            own = {id: each.text for id, each in expected.items() if each.scope.user == user}
            assert {each.id: each.text for each in uow.memories.in_partition(partition)} == own
            assert set(uow.tombstones.of(partition)) == {
                id for id in tombstones if tombstones[id] == partition
            }
            assert {id: each.partition for id, each in uow.tombstones.many(TEXTS).items()} == tombstones
            for text in TEXTS:
                same = {id for id in own if own[id] == text}
                assert {
                    each.id for each, cosine in uow.search.nearest(partition, text) if cosine > 0.99
                } == same
                assert {
                    each.id for each in uow.memories.worded(scope_of(user), text) if each.text == text
                } == same

    def contents(self, uow):
        partitions = (uow.memories.partition(uow.ids.partition("default", user)) for user in USERS)
        return [(dict(each.rows), each.index(self.store._vectors).size) for each in partitions]


def test_the_cache_holds_what_the_record_holds():
    run_state_machine_as_test(Cached, settings=settings(max_examples=15, stateful_step_count=12))


def test_changing_what_a_reader_got_changes_nothing_else(server):
    save(server.store, memory("red apples", id="a"))
    for _ in range(2):
        with server.read() as uow:
            [found] = uow.memories.in_partition(uow.ids.partition("default", "ana"))
            assert (found.text, len(found.evidence)) == ("red apples", 1)
            found.text = "changed"
            found.evidence.clear()


def test_a_row_that_was_just_written_follows_a_rollback_and_a_deletion(server):
    def partitions():
        with server.read() as uow:
            return [each.partition for each in uow.tombstones.many(["a"]).values()]

    with server.write() as uow:
        uow.tombstones.put(Tombstone(id="a", partition="first"))
    with server.store.write(dry_run=True) as uow:
        uow.tombstones.put(Tombstone(id="a", partition="second"))
        assert uow.tombstones.get("a").partition == "second"
    assert partitions() == ["first"]
    with server.write() as uow:
        uow.tombstones.erase(["first"])
        assert uow.tombstones.get("a") is None
    assert partitions() == []


def test_a_write_that_did_not_read_the_version_that_it_replaces_is_refused(server):
    save(server.store, memory("red apples", id="a"))
    with pytest.raises(Conflict):
        save(server.store, memory("green pears", id="a"))
    with pytest.raises(Conflict), server.write() as uow:
        stored = uow.memories.get("a")
        uow._connection.rows("UPDATE memories SET version = version + 1")  # As another server would.
        uow.memories.save(stored)
    with server.read() as uow:
        assert uow.memories.get("a").text == "red apples"
