"""What is forgotten, hidden or expired takes the assistant's reply and calls with it."""

import json

import pytest

from slowwave.errors import Conflict, NotFound
from tests.lifecycle.traces import tables_with
from tests.scripted_model import SERVER_ERROR, memory
from tests.world import candidate, chat, texts

SAID, NEXT = "I am pregnant.", "I prefer tables to charts."
CALL = {"id": "c", "function": {"name": "save_note", "arguments": '{"note": "pregnant"}'}}
MESSAGES = [
    {"role": "user", "content": SAID},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "saved: pregnant"},
    {"role": "assistant", "content": "I will remember that you are pregnant, so tables or charts?"},
    {"role": "user", "content": NEXT},
    {"role": "assistant", "content": "Tables it is."},
]


def extract(until=None):
    def found(lines):
        said, call, echo, answer = (
            next(line.number for line in lines if needle in line.text)
            for needle in (SAID, "save_note", "I will remember", NEXT)
        )
        return [
            memory(SAID, said, until=until),
            memory(NEXT, echo, answer, kind="preference"),
            memory("A note was saved that the user is pregnant.", call, echo, kind="outcome"),
        ]

    return found


def everything(world):
    return [each for status in ("active", "unverified") for each in world.memories(status=status)]


def id_of(world, text):
    return next(each["id"] for each in everything(world) if each["text"] == text)


@pytest.mark.parametrize("session_kept", [True, False])
def test_forgetting_takes_the_echo_out_of_evidence_episodes_and_the_session(world, model, session_kept):
    model.extract = extract()
    world.consolidate(session := chat(messages=MESSAGES), model=model)
    assert sum("pregnant" in json.dumps(each) for each in everything(world)) == 3
    if not session_kept:
        world.sql("DELETE FROM transcripts")
        world.drop_cache()
    backup = world.client.post("/backup")["path"]
    assert len(world.client.request("DELETE", f"/memories/{id_of(world, SAID)}")["forgotten"]) == 2
    for _ in range(2):
        world.consolidate(session, model=model)
        assert (texts(everything(world)), tables_with(world, "pregnant")) == ([NEXT], set())
        assert bool(tables_with(world, "tables it is")) == session_kept
        world.client.post("/restore", {"path": backup})


def test_a_reply_that_is_reported_after_the_forgetting_is_not_stored(world):
    session = chat(SAID)
    world.ingest(session)
    world.client.request("DELETE", f"/memories/{world.propose(candidate(session))[0]['id']}")
    world.ingest(session | {"messages": MESSAGES})
    assert (tables_with(world, "pregnant"), tables_with(world, "tables it is")) == (set(), {"transcripts"})


def test_an_extraction_that_waits_for_its_check_goes_too(world, model):
    model.extract, model.fault = extract(), lambda request: SERVER_ERROR if request.claims else None
    world.consolidate(session := chat(messages=MESSAGES), model=model)
    assert tables_with(world, "a note was saved") == {"transcripts"}
    world.client.request("DELETE", f"/memories/{world.propose(candidate(session))[0]['id']}")
    assert not tables_with(world, "pregnant")


def test_forgetting_what_was_agreed_blanks_the_offer_and_no_other_yes(world, model):
    def agreed(lines):
        offers = (line for line in lines if line.text.startswith("Shall"))
        return [
            memory(f"Chose {line.text.split()[-1][:-1]}.", line.number, line.number + 1) for line in offers
        ]

    model.extract = agreed
    offers = [("assistant", f"Shall we use {name}?") for name in ("Zorblat", "Postgres")]
    world.consolidate(*(chat("Pick a store.", offer, "Yes.") for offer in offers), model=model)
    world.client.request("DELETE", f"/memories/{id_of(world, 'Chose Zorblat.')}")
    [kept] = everything(world)
    assert ([p["quote"] for p in kept["evidence"]], tables_with(world, "zorblat")) == (
        [offers[1][1], "Yes."],
        set(),
    )


def test_forgetting_an_episode_spares_other_sessions_with_the_same_request(world, model):
    model.extract = lambda lines: [
        memory(line.text, line.number - 1, line.number, kind="outcome") for line in lines if not line.human
    ]
    accounts = ["The Zorblat tests failed.", "The billing tests passed."]
    world.consolidate(*(chat("Run the tests now.", ("assistant", each)) for each in accounts), model=model)
    world.client.request("DELETE", f"/memories/{id_of(world, accounts[0])}")
    assert (texts(everything(world)), tables_with(world, "zorblat")) == (accounts[1:], set())


def test_an_expired_memory_takes_its_replies_with_it(world, model):
    model.extract = extract()
    world.consolidate(chat(messages=MESSAGES), model=model)
    said, neighbour = id_of(world, SAID), id_of(world, NEXT)
    world.client.request("PATCH", f"/memories/{said}", {"expires_at": "2026-06-01T00:00:00Z"})
    world.client.post("/maintenance")
    assert texts(everything(world)) == [NEXT]
    assert "pregnant" not in json.dumps(world.client.get(f"/proposals/{neighbour}"))
    assert not tables_with(world, "will remember") | tables_with(world, "saved")
    assert world.client.post(f"/memories/{said}/confirm")["status"] == "active"


def test_a_hidden_memory_is_in_no_read_but_its_persons_list_of_them(world, model, visit):
    model.extract = extract()
    world.consolidate(chat(messages=MESSAGES), model=model)
    id, neighbour = id_of(world, SAID), id_of(world, NEXT)
    world.consolidate(
        chat("Please forget that I am pregnant.", ("assistant", "Not pregnant."), at="2026-03-02")
    )
    ana, pages = world.as_("user", "ana"), visit("user", "ana")
    reads = [
        ana.get("/data"),
        ana.get("/rejections"),
        ana.get(f"/memories/{neighbour}/why"),
        ana.get(f"/proposals/{neighbour}"),
        *(ana.get("/memories", status=status) for status in ("active", "unverified", "retired", "any")),
        ana.post("/exports/render", {}),
        ana.post("/recall", {"query": SAID, "history": True, "episodes": True, "as_of": "2026-03-01"}),
        pages.get(f"memories/{id}").text,
    ]
    assert "pregnant" not in json.dumps(reads)
    for path in (f"/memories/{id}", f"/memories/{id}/why", f"/proposals/{id}"):
        with pytest.raises(NotFound):
            ana.get(path)
    with pytest.raises(Conflict):
        ana.request("PATCH", f"/memories/{id}", {"tier": "core"})
    assert SAID in texts(ana.get("/memories", status="hidden")["memories"])
    assert not world.as_("agent", "bot").get("/memories", status="hidden")["memories"]
    assert f"/memories/{id}/confirm" in pages.get("hidden").text
    assert ana.post(f"/memories/{id}/confirm")["status"] == "active"
