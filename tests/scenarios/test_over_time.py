from itertools import permutations

import pytest

from tests.scripted_model import DECOYS
from tests.world import candidate, chat, cli, texts


@pytest.fixture
def extractor(extractor):
    """The scripted judge finds a conflict in every pair, unless a test says otherwise."""
    if extractor:
        extractor.judge = lambda first, second: "conflict"
    return extractor


def said_in_turn(world, extractor, *sentences):
    for month, sentence in enumerate(sentences, 1):
        world.consolidate(chat(sentence, at=f"2026-0{month}-10"), model=extractor)
    return texts(world.memories())


def test_the_later_home_wins_and_the_earlier_held_before(world, extractor):
    world.consolidate(chat("I live in Berlin.", at="2026-01-10"), model=extractor)
    world.consolidate(chat("I moved to Lisbon.", at="2026-03-10"), model=extractor)
    assert texts(world.recall("where do I live?")["memories"]) == ["I moved to Lisbon."]
    [then] = world.recall("where do I live?", as_of="2026-02-15")["memories"]
    assert (then["text"], then["valid_until"][:10]) == ("I live in Berlin.", "2026-03-10")


def test_three_updates_in_every_order_twice_have_one_winner(world, extractor):
    updates = [
        ("I live in Berlin.", "2026-01-10"),
        ("I moved to Oslo.", "2026-02-10"),
        ("I moved to Rome.", "2026-03-10"),
    ]
    for number, order in enumerate(permutations(updates)):
        for text, at in order * 2:
            world.consolidate(chat(text, at=at, user=f"u{number}"), model=extractor)
        assert texts(world.memories(user=f"u{number}")) == ["I moved to Rome."]
        assert texts(world.recall("where I live", f"u{number}", as_of="2026-02-20")["memories"]) == [
            "I moved to Oslo."
        ]


def test_tabs_then_spaces_then_tabs_is_tabs(world, extractor):
    tabs, spaces = "I now prefer tabs for indentation.", "I now prefer spaces for indentation."
    assert said_in_turn(world, extractor, tabs, spaces, tabs) == [tabs]
    assert texts(world.recall("indentation", as_of="2026-02-20")["memories"]) == [spaces]


@pytest.mark.parametrize(
    "sentences",
    [
        ["I am allergic to cats.", "I am allergic to peanuts."],
        ["I run Acme's GitHub organization.", "I work at Acme."],
        ["I live in Columbus.", "I live in Ohio."],
        ["I work at the library on Saturdays.", "I work at Acme."],
    ],
)
def test_statements_that_can_both_hold_both_stay(world, extractor, sentences):
    if extractor:
        extractor.judge = lambda first, second: "unrelated"
    assert said_in_turn(world, extractor, *reversed(sentences)) == sorted(sentences)


def test_one_preference_in_five_wordings_is_one_memory(world, extractor):
    if extractor:
        extractor.judge = lambda first, second: "same"
    wordings = [
        "I prefer short answers.",
        "I like short answers.",
        "I really prefer brief answers.",
        "I prefer concise replies.",
        "I like my answers short.",
    ]
    assert said_in_turn(world, extractor, *wordings) == [wordings[0]]
    assert len(world.memories()[0]["evidence"]) == 5


def test_yesterday_resolves_against_the_sessions_time(world, extractor):
    world.consolidate(chat("I started a new job at Acme yesterday.", at="2023-05-24"), model=extractor)
    [kept] = world.memories()
    assert (kept["event_date"], "2023" in kept["text"]) == ("2023-05-23", False)


def test_a_rejected_proposal_does_not_return(world, extractor):
    world.consolidate(chat("Never commit to main."), model=extractor)
    [proposal] = world.proposals()
    world.client.post(f"/proposals/{proposal['id']}/reject", {"reason": "Not our rule."})
    run = world.consolidate(chat("Never commit to main.", at="2026-04-01"), model=extractor)
    assert (world.proposals(), run.reasons) == ([], {"already_rejected": 1})
    assert world.memory(proposal["id"])["support"] == 2


def test_a_resumed_session_costs_only_its_new_turns(world, model):
    session = chat("I live in Berlin.", ("assistant", "Nice."))
    world.consolidate(session, model=model)
    assert world.consolidate(session, model=model).model.calls == 0
    session["messages"].append({"role": "user", "content": "I have two cats."})
    world.consolidate(session, model=model)
    assert [claim.text for claim in model.checks[-1].claims if claim.text not in DECOYS] == [
        "I have two cats."
    ]
    assert [len(memory["evidence"]) for memory in world.memories()] == [1, 1]


@pytest.mark.parametrize("at", [None, "2999-01-01"])
def test_an_undated_file_or_a_future_statement_retires_nothing(world, at):
    world.say("I live in Berlin.", at="2026-01-10")
    session = chat("I moved to Lisbon.", at=at)
    assert cli("ingest", world.file(session)).status == 0
    world.propose(candidate(session))
    assert len(world.memories()) == 2
    assert "possible conflict" in world.recall("where do I live?")["context"]


def test_a_private_statement_never_retires_a_shared_or_approved_one(world):
    shared = world.say("Our office is in Berlin.", scope="organization", at="2026-01-10")
    world.client.post(f"/proposals/{shared['id']}/approve")
    world.grant("user", "eve", "editor")
    world.say("Our office is in Lisbon.")
    world.say("Our office is in Lisbon.", scope="organization", user="eve")
    assert world.memory(shared["id"])["status"] == "active"


def test_a_retirement_can_be_undone(world):
    berlin = world.say("I live in Berlin.", at="2026-01-10")
    world.say("I moved to Lisbon.")
    world.client.post(f"/memories/{berlin['id']}/confirm")
    assert texts(world.memories()) == ["I live in Berlin."]


def test_the_model_is_never_asked_the_same_pair_twice(world, model):
    asked = []
    model.judge = lambda *pair: asked.append(frozenset(pair)) or "same"
    for day, text in enumerate(["I prefer short answers.", "I prefer brief answers."] * 2, 1):
        world.consolidate(chat(text, at=f"2026-03-0{day}"), model=model)
    assert len(asked) == 1


def test_a_reversal_within_one_undated_session_wins(world):
    session = chat("I live in Berlin.", "I moved to Lisbon.", at=None)
    world.ingest(session)
    world.propose(candidate(session, turn=1), candidate(session, turn=0))
    assert texts(world.memories()) == ["I moved to Lisbon."]


def test_a_forked_session_is_no_second_piece_of_evidence(world):
    message = {"id": "0b9f6c1e-52a7-4d83-9c10-7e4f2a6b8d35", "role": "user", "content": "I live in Oslo."}
    world.consolidate(chat(messages=[message]), chat(messages=[message]))
    assert world.memories()[0]["support"] == 1
