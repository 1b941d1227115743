"""Commands that connect Claude Code and Codex."""

import json
import os
import shlex
import sys
from typing import Literal

from slowwave.cli.options import Common
from slowwave.cli.output import say
from slowwave.client import Json
from slowwave.client.api import given
from slowwave.harnesses.hooks import BUDGETS, END
from slowwave.runtime.home import Home

Tool = Literal["claude-code", "codex"]

_PROGRAM = [sys.executable, "-P", "-m", "slowwave"]
_TIMEOUTS = {**dict.fromkeys(BUDGETS, 10), END: 3}
"""In seconds. Codex allows a session's end no more than three."""


def hooks(tool: Tool, /, *, user: str | None = None, common: Common = Common()) -> None:
    """Print the hook and MCP configuration for Claude Code or Codex. It changes no file.

    Parameters
    ----------
    user
        Whose memory. Default: the login name, or the person that SLOWWAVE_KEY is.
    """
    home = str(Home()) if os.environ.get("SLOWWAVE_HOME") else None
    options = _options(user=user, tenant=common.tenant)
    command = shlex.join([*_PROGRAM, "hook", tool, *options, *_options(home=home)])
    events = {
        event: [{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]
        for event, timeout in _TIMEOUTS.items()
    }
    arguments = [*_PROGRAM[1:], "mcp", "--agent", tool, *options]
    server = {"command": _PROGRAM[0], "args": arguments, "env": given(SLOWWAVE_HOME=home)}
    show = _show_codex if tool == "codex" else _show_claude_code
    common.report({"hooks": events, "mcpServers": {"slowwave": server}}, show)


def _options(**values: str | None) -> list[str]:
    return [word for name, value in given(**values).items() for word in (f"--{name}", value)]


def _show_claude_code(answer: Json) -> None:
    add = ["claude", "mcp", "add-json", "--scope", "user", "slowwave"]
    say(
        "1. Merge this into ~/.claude/settings.json:",
        "",
        json.dumps({"hooks": answer["hooks"]}, indent=2),
        "",
    )
    say("2. Add the MCP server:", "", shlex.join([*add, json.dumps(answer["mcpServers"]["slowwave"])]))


def _show_codex(answer: Json) -> None:
    server = answer["mcpServers"]["slowwave"]
    say("1. Merge this into ~/.codex/hooks.json, then trust the hooks with /hooks in Codex:", "")
    say(json.dumps({"hooks": answer["hooks"]}, indent=2), "", "2. Add this to ~/.codex/config.toml:", "")
    # Codex passes a server only the variables that are listed.
    fields = {
        "command": server["command"],
        "args": server["args"],
        "env_vars": ["SLOWWAVE_URL", "SLOWWAVE_KEY"],
    }
    fields |= {f"env.{name}": value for name, value in server["env"].items()}
    say("[mcp_servers.slowwave]", *(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in fields.items()))
