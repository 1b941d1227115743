"""Nothing slow holds up other requests."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from slowwave.records.access import operator
from slowwave.service.admin.audit import verify
from slowwave.service.admin.backup import Location, backup
from slowwave.service.privacy.erase import Erasure, erase
from slowwave.service.recall.context import RecallRequest, recall
from slowwave.service.review.writing import Note, remember
from slowwave.store import database
from slowwave.text import embedding
from slowwave.text.memo import clear_memos
from tests.store.support import memory, save
from tests.world import candidate, chat


def recalled(server, user, query="apples"):
    return [each.text for each in recall(server, operator(), RecallRequest(user=user, query=query)).memories]


@contextmanager
def held_at(monkeypatch, name, work):
    """Runs the block while `work` has just made its copy of the record, and goes no further."""
    reached, proceed, original = threading.Event(), threading.Event(), getattr(database, name)

    @contextmanager
    def pausing(*arguments):
        with original(*arguments) as given:
            yield given
            reached.set()
            assert proceed.wait(60)

    monkeypatch.setattr(database, name, pausing)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        try:
            assert reached.wait(60)
            yield
        finally:
            proceed.set()
        running.result()


def test_a_recall_does_not_wait_for_a_write(server):
    save(server.store, memory("red apples"))
    with ThreadPoolExecutor() as pool, server.write() as uow:
        uow.memories.erase([uow.ids.partition("default", "ana")])
        assert pool.submit(recalled, server, "ana").result(30) == ["red apples"]
    assert recalled(server, "ana") == []


@pytest.mark.parametrize("erasing", [True, False])
def test_others_read_and_write_during_an_erasure_or_a_backup(server, monkeypatch, tmp_path, erasing):
    save(server.store, memory("red apples"), memory("green apples", user="ben"))

    def work():
        if erasing:
            return erase(server, operator(), Erasure(user="ana"))
        return backup(server, operator(), Location(path=str(tmp_path)))

    with held_at(monkeypatch, "_attached", work):
        assert recalled(server, "ana") == ([] if erasing else ["red apples"])
        assert recalled(server, "ben") == ["green apples"]
        written = remember(server, operator(), Note(text="I have a garden.", user="ben"))
    with server.read() as uow:
        assert uow.memories.get(written.id).text == "I have a garden."
    assert verify(server, operator()).ok


def test_no_write_embeds_or_classifies_while_it_has_its_turn(world, monkeypatch):
    embed, writers, slow = embedding._load, set(), []
    transaction = database.Database.transaction

    @contextmanager
    def watched(self):
        with transaction(self) as opened:
            writers.add(threading.get_ident())
            try:
                yield opened
            finally:
                writers.discard(threading.get_ident())

    def load(weights):
        slow.append(threading.get_ident() in writers)
        return embed(weights)

    monkeypatch.setattr(database.Database, "transaction", watched)
    monkeypatch.setattr(embedding, "_load", load)
    clear_memos()
    client, session = world.client, chat("I live in Ghent.", at="2026-01-01")
    world.consolidate(
        chat("I moved to Porto.", "I have two goats."), chat("Forget that I have two goats.", at="2026-04-01")
    )
    world.ingest(session)
    world.propose(candidate(session))
    note = client.post("/memories", {"text": "My desk is on the third floor.", "user": "ana"})
    client.request("PATCH", f"/memories/{note['id']}", {"text": "My desk is now in the attic."})
    rule = world.say("Always run the linter before a release.", kind="procedure")
    client.post(
        f"/proposals/{rule['id']}/approve",
        {"text": "Always run both linters.", "place": {"scope": "organization"}},
    )
    client.post(f"/skills/{rule['id']}/rollback", {"to": 1})
    client.post("/knowledge", {"text": "Releases go out on Tuesdays.", "name": "handbook"})
    client.post("/data", {"user": "ben", "memories": [{"text": "I play the oboe."}]})
    client.request("DELETE", f"/memories/{note['id']}")
    assert slow and not any(slow)
