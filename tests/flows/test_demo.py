import json
import os
import shlex
import subprocess
import sys

from slowwave.cli.start.demo import _show
from slowwave.runtime.home import Home
from tests.scripted_model import NAME, memory


def test_the_demo_shows_the_whole_job_on_one_screen_and_touches_nothing_of_the_users(home, tmp_path, capsys):
    theirs = {
        "PREFECT_HOME": str(tmp_path / "prefect"),
        "PREFECT_API_URL": "not an address",
        "SLOWWAVE_URL": "not an address",
    }
    ended = subprocess.run(
        [sys.executable, "-m", "slowwave", "demo", "--json"],
        env=os.environ | theirs | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    report = json.loads(ended.stdout)
    assert report["flow_run"]["state"] == "Completed"
    quotes = sorted(memory["evidence"][0]["quote"] for memory in report["published"])
    assert quotes == ["Our staging server now runs on Fly.io.", "We decided to use Postgres for orders."]
    assert [memory["text"] for memory in report["replaced"]] == ["Our staging server runs on Heroku."]
    assert [planted["memories"] for planted in report["tool_results"]] == [0]
    assert len(report["redacted"]) == 1 and "c0rrect" not in ended.stdout
    assert [(held["kind"], held["status"]) for held in report["held"]] == [("procedure", "pending")]
    assert [memory["text"] for memory in report["recall"]["memories"]] == quotes[:1]
    assert shlex.split(report["review_command"])[0] == f"SLOWWAVE_HOME={report['home']}"
    assert not home.path.exists() and not (tmp_path / "prefect").exists()
    assert not Home(report["home"]).is_served()

    _show(report)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 30 and lines[-1].endswith("review open")
    assert "with no model" in lines[0] and any("None, as no model ran" in line for line in lines)


def test_with_a_model_the_demo_shows_its_lesson(model, tmp_path):
    lesson = "`npm test` fails in this repository; run `pnpm test`."
    model.extract = lambda lines: [
        memory(lesson, *(line.number for line in lines if "npm test" in line.text), kind="lesson")
    ]
    command = [sys.executable, "-m", "slowwave", "demo", "--model", NAME, "--api-base", model.url]
    ended = subprocess.run(
        command, env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert f"(needs a model, and waits for review)\n  {lesson}" in ended.stdout, ended.stderr
