"""An erasure whose answer was lost."""

from datetime import timedelta

import httpx
import pytest
import time_machine

from slowwave.records.base import now
from slowwave.server.process import serving
from slowwave.service import erase as service
from tests.lifecycle.traces import files_with, just_now, tables_with
from tests.world import World, chat, texts

NAME, SESSION = "quillon", "zorblat-7"


def erase(world, key, user=NAME, **request):
    headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": "one"}
    url = f"{world.server.url}/api/v1/erase"
    return httpx.post(url, json={"user": user} | request, headers=headers, trust_env=False, timeout=60).json()


@pytest.fixture
def key(world):
    for user in (NAME, "bo"):
        world.say("I live in Oslo.", user=user, id=SESSION if user == NAME else "other")
    return world.key("operator", "ops")["key"]


def test_a_repeat_gets_the_same_receipt_from_the_next_owner_and_the_record_names_nobody(home, tmp_path):
    with serving(home, consolidate=lambda: None) as server, (world := World(server, tmp_path)).client:
        world.ingest(chat("I live in Oslo.", user=NAME, id=SESSION))
        key = world.key("operator", "ops")["key"]
        assert tables_with(world, SESSION)
        first = erase(world, key)
    with serving(home, consolidate=lambda: None) as server, (world := World(server, tmp_path)).client:
        assert erase(world, key) == first and first["source_sessions"] == [SESSION]
        assert not any(
            tables_with(world, word) or files_with(world.home.path, word) for word in (NAME, SESSION)
        )


def test_a_repeat_spares_what_was_said_since_but_never_stands_in_for_another_request(world, key):
    first = erase(world, key)
    world.say("I live in Rome.", user=NAME, at=just_now())
    assert erase(world, key) == first
    assert texts(world.memories(user=NAME)) == ["I live in Rome."]
    assert erase(world, key, dry_run=True)["erased_before"] == first["at"]
    assert erase(world, key, "bo")["source_sessions"] == ["other"]
    assert world.memories(user="bo") == []


def test_a_repeat_finishes_the_purge_that_failed(world, key, monkeypatch):
    def full(owner):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(service, "purge", full)
        assert "detail" in erase(world, key)
    assert erase(world, key)["removed"]["memories"] == 1
    assert not files_with(world.home.path, NAME)


def test_maintenance_deletes_a_receipt_after_a_day(world, key):
    first = erase(world, key)
    world.client.post("/maintenance")
    assert erase(world, key) == first
    with time_machine.travel(now() + timedelta(hours=25)):
        world.client.post("/maintenance")
        later = erase(world, key)
    assert (later["erased_before"], later["removed"]["sessions"]) == (first["at"], 0)
