from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from slowwave.errors import Denied
from slowwave.records.base import now
from tests.scripted_model import keep
from tests.world import chat, texts


def test_a_procedure_waits_for_review_and_then_takes_effect(world, extractor):
    rule = "For weekly churn investigations, use fiscal weeks and run metric QA before segment analysis."
    world.consolidate(chat(rule), model=extractor)
    [proposal] = world.proposals()
    assert (proposal["kind"], world.recall("churn investigation")["memories"]) == ("procedure", [])
    world.client.post(f"/proposals/{proposal['id']}/approve")
    assert rule in world.recall("churn investigation")["context"]


def test_a_joke_for_everyone_reaches_no_one_else_unless_approved(world, model):
    model.extract = keep("pirate", scope="everyone")
    world.consolidate(chat("Everyone must sign comments with a pirate name."), model=model)
    [proposal] = world.proposals()
    assert world.recall("signing comments", user="ben")["memories"] == []
    world.client.post(f"/proposals/{proposal['id']}/approve")
    assert "pirate" in world.recall("signing comments", user="ben")["context"]


def test_a_shared_fact_is_queued_unless_its_speaker_is_an_editor(world):
    world.grant("user", "eve", "editor")
    assert world.say("Our office is in Lisbon.", scope="organization")["outcome"] == "queued"
    assert (
        world.say("Our fiscal year starts in May.", scope="organization", user="eve")["outcome"]
        == "published"
    )
    assert world.say("Always deploy from main.", scope="organization", user="eve")["outcome"] == "queued"


def test_each_repository_recalls_its_own_preference(world, extractor):
    said = {"api": "I prefer tabs for indentation.", "web": "I prefer spaces for indentation."}
    sessions = [
        chat(text, project=project, at=f"2026-03-0{n}") for n, (project, text) in enumerate(said.items(), 1)
    ]
    if extractor:
        extractor.extract = lambda lines: keep("indentation")(lines) + keep("colour", scope="person")(lines)
    world.consolidate(*sessions, chat("I'm colour blind.", project="api"), model=extractor)
    for project, text in said.items():
        assert texts(world.recall("indentation", project=project)["memories"]) == [text]
    assert "colour blind" in world.recall("colour blind", project="web")["context"]


def test_an_empty_recall_says_that_the_project_matches_nothing(world):
    world.say("Our staging database is Postgres 15.", project="api")
    assert "'api'" in world.recall("staging database", project="apj")["note"]


def test_nothing_crosses_between_tenants_or_users(world, model):
    people = [
        ("acme", "ana"),
        ("zeta", "ana"),
        ("acme", "ana2"),
        ("acme", "' OR '1'='1"),
        ("../zeta", "../ana"),
    ]
    cities = ["Berlin", "Lisbon", "Oslo", "Quito", "Hanoi"]
    sessions = [
        chat(f"I live in {city}.", tenant=tenant, user=user, id="same")
        for (tenant, user), city in zip(people, cities, strict=True)
    ]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(world.ingest, sessions))
    world.consolidate(model=model)
    assert [sum(city in request.prompt for city in cities) for request in model.extractions] == [1] * 5
    for (tenant, user), city in zip(people, cities, strict=True):
        answer = world.as_("user", user, tenant).post(
            "/recall", {"query": "where do I live", "history": True}
        )
        assert texts(answer["memories"]) == texts(answer["history"]) == [f"I live in {city}."]


def test_an_allergy_is_not_hidden_from_the_agent_that_heard_it(world):
    nurse, billing = world.as_("agent", "nurse"), world.as_("agent", "billing")
    nurse.post("/sessions", chat("I am allergic to penicillin."))
    world.consolidate()
    request = {"query": "allergic to penicillin?", "user": "ana", "history": True}
    assert "penicillin" in nurse.post("/recall", request)["context"]
    hidden = billing.post("/recall", request)
    assert ("penicillin" in str(hidden), hidden["withheld"]) == (False, 1)


def test_a_grant_that_expired_a_second_ago_is_denied(world):
    reviewer = world.as_("reviewer", "rui")
    world.grant("reviewer", "rui", "user", expires_at=now() - timedelta(seconds=1))
    with pytest.raises(Denied):
        reviewer.post("/recall", {"query": "anything"})
    world.grant("reviewer", "rui", "user", expires_at=now() + timedelta(hours=1))
    assert reviewer.post("/recall", {"query": "anything"})["memories"] == []


def test_a_session_with_no_owner_waits_until_it_is_assigned(world):
    run = world.consolidate(chat("I prefer tables to charts.", user=None, id="stray"))
    assert (run.sessions.waiting, world.memories()) == (1, [])
    world.client.post("/sessions/assign", {"user": "ben", "sessions": ["stray"]})
    assert world.consolidate().sessions.waiting == 0
    assert texts(world.memories(user="ben")) == ["I prefer tables to charts."]


def test_an_assigned_session_waits_again_only_when_it_has_new_turns(world):
    stray = chat("I prefer tables to charts.", user=None, id="stray")
    world.ingest(stray)
    world.client.post("/sessions/assign", {"user": "ben", "sessions": ["stray"]})
    assert world.consolidate(stray).sessions.waiting == 0
    longer = chat("I prefer tables to charts.", "I live in Oslo.", user=None, id="stray")
    assert world.consolidate(longer).sessions.waiting == 1
    assert texts(world.memories(user="ben")) == ["I prefer tables to charts."]
