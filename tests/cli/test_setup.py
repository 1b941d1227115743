"""`slowwave setup`, and what a person does on a terminal."""

import json
import os
import pty
import select
import shlex
import subprocess
import sys
import tomllib
from contextlib import contextmanager

import pytest

from slowwave.runtime.home import login_name
from tests.harnesses.support import said, write
from tests.traces.samples import claude, lines, user
from tests.world import cli, texts

THEIR_HOOK = {"hooks": [{"type": "command", "command": "say hello"}]}
FILES = {
    ".claude/settings.json": json.dumps(
        {"model": "é", "hooks": {"SessionStart": [THEIR_HOOK]}}, indent=2, ensure_ascii=False
    )
    + "\n",
    ".claude.json": json.dumps({"mcpServers": {"own": {"command": "x"}}}, indent=2) + "\n",
    ".codex/config.toml": '# Mine.\nmodel = "m"\n\n[mcp_servers.own]\ncommand = "x"  # Keep.\n',
}
RULES = [
    "Always run the linter before opening a pull request.",
    "Never deploy on a Friday.",
    "Always write commit messages in the imperative.",
]


@pytest.fixture
def person(tmp_path, monkeypatch):
    """A home folder with both tools' settings."""
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    monkeypatch.setenv("HOME", str(folder := tmp_path / "person"))
    monkeypatch.setenv("PATH", str(tmp_path / "no programs"))
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def terminal(*arguments):
    """Runs a command on a terminal. Yields a function that waits for a text and then types."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "slowwave", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:

        def on(text, keys=""):
            seen = b""
            while text.encode() not in seen:
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 1)
            os.write(ours, keys.encode())
            return seen.decode()

        try:
            yield on
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_setup_shows_then_adds_once_and_removes_only_its_own(person, home):
    assert "slowwave hook codex" in cli("setup").out and contents(person) == FILES
    assert cli("setup", "--yes", "--json").json["applied"]
    settings = json.loads((person / ".claude/settings.json").read_text())
    theirs, ours = settings["hooks"]["SessionStart"]
    assert theirs == THEIR_HOOK and shlex.split(ours["hooks"][0]["command"])[-2:] == ["--home", str(home)]
    assert tomllib.loads((person / ".codex/config.toml").read_text())["mcp_servers"].keys() == {
        "own",
        "slowwave",
    }
    assert cli("setup", "--yes", "--json").json["changes"] == {}
    cli("setup", "--yes", "--user", "ana")
    assert (person / ".codex/hooks.json").read_text().count("slowwave hook") == 4
    cli("setup", "--remove", "--yes")
    assert contents(person) == FILES


def test_a_settings_file_that_cannot_be_read_stops_all_and_a_link_stays_one(person, tmp_path):
    (person / ".codex/hooks.json").write_text("{")
    outcome = cli("setup", "--yes")
    assert outcome.status == 1 and "hooks.json" in outcome.err
    assert contents(person) == FILES | {".codex/hooks.json": "{"}
    (link := person / ".claude.json").rename(target := tmp_path / "dotfile")
    link.symlink_to(target)
    cli("setup", "claude-code", "--yes")
    assert link.is_symlink() and "slowwave" in target.read_text()


def test_the_hook_needs_no_environment_and_no_settings_file_holds_the_key(world, person, monkeypatch):
    write(world, RULES[0], "procedure")
    monkeypatch.setenv("SLOWWAVE_URL", world.server.url)
    monkeypatch.setenv("SLOWWAVE_KEY", key := world.key("user", "ana")["key"])
    cli("setup", "codex", "--yes")
    [group] = json.loads((person / ".codex/hooks.json").read_text())["hooks"]["SessionStart"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(person)})
    command = shlex.split(group["hooks"][0]["command"])
    assert RULES[0] in subprocess.check_output(command, input=event, text=True, env={"HOME": str(person)})
    assert key not in str(contents(person))
    cli("setup", "--remove", "--yes")
    assert not (world.home.path / "harness.key").exists()


def test_on_a_terminal_it_offers_a_model_and_past_sessions_with_their_cost(world, person, model):
    (past := person / ".claude/projects/p/s.jsonl").parent.mkdir(parents=True)
    past.write_text(lines(claude((user("I prefer tables to charts."), {}))))
    os.utime(past, (0, 0))
    with terminal("setup") as on:
        on("LiteLLM name", f"{model.name}\n")
        assert f'+name = "{model.name}"' in on("Make these changes?", "y\n")
        assert "would read 1 session, for about" in on("Read these past sessions now?", "n\n")
    assert said(world) == []
    assert cli("setup", "--yes", "--model", "builtin", "--past", "--json").json["applied"]
    assert texts(world.memories()) == ["I prefer tables to charts."]


def test_plain_review_takes_one_key_a_proposal(world, person):
    for rule in RULES:
        world.say(rule, kind="procedure")
    order = [proposal["text"] for proposal in cli("review", "--json").json["proposals"]]
    with terminal("review") as on:
        for text, key in zip(order, "arq", strict=True):
            assert text in on("[q]uit")
            on("> ", key)
        on("1 proposal left")
    assert [texts(world.memories()), texts(world.proposals(status="rejected"))] == [order[:1], order[1:2]]


def test_remember_approves_a_rule_only_for_the_person_at_the_terminal(world, person, monkeypatch):
    monkeypatch.chdir(person)
    with terminal("remember", RULES[0]) as on:
        on("Undo it with")
    [rule] = world.memories()
    assert (rule["scope"]["user"], rule["scope"]["project"]) == (login_name(), str(person))
    assert "Queued" in cli("remember", RULES[1]).out
    with terminal("remember", RULES[1], "--scope", "organization") as on:
        on("Queued")
    monkeypatch.setenv("CLAUDECODE", "1")
    with terminal("remember", RULES[2]) as on:
        on("Queued")
