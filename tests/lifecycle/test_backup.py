from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

from slowwave.client import Client
from slowwave.errors import Denied, Invalid, Unauthenticated
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from tests.lifecycle.traces import files_with
from tests.world import World, cli, texts

HOME = "I live in Zorblat."


def test_a_restore_goes_back_but_keeps_revocations_and_the_audit_log(world):
    world.say(HOME)
    key, grant = world.key("user", "ana"), world.grant("user", "bob", "editor")
    with ThreadPoolExecutor() as pool:
        writes = pool.map(lambda n: world.say("I have a dog.", user=f"u{n}"), range(4))
        path = Path(cli("backup", world.folder / "it's.db", "--json").json["path"])
    assert (len(list(writes)), path.stat().st_mode & 0o777, cli("backup", path).status) == (4, 0o600, 1)
    world.say("I have two cats.")
    world.client.request("DELETE", f"/keys/{key['id']}")
    world.client.request("DELETE", f"/grants/{grant['id']}")
    head = world.client.get("/audit/verify")["head"]

    assert cli("restore", path).status == 0

    assert texts(world.memories(user="ana")) == texts(world.recall("where I live")["memories"]) == [HOME]
    assert world.client.get("/grants")["grants"] == []
    with Client(world.server.url, key["key"]) as revoked, pytest.raises(Unauthenticated):
        revoked.get("/memories")
    assert world.client.get("/audit/verify", head=head)["ok"]


def test_a_key_cannot_choose_where_the_owner_writes_or_reads(world):
    remote, elsewhere = world.as_("operator", "ops"), world.folder / "backup"
    with pytest.raises(Denied):
        remote.post("/backup", {"path": str(elsewhere)})
    for route in ("/backup", "/restore"):
        with pytest.raises(Denied):
            world.as_("worker", "w").post(route)
    saved = Path(remote.post("/backup")["path"])
    for path in (str(saved), f"../{saved.parent.name}/{saved.name}", "..", None):
        with pytest.raises(Invalid):
            remote.post("/restore", {"path": path})
    assert remote.post("/restore", {"path": saved.name})["memories"] == 0
    assert (cli("backup", world.home.path / "inside").status, elsewhere.exists()) == (1, False)


def test_a_damaged_newer_or_foreign_backup_is_refused_with_nothing_lost(world):
    world.say(HOME)
    good = Path(world.client.post("/backup")["path"]).read_bytes()

    def changed(script):
        (path := world.folder / "changed").write_bytes(good)
        with duckdb.connect(path) as connection:
            connection.execute(script)
        return path.read_bytes()

    world.client.request("DELETE", f"/memories/{world.say('I have a dog.')['id']}")
    for content, cause in [
        (b"", "damaged"),
        (good[: len(good) // 2], "damaged"),
        (good.replace(b"Zorblat", b"Zorblot"), "damaged"),
        (changed("DELETE FROM audit WHERE seq = 1"), "audit log"),
        (changed("INSERT INTO migrations VALUES (99)"), "newer"),
        (changed("UPDATE secret SET value = 'other'"), "another data directory"),
    ]:
        (world.folder / "bad").write_bytes(content)
        refused = cli("restore", world.folder / "bad")
        assert (refused.status, cause in refused.err, texts(world.memories())) == (1, True, [HOME])


def test_a_restore_over_a_damaged_record_still_erases_and_an_empty_directory_takes_one(
    home, tmp_path, monkeypatch
):
    def memories(home):
        with serving(home, consolidate=lambda: None), Client(home=home) as client:
            assert client.get("/audit/verify")["ok"]
            return texts(client.get("/memories")["memories"])

    with serving(home, consolidate=lambda: None) as server, (world := World(server, tmp_path)).client:
        world.say(HOME)
        world.say("I have a dog.", user="bob")
        assert cli("backup", tmp_path).status == cli("erase", "--user", "ana", "--yes").status == 0
    home.record.write_bytes(b"what a bad disk left")
    assert cli("restore", tmp_path).status == 0
    assert (files_with(home.path, "zorblat"), memories(home)) == (set(), ["I have a dog."])
    monkeypatch.setenv("SLOWWAVE_HOME", str(tmp_path / "new"))
    assert cli("restore", tmp_path).status == 0
    assert memories(Home()) == ["I have a dog.", HOME]
