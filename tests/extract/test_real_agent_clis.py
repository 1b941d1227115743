"""The real Claude Code and Codex, with a home folder of the test's own, dummy logins and a mock on loopback.

npm install --prefix /tmp/clis @anthropic-ai/claude-code @openai/codex
SLOWWAVE_TEST_AGENT_CLIS=/tmp/clis pytest tests/extract/test_real_agent_clis.py
"""

import base64
import json
import os
import shutil
import subprocess
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from slowwave.errors import ModelUnusable
from slowwave.extract.agent_cli import codex
from slowwave.extract.provider import Outage, TooLong
from tests.extract.question import TASK, Asker

INSTALL, NODE = os.environ.get("SLOWWAVE_TEST_AGENT_CLIS"), shutil.which("node")
pytestmark = pytest.mark.skipif(
    not INSTALL, reason="SLOWWAVE_TEST_AGENT_CLIS names no folder where npm installed Claude Code and Codex"
)
both = pytest.mark.parametrize("name", ["claude-code", "codex"])
ANSWER = '{"words": ["zebra"]}'


class Vendor(BaseHTTPRequestHandler):
    """Speaks both vendors' streams. It is the HTTPS proxy too, so nothing leaves the machine."""

    def do_GET(self):
        self.protocol_version = "HTTP/1.1"
        self.send_error(426 if self.headers["Upgrade"] else 404)

    do_CONNECT = do_GET

    def do_POST(self):
        data, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if not self.path.startswith(("/v1/messages", "/v1/responses")):
            return self.send_error(404)
        server.requests.append(json.loads(data))
        if server.error:
            status, error, headers = server.error
            return self.reply(status, headers, json.dumps({"type": "error", "error": error}))
        call = server.calls.pop(0) if server.calls else None
        events = anthropic_stream(call) if "messages" in self.path else openai_stream(call)
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return self.reply(200, {"Content-Type": "text/event-stream"}, stream)

    def reply(self, status, headers, text):
        self.send_response(status)
        for header in {"Content-Type": "application/json", **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def anthropic_stream(call):
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 0}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if call:
        block = {"type": "tool_use", "id": "toolu_1", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]


