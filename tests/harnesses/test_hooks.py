import json
import shlex
import shutil
import subprocess
import time
import tomllib

import pytest

from slowwave.harnesses import spool_sender
from tests.harnesses.support import said, stored, write
from tests.traces.samples import assistant, claude, codex, lines, prompt, user
from tests.world import cli


def fire(tool, event, cwd, **fields):
    """Runs the printed command as the tool would, and returns the context that it adds."""
    [group] = cli("hooks", tool, "--user", "ana", "--json").json["hooks"][event]
    sent = json.dumps({"hook_event_name": event, "session_id": "s1", "cwd": str(cwd), **fields})
    command = shlex.split(group["hooks"][0]["command"])
    done = subprocess.run(command, input=sent, capture_output=True, text=True, check=True)
    if not done.stdout:
        return None
    answer = json.loads(done.stdout)["hookSpecificOutput"]
    assert answer["hookEventName"] == event
    return answer["additionalContext"]


def eventually(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def worktrees(tmp_path):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", tmp_path / "shop"]
    (tmp_path / "shop").mkdir()
    for step in (
        "init",
        "commit --allow-empty --no-gpg-sign -m a",
        "worktree add ../one",
        "worktree add ../two",
    ):
        subprocess.run([*git, *step.split()], check=True, capture_output=True)
    return tmp_path / "one", tmp_path / "two"


def test_a_preference_said_in_claude_code_opens_codex_in_another_worktree(world, worktrees, tmp_path):
    one, two = worktrees
    steps = [(user("Please use British spelling from now on."), {"cwd": str(one)})]
    transcript = tmp_path / "s1.jsonl"
    transcript.write_text(lines(claude(*steps, (assistant("Will do."), {"cwd": str(one)}))))
    assert fire("claude-code", "SessionEnd", one, transcript_path=str(transcript)) is None
    shutil.rmtree(one)
    eventually(lambda: stored(world))
    assert stored(world)[0].project == str(tmp_path / "shop")
    world.consolidate()
    assert "British spelling" in fire("codex", "SessionStart", two, transcript_path=None)


def test_a_prompt_gets_what_bears_on_it_in_the_project_that_an_alias_names(world, worktrees, tmp_path):
    world.configure(f"[projects]\n{json.dumps(str(tmp_path / 'shop'))} = 'storefront'")
    write(world, "The staging database is called orion.", project="storefront")
    question = "What is the staging database called?"
    world.recall(question)
    assert "orion" in fire("claude-code", "UserPromptSubmit", worktrees[0], prompt=question)
    assert fire("claude-code", "UserPromptSubmit", tmp_path, prompt=question) is None


def test_a_transcript_is_spooled_while_the_server_is_down_and_a_later_hook_delivers_it(world, tmp_path):
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text(lines(codex(*prompt("I prefer tabs."))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("slowwave.runtime.home.Home.address", lambda _: None)
        patch.setattr("slowwave.harnesses.deadline.DeadlineClient._start_server", lambda *_: None)
        spool_sender.run(transcript=str(transcript), user="ana")
    assert stored(world) == [] and len(list(world.home.spool.glob("*/*.json"))) == 1
    fire("codex", "SessionStart", tmp_path)
    eventually(lambda: not list(world.home.spool.glob("*/*.json")))
    assert said(world) == ["I prefer tabs."]


def test_a_hook_starts_a_server_when_none_runs(home, tmp_path):
    assert fire("codex", "SessionStart", tmp_path) is None
    eventually(home.address)


def test_a_hook_succeeds_in_silence_when_the_server_is_down(down, tmp_path, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_URL", down)
    assert fire("claude-code", "UserPromptSubmit", tmp_path, prompt="Hello") is None


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [([], "{}"), (["codex", "--usr", "a"], "{}"), (["codex"], ""), (["codex"], "[]"), (["codex"], "{}")],
)
def test_bad_input_never_fails_the_agent(arguments, sent, tmp_path, monkeypatch):
    (tmp_path / "sent").write_text(sent)
    with (tmp_path / "sent").open() as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        result = cli("hook", *arguments)
    assert (result.status, result.out) == (0, "") and "did nothing" in result.err


def test_the_printed_configuration_keeps_a_name_whole_and_holds_no_key(home, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_KEY", "slowwave_secret")
    name = """a "b" 'c' $d; é"""
    printed = cli("hooks", "codex", "--user", name).out
    server = tomllib.loads(printed[printed.index("[mcp_servers") :])["mcp_servers"]["slowwave"]
    assert server["args"][-1] == name and server["env"] == {"SLOWWAVE_HOME": str(home)}
    added = cli("hooks", "claude-code", "--user", name).out.splitlines()[-1]
    assert json.loads(shlex.split(added)[-1])["args"][-1] == name
    assert "slowwave_secret" not in printed + added
