"""Metrics, readiness and JSON logs. Every user's text here holds PLANTED, which none of them may show."""

import errno
import json
import logging
import os
import subprocess
import sys
from datetime import timedelta

import httpx
import pytest
import time_machine
from prometheus_client.parser import text_string_to_metric_families

from slowwave.errors import Unavailable
from slowwave.records.base import now
from slowwave.records.work import Ending, RunRequest
from slowwave.runtime.logs import JsonFormatter
from slowwave.server import readiness
from tests.flows.stack import until
from tests.scripted_model import PROSE
from tests.world import chat, cli

PLANTED = "Zanzibar"


@pytest.fixture
def http(world):
    headers = {"Authorization": f"Bearer {world.key('operator', PLANTED)['key']}"}
    with httpx.Client(base_url=world.server.url, headers=headers, trust_env=False) as http:
        yield http


def scrape(http):
    """Each sample's value, by its name and its labels' values."""
    text = http.get("/metrics").raise_for_status().text
    assert PLANTED.lower() not in text.lower()
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(s.name.removeprefix("slowwave_"), *s.labels.values()): s.value for s in samples}


def test_metrics_follow_the_work_and_only_an_operator_reads_them(world, http):
    odd = 'a"b\\c\nd'
    world.consolidate(chat(f"Always ask {PLANTED} before you deploy.", user=PLANTED, tenant="acme"))
    stopped = world.client.work.start_run(RunRequest(trigger=PLANTED)).id
    world.client.work.finish_run(stopped, Ending(stopped=PLANTED))
    world.client.work.start_run(RunRequest())
    with time_machine.travel(now() - timedelta(hours=1)):
        world.ingest(chat(f"I live in {PLANTED}.", tenant=odd))
    world.ingest(chat("I live in Oslo.", tenant=odd))
    world.recall(PLANTED, PLANTED)
    call = {"name": "recall", "arguments": {"query": PLANTED}}
    answer = http.post(
        f"/mcp?user={PLANTED}",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers={"Accept": "application/json, text/event-stream"},
    )
    assert not answer.json()["result"]["isError"]
    assert http.post("/api/v1/recall", json={"budget": PLANTED}).status_code == 422
    world.configure("[retention")

    audited = world.client.get("/audit/verify")["entries"]
    found = scrape(http)
    assert world.client.get("/audit/verify")["entries"] == audited + 1  # The first check's own entry.
    expected = {
        ("backlog_sessions", odd): 2,
        ("backlog_sessions", "acme"): 0,
        ("backlog_age_seconds", "acme"): 0,
        ("review_queue_length", "staff", "acme"): 1,
        ("sessions", "done"): 1,
        ("runs_total",): 3,
        **{("runs_last_day", outcome): 1 for outcome in ("completed", "stopped", "unfinished")},
        ("recall_seconds_count",): 2,
        ("requests_total", "POST", "/api/v1/recall", "422"): 1,
        ("config_valid",): 0,
    }
    assert {name: found.get(name) for name in expected} == expected
    assert 3600 <= found["backlog_age_seconds", odd] < 3900

    world.configure(f'[backup]\nnightly = true\nfolder = "{world.file() / PLANTED}"')
    assert ("backup_behind",) not in found and scrape(http)["backup_behind",] == 1
    world.grant("agent", "bot", "admin", "acme")
    for kind in ("agent", "user", "reviewer", "worker"):
        key = world.key(kind, "bot", "acme")["key"]
        assert http.get("/metrics", headers={"Authorization": f"Bearer {key}"}).status_code == 403
    assert http.get("/metrics", headers={"Authorization": ""}).status_code == 401


def test_metrics_show_spend_failures_and_a_spent_budget(world, http, model):
    settings = f'[model]\nname = "{model.name}"\napi_base = "{model.url}"\nretries = 0\n'
    settings += f'[prices]\n"{model.name}" = {{ input = 1, output = 1 }}\n'
    world.configure(settings)
    spent = world.consolidate(chat("I live in Oslo.", tenant="acme")).model
    model.fault = PROSE
    world.consolidate(chat("I live in Rome.", tenant="globex"))
    world.configure(f"{settings}[budget]\nmax_calls = 1")
    world.ingest(chat("I drive a Volvo.", tenant="acme"))
    found = scrape(http)
    assert found["model_calls_total", "acme"] == spent.calls > 0
    assert found["model_prompt_tokens_total", "acme"] == spent.prompt_tokens > 0
    assert found["model_cost_today_dollars", "acme"] == pytest.approx(spent.cost) and spent.cost > 0
    assert (found["failed_sessions", "acme"], found["failed_sessions", "globex"]) == (0, 1)
    assert (found["backlog_blocked", "acme"], found["backlog_blocked", "globex"]) == (1, 0)


