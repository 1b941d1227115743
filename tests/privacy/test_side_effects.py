"""A change touches what it names, and nothing in another place, pair or document."""

import pytest

from slowwave.errors import Conflict, Invalid
from slowwave.records.access import operator
from slowwave.records.memory import Relation
from slowwave.service import links
from tests.scripted_model import REFUSAL
from tests.world import chat, cli, texts

STARTER, GROWTH = "We are on the Starter plan.", "We are on the Growth plan."


@pytest.fixture
def plans(world, model):
    model.judge = lambda *_: "conflict"
    world.consolidate(chat(STARTER, at="2026-01-01"), chat(GROWTH, at="2026-02-01"), model=model)
    return [world.memories(status=status)[0]["id"] for status in ("superseded", "active")]


def edit(world, id, text):
    return world.client.request("PATCH", f"/memories/{id}", {"text": text})


def test_an_edit_brings_nothing_back_and_leaves_the_past_as_it_was(world, plans):
    edit(world, plans[1], "We cancelled our plan.")
    assert texts(world.memories()) == ["We cancelled our plan."]
    for day, held in (
        ("2026-01-15", STARTER),
        ("2026-02-15", GROWTH),
        ("2999-01-01", "We cancelled our plan."),
    ):
        answer = world.recall("Which plan are we on?", as_of=day)
        assert (texts(answer["memories"]), "cancelled" in str(answer)) == ([held], "cancelled" in held)


@pytest.mark.parametrize("text", ["We were on the Starter plan.", "Always use the Starter plan."])
def test_editing_a_superseded_memory_displaces_nothing(world, plans, text):
    assert edit(world, plans[0], text)["text"] == text
    assert texts(world.memories()) == [GROWTH]


def test_forgetting_one_of_a_memorys_sessions_brings_nothing_back(world, model, plans):
    world.consolidate(again := chat(STARTER, at="2026-03-01"), model=model)
    world.client.post("/sessions/forget", {"user": "ana", "session": again["id"]})
    assert GROWTH not in texts(world.memories())


@pytest.mark.parametrize("field", ["case", "workspace"])
def test_what_is_said_or_written_in_one_case_stays_there(world, model, field):
    model.judge = lambda *_: "conflict"
    said = {"a": "The settlement limit is 500 euros.", "b": "The settlement limit is 900 euros."}
    world.consolidate(chat(said["a"], **{field: "a"}), model=model)
    assert cli("remember", said["b"], "--user", "ana", f"--{field}", "b").status == 0
    exported = world.client.get("/data", user="ana")["memories"]
    world.client.post("/data", {"user": "bob", "memories": exported})
    for user in ("ana", "bob"):
        for place in ("a", "b", "c", None):
            answer = world.recall("What is the settlement limit?", user, history=True, **{field: place})
            assert {each["text"] for each in answer["memories"] + answer["history"]} == {said.get(place)} - {
                None
            }


def disputed(world, *pairs):
    """Memories of one date, so that time decides nothing."""
    ids = [world.say(text)["id"] for text in ("I like tea.", "My desk is by the door.", "I own a bike.")]
    with world.service.write(operator(), "test") as uow:
        for one, other, relation in pairs:
            links.connect(uow.memories.get(ids[one]), uow.memories.get(ids[other]), relation)
            links.refresh(uow, uow.memories.get(ids[one]))
    return ids


@pytest.mark.parametrize("earlier", [{}, {"keep_both": True}])
def test_an_outdated_page_reverses_no_decision(world, visit, earlier):
    one, other, _ = disputed(world, (0, 1, Relation.POSSIBLE_CONFLICT))
    assert 'name="other_version" value="1"' in visit("user", "ana").get("conflicts").text
    world.client.post(f"/memories/{one}/settle", {"other": other} | earlier)
    before = world.memories()
    with pytest.raises(Conflict, match="after you saw it"):
        world.client.post(f"/memories/{other}/settle", {"other": one, "version": 1, "other_version": 1})
    assert world.memories() == before


def test_keeping_one_of_a_pair_retires_no_third(world):
    one, other, third = disputed(world, (0, 1, Relation.REPLACES), (0, 2, Relation.REPLACES))
    world.client.post(f"/memories/{one}/settle", {"other": other})
    assert {each["id"] for each in world.memories()} == {one, third}
    assert len(world.client.get("/conflicts")["conflicts"]) == 1


def test_a_retry_takes_one_users_session(world, model):
    model.fault = REFUSAL
    world.consolidate(*(chat("I like tea.", id="same", user=user) for user in ("ana", "bob")), model=model)
    with pytest.raises(Invalid, match="user"):
        world.client.post("/sessions/retry", {"sessions": ["same"]})
    assert cli("sessions", "retry", "same", "--user", "bob", "--json").json["retried"] == 1
    assert [each["user"] for each in world.client.get("/nights")["failures"]] == ["ana"]


def test_two_repositories_files_of_one_name_leave_each_other_alone(world, tmp_path):
    def publish(repository, rule, *options):
        path = tmp_path / repository / "AGENTS.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"Reviews take two people.\n\n{rule}\n")
        assert cli("knowledge", "import", path, *options).status == 0
        return [text for text in texts(world.memories()) if "Reviews" not in text]

    assert publish("shop", "The shop runs on Java.", "--name", "AGENTS.md") == ["The shop runs on Java."]
    assert publish("shop", "Payments go through Stripe.") == ["Payments go through Stripe."]
    assert publish("blog", "Drafts live in Notion.") == [
        "Drafts live in Notion.",
        "Payments go through Stripe.",
    ]
    assert publish("shop", "Invoices are monthly.") == ["Drafts live in Notion.", "Invoices are monthly."]
