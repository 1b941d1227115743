"""`setup` with the real Claude Code and Codex, in an empty home folder and against a mock on loopback.

npm install --prefix /tmp/clis @anthropic-ai/claude-code @openai/codex
SLOWWAVE_TEST_AGENT_CLIS=/tmp/clis pytest tests/harnesses/test_real_tools.py
"""

import os
import pty
import select
import subprocess
import termios
import time
from contextlib import contextmanager

import pytest

from slowwave.runtime.home import login_name
from tests.extract.test_real_agent_clis import pytestmark, sign_in, vendor, write  # noqa: F401
from tests.harnesses.support import stored
from tests.world import cli

RULE = "Always run the linter before you open a pull request."
SCRIPTED = {
    "claude": ["claude", "--print", "--allowedTools=Bash"],
    "codex": [
        "codex",
        "exec",
        "--skip-git-repo-check",
        "--disable=enable_request_compression",
        "-s",
        "danger-full-access",
    ],
}


@pytest.fixture
def mock(world, request, tmp_path):
    """The vendors' mock, with both tools signed in, trusting `mock.project`, and set up."""
    world.say("I live in Oslo.", user="someone")  # The models load before the environment is emptied.
    world.recall("Oslo", user="someone")
    mock = request.getfixturevalue("vendor")
    os.environ.update(SLOWWAVE_HOME=str(world.home), TERM="xterm")
    (project := tmp_path / "project").mkdir()
    sign_in(mock.home)
    trusted = {"hasCompletedOnboarding": True, "projects": {str(project): {"hasTrustDialogAccepted": True}}}
    codex = f'check_for_update_on_startup = false\n[projects."{project}"]\ntrust_level = "trusted"\n'
    write(mock.home, {".claude.json": trusted, ".codex/config.toml": codex})
    write(mock.home, {".codex/auth.json": {"auth_mode": "apikey", "OPENAI_API_KEY": "dummy"}})
    assert cli("setup", "--yes", "--json").json["tools"] == ["claude-code", "codex"]
    mock.project = project
    yield mock
    del os.environ["SLOWWAVE_HOME"], os.environ["TERM"]


def run(mock, tool, prompt="Add a changelog entry."):
    """Runs a tool as a script does, and returns the requests that it made."""
    mock.requests.clear()
    subprocess.run(
        SCRIPTED[tool], input=prompt, text=True, cwd=mock.project, capture_output=True, check=True, timeout=90
    )
    return [str(request) for request in mock.requests]


@contextmanager
def typing_in(mock, tool, prompt):
    """Types a prompt on the tool's terminal, and yields what it shows until the model has answered. Then it exits."""
    url = f"http://127.0.0.1:{mock.server_port}"
    codex = ["--disable=enable_request_compression", "--dangerously-bypass-hook-trust", "--no-daemon"]
    codex += ["-c", f"openai_base_url={url}/v1", "-c", f"chatgpt_base_url={url}/chatgpt/"]
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    command = [tool, *(codex if tool == "codex" else []), prompt]
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, cwd=mock.project, start_new_session=True, **streams) as process:
        shown, deadline = b"", time.monotonic() + 60

        def wait_until(condition):
            nonlocal shown
            while not condition():
                assert time.monotonic() < deadline, shown[-1200:]
                if select.select([ours], [], [], 0.1)[0]:
                    shown += (new := os.read(ours, 65536))
                    os.write(ours, b"\x1b[1;1R" if b"\x1b[6n" in new else b"")  # It asks where the cursor is.

        try:
            wait_until(lambda: b"zebra" in shown)
            yield shown.decode(errors="replace")
            for keys in (b"/exit", b"\r"):
                time.sleep(1)
                os.write(ours, keys)
            wait_until(lambda: process.poll() is not None)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, 9)
            os.close(ours)
            os.close(theirs)


def test_a_correction_in_claude_code_reaches_codex_once_it_is_approved(world, mock):
    with typing_in(mock, "claude", f"No, you skipped a step. {RULE}"):
        pass
    deadline = time.monotonic() + 60
    while not any(session.user == login_name() for session in stored(world)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    world.consolidate()
    [proposal] = world.proposals()
    [request] = run(mock, "codex")
    assert RULE not in request and "to review" not in request
    cli("review", "approve", proposal["id"])
    [request] = run(mock, "codex")
    assert request.count(RULE) == 1


@pytest.mark.parametrize(("tool", "other"), [("claude", "codex"), ("codex", "claude")])
def test_a_typed_rule_is_announced_and_reaches_the_other_tool_but_a_scripted_one_does_not(
    world, mock, tool, other
):
    run(mock, tool, f"Remember: {RULE}")
    assert world.memories(kind="procedure") == []
    with typing_in(mock, tool, f"Remember: {RULE}") as shown:
        [rule] = world.memories(kind="procedure")
        assert rule["id"] in shown
    assert rule["text"] in run(mock, other)[-1]


@pytest.mark.parametrize("tool", ["claude", "codex"])
def test_a_lesson_follows_its_failed_command(world, mock, tool):
    lesson = "When make check cannot find its fixtures, run make fixtures first."
    cli("review", "approve", cli("remember", lesson, "--kind", "procedure", "--json").json["id"])
    commands = ["true || make check", "false && make check"]
    mock.calls = [
        ("Bash", {"command": c}) if tool == "claude" else ("exec_command", {"cmd": c}) for c in commands
    ]
    assert [request.count(lesson) for request in run(mock, tool)] == [1, 1, 2]
