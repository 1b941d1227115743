"""A data directory or a backup of every released format opens, whole."""

import json
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest

from slowwave.client import Client
from slowwave.records.work import Tombstone
from slowwave.server.process import serving
from slowwave.store import ledger
from tests.stored import make
from tests.world import World, cli, texts

KILLED = """
import os, signal, sys
from pathlib import Path
from slowwave.store import files, upgrade
module, name = {"copying": (upgrade, "_unrated"), "renaming": (files, "put_in_place")}[sys.argv[2]]
setattr(module, name, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
upgrade.open_record(Path(sys.argv[1]))
"""


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*.tar.xz")), ids=lambda path: path.name)
def expected(request, home, monkeypatch):
    """Unpacks an archive as the data directory, and gives what reading it must show."""
    with tarfile.open(request.param) as archive:
        archive.extractall(home.path.parent, filter="data")
    monkeypatch.setattr("slowwave.service.admin.maintenance.is_due", lambda _: False)  # The archive ages.
    return json.loads((home.path / "expected.json").read_text())


of_format_1 = pytest.mark.parametrize(
    "expected", [Path(__file__).with_name("format-1.tar.xz")], indirect=True
)


def holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def assert_whole(home, tmp_path, expected):
    with serving(home, consolidate=lambda: None) as server, Client(server.url, expected["key"]) as ana:
        world = World(server, tmp_path)
        assert holds(make.contents(world), expected["contents"])
        assert world.client.get("/audit/verify", head=expected["head"])["ok"]
        assert "I moved to Lisbon." in ana.post("/recall", {"query": "where do I live?"})["context"]
        with server.service.read() as uow:
            tombstones = {each.id: each for each in uow.tombstones.all()}
        assert tombstones and tombstones == {each.id: each for each in ledger.read(home.ledger, Tombstone)}
        before = texts(world.memories())
        world.consolidate(make.FORGOTTEN, make.ERASED)
        assert texts(world.memories()) == sorted([*before, "I am allergic to peanuts."])


def test_a_stored_directory_opens_whole(expected, home, tmp_path):
    if "model_calls" in expected:  # The spend is in the directory, and in no backup.
        with serving(home, consolidate=lambda: None) as server:
            assert make.model_calls(World(server, tmp_path)) == expected["model_calls"] > 0
    assert_whole(home, tmp_path, expected)


@of_format_1
def test_an_upgrade_that_is_killed_loses_nothing(expected, home, tmp_path):
    for moment in ("copying", "renaming"):
        assert (
            subprocess.run([sys.executable, "-c", KILLED, home.record, moment]).returncode == -signal.SIGKILL
        )
    assert_whole(home, tmp_path, expected)
    assert not (home.path / "upgrade").exists()


@pytest.mark.parametrize("directory", ["kept", "empty"])
def test_a_backup_is_restored_whole(expected, home, tmp_path, directory):
    with duckdb.connect(home.record) as record:  # As the release of that format made its backups.
        record.execute(f"ATTACH '{tmp_path}/old.duckdb' AS target; COPY FROM DATABASE record TO target")
    if directory == "empty":
        shutil.rmtree(home.path)
        assert cli("restore", tmp_path / "old.duckdb").status == 0
    else:
        with serving(home, consolidate=lambda: None):
            assert cli("restore", tmp_path / "old.duckdb").status == 0
    assert_whole(home, tmp_path, expected)


@of_format_1
def test_upgraded_memories_are_rated_again_before_a_ceiling_lets_them_through(
    expected, home, tmp_path, monkeypatch
):
    ended, far = "2026-04-01T00:00:00Z", "2999-01-01T00:00:00Z"
    planted = {
        "ill": {"text": "I take insulin for my diabetes."},
        "high": {"text": "I like jazz.", "sensitivity": "restricted"},
        "lasting": {"text": "I started a new job as a baker.", "expires_at": ended, "status": "expired"},
        "passing": {"text": "I am in Rome until Friday.", "expires_at": far},
        "by hand": {
            "text": "I own a kayak.",
            "expires_at": far,
            "events": [{"action": "changed", "actor": "user:bo"}],
        },
    }
    with duckdb.connect(home.record) as record:
        for id, fields in planted.items():
            evidence = [{"user": "bo", "quote": fields["text"]}]
            body = {
                "id": id,
                "kind": "fact",
                "scope": {"tenant": "default", "user": "bo"},
                "evidence": evidence,
            }
            record.execute("INSERT INTO memories (id, body) VALUES (?, ?)", [id, json.dumps(body | fields)])

    def seen(world):
        return {each["id"] for each in world.as_("agent", "bot").get("/memories", user="bo")["memories"]}

    with monkeypatch.context() as patch:
        patch.setattr("slowwave.service.admin.rating._SECONDS", 0)
        with serving(home, consolidate=lambda: None) as server:
            world = World(server, tmp_path)
            assert not seen(world)
            assert not world.as_("agent", "bot").post("/recall", {"user": "bo", "query": "insulin"})[
                "memories"
            ]
    with serving(home, consolidate=lambda: None) as server:
        world = World(server, tmp_path)
        found = {each["id"]: each for each in world.memories(user="bo")}
        assert seen(world) == {"lasting", "passing", "by hand"}
    assert (found["ill"]["sensitivity"], found["high"]["sensitivity"]) == ("confidential", "restricted")
    assert [found[id]["expires_at"] for id in ("lasting", "passing", "by hand")] == [None, far, far]
