"""The agent CLI providers, with stand-ins for the programs. test_real_agent_clis.py runs the real ones."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from slowwave.errors import ModelUnusable
from slowwave.extract import agent_cli, provider
from slowwave.records.extraction import Spend
from tests.extract.fake_cli import FakeCli
from tests.extract.question import Asker

only_codex = pytest.mark.parametrize("cli", ["codex"], indirect=True)


@pytest.fixture(params=["claude-code", "codex"])
def cli(request, tmp_path, monkeypatch):
    """PATH holds nothing else, so no test can start a real CLI."""
    cli = FakeCli(tmp_path / "bin", request.param)
    cli.replies('{"words": ["zebra"]}')
    monkeypatch.setenv("PATH", str(cli.folder))
    yield cli
    agent_cli.codex._features_off.cache_clear()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["/bin/ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


def test_text_goes_by_stdin_to_a_named_model_in_an_empty_folder(cli):
    ask = Asker(cli.name, api_base="http://127.0.0.1:1/elsewhere")
    assert ask("--help I saw a zebra.") == ["zebra"]
    [call] = cli.calls
    assert "--help I saw a zebra." in call.pop("stdin")
    assert not [text for text in ("zebra", "animals", "elsewhere") if text in json.dumps(call)]
    assert f"--model={provider.AGENT_CLIS[cli.name]}" in call["arguments"]
    assert call["files"] == [] and not Path(call["folder"]).exists()
    assert ask.meter.spend == Spend(calls=1, prompt_tokens=100, completion_tokens=7, cost=None)


def test_the_model_is_named_after_a_slash(cli):
    ask = Asker(f"{cli.name}/gpt-4o")
    ask()
    assert "--model=gpt-4o" in cli.calls[0]["arguments"]
    assert ask.meter.spend.cost is None


def test_installed_names_the_cli_on_the_path_without_running_it(cli):
    assert (agent_cli.installed(), cli.calls) == ([cli.name], [])
    cli.program.unlink()
    assert agent_cli.installed() == []


@pytest.mark.parametrize(
    ("arrange", "cause"),
    [
        (lambda cli: cli.program.unlink(), "not installed"),
        (lambda cli: cli.program.write_text("no program"), "does not start"),
        (FakeCli.is_signed_out, "not signed in"),
        (FakeCli.reaches_its_limit, "usage limit"),
        (FakeCli.prints, "its version"),
    ],
)
def test_a_cli_that_cannot_be_used_stops_the_run_and_is_not_asked_again(cli, arrange, cause):
    arrange(cli)
    ask = Asker(cli.name)
    for _ in range(2):
        with pytest.raises(ModelUnusable, match=f"{cli.name}: .*{cause}"):
            ask()
    assert len(cli.calls) <= 1


def test_a_cli_that_shows_a_tool_stops_the_run(cli):
    shown = {
        "claude-code": {"type": "system", "subtype": "init", "tools": ["Bash"]},
        "codex": {"type": "item.completed", "item": {"type": "command_execution"}},
    }
    cli.replies('{"words": []}', shown[cli.name])
    with pytest.raises(ModelUnusable, match="tools"):
        Asker(cli.name)()


@only_codex
def test_each_feature_that_codex_lists_is_disabled(cli):
    Asker("codex")()
    disabled = [option for option in cli.calls[0]["arguments"] if option.startswith("--disable")]
    assert disabled == ["--disable=hooks", "--disable=new_tool", "--disable=shell_tool"]


@only_codex
def test_a_codex_that_lists_no_features_is_sent_no_text(cli):
    (cli.folder / "features").write_text("")
    with pytest.raises(ModelUnusable, match="its version"):
        Asker("codex")()
    assert not cli.calls


@only_codex
def test_a_dollar_sign_names_no_skill_and_comes_back(cli):
    cli.replies('{"words": ["＄HOME", "\\uff0440"]}')
    assert Asker("codex")("$HOME costs $40.") == ["$HOME", "$40"]
    assert cli.calls[0]["stdin"] == "＄HOME costs ＄40."


def test_a_timeout_ends_the_cli_and_its_children(cli):
    cli.prints(hang=True)
    with pytest.raises(provider.TimedOut):
        Asker(cli.name, timeout_seconds=1, retries=0)()
    eventually(lambda: has_ended(cli.calls[0]["pid"]))


@only_codex
def test_ctrl_c_ends_a_cli_that_another_thread_runs(cli):
    cli.prints(hang=True)
    code = """if True:
        import signal, threading
        from slowwave.extract.agent_cli import codex
        signal.signal(signal.SIGINT, signal.default_int_handler)
        call = threading.Thread(target=codex.ask, args=("model", "prompt", "text", 60), daemon=True)
        call.start()
        call.join()
    """
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as command:
        eventually(lambda: cli.calls)
        command.send_signal(signal.SIGINT)
    eventually(lambda: has_ended(cli.calls[0]["pid"]))
