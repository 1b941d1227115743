import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from slowwave.errors import Conflict
from slowwave.pipeline import job
from slowwave.pipeline.extractors import Extractors
from slowwave.pipeline.worker import Worker
from slowwave.records.access import operator
from slowwave.records.extraction import Budget, ModelSettings
from slowwave.records.work import RunRequest, Settings
from slowwave.service import leases
from slowwave.service.review.writing import Note, remember
from tests import scripted_model
from tests.scripted_model import CUT_OFF, PROSE, REFUSAL, WRONG_KEY, keep, rate_limited
from tests.world import chat, cli, texts


def consolidate(world, model, *arguments):
    world.configure("[model]\nretries = 1\n")
    return cli("consolidate", *arguments, "--model", scripted_model.NAME, "--api-base", model.url, "--json")


@pytest.mark.parametrize("fault", [CUT_OFF, PROSE, REFUSAL])
def test_a_bad_reply_fails_with_its_cause_and_the_next_run_recovers(world, model, fault):
    model.fault = fault
    failed = consolidate(world, model, world.file(chat("I live in Oslo.")))
    assert (failed.status, failed.json["sessions"]["failed"], failed.json["sessions"]["empty"]) == (1, 1, 0)
    assert world.client.get("/status")["failures"][0]["cause"] in failed.err
    model.fault = None
    assert consolidate(world, model).json["sessions"]["done"] == 1


def test_a_session_that_keeps_failing_is_set_aside_until_it_is_retried(world, model):
    world.ingest(chat("I live in Oslo."))
    model.fault = REFUSAL
    assert [consolidate(world, model).json["sessions"]["failed"] for _ in range(4)] == [1, 1, 1, 0]
    assert "set_aside" in cli("status").out
    model.fault = None
    assert cli("sessions", "retry").status == 0
    assert consolidate(world, model).json["candidates"]["published"] == 1


def test_a_rate_limit_is_waited_out(world, model):
    model.faults = [rate_limited(0)]
    assert consolidate(world, model, world.file(chat("I live in Oslo."))).json["candidates"]["published"] == 1


def test_a_wrong_key_stops_the_run_at_once_and_loses_nothing(world, model):
    model.fault = WRONG_KEY
    stopped = consolidate(
        world, model, world.file(*(chat("I live in Oslo.", user=f"u{n}") for n in range(100)))
    )
    assert (stopped.status, "key" in stopped.err, len(model.requests) <= 8) == (1, True, True)
    assert world.client.get("/status")["sessions"]["waiting"] == 100


def test_a_long_session_keeps_the_fact_in_its_middle_and_only_the_final_decision(world, model):
    filler = [f"Please have a look at failing check number {n} in the build log." for n in range(150)]
    said = ["We use MySQL for our database.", *filler, "I am allergic to peanuts.", *filler]
    model.extract = lambda lines: keep("database")(lines) + keep("peanuts")(lines)
    model.judge = lambda *pair: "conflict" if all("database" in text for text in pair) else "unrelated"
    world.configure("[model]\nwindow_tokens = 1500\n")
    path = world.file(chat(*said, "We use Postgres for our database now."))
    cli("consolidate", path, "--model", scripted_model.NAME, "--api-base", model.url)
    assert len(model.extractions) >= 3
    assert texts(world.memories()) == ["I am allergic to peanuts.", "We use Postgres for our database now."]


def test_a_budget_stops_the_run_and_the_next_one_resumes(world, model):
    path = world.file(*(chat("I live in Oslo.", user=f"u{n}") for n in range(50)))
    first = consolidate(world, model, path, "--max-calls", 5)
    assert (first.status, first.json["model"]["calls"], len(model.requests)) == (0, 5, 5)
    assert (first.json["sessions"]["done"], first.json["sessions"]["waiting"]) == (2, 48)
    assert consolidate(world, model, path).json["sessions"]["done"] == 48
    assert len(model.extractions) == len(model.checks) == len(world.memories()) == 50


def test_a_budget_of_one_call_a_run_still_finishes_and_pays_for_nothing_twice(world, model):
    world.ingest(chat("I live in Oslo. I have two cats."))
    assert [consolidate(world, model, "--max-calls", 1).json["sessions"]["done"] for _ in range(3)] == [
        0,
        0,
        1,
    ]
    assert (len(model.requests), len(world.memories())) == (3, 2)