def test_readyz_names_the_part_that_fails_while_healthz_goes_on(world, monkeypatch):
    def failing():
        answer = httpx.get(f"{world.server.url}/readyz", trust_env=False)
        failed = [part for part, works in answer.json()["checks"].items() if not works]
        assert answer.status_code == (503 if failed else 200)
        assert httpx.get(f"{world.server.url}/healthz", trust_env=False).status_code == 200
        return failed

    def raising(error):
        def fail(*_, **__):
            raise error

        return fail

    monkeypatch.setattr(readiness, "_EMBEDDER_SECONDS", 0)
    for part, target, name, error in [
        ("embedder", world.store._vectors.embedder, "embed", Unavailable("No model.")),
        ("disk", readiness.tempfile, "TemporaryFile", OSError(errno.ENOSPC, "Full.")),
        ("store", world.store._database, "rows", Unavailable("Closed.")),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(target, name, raising(error))
            assert failing() == [part]
        assert failing() == []


def test_json_logs_tell_of_each_request_and_error_without_users_text(world, http, caplog, monkeypatch):
    def fail(*_, **__):
        raise ValueError(PLANTED) from KeyError(PLANTED)

    caplog.set_level(logging.INFO, "slowwave")
    http.post("/api/v1/sessions", json=chat(f"I live in {PLANTED}.", user=PLANTED, id=PLANTED))
    http.get(f"/api/v1/memories/{PLANTED}?tenant={PLANTED}", headers={"User-Agent": PLANTED})
    http.request(PLANTED.upper(), f"/{PLANTED}")
    for path in ("enter/", "static/", "memories/", "memories?q=", ""):
        http.get(f"/review/{path}{PLANTED}")
    http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": PLANTED}, headers={"Content-Type": PLANTED})
    monkeypatch.setattr("slowwave.server.process.posted_work_waits", fail)
    world.server._runs.run_once()
    monkeypatch.setattr(world.store.audit, "find", fail)
    assert http.get("/api/v1/audit").status_code == 500
    until(lambda: any(record.name == "uvicorn.error" for record in caplog.records), 10, 0.01)

    text = "\n".join(map(JsonFormatter().format, caplog.records))
    assert PLANTED in caplog.text and PLANTED.lower() not in text.lower()
    lines = list(map(json.loads, text.splitlines()))
    requests = {(line["method"], line["route"], line["status"]): line for line in lines if "route" in line}
    assert requests.keys() >= {
        ("GET", "/api/v1/memories/{id}", 404),
        ("other", "other", 404),
        ("GET", "/review/enter/{link}", 401),
        ("GET", "/api/v1/audit", 500),
    }
    assert requests["POST", "/api/v1/sessions", 202]["key"] == world.client.keys()["keys"][0]["id"]
    errors = {line["message"].partition(":")[0]: line for line in lines if "error" in line}
    assert errors["The run of posted sessions will be tried again"]["stack"][-1].endswith(" in fail")
    assert errors["Exception in ASGI application"]["error"].startswith("ValueError at test_monitoring.py:")
    assert scrape(http)["background_failures_total", "The run of posted sessions"] >= 1


def test_the_setting_makes_all_that_a_process_writes_json(home):
    script = f"""
import logging, threading, warnings
from slowwave.runtime.logs import Home, configure_logs
configure_logs(Home())
logging.getLogger("library").warning("Cannot read {PLANTED}")
logging.getLogger("slowwave").warning("%d of %s: %s", 3, "{PLANTED}", FileNotFoundError(2, "No", "{PLANTED}"))
warnings.warn("{PLANTED}")
thread = threading.Thread(target=int, args=["{PLANTED}"], name="{PLANTED}"); thread.start(); thread.join()
int("{PLANTED}")
"""
    home.create()
    home.config.write_text('[logs]\nformat = "json"')
    written = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert PLANTED not in written
    assert [json.loads(line)["message"] for line in written.splitlines()] == [
        "[withheld]",
        f"3 of [withheld]: FileNotFoundError: {os.strerror(2)}",
        "UserWarning at <string>:7",
        *["An error was not caught."] * 2,
    ]


def test_a_mistake_in_the_environment_is_named(monkeypatch):
    assert "Set PREFECT_API_URL, SLOWWAVE_URL, SLOWWAVE_KEY" in cli("worker").err
    monkeypatch.setenv("SLOWWAVE_LOG_FORMAT", "yaml")
    assert "text or json" in cli("serve", "--port", "0").err
