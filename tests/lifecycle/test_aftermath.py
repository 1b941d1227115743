"""What an edit, a deletion or a repeat leaves behind."""

import pytest

from tests.world import candidate, chat, cli, texts


@pytest.mark.parametrize("command", ["forget", "retire"])
def test_removing_the_newest_of_three_values_revives_neither_of_the_others(world, command):
    for month, city in enumerate(("Berlin", "Oslo", "Rome"), 1):
        newest = world.say(f"I moved to {city}.", at=f"2026-0{month}-01")["id"]
    assert cli(command, newest).status == 0
    assert world.memories() == []


def test_asking_for_the_old_rule_after_an_edit_is_a_new_proposal(world):
    rule = {"text": "Always deploy on Fridays.", "user": "ana"}
    id = world.client.post("/memories", rule)["id"]
    world.client.post(f"/proposals/{id}/approve")
    cli("edit", id, "Never deploy on Fridays.")
    assert world.client.post("/memories", rule)["outcome"] == "queued"


def test_repeating_a_shared_memory_gives_no_say_over_its_end_or_sensitivity(world):
    fact = {"text": "The office is in Leeds.", "scope": "organization"}
    id = world.client.post("/memories", fact)["id"]
    world.as_("user", "bob").post(
        "/memories", fact | {"expires_at": "2999-01-01", "sensitivity": "restricted"}
    )
    assert (world.memory(id)["expires_at"], world.memory(id)["sensitivity"]) == (None, "internal")


def test_a_forgotten_session_leaves_the_timeline_of_an_edited_memory(world):
    id = world.say("I live at 12 Elm Street in Leeds.", id="moving")["id"]
    cli("edit", id, "I live in Leeds.")
    assert "Elm" in cli("why", id, "--json").out
    world.client.post("/sessions/forget", {"user": "ana", "session": "moving"})
    assert texts(world.memories()) == ["I live in Leeds."]
    assert "Elm" not in cli("why", id, "--json").out


def test_a_shared_memory_that_an_editor_deleted_does_not_return_through_a_restore(world):
    session = chat("Always run the linter before a release.")
    world.grant("reviewer", "rui", "editor")
    editor, backup = world.as_("reviewer", "rui"), world.client.post("/backup")["path"]
    world.ingest(session)
    [queued] = world.propose(proposed := candidate(session, kind="procedure", scope="organization"))
    editor.post(f"/proposals/{queued['id']}/approve")
    editor.request("DELETE", f"/memories/{queued['id']}")
    world.client.post("/restore", {"path": backup})
    world.ingest(session)
    assert (world.propose(proposed)[0]["reason"], world.proposals()) == ("deleted", [])


def test_an_import_keeps_who_said_it(world):
    world.client.post("/data", {"user": "ana", "memories": [{"text": "I'm vegan.", "speaker": "bob"}]})
    assert "said by bob" in world.recall("vegan")["context"]