def test_a_dry_run_estimates_and_stores_nothing(world, model):
    world.ingest(chat("I have two cats.", user="ben"))
    path = world.file(chat("I live in Oslo."))
    estimate = consolidate(world, model, path, "--dry-run").json["estimate"]
    assert (model.requests, world.client.get("/status")["sessions"]["waiting"]) == ([], 1)
    assert (estimate["calls"], consolidate(world, model, path).json["model"]["calls"]) == (6, 4)


def test_two_workers_that_take_one_session_leave_one_record(world, monkeypatch):
    world.ingest(chat("I prefer tables to charts."))
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    settings = Settings(model=ModelSettings(), budget=Budget())
    runs = [world.client.post("/runs")["id"] for _ in range(2)]
    workers = []
    for run in runs:
        extractors = Extractors(world.client, settings)
        extractors.run = run
        workers.append(Worker(world.client, extractors, world.client.work.settings))
    batches = [worker.claim() for worker in workers]
    for worker, batch in zip(workers, batches, strict=True):
        worker.extract(batch)
        worker.submit(batch)
    ended = [world.client.post(f"/runs/{run}/finish")["candidates"] for run in runs]
    assert [sum(counts.values()) for counts in ended] == [1, 0]
    assert len(world.memories()[0]["evidence"]) == 1


def test_a_users_sessions_are_leased_to_one_run_at_a_time(world):
    world.ingest(chat("I live in Oslo."), chat("I have two cats."))
    first, second = (world.client.post("/runs")["id"] for _ in range(2))
    assert len(world.client.post(f"/runs/{first}/claim", limit=1)["sessions"]) == 1
    assert world.client.post(f"/runs/{second}/claim") == {"lease": None, "sessions": [], "busy": True}


def test_two_reviewers_make_one_decision_and_the_other_is_told(world):
    id = world.say("Never commit to main.")["id"]

    def decide(action):
        try:
            return world.client.post(f"/proposals/{id}/{action}", {"reason": "Decided."})["status"]
        except Conflict:
            return "told"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(decide, ["approve", "reject"])) == [world.memory(id)["status"], "told"]


def test_a_crash_between_retiring_and_publishing_leaves_exactly_one_active(world, monkeypatch):
    world.say("I live in Berlin.", at="2026-01-10")
    with monkeypatch.context() as patch:
        patch.setattr("slowwave.store.audit.AuditLog.append", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            remember(world.service, operator(), Note(text="I moved to Lisbon.", user="ana"))
    assert (
        texts(world.memories())
        == texts(world.recall("where do I live?")["memories"])
        == ["I live in Berlin."]
    )
    assert world.client.get("/audit/verify")["ok"]


def test_one_corrupt_line_among_many_is_named_and_the_rest_are_read(world):
    lines = [json.dumps(chat(f"Hello number {n}")) for n in range(2000)]
    path = world.file()
    path.write_text("\n".join([*lines[:700], '{"messages": [{"role": ', *lines[700:]]) + "\n")
    outcome = cli("ingest", path, "--json")
    assert (outcome.status, outcome.json["stored"]) == (1, 2000)
    assert f"{path}, line 701" in outcome.err


def test_an_outage_sets_no_posted_session_aside(world, model, monkeypatch):
    monkeypatch.setattr("slowwave.service.ingest.runs.RETRY_POSTED_AFTER", timedelta(0))
    world.ingest(chat("I live in Oslo."))
    settings = Settings(model=model.settings().model_copy(update={"retries": 0}), budget=Budget())
    for fault in [scripted_model.SERVER_ERROR] * 4 + [None]:
        model.fault = fault
        run = job.consolidate(world.client, RunRequest(posted_only=True), settings=settings)
        assert run.sessions.failed == bool(fault)
    assert texts(world.memories()) == ["I live in Oslo."]


def test_recall_goes_on_when_the_configuration_has_a_slip(world):
    world.say("I live in Oslo.")
    world.configure("[modle]\n")
    assert "Oslo" in cli("recall", "Where do I live?", "--user", "ana").out
