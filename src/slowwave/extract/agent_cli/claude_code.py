"""One question to Claude Code, through `claude --print`."""

import json
from tempfile import NamedTemporaryFile
from typing import Any

from slowwave.extract.agent_cli import process
from slowwave.extract.agent_cli.process import CliReply
from slowwave.extract.provider import BadReply, ConnectionFailed, Failure, Outage, TooLong, Unusable

PROGRAM = "claude"
TESTED_VERSION = "2.1.358"

_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_ADVISOR_TOOL": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Otherwise "@~/.ssh/id_rsa" in a session sends that file.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
}
# The variables are repeated here, since the person's own settings may override the environment.
_SETTINGS = {"disableAllHooks": True, "crossSessionInbound": "refuse", "language": "", "env": _ENVIRONMENT}
_OPTIONS = [
    "--print",
    "--safe-mode",  # No CLAUDE.md, skills, plugins, hooks or MCP servers. `--bare` would skip the login too.
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-session-persistence",
    "--setting-sources=user",
    f"--settings={json.dumps(_SETTINGS)}",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
]


def ask(model: str, prompt: str, text: str, timeout: float) -> CliReply:
    """Return the model's reply, or raise a `Failure` or `Unusable`."""
    # `client_composed` has the CLI take the text as written, with no mention or command expanded.
    message = {"type": "user", "client_composed": True, "message": {"role": "user", "content": text}}
    with NamedTemporaryFile(buffering=0) as file:
        file.write(prompt.encode())
        command = [PROGRAM, *_OPTIONS, f"--model={model}", f"--system-prompt-file={file.name}"]
        events = process.events(process.run(command, json.dumps(message) + "\n", timeout, _ENVIRONMENT))
    if any(event.get("tools") or event.get("mcp_servers") for event in events):
        raise Unusable(process.HAS_TOOLS)
    last = {event["type"]: event for event in events}
    if not (result := last.get("result")):
        raise process.unsupported(PROGRAM, TESTED_VERSION)
    if result.get("is_error"):
        raise _failure(last.get("assistant", {}).get("error"), result)
    usage = result.get("usage", {})
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return CliReply(
        result.get("result", ""), sum(usage.get(n, 0) for n in inputs), usage.get("output_tokens", 0)
    )


def _failure(kind: str | None, result: dict[str, Any]) -> Failure | Unusable:
    status = result.get("api_error_status")
    if kind == "authentication_failed" or status in (401, 403):
        return Unusable("Claude Code is not signed in, or its login was refused; run `claude auth login`")
    if kind == "billing_error" or result.get("api_error") == "usage_limit_reached":
        return Unusable(process.PLAN_LIMIT)
    if kind == "model_not_found":
        return Unusable(process.NO_MODEL)
    if kind == "max_output_tokens" or result.get("terminal_reason") == "prompt_too_long" or status == 413:
        return TooLong("the text or the reply does not fit the model's limits")
    if kind == "invalid_request" or status == 400:
        return BadReply("Claude Code refused the text")
    if status:
        return Outage(f"Claude Code's provider is busy or had an error (HTTP {int(status)})")
    return ConnectionFailed("Claude Code could not reach its provider; check the network")
