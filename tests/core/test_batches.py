"""Extractions wait while a model judges, but never outlast what they rest on."""

import pytest

from slowwave.pipeline.extractors import Extractors
from slowwave.pipeline.worker import Worker
from slowwave.records.extraction import Budget
from slowwave.records.work import Settings
from tests.world import chat, cli, texts

SAID = ["I live in Berlin.", "I live in Oslo."]


@pytest.fixture
def session():
    return chat(*SAID)


@pytest.fixture
def finish(world, model, session):
    """Takes a session as far as the judge. Calling it does the rest."""
    world.ingest(session)
    settings = Settings(model=model.settings(), budget=Budget())
    extractors = Extractors(world.client, settings)
    extractors.run = world.client.post("/runs", {})["id"]
    worker = Worker(world.client, extractors, world.client.work.settings)
    batch = worker.claim()
    worker.extract(batch)
    worker.submit(batch)
    assert batch.rounds.questions and not world.memories()
    return lambda: worker.reconcile(batch)


def test_a_batch_is_published_once_the_model_has_answered(world, finish):
    finish()
    assert texts(world.memories()) == SAID


def test_a_session_forgotten_while_the_model_judges_leaves_no_memory(world, session, finish):
    assert cli("sessions", "forget", session["id"], "--user", "ana").status == 0
    finish()
    assert not world.memories()


def test_erasure_drops_the_drafts_that_wait(world, finish):
    world.client.post("/erase", {"user": "ana"})
    finish()
    assert not world.memories()


def test_a_policy_set_while_the_model_judges_applies(world, finish):
    world.configure('[[policy]]\nkind = "fact"\naction = "review"\n')
    finish()
    assert texts(world.proposals()) == SAID


@pytest.mark.parametrize("overlap", [False, True])
def test_only_a_run_that_asks_to_may_hold_two_batches_of_one_user(world, overlap):
    world.ingest(*map(chat, SAID))
    run, other = (world.client.post("/runs", {})["id"] for _ in range(2))
    claims = [
        world.client.post(f"/runs/{id}/claim", limit=1, overlap=overlap) for id in (run, other, run, run)
    ]
    assert [len(claim["sessions"]) for claim in claims] == [1, 0, overlap, 0]
    assert claims[0]["sessions"] != claims[2]["sessions"]
