"""A reader never gets a quote, or an earlier version, that lies above their ceiling or outside their grant."""

import json

import pytest

from slowwave.errors import Invalid, NotFound
from tests.scripted_model import reword
from tests.world import chat

PLAIN, TELLING = "I take the early train.", "I take the early train to my chemotherapy."


@pytest.mark.parametrize("first", [PLAIN, TELLING])
@pytest.mark.parametrize("wording", [PLAIN, TELLING])
def test_a_merge_gives_no_agent_the_others_confidential_words(world, model, first, wording):
    model.extract, model.judge = reword({PLAIN: PLAIN, TELLING: wording}), lambda *_: "same"
    for text, agent in ((PLAIN, "travel"), (TELLING, "nurse")):
        world.consolidate(chat(text, agent=agent, at=f"2026-03-0{1 + (text != first)}"), model=model)
    [merged] = world.memories()
    assert len(merged["evidence"]) == 2

    def read_by(agent):
        client = world.as_("agent", agent)
        recalled = client.post("/recall", {"user": "ana", "query": "early train", "history": True})
        assert recalled["memories"]
        paths = (f"/memories/{merged['id']}/why", f"/proposals/{merged['id']}", "/memories")
        return json.dumps(
            [recalled, client.post("/exports/render", {"user": "ana"}), *map(client.get, paths)]
        )

    assert ("chemotherapy" in read_by("travel"), "chemotherapy" in read_by("nurse")) == (False, True)


def test_an_edit_shows_an_agent_neither_what_it_added_nor_what_it_took_out(world):
    id, travel = world.say(PLAIN, agent="travel")["id"], world.as_("agent", "travel")
    world.client.request("PATCH", f"/memories/{id}", {"text": TELLING})
    with pytest.raises(NotFound):
        travel.get(f"/memories/{id}")
    world.client.request(
        "PATCH", f"/memories/{id}", {"text": "I take the late train.", "sensitivity": "internal"}
    )
    assert "chemotherapy" not in json.dumps(travel.get(f"/memories/{id}/why"))
    assert "chemotherapy" in json.dumps(world.client.get(f"/memories/{id}/why"))


@pytest.mark.parametrize("own_first", [False, True])
def test_a_widened_proposal_keeps_the_speakers_sentence_from_the_teams_editors(world, own_first):
    said, shared = (
        "Always run the linter first, since Zorblat keeps breaking it.",
        "Always run the linter first.",
    )
    id = world.say(said, kind="procedure", team="web")["id"]
    for step in ("approve", "reopen") * own_first:
        world.client.post(f"/proposals/{id}/{step}")
    world.client.post(f"/proposals/{id}/approve", {"text": shared, "place": {"scope": "team", "team": "web"}})
    world.grant("user", "eve", "editor", scope={"team": "web"})
    eve = world.as_("user", "eve")
    eve.request("PATCH", f"/memories/{id}", {"text": "Always run the linter last."})
    paths = ("/memories", f"/memories/{id}/why", f"/skills/{id}", f"/proposals/{id}")
    assert "zorblat" not in json.dumps([eve.get(path) for path in paths]).lower()
    with pytest.raises(Invalid, match="no revision 1"):
        eve.post(f"/skills/{id}/rollback", {"to": 1})
    assert eve.post(f"/skills/{id}/rollback")["text"] == shared
    assert world.recall("linter", "eve", team="web", as_of="2026-04-01")["memories"][0]["text"] == shared
    assert world.client.get(f"/skills/{id}")["revisions"][0]["text"] == said
