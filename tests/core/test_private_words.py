"""Who can reach a person's stored words and episodes, besides their memories."""

import pytest

from slowwave.errors import Denied, NotFound
from tests.world import chat, cli, texts

WORKED = ("tool", "3 files"), ("assistant", "Done.")


def test_a_grant_for_one_case_searches_only_that_cases_history(world):
    world.ingest(chat("My parcel went to Oslo.", case="42"), chat("My parcel held a violin.", case="43"))
    world.grant("reviewer", "rui", "user", scope={"case": "42"}, private=True)
    request = {"user": "ana", "case": "42", "query": "parcel", "history": True}
    assert texts(world.as_("reviewer", "rui").post("/recall", request)["history"]) == [
        "My parcel went to Oslo."
    ]
    bot = world.as_("agent", "bot")
    assert texts(bot.post("/recall", request)["history"]) == ["My parcel went to Oslo."]
    other = request | {"case": "43"}
    assert texts(bot.post("/recall", other)["history"]) == ["My parcel held a violin."]
    with pytest.raises(Denied):
        world.as_("reviewer", "rui").post("/recall", other)


def test_an_editor_sees_a_colleagues_episode_only_with_a_private_grant(world):
    episode = world.episode("I drafted the letter to the landlord.", *WORKED, project="billing")
    world.grant("user", "bob", "editor", scope={"project": "billing"})
    bob = world.as_("user", "bob")
    assert bob.get("/memories", status="unverified")["memories"] == []
    with pytest.raises(NotFound):
        bob.get(f"/memories/{episode['id']}")
    world.grant("user", "bob", "editor", scope={"project": "billing"}, private=True)
    assert bob.post(f"/memories/{episode['id']}/confirm")["status"] == "active"


def test_an_agent_gains_nothing_from_what_another_heard_under_the_same_session_id(world):
    first, second = world.as_("agent", "shop"), world.as_("agent", "clinic")
    first.post("/sessions", chat("Where is my order?", id="chat-1"))
    second.post("/sessions", chat("I am allergic to penicillin.", id="chat-1"))
    world.consolidate()
    answer = first.post("/recall", {"user": "ana", "query": "penicillin allergy", "history": True})
    assert ("penicillin" in str(answer), answer["withheld"]) == (False, 1)


def test_a_context_that_the_scope_leaves_out_is_refused(world):
    refused = cli("remember", "Invoices go out on Mondays.", "--team", "billing")
    assert (refused.status, "--scope team" in refused.err, world.memories()) == (2, True, [])


def test_bare_messages_keep_their_context(world):
    line = {"role": "user", "content": "I prefer tabs.", "user_id": "ana", "project_id": "api"}
    cli("consolidate", world.file(line))
    assert [memory["scope"]["project"] for memory in world.memories()] == ["api"]
