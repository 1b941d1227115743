"""An agent CLI reads only the sessions of the person whose login it uses, through every command."""

import os

import pytest

from slowwave.errors import Denied
from slowwave.pipeline.job import consolidate
from slowwave.records.work import RunRequest
from slowwave.service.ingest.runs import posted_work_waits
from tests.extract.fake_cli import FakeCli
from tests.world import candidate, chat, cli, texts

OWN, OTHERS = "I live in Lisbon.", "I keep a zebra."
CONFIGURED = '[model]\nname = "claude-code"'


@pytest.fixture
def claude(model, tmp_path, monkeypatch):
    """Ana is logged in. No test may show the CLI what anyone else said."""
    claude = FakeCli(tmp_path / "bin", "claude-code")
    claude.answers_as(model)
    monkeypatch.setenv("PATH", f"{claude.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr("getpass.getuser", lambda: "ana")
    yield claude
    assert not [call for call in claude.calls if OTHERS in call["stdin"]]


@pytest.fixture
def sessions(world):
    sessions = chat(OWN), chat(OTHERS, user="bo")
    world.ingest(*sessions)
    world.client.post("/sessions", chat(OTHERS), tenant="acme")
    return sessions


def test_other_users_sessions_wait_and_the_summary_says_so(world, claude, sessions):
    estimate = cli("consolidate", "--model", "claude-code", "--dry-run", "--json").json
    assert (estimate["sessions"]["waiting"], claude.calls) == (1, [])
    outcome = cli("consolidate", "--model", "claude-code", "--json")
    assert (outcome.json["sessions"]["done"], outcome.json["sessions"]["waiting"]) == (1, 2)
    assert outcome.json["model"]["prompt_tokens"] == 100 * len(claude.calls)
    assert "terms and limits apply" in outcome.err and "wait for another model: 2" in outcome.err
    assert texts(world.memories()) == [OWN]


def test_a_cli_is_not_run_unless_it_is_named(world, claude, sessions):
    assert cli("consolidate").status == cli("doctor").status == 0
    assert not claude.calls


def test_a_cli_as_the_checker_limits_the_run_too(world, model, claude, sessions):
    world.configure(f'[model]\nname = "{model.name}"\napi_base = "{model.url}"\nchecker = "claude-code"')
    assert consolidate(world.client).sessions.waiting == 2
    assert claude.calls


def test_others_posted_sessions_start_no_run(world, claude, sessions):
    world.configure(CONFIGURED)
    assert posted_work_waits(world.service)
    assert consolidate(world.client, RunRequest(trigger="posted", posted_only=True)).sessions.done == 1
    assert not posted_work_waits(world.service)


def test_a_client_with_a_key_may_not_use_a_cli(world, claude, sessions):
    world.configure(CONFIGURED)
    with pytest.raises(Denied, match="your own login"):
        consolidate(world.as_("operator", "ana"))
    assert not claude.calls


def test_a_replay_reads_only_the_operators_sessions(world, claude, sessions):
    world.consolidate()
    assert cli("replay", "--model", "claude-code", "--json").json["read"] == 1
    for others in (("--user", "bo"), ("--tenant", "acme")):
        assert "your own login" in cli("replay", "--model", "claude-code", *others).err


def test_only_the_operators_candidates_are_checked(world, claude, sessions):
    world.configure(CONFIGURED)
    own, others = candidate(sessions[0], "Lives in Lisbon."), candidate(sessions[1], "Keeps a zebra.")
    assert "your own login" in cli("propose", world.file(others)).err
    assert cli("propose", world.file(own)).status == 0
    assert texts(world.memories()) == ["Lives in Lisbon."]


def test_a_plans_limit_counts_against_no_session(world, claude, sessions):
    claude.reaches_its_limit()
    for _ in range(3):
        outcome = cli("consolidate", "--model", "claude-code")
        assert outcome.status == 1 and "usage limit" in outcome.err
    status = world.client.get("/status")
    assert (status["sessions"]["waiting"], status["failures"]) == (3, [])


def test_doctor_tries_the_cli(world, claude):
    world.configure(CONFIGURED)
    assert "claude-code answers" in cli("doctor", "--json").out
    claude.is_signed_out()
    outcome = cli("doctor", "--json")
    assert outcome.status == 1 and "claude auth login" in outcome.out


def test_eval_reads_its_made_up_users(claude):
    result = cli("eval", "--model", "claude-code", "--only", "chat-dinner-party", "--json").json
    assert result["model"]["calls"] == len(claude.calls) and "sesame" in claude.calls[0]["stdin"]
