"""The command that prints how to connect Claude Code or Codex by hand."""

import json
import os
import shlex

import tomlkit

from slowwave.cli.options import Common
from slowwave.cli.output import say
from slowwave.client import Json
from slowwave.harnesses.installation import HookSettings, Tool
from slowwave.runtime.home import Home


def hooks(tool: Tool, /, *, user: str | None = None, common: Common = Common()) -> None:
    """Print the hook and MCP configuration for Claude Code or Codex. `slowwave setup` installs it.

    Parameters
    ----------
    user
        Whose memory. Default: the login name, or the person that SLOWWAVE_KEY is.
    """
    home = str(Home()) if os.environ.get("SLOWWAVE_HOME") else None
    connection = HookSettings(user, common.tenant, home, os.environ.get("SLOWWAVE_URL"))
    answer = {"hooks": connection.hooks(tool), "mcpServers": {"slowwave": connection.mcp_server(tool)}}
    common.report(answer, _show_codex if tool == "codex" else _show_claude_code)


def _show_claude_code(answer: Json) -> None:
    add = ["claude", "mcp", "add-json", "--scope", "user", "slowwave"]
    say("1. Merge this into ~/.claude/settings.json:", "", json.dumps({"hooks": answer["hooks"]}, indent=2))
    say("", "2. Add the MCP server:", "", shlex.join([*add, json.dumps(answer["mcpServers"]["slowwave"])]))


def _show_codex(answer: Json) -> None:
    # Codex passes a server only the variables that are listed.
    server = answer["mcpServers"]["slowwave"] | {"env_vars": ["SLOWWAVE_URL", "SLOWWAVE_KEY"]}
    say("1. Merge this into ~/.codex/hooks.json, then trust the hooks with /hooks in Codex:", "")
    say(json.dumps({"hooks": answer["hooks"]}, indent=2), "", "2. Add this to ~/.codex/config.toml:", "")
    say(tomlkit.dumps({"mcp_servers": {"slowwave": server}}))
