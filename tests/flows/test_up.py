"""`slowwave up` against a real Prefect server. The tests share one, and the last of them stops it."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest

from slowwave.records.base import now
from slowwave.runtime.home import Home
from tests.flows.stack import Service, alive, descendants, until
from tests.scripted_model import KEY, ScriptedModel, error
from tests.world import chat, cli, texts

MARKER = "zebrafinch"
SCHEDULE = '[schedule]\ncron = "30 3 1 1,7 *"\ntimezone = "Europe/Lisbon"\n'


@pytest.fixture(scope="module")
def model():
    def echo(request):
        return (
            error(400, f"Cannot read: {request.prompt[-200:]}") if "breaks" in request.prompt[-200:] else None
        )

    with ScriptedModel(fault=echo) as model:
        yield model


@pytest.fixture(scope="module")
def up(tmp_path_factory, model):
    home = Home(tmp_path_factory.mktemp("up") / "data")
    home.create()
    home.config.write_text(SCHEDULE)
    with Service(home, "up", PREFECT_API_URL="") as up:
        yield up


def in_prefect(up, text):
    """Whether any file of Prefect's holds the text: its database, its log files or its results."""
    files = [
        path for path in (up.home.path / "prefect").rglob("*") if path.is_file() and "ui" not in path.parts
    ]
    return any(text.encode() in path.read_bytes() for path in [*files, up.log])


def script(up, folder, source):
    environment = os.environ | up.environment(folder)
    return subprocess.run([sys.executable, "-c", source], env=environment, capture_output=True, text=True)


def test_prefect_answers_only_with_its_password_and_has_the_configured_schedule(up):
    assert httpx.post(f"{up.api}/deployments/filter").status_code == 401
    assert up.password not in up.log.read_text()
    [schedule] = [each["schedule"] for each in up.deployment("nightly")["schedules"]]
    assert (schedule["cron"], schedule["timezone"]) == ("30 3 1 1,7 *", "Europe/Lisbon")


def test_a_second_up_is_refused_and_doctor_sees_the_first(up, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_HOME", str(up.home))
    second = subprocess.run([sys.executable, "-m", "slowwave", "up"], capture_output=True, text=True)
    assert second.returncode == 1 and f"already served at {up.url}" in second.stderr
    assert "`slowwave up` is running" in cli("doctor").out


def test_requests_that_collide_in_prefects_database_are_not_refused(up):
    path = f"/deployments/{up.deployment('post-session')['id']}/create_flow_run"
    state = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"}}
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(lambda _: up.prefect(path, state=state)["id"], range(15)))) == 15


def test_a_burst_of_posts_is_published_by_few_runs_with_a_task_for_each_stage(up):
    for number in range(10):
        up.client.post("/sessions", chat(f"I prefer {MARKER} tables to charts.", user=f"user{number}"))
    until(lambda: len(up.client.get("/memories")["memories"]) == 10)
    runs = until(lambda: up.ended("post-session"))
    assert [run["state_name"] for run in runs] in (["Completed"], ["Completed"] * 2)
    assert any("| candidates: published | 10 |" in summary for summary in up.summaries("slowwave-posted"))
    tasks = lambda: {task["name"].rpartition("-")[0] for task in up.prefect("/task_runs/filter")}  # noqa: E731
    until(lambda: tasks() == {"claim", "extract", "submit", "check", "reconcile", "export"})


def test_missed_nights_run_once_and_failures_fail_the_run_without_showing_prefect_any_text(up, model):
    sessions = [chat(f"I live in {MARKER} street.", user="bo"), chat(f"My {MARKER} breaks.", user=MARKER)]
    (up.home.path.parent / f"{MARKER}.jsonl").write_text(
        "\n".join([*map(json.dumps, sessions), f"{MARKER}\n"])
    )
    up.home.config.write_text(
        f'{SCHEDULE}[model]\nname = "{model.name}"\napi_base = "{model.url}"\nretries = 0\n'
        f'[[sources]]\nname = "logs"\npath = "../{MARKER}.jsonl"\nidle_seconds = 0\n'
    )
    past = {"start_time": (now() - timedelta(days=400)).isoformat(), "end_time": now().isoformat()}
    up.prefect(f"/deployments/{up.deployment('nightly')['id']}/schedule", min_runs=2, max_runs=2, **past)

    skipped, run = until(lambda: len(runs := up.ended("nightly")) == 2 and runs)
    assert (skipped["state_name"], run["state_name"], run["auto_scheduled"]) == ("Skipped", "Failed", True)
    assert "Failed sessions: 1." in run["state"]["message"]
    assert "Problems in sources: 1." in run["state"]["message"]
    assert texts(up.client.get("/memories", user="bo")["memories"]) == [f"I live in {MARKER} street."]
    [summary], [maintained] = up.summaries("slowwave-nightly"), up.summaries("slowwave-maintenance")
    assert "| sessions: failed | 1 |" in summary and "stopped" not in maintained
    assert in_prefect(up, "Failed sessions: 1.")
    assert not any(in_prefect(up, text) for text in (MARKER, KEY))


def test_an_unforeseen_error_reaches_prefect_without_its_message_or_cause(up, tmp_path):
    ended = script(
        up,
        tmp_path,
        f"""
from prefect import flow
from slowwave.flows.tasks import as_task, summary

def stage(text):
    raise KeyError(text) from ValueError(text)

@flow
def broken():
    with summary("broken"):
        as_task(stage)("{MARKER[::-1]}"[::-1])
broken()
""",
    )
    assert ended.returncode == 1 and "KeyError at" in up.summaries("broken")[0]
    assert MARKER not in ended.stderr and not in_prefect(up, MARKER)


def test_a_night_that_prefect_had_not_scheduled_is_caught_up_once(up, tmp_path):
    id = up.deployment("backlog")["id"]
    ended = script(
        up,
        tmp_path,
        f"""
from datetime import timedelta
from slowwave.runtime.config import Schedule
from slowwave.flows import nightly, runner
from slowwave.records.base import now

for days in (0, 5, 5):
    runner.now = nightly.now = lambda: now() + timedelta(days)
    runner.catch_up("{id}", Schedule(cron=f"0 {{(now().hour + 12) % 24}} * * *"))
    print(len(nightly.runs_due_since("{id}", now() - timedelta(9))))
""",
    )
    assert ended.stdout.split() == ["0", "1", "1"], ended.stderr


def test_sigterm_during_a_run_stops_every_process(up, model):
    model.delay, asked = 600, len(model.requests)
    up.client.post("/sessions", chat("I work at Acme."))
    until(lambda: len(model.requests) > asked)
    started = descendants(up.process.pid)
    up.process.send_signal(signal.SIGTERM)
    assert up.process.wait(90) == 0
    assert len(started) >= 3 and not alive(started) and not up.home.is_served()
    assert "Traceback" not in up.log.read_text()
