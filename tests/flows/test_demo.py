import json
import os
import shlex
import subprocess
import sys

from slowwave.cli.start.demo import _show
from slowwave.runtime.home import Home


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
    [preference] = [memory for memory in report["published"] if memory["kind"] == "preference"]
    assert preference["evidence"][0]["quote"] == "I prefer tables to charts."
    assert [planted["memories"] for planted in report["tool_results"]] == [0]
    assert len(report["redacted"]) == 1 and "c0rrect" not in ended.stdout
    assert [(held["kind"], held["status"]) for held in report["held"]] == [("procedure", "pending")]
    assert "February" in report["recall"]["context"] and "metric" not in report["recall"]["context"]
    assert shlex.split(report["review_command"])[0] == f"SLOWWAVE_HOME={report['home']}"
    assert not home.path.exists() and not (tmp_path / "prefect").exists()
    assert not Home(report["home"]).is_served()

    _show(report)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 30 and lines[-1].endswith("review open")
