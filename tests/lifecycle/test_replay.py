from datetime import timedelta

from slowwave.records.base import now
from slowwave.service.admin import retention as maintenance
from tests.lifecycle.traces import tables_with
from tests.scripted_model import PROSE, keep, reword
from tests.world import chat, cli, texts

HOME, PETS, JOB = "I live in Berlin.", "I have two cats.", "I work at Acme."


def replay(model, *options):
    return cli("replay", "--model", "openai/scripted", "--api-base", model.url, "--json", *options)


def differences(report):
    changed = [(change["before"]["text"], change["after"]["text"]) for change in report["changed"]]
    return texts(report["added"]), texts(report["lost"]), changed


def test_a_replay_shows_its_changes_and_applies_them_without_another_call(world, model):
    model.extract = reword({"Berlin": HOME, "cats": PETS, "tea": "I drink tea."})
    world.consolidate(chat(HOME, PETS, JOB, "I drink tea."), model=model)
    before = world.memories()
    model.extract = reword({"Berlin": "Lives in Berlin.", "Acme": JOB, "tea": "I drink tea."})
    expected = ([JOB], [PETS], [(HOME, "Lives in Berlin.")])
    assert differences(replay(model).json) == expected
    assert (cli("replay").status, cli("replay", "discard").status, cli("replay", "apply").status) == (1, 0, 1)
    assert (differences(replay(model).json), world.memories()) == (expected, before)
    calls = len(model.requests)
    assert differences(replay(model).json) == differences(cli("replay", "apply", "--json").json) == expected
    assert len(model.requests) == calls == world.client.get("/status")["spend"]["calls"]
    assert texts(world.memories()) == ["I drink tea.", JOB, "Lives in Berlin."]
    assert texts(world.recall("where I live")["memories"])[-1] == "Lives in Berlin."
    assert differences(replay(model).json) == ([], [], [])


def test_a_replay_leaves_alone_what_a_person_had_a_hand_in(world, model, monkeypatch):
    world.consolidate(chat("I play the oboe."), model=model)
    with monkeypatch.context() as patch:
        patch.setattr(maintenance, "now", lambda: now() + timedelta(days=91))
        world.client.post("/maintenance")
    world.consolidate(chat(PETS, JOB, "Never commit to main.", "Always squash commits."), model=model)
    ids = {memory["text"]: memory["id"] for memory in world.memories() + world.proposals()}
    world.client.post(f"/memories/{ids[PETS]}/confirm")
    world.client.request("PATCH", f"/memories/{ids[JOB]}", {"text": "I work at Acme Labs."})
    world.client.post(f"/proposals/{ids['Never commit to main.']}/approve")
    world.client.post(f"/proposals/{ids['Always squash commits.']}/reject", {"reason": "No."})
    world.client.post("/memories", {"text": "I live in Oslo.", "user": "ana"})
    everything, model.extract = model.extract, keep("nothing")
    model.judge = lambda first, second: "conflict"
    world.consolidate(chat(HOME, "I live in Oslo.", at=now().isoformat()), model=model)
    before = world.memories()
    for model.extract in (keep("nothing"), everything, reword({"cats": "Has two cats."})):
        assert differences(replay(model).json) == ([], [], [])
        assert (cli("replay", "apply").status, world.memories(), world.proposals()) == (0, before, [])


def test_a_replay_keeps_to_its_budget_and_loses_nothing_to_a_failure(world, model):
    world.consolidate(*(chat(HOME, user=f"u{n}") for n in range(3)))
    model.fault = PROSE
    assert (replay(model, "--max-calls", 1).status, cli("replay", "show").status) == (1, 1)
    model.fault, model.extract = None, keep("nothing")
    first = replay(model, "--max-calls", 2).json
    assert (first["model"]["calls"], len(first["lost"]), bool(first["stopped"])) == (2, 2, True)
    second = replay(model).json
    assert (second["model"]["calls"], len(second["lost"]), second["stopped"]) == (1, 3, None)


def test_forgetting_and_erasure_reach_a_pending_replay(world, model):
    sessions = [chat("I live in Zorblat.", user=user) for user in ("ana", "bob")]
    world.consolidate(*sessions, model=model)
    model.extract = keep("office", scope="everyone")
    world.consolidate(chat("Our office is in Rome.", user="eve"), model=model)
    model.extract = lambda lines: keep("office", scope="everyone")(lines) + keep("Zorblat")(lines)
    assert replay(model).json["sessions"] == 3
    world.client.post("/erase", {"user": "ana"})
    world.client.post("/sessions/forget", {"user": "bob", "session": sessions[1]["id"]})
    world.grant("reviewer", "rita", "editor")
    world.as_("reviewer", "rita").request("DELETE", f"/memories/{world.proposals()[0]['id']}")
    assert differences(cli("replay", "apply", "--json").json) == ([], [], [])
    assert not tables_with(world, "zorblat")
