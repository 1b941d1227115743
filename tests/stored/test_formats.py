"""A data directory of every released format opens, whole."""

import json
import tarfile
from pathlib import Path

import pytest

from slowwave.client import Client
from slowwave.server.process import serving
from tests.stored import make
from tests.world import World, texts


def holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.mark.parametrize("format", [1])
def test_a_stored_directory_opens_whole(format, home, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"format-{format}.tar.xz")) as archive:
        archive.extractall(home.path.parent, filter="data")
    expected = json.loads((home.path / "expected.json").read_text())
    monkeypatch.setattr(
        "slowwave.service.admin.maintenance.is_due", lambda owner: False
    )  # The archive only gets older.
    with serving(home, consolidate=lambda: None) as server, Client(server.url, expected["key"]) as ana:
        world = World(server, tmp_path)
        assert holds(make.contents(world), expected["contents"])
        assert world.client.get("/audit/verify", head=expected["head"])["ok"]
        assert "I moved to Lisbon." in ana.post("/recall", {"query": "where do I live?"})["context"]
        before = texts(world.memories())
        world.consolidate(make.FORGOTTEN, make.ERASED)
        assert texts(world.memories()) == sorted([*before, "I am allergic to peanuts."])
