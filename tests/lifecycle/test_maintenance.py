import threading
from datetime import timedelta

import pytest

from slowwave.errors import Denied
from slowwave.records.base import now
from slowwave.service.admin import maintenance, retention
from slowwave.service.admin.retention import record_use
from tests.lifecycle.traces import just_now, recalled
from tests.world import candidate, chat, cli, texts

HOME, PETS = "I live in Berlin.", "I have two cats."


@pytest.fixture
def days_pass(monkeypatch):
    """Only for maintenance, which then runs when a test says so."""
    monkeypatch.setattr(maintenance, "is_due", lambda owner: False)
    return lambda days: monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=days))


def done(client):
    return {name: count for name, count in client.post("/maintenance").items() if count}


def test_each_layer_keeps_to_its_retention(world, days_pass):
    session = chat(HOME, "Please tidy up the build folder now.", ("tool", "ok"), ("assistant", "Done."))
    world.consolidate(session, chat("Who am I?", user=None))
    world.propose(candidate(session, "Owns 7 mines."), candidate(session, kind="episode"))
    world.ingest(chat(PETS))
    with pytest.raises(Denied):
        done(world.as_("user", "ana"))
    days_pass(89)
    assert done(world.as_("worker", "w")) == {}
    days_pass(91)
    expected = {"stale": 1, "unconfirmed": 1, "sessions": 1, "abandoned": 1, "rejections": 1}
    assert (done(world.client), done(world.client), world.memories(status="unverified")) == (expected, {}, [])
    [kept] = world.memories()
    assert (kept["stale"], kept["evidence"][0]["quote"]) == (True, HOME)
    assert recalled(world, "where I live").count(HOME) == 1
    record_use(world.service)
    assert not world.memory(kept["id"])["stale"]
    session["messages"].append({"role": "user", "content": "I work at Acme."})
    world.consolidate(session)
    assert texts(world.memories()) == [PETS, HOME, "I work at Acme."]
    assert len(world.memory(kept["id"])["evidence"]) == 1


def test_what_expires_leaves_reads_before_maintenance_runs(world, days_pass):
    earlier = world.say("I work at Acme.", at="2020-01-01")
    world.configure('[[policy]]\nkind = "fact"\nretention_days = 30')
    old = world.say(HOME, at="2020-01-01")
    world.say(PETS, at=just_now())
    assert not any("Berlin" in text for text in recalled(world, "where I live"))
    assert texts(world.memories()) == [PETS, "I work at Acme."]
    assert (retention.is_due(world.service), cli("maintain", "--json").json["retimed"]) == (True, 1)
    assert world.memory(earlier["id"])["status"] == "expired"
    world.client.post(f"/memories/{old['id']}/confirm")
    assert texts(world.memories()) == [PETS, HOME]
    days_pass(31)
    assert (done(world.client), world.memories()) == ({"expired": 2}, [])


def test_a_running_owner_maintains_itself_once_a_day(world, monkeypatch):
    world.say(HOME)
    assert not retention.is_due(world.service)
    ran = threading.Event()
    monkeypatch.setattr(
        maintenance, "run_maintenance", lambda *given: (retention.run_maintenance(*given), ran.set())
    )
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=91))
    assert ran.wait(60)
    assert (world.memories()[0]["stale"], retention.is_due(world.service)) == (True, False)
