import os
from contextlib import closing
from datetime import timedelta

from slowwave.errors import Unavailable
from slowwave.records.base import now
from slowwave.runtime.home import Home
from slowwave.service.admin import nightly_backup
from slowwave.service.admin.restore import restore_stopped
from slowwave.service.server import Server
from tests.world import cli


def test_nightly_backups_keep_the_newest_and_a_restore_from_them_erases_again(world, monkeypatch):
    maintenance, folder = world.server._maintenance, world.folder / "backups"
    maintenance.stop()
    maintenance.join()

    def night(number):
        monkeypatch.setattr(nightly_backup, "now", lambda: now() + timedelta(days=number))
        assert maintenance.run_once()
        return sorted(folder.glob(f"slowwave-nightly-{world.service.ids.directory}-*.duckdb"))

    for user in ("ana", "bob"):
        world.client.remember("I live in Oslo.", user=user)
    world.configure(f"[backup]\nfolder = '{folder}'")
    assert (night(0), world.client.status()["backups"]) == ([], None)
    world.configure(f"[backup]\nfolder = '{folder}'\nnightly = true\nkeep = 2")
    by_hand = folder / world.client.backup(None)["path"]
    (anothers := folder / "slowwave-nightly-00000000-20200101-040000.duckdb").touch()
    [first] = night(0)
    assert night(0) == [first]
    _, second = night(1)

    def full_disk(target):
        raise Unavailable("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(world.store._database, "copy_to", full_disk)
        assert night(2) == [first, second]
    assert "FAILED: No space left on device" in cli("status").out
    assert (night(3)[0], len(night(3)), by_hand.exists(), anothers.exists()) == (second, 2, True, True)
    assert world.client.status()["backups"]["failure"] is None

    world.client.erase("ana")
    night(3)
    (elsewhere := Home(world.folder / "new")).create()
    restore_stopped(elsewhere, second)
    with closing(Server(elsewhere)) as restored, restored.read() as uow:
        assert uow.memories.by_user("default") == {"bob": 1}


def test_the_newest_backup_of_a_copied_folder_is_known_by_its_name(world):
    (folder := world.folder / "copied").mkdir()
    for day, text in ((1, "I live in Oslo."), (2, "I have a cat.")):
        world.client.remember(text, user="ana")
        path = folder / f"slowwave-nightly-12345678-2026030{day}-040000.duckdb"
        world.client.backup(str(path))
        os.utime(path, (10 - day, 10 - day))
    assert cli("restore", folder, "--json").json["memories"] == 2
