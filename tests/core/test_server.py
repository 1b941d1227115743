"""The server as a process, and the data directory that it holds."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import duckdb
import pytest

from slowwave.client import Client
from slowwave.errors import Conflict
from slowwave.runtime.launch import renew_keys
from slowwave.server.process import serving
from tests.world import World, chat, cli, texts


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def server_pid():
    return cli("status", "--json").json["owner"]["pid"]


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_commands_at_once_share_one_server_whose_files_are_private(home):
    command = [sys.executable, "-m", "slowwave", "status", "--json"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    [pid] = {json.loads(process.communicate()[0])["owner"]["pid"] for process in started}
    assert [path for path in (home.path, *home.path.rglob("*")) if path.stat().st_mode & 0o077] == []
    assert cli("stop", "--json").json == {"stopped": pid}
    assert not home.is_served()


def test_what_was_acknowledged_survives_a_kill_and_the_client_carries_on(home):
    with Client() as client:
        client.post("/sessions", chat("Hello", user=None))
        os.kill(first := server_pid(), signal.SIGKILL)
        report = client.get("/status")
    assert (report["owner"]["pid"] != first, report["sessions"]["unowned"]) == (True, 1)


def test_a_background_server_makes_way_for_another_version_and_for_serve(home):
    first = server_pid()
    home.publish(replace(home.address(), version="0.0.0"))
    assert server_pid() != first
    with serving(home):
        assert (server_pid(), cli("stop").status) == (os.getpid(), 1)
        with pytest.raises(Conflict), serving(home):
            pass


def test_doctor_restarts_a_background_server_that_holds_an_old_key(home, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "old")
    first = server_pid()
    monkeypatch.setenv("SHOP_API_KEY", "new")
    assert server_pid() == first
    assert "restarted with this shell's SHOP_API_KEY" in cli("doctor").out
    assert server_pid() != first and renew_keys(home) == []


def test_a_background_server_exits_when_its_directory_is_gone(home):
    pid = server_pid()
    shutil.rmtree(home.path)
    until(lambda: not is_running(pid))
    assert not home.path.exists()


def test_a_posted_session_is_consolidated_by_the_servers_worker(home, tmp_path):
    with serving(home) as server:
        world = World(server, tmp_path)
        cli("ingest", world.file(chat("I have two cats.")))
        world.ingest(chat("I prefer tables to charts."))
        assert texts(until(world.memories)) == ["I prefer tables to charts."]


def test_a_directory_of_a_newer_version_is_refused(home):
    with serving(home):
        pass
    with duckdb.connect(home.record) as record:
        record.execute("INSERT INTO migrations VALUES (99)")
    outcome = cli("list")
    assert (outcome.status, "newer Slowwave" in outcome.err) == (1, True)


def test_a_mistyped_setting_is_named_and_does_not_stop_recall(world):
    world.say("I live in Oslo.")
    world.configure("[model]\nnmae = 'x'\n")
    assert "model.nmae" in cli("consolidate").err
    assert world.recall("where do I live")["memories"]


def damage(index):
    for file in index.rglob("data/*"):
        file.write_bytes(b"damaged")


@pytest.mark.parametrize("mishap", [shutil.rmtree, damage])
def test_a_missing_or_damaged_index_is_rebuilt(world, mishap):
    world.say("I live in Oslo.")
    world.say("I have two cats.", user="ben")
    world.index()
    mishap(world.home.index)
    world.drop_cache()
    assert texts(world.recall("where do I live")["memories"]) == ["I live in Oslo."]
    world.index()
    partitions = [world.service.ids.partition("default", user) for user in ("ana", "ben")]
    assert len(world.store._vectors.index.rows(partitions)) == 2


def test_the_index_is_rebuilt_when_the_embedder_changes(world, model):
    world.say("I live in Oslo.")
    world.index()
    before = set(world.home.index.iterdir())
    world.configure(f"[embedder]\nname = 'openai/scripted'\napi_base = '{model.url}'\n")
    assert texts(world.recall("live in Oslo")["memories"]) == ["I live in Oslo."]
    world.index()
    assert any("I live in Oslo." in request.inputs for request in model.requests)
    assert not any(path.suffix == ".lance" and path.exists() for path in before)
