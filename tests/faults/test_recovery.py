"""Causes that the fault run and the API fuzzing found, each in its smallest form."""

import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest
import time_machine

from slowwave.client import Client
from slowwave.errors import Conflict, Invalid, SlowwaveError, Unavailable
from slowwave.records.base import now
from slowwave.runtime.home import Address
from slowwave.runtime.launch import stop_server
from slowwave.runtime.periodic import Periodic
from slowwave.server.worker import WorkerProcess
from slowwave.service.admin import maintenance, retention
from slowwave.store.database import Database
from slowwave.store.sessions import Runs
from slowwave.store.vector_index import IndexLost
from tests import scripted_model as script
from tests.world import chat, texts

RULE = "Always run the linter before you open a pull request."


@contextmanager
def losing_first_answers(monkeypatch):
    """As when the server dies between its commit and its answer."""
    exchange, answered = Client._exchange, set()

    def lossy(client, method, target, content, id):
        answer = exchange(client, method, target, content, id)
        if id not in answered:
            answered.add(id)
            raise ConnectionResetError
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(Client, "_exchange", lossy)
        yield


def test_a_request_whose_answer_was_lost_succeeds_and_is_done_once(world, monkeypatch):
    client, rule = world.client, world.say(RULE, kind="procedure")["id"]
    gone = world.say("I have two cats.")["id"]
    with losing_first_answers(monkeypatch):
        assert client.post(f"/proposals/{rule}/approve", {"version": 1})["status"] == "active"
        note = client.post("/memories", {"text": "I live in Oslo.", "user": "ana"})
        client.request("PATCH", f"/memories/{note['id']}", {"text": "I live in Bergen.", "version": 1})
        client.post(f"/memories/{note['id']}/retire")
        assert client.request("DELETE", f"/memories/{gone}") == {"forgotten": [gone]}
        person = world.as_("user", "ana")
        world.grant("user", "ana", "editor")
    stored = person.get(f"/memories/{note['id']}")
    assert (note["outcome"], len(stored["evidence"])) == ("published", 2)
    assert [event["action"] for event in stored["events"]] == ["wrote", "edited", "retired"]
    assert len(client.get("/keys")["keys"]) == len(client.get("/grants")["grants"]) == 1
    with pytest.raises(Conflict):
        client.post(f"/proposals/{rule}/approve")


def test_a_repeated_request_does_not_bring_back_a_revoked_key(world):
    def create():
        return world.client._exchange(
            "POST", "/api/v1/keys", b'{"principal":{"kind":"user","name":"a"}}', "1"
        )

    create()
    world.client.request("DELETE", f"/keys/{world.client.get('/keys')['keys'][0]['id']}")
    assert create()[0] == 409


def test_a_failed_judge_decides_nothing(world, model):
    model.judge = lambda *_: "same"
    model.fault = lambda request: script.PROSE if request.statements else None
    said = ["I cycle to the office.", "I ride my bike to the office."]
    assert world.consolidate(chat(*said), chat("I like tea.", user="ben"), model=model).sessions.failed == 1
    model.fault, failing = None, model.fault
    world.consolidate(model=model)
    assert texts(world.memories()) == [said[0], "I like tea."]
    model.fault = failing
    world.ingest(chat(*said, user="cy"))
    assert [world.consolidate(model=model).sessions.failed for _ in range(4)] == [1, 1, 1, 0]
    assert world.memories(user="cy") == []


def test_a_clock_that_is_set_back_holds_up_neither_retries_nor_maintenance(world, model):
    with time_machine.travel(now() + timedelta(days=30)):
        model.fault = script.PROSE
        assert world.consolidate(chat("I live in Oslo."), model=model).sessions.failed == 1
        world.client.post("/maintenance")
        world.server._maintenance.finish()
    model.fault = None
    assert world.consolidate(model=model).sessions.done == 1
    assert retention.is_due(world.service)