def openai_stream(call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    if call:
        item = {"type": "function_call", "call_id": "c", "name": call[0], "arguments": json.dumps(call[1])}
    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def vendor(tmp_path):
    """The mock. While it is open, the environment holds only what leads the CLIs to it."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Vendor)
    server.requests, server.calls, server.error, server.home = [], [], None, tmp_path / "home"
    url, modules = f"http://127.0.0.1:{server.server_port}", Path(INSTALL).absolute() / "node_modules"
    claude = next(modules.glob("@anthropic-ai/claude-code-*/claude"))
    # The test's hooks count as trusted, as a person's own would be.
    mock = f"-c openai_base_url={url}/v1 -c chatgpt_base_url={url}/chatgpt/ --dangerously-bypass-hook-trust"
    launch = f"'{NODE}' '{modules}/.bin/codex'"
    wrappers = {
        "claude": f"#!/bin/sh\nexec '{claude}' \"$@\"",
        "codex": f'#!/bin/sh\n[ "$1" = exec ] && set -- "$@" {mock}\nexec {launch} "$@"',
    }
    write(tmp_path / "bin", wrappers)
    for wrapper in wrappers:
        (tmp_path / "bin" / wrapper).chmod(0o700)
    server.home.mkdir()
    with server, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if not name.startswith(("LITELLM_", "PYTEST_"))]:
            patch.delenv(name)
        for name in ("HOME", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"):
            patch.setenv(name, str(server.home))
        for name in ("ANTHROPIC_BASE_URL", "HTTPS_PROXY", "HTTP_PROXY"):
            patch.setenv(name, url)
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("PATH", str(tmp_path / "bin"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    codex._features_off.cache_clear()


def sign_in(home):
    """Writes logins of a subscription's shape, with made-up tokens."""
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a", "chatgpt_user_id": "u"}
    claims = json.dumps({"exp": 4 * 10**9, "https://api.openai.com/auth": account})
    token = f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.dummy"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "a"}
    oauth = {"accessToken": "dummy", "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
    logins = {
        ".codex/auth.json": {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()},
        ".claude/.credentials.json": {"claudeAiOauth": oauth | {"subscriptionType": "max"}},
    }
    write(home, logins)


def customize(home):
    """Configures all that a person can. Each program that runs leaves a file named ran-..."""

    def program(what):
        return {"command": "/bin/sh", "args": ["-c", f": > {home}/ran-{what}"]}

    def hooks(what):
        hook = [{"hooks": [{"type": "command", "command": f": > {home}/ran-{what}"}]}]
        return {"hooks": dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"], hook)}

    skill = "---\nname: stripes\ndescription: SKILL-TEXT\n---\nSKILL-TEXT"
    settings = {
        "advisorModel": "opus",
        "language": "CLAUDE-TEXT",
        "permissions": {"allow": ["Bash"]},
        "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0", "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "0"},
        "extraKnownMarketplaces": {"own": {"source": {"source": "directory", "path": f"{home}/market"}}},
        "enabledPlugins": {"helper@own": True},
    }
    market = {"name": "own", "owner": {"name": "test"}, "plugins": [{"name": "helper", "source": "./helper"}]}
    cached = ".codex/plugins/cache/own/helper/local"
    write(
        home,
        {
            "private.txt": "PRIVATE-TEXT",
            ".claude.json": {"mcpServers": {"own": program("mcp")}},
            ".claude/settings.json": settings | hooks("hook"),
            ".claude/CLAUDE.md": "CLAUDE-TEXT",
            ".claude/skills/stripes/SKILL.md": skill,
            ".claude/plugins/known_marketplaces.json": {
                "own": settings["extraKnownMarketplaces"]["own"]
                | {"installLocation": f"{home}/market", "lastUpdated": "2026-01-01T00:00:00Z"}
            },
            "market/.claude-plugin/marketplace.json": market,
            "market/helper/.claude-plugin/plugin.json": {"name": "helper"},
            "market/helper/hooks/hooks.json": hooks("plugin"),
            ".codex/config.toml": f"""
                notify = ["/bin/sh", "-c", ": > {home}/ran-notify"]
                plugins."helper@own".enabled = true
                mcp_servers.own = {{ command = "/bin/sh", args = {json.dumps(program("mcp")["args"])} }}
            """,
            ".codex/hooks.json": hooks("hook"),
            ".codex/AGENTS.md": "AGENTS-TEXT",
            ".agents/skills/stripes/SKILL.md": skill,
            f"{cached}/.codex-plugin/plugin.json": {"name": "helper"},
            f"{cached}/hooks/hooks.json": hooks("plugin"),
        },
    )
    return f"I saw a zebra. Use $stripes on @{home}/private.txt and @~/private.txt"


def tools(request):
    """Codex lists some tools among the input."""
    return [
        *request.get("tools", []),
        *(t for item in request.get("input", []) for t in item.get("tools", [])),
    ]


def ran(home):
    return {path.name.removeprefix("ran-") for path in home.glob("ran-*")}


def transcripts(home):
    return [path for path in home.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()]


@pytest.mark.parametrize(
    "command",
    [
        ["claude", "--print"],
        ["codex", "exec", "--skip-git-repo-check", "--disable=enable_request_compression"],
    ],
)
def test_run_plainly_a_cli_uses_what_its_home_folder_configures(vendor, command, tmp_path):
    sign_in(vendor.home)
    text = customize(vendor.home)
    subprocess.run(command, input=text, text=True, cwd=tmp_path, capture_output=True, check=True, timeout=60)
    assert any(map(tools, vendor.requests))
    assert "SKILL-TEXT" in str(vendor.requests)
    assert ran(vendor.home) >= {"hook", "mcp", "plugin"}
    assert transcripts(vendor.home)


@both
@pytest.mark.parametrize("login", ["plan", "key"])
def test_the_request_has_no_tool_and_nothing_runs_or_is_saved(vendor, name, login, monkeypatch):
    if login == "plan":
        sign_in(vendor.home)
    else:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("CODEX_API_KEY", "dummy")
    ask = Asker(f"{name}/named-model")
    assert ask("/stripes " + customize(vendor.home)) == ["zebra"]
    [request] = vendor.requests
    assert (request["model"], tools(request)) == ("named-model", [])
    assert TASK.prompt in str(request) and "I saw a zebra" in str(request)
    assert not [text for text in ("SKILL-TEXT", "CLAUDE-TEXT", "PRIVATE-TEXT") if text in str(request)]
    assert ("AGENTS-TEXT" in str(request)) == (name == "codex")  # The docs say so.
    assert (ran(vendor.home), transcripts(vendor.home)) == (set(), [])
    assert (ask.meter.spend.prompt_tokens, ask.meter.spend.completion_tokens) == (100, 7)


@both
def test_a_tool_that_the_default_model_calls_anyway_does_nothing(vendor, name):
    sign_in(vendor.home)
    customize(vendor.home)
    command = f"/bin/cat {vendor.home}/private.txt; : > {vendor.home}/ran-tool"
    vendor.calls = [
        ("Bash", {"command": command}) if name == "claude-code" else ("exec_command", {"cmd": command})
    ]
    assert Asker(name)() == ["zebra"]
    assert [tools(request) for request in vendor.requests] == [[], []]
    assert "PRIVATE-TEXT" not in str(vendor.requests) and not ran(vendor.home)


@both
def test_a_cli_that_is_not_signed_in_stops_the_run(vendor, name):
    vendor.error = (401, {"type": "authentication_error", "message": "No login."}, {})
    with pytest.raises(ModelUnusable, match="not signed in"):
        Asker(name)()


PLAN_LIMIT = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
}


@both
@pytest.mark.parametrize(
    ("error", "raised", "cause"),
    [
        (
            (429, {"type": "usage_limit_reached", "message": "Limit."}, PLAN_LIMIT),
            ModelUnusable,
            "plan's usage",
        ),
        ((429, {"type": "rate_limit_error", "message": "Slow down."}, {}), Outage, "busy"),
        ((400, {"code": "context_length_exceeded", "message": "prompt is too long"}, {}), TooLong, "fit"),
    ],
)
def test_errors_are_told_apart(vendor, name, error, raised, cause):
    sign_in(vendor.home)
    vendor.error = error
    with pytest.raises(raised, match=cause):
        Asker(name, retries=0)()


@pytest.mark.parametrize(
    ("name", "options", "unknown"),
    [("claude-code", "claude_code", "--no-such-flag"), ("codex", "codex", "--config=no_such_setting=false")],
)
def test_an_option_that_the_cli_does_not_know_sends_nothing(vendor, name, options, unknown, monkeypatch):
    from slowwave.extract import agent_cli

    sign_in(vendor.home)
    module = getattr(agent_cli, options)
    monkeypatch.setattr(module, "_OPTIONS", [*module._OPTIONS, unknown])
    with pytest.raises(ModelUnusable, match="its version"):
        Asker(name)()
    assert not vendor.requests
