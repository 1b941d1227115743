"""A large partition is searched on disk until it is loaded, and gives the same answers either way."""

import pytest

from slowwave.records.access import operator
from slowwave.records.memory import Status, Tier
from slowwave.service.recall.context import RecallRequest, recall
from tests.store.support import WordEmbedder, index, memory, save

QUERIES = ["where is the spare key", "PAY-4821", "item 77 shelf", "office city", ""]


@pytest.fixture
def large(server, monkeypatch):
    for module in ("memories", "search"):
        monkeypatch.setattr(f"slowwave.store.{module}.SMALL", 50)
    monkeypatch.setattr("slowwave.store.search._SHORTLISTS", (50, 1000))
    save(
        server.store,
        *(memory(f"item {n} lies on shelf {n % 7}", n) for n in range(200)),
        *(memory(f"where is the spare key {n}", n, project="other") for n in range(80)),
        *(memory(f"where is the spare key {n}", n, status=Status.RETIRED) for n in range(80)),
        *(memory("where is the spare key", user=user) for user in ("ben", "cy")),
        memory("the spare key is under a pot"),
        memory("a long remark which names among many other things the ticket PAY-4821 as well"),
        memory("answer briefly", tier=Tier.CORE),
        memory("our office city is Oslo", user=None),
    )
    index(server.store)
    server.store.use_embedder(WordEmbedder())
    return server


def recalled(server, query, count=2):
    return [
        each.text for each in recall(server, operator(), RecallRequest(user="ana", query=query)).memories
    ][:count]


def is_loaded(server):
    with server.read() as uow:
        return uow.memories.outline(uow.ids.partition("default", "ana")).whole


def test_the_disk_answers_as_the_cache_does_within_the_callers_scope(large):
    cold = [recalled(large, query, 1) for query in QUERIES]
    assert not is_loaded(large)
    assert [found[0][-8:] for found in cold] == ["er a pot", " as well", " shelf 0", " is Oslo", " briefly"]
    large.store.load_in_demand()
    assert is_loaded(large)
    assert [recalled(large, query, 1) for query in QUERIES] == cold


def test_a_change_counts_before_the_index_has_it(large):
    save(large.store, new := memory("my bicycle is green"))
    assert recalled(large, "bicycle colour green", 1) == [new.text]
    index(large.store)
    with large.write() as uow:
        uow.memories.remove(uow.memories.get(new.id))
    assert new.text not in recalled(large, "my bicycle is green")
    assert not is_loaded(large)


def test_a_lost_index_loses_no_answer(large):
    large.store._vectors.index.remove()
    assert recalled(large, QUERIES[0], 1) == ["the spare key is under a pot"]