def test_nothing_is_forgotten_unless_the_ledger_has_it(world):
    id = world.say("I live in Oslo.")["id"]
    world.home.ledger.mkdir()
    with pytest.raises(Unavailable, match="cannot use its files"):
        world.client.request("DELETE", f"/memories/{id}")
    assert texts(world.memories()) == ["I live in Oslo."]


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_the_record_recovers_from_a_full_disk(tmp_path):
    def insert(name):
        with database.transaction() as transaction:
            transaction.insert("outbox", [{"partition": name, "id": "", "seq": 1}])
            transaction.commit()

    database = Database(tmp_path / "record.duckdb")
    insert("kept")
    with full_disk(), pytest.raises(Unavailable):
        insert("refused")
    with full_disk(), pytest.raises(Unavailable):
        database.checkpoint()
    assert database.rows("SELECT partition FROM outbox") == [("kept",)]
    database.close()


def test_a_damaged_vector_is_never_used_and_maintenance_mends_the_index(world, monkeypatch):
    monkeypatch.setattr("slowwave.store.vector_index._ROWS_AT_ONCE", 1)
    index, partition = world.store._vectors.index, world.service.ids.partition("default", "ana")
    world.say("I have two cats.", user="ben")
    world.say("I live in Oslo.")

    def scramble():
        index._table.update(f"`partition` = '{partition}'", {"vector": [7.0] * 384})

    for damage in (scramble, lambda: index.delete([partition])):
        world.index()
        with world.store._files:
            damage()
            world.store.repair_index()
            assert world.client.get("/status")["unindexed"]
        world.index()
        assert len(index.vectors(partition)) == 1
    scramble()
    with pytest.raises(IndexLost):
        index.vectors(partition)


def failing_once(called_again):
    errors = [RuntimeError("unforeseen")]

    def work(*_):
        if errors:
            raise errors.pop()
        called_again.set()

    return work


def test_background_threads_outlive_an_unforeseen_error(world, monkeypatch):
    monkeypatch.setattr(maintenance, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(maintenance, "is_due", failing_once(kept_up := threading.Event()))
    loop = Periodic("A job", failing_once(dispatched := threading.Event()), 0.01, 0.01)
    loop.start()
    survived = kept_up.wait(30), dispatched.wait(30)
    loop.stop()
    loop.join()
    assert survived == (True, True)


def test_a_worker_that_dies_is_replaced_but_not_once_the_server_stops(home, monkeypatch):
    answering = "from slowwave.runtime.children import Parent; import time; Parent(); time.sleep(60)"
    scripts, popen = iter(["pass", answering]), subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda _, **options: popen([sys.executable, "-c", next(scripts)], **options)
    )
    worker = WorkerProcess(home)
    worker.consolidate()
    assert next(scripts, None) is None
    worker.stop()
    with pytest.raises(Unavailable):
        worker.consolidate()


def test_a_dead_servers_process_id_is_never_signalled(home):
    home.create()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        home.publish(Address("http://127.0.0.1:0", "token", stranger.pid, "0", background=True))
        assert stop_server(home) is None
        with home.server_lock():  # A restore, or a server that is starting.
            assert (home.address(), stop_server(home)) == (None, None)
        os.kill(stranger.pid, signal.SIGKILL)
    assert stranger.returncode == -signal.SIGKILL


def test_an_unforeseen_error_is_answered_in_json_without_its_text(world, monkeypatch):
    monkeypatch.setattr(Runs, "total_spend", failing_once(threading.Event()))
    with pytest.raises(SlowwaveError, match="unexpected RuntimeError") as raised:
        world.client.get("/status")
    assert "unforeseen" not in str(raised.value)
    assert world.client.get("/tenants") == {"tenants": []}


def test_a_value_that_could_not_be_read_back_is_refused(world):
    id, run = world.say("I live in Oslo.")["id"], world.client.post("/runs")["id"]
    for at in ("9998-12-31T23:59:59-23:59", "0002-01-01T00:00:00+23:59"):
        with pytest.raises(Invalid):
            world.client.request("PATCH", f"/memories/{id}", {"expires_at": at})
    with pytest.raises(Invalid):
        world.client.post(f"/runs/{run}/finish", {"spend": {"calls": 10**30}})
