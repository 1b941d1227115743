import pytest

from slowwave.errors import Conflict, Denied, NotFound
from slowwave.records.access import operator
from slowwave.records.memory import Relation
from slowwave.service import links
from tests.lifecycle.traces import files_with, just_now, recalled, tables_with
from tests.world import candidate, chat, cli, texts

HOME, PETS = "I live in Zorblat.", "I have two cats."


def id_of(world, text):
    return next(memory["id"] for memory in world.memories() if memory["text"] == text)


def test_a_forgotten_memory_stays_gone_through_the_same_traces_a_replay_and_a_restore(world, extractor):
    sessions = [chat(f"{HOME} {PETS}"), chat(HOME, at=None)]
    world.consolidate(*sessions, model=extractor)
    backup = world.client.post("/backup")["path"]
    assert cli("export", world.folder / "export", "--user", "ana").status == cli("replay").status == 0
    assert (len(recalled(world, "Zorblat")) > 1, bool(files_with(world.folder, "zorblat"))) == (True, True)
    assert cli("forget", id_of(world, HOME)).status == 0
    assert not files_with(world.folder, "zorblat")
    for bring_back in (
        lambda: cli("replay", "apply"),
        lambda: world.client.post("/restore", {"path": backup}),
    ):
        bring_back()
        world.consolidate(*sessions, chat(HOME), model=extractor)
        assert not any("Zorblat" in text for text in recalled(world, "Zorblat"))
        assert (tables_with(world, "zorblat"), texts(world.memories())) == (set(), [PETS])
    world.consolidate(chat(HOME, at=just_now()), model=extractor)
    assert texts(world.memories()) == [PETS, HOME]


def test_forgetting_reaches_what_repeats_the_sentence_and_revives_nothing(world):
    berlin = world.say("I live in Berlin.", at="2026-01-01")["id"]
    episode = world.episode(HOME, ("assistant", "Noted."), ("tool", "saved"))
    assert cli("settle", id_of(world, HOME), berlin).status == 0
    world.client.post(f"/memories/{episode['id']}/confirm")
    world.ingest(chat("My locker is number 4711."))
    written = world.client.post("/memories", {"text": "My locker is number 4711.", "user": "ana"})
    with pytest.raises(NotFound):
        world.as_("user", "bob").request("DELETE", f"/memories/{written['id']}")
    for id in (id_of(world, HOME), written["id"]):
        world.as_("user", "ana").request("DELETE", f"/memories/{id}")
    assert (world.memories(), tables_with(world, "zorblat"), tables_with(world, "locker")) == (
        [],
        set(),
        set(),
    )


def test_forgetting_a_session_removes_what_rests_on_it_alone(world):
    first, second = chat(HOME, PETS, at=None), chat(PETS)
    world.consolidate(first, second)
    world.propose(candidate(first, "Owns 7 zorblat mines."))
    backup = world.client.post("/backup")["path"]
    assert cli("sessions", "forget", "nothing", "--user", "ana").status == 1
    assert cli("sessions", "forget", first["id"], "--user", "ana").status == 0
    world.client.post("/restore", {"path": backup})
    world.consolidate(first)
    [kept] = world.memories()
    assert (kept["text"], [piece["session"] for piece in kept["evidence"]]) == (PETS, [second["id"]])
    assert not tables_with(world, "zorblat")


def test_what_is_said_during_a_pause_is_never_stored(world):
    world.say(PETS)
    ana = world.as_("user", "ana")
    with pytest.raises(Denied):
        world.as_("user", "bob").post("/pause", {"user": "ana"})
    ana.post("/pause")
    backup = world.client.post("/backup")["path"]
    undated, late = chat(HOME, at=None), chat("I work at Zorblat.", at=just_now())
    world.consolidate(undated)
    assert not recalled(world, "cats")
    with pytest.raises(Conflict):
        ana.post("/memories", {"text": HOME})
    ana.post("/resume")
    for path in (backup, world.client.post("/backup")["path"]):
        world.client.post("/restore", {"path": path})
    world.consolidate(undated, late, chat("I live in Oslo.", at=just_now()))
    assert (texts(world.memories()), tables_with(world, "zorblat")) == ([PETS, "I live in Oslo."], set())
    assert PETS in recalled(world, "cats")


def test_a_pause_does_not_lose_what_was_said_before_it(world):
    world.client.post("/pause", {"user": "ana"})
    world.consolidate(chat("I live in Oslo.", at="2026-03-01"))
    world.client.post("/resume", {"user": "ana"})
    assert "I live in Oslo." in recalled(world, "Where do I live?")


def test_mending_a_slip_leaves_a_settled_conflict_settled(world):
    old = world.say("I have 3 engineers on the platform team.", at="2026-01-01")["id"]
    new = world.say("The platform team is now larger than it has ever bean.", at="2026-02-01")["id"]
    with world.service.write(operator(), "settle") as uow:
        links.connect(uow.memories.get(new), uow.memories.get(old), Relation.REPLACES)
        links.refresh(uow, uow.memories.get(new))
    cli("edit", new, "The platform team is now larger than it has ever been.")
    assert world.memory(old)["status"] == "superseded"
    cli("edit", new, "The office has moved upstairs.")
    assert world.memory(old)["status"] == "retired"
