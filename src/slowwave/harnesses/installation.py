"""The entries that connect Claude Code and Codex, and the changes to their settings files."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Any, Literal

import tomlkit

from slowwave.client import Json
from slowwave.errors import Conflict, Invalid
from slowwave.exports.folder import write_privately
from slowwave.harnesses.hooks import AFTER_COMMAND, END, PROMPT, START

Tool = Literal["claude-code", "codex"]
TOOLS: dict[Tool, str] = {"claude-code": "claude", "codex": "codex"}
"""Each with its program."""

_PROGRAM = [sys.executable, "-P", "-m", "slowwave"]
_OURS = " -m slowwave hook "
_TIMEOUTS = {START: 15, PROMPT: 20, END: 3}
"""In seconds. Codex allows a session's end no more than three."""


@dataclass(frozen=True)
class HookSettings:
    """All that a hook needs. Its command carries this, since Codex's daemon keeps its first environment."""

    user: str | None = None
    tenant: str | None = None
    home: str | None = None
    url: str | None = None
    key_file: str | None = None

    def hooks(self, tool: Tool) -> Json:
        command = shlex.join([*_PROGRAM, "hook", tool, *self._options(*vars(self))])
        events: Json = {
            event: [{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}]
            for event, timeout in _TIMEOUTS.items()
        }
        return events | {AFTER_COMMAND[tool]: [{"matcher": "Bash", **events[START][0]}]}

    def mcp_server(self, tool: Tool) -> Json:
        arguments = [*_PROGRAM[1:], "mcp", "--agent", tool, *self._options("user", "tenant", "key_file")]
        variables = {"SLOWWAVE_HOME": self.home, "SLOWWAVE_URL": self.url}
        return {"command": _PROGRAM[0], "args": arguments, "env": {k: v for k, v in variables.items() if v}}

    def _options(self, *names: str) -> list[str]:
        named = ((name.replace("_", "-"), getattr(self, name)) for name in names)
        return [word for name, value in named if value for word in (f"--{name}", value)]


@dataclass(frozen=True)
class FileChange:
    path: Path
    before: str
    after: str

    @property
    def diff(self) -> str:
        lines = unified_diff(self.before.splitlines(), self.after.splitlines(), n=0, lineterm="")
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))

    def apply(self) -> None:
        """Write the file, through a link and with the mode that it had. One that is left empty is deleted."""
        if _text(self.path) != self.before:
            raise Conflict(f"{self.path} changed meanwhile, and was left as it is. Run this again.")
        if self.after.strip() in ("", "{}") and not self.path.is_symlink():
            return self.path.unlink()
        target = self.path.resolve()
        mode = target.stat().st_mode if target.exists() else 0o600
        write_privately(target, self.after.encode())
        return target.chmod(mode)


def installed_tools() -> list[Tool]:
    """Return the tools that are on PATH or have a settings folder."""
    return [
        tool for tool, program in TOOLS.items() if shutil.which(program) or _files(tool)[0].parent.is_dir()
    ]


def changes(tool: Tool, connection: HookSettings | None) -> list[FileChange]:
    """Return the changes that install this connection in place of any earlier one. None only takes that out."""
    hooks_file, servers_file = _files(tool)
    hooks, server = (connection.hooks(tool), connection.mcp_server(tool)) if connection else ({}, None)
    table = "mcp_servers" if tool == "codex" else "mcpServers"
    found = (
        change(hooks_file, lambda settings: _set_hooks(settings, hooks)),
        change(servers_file, lambda settings: _set_server(settings, table, server)),
    )
    return [each for each in found if each]


def change(path: Path, edit: Callable[[Any], None]) -> FileChange | None:
    """Return what an edit would make of a JSON or TOML file, or None if it changes no setting."""
    parse: Callable[[str], Any] = (
        tomlkit.parse if path.suffix == ".toml" else lambda t: json.loads(t.strip() or "{}")
    )
    try:
        before = _text(path)
        edit(settings := parse(before))
        if settings == parse(before):
            return None
    except (ValueError, TypeError, AttributeError) as error:
        raise Invalid(f"{path} cannot be read, so nothing was changed: {error}") from None
    if path.suffix == ".toml":
        return FileChange(path, before, tomlkit.dumps(settings).rstrip("\r\n") + "\n")
    return FileChange(path, before, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")


def _files(tool: Tool) -> tuple[Path, Path]:
    """Return the files that hold a tool's hooks and its MCP servers."""
    if tool == "codex":
        folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        return folder / "hooks.json", folder / "config.toml"
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    return Path(chosen or Path.home() / ".claude") / "settings.json", Path(
        chosen or Path.home()
    ) / ".claude.json"


def _set_hooks(settings: Any, ours: Json) -> None:
    events = settings.get("hooks", {})
    for event in dict.fromkeys([*events, *ours]):
        groups = events.get(event, [])
        if all(group in groups for group in ours.get(event, [])) and event in ours:
            continue
        kept = []
        for group in groups:
            hooks = [hook for hook in group.get("hooks", []) if _OURS not in hook.get("command", "")]
            if hooks == group.get("hooks", []) or hooks:
                kept.append(group | {"hooks": hooks} if hooks else group)
        if (kept := kept + ours.get(event, [])) != groups:
            _put(settings, "hooks", event, kept)


def _set_server(settings: Any, table: str, server: Json | None) -> None:
    earlier = settings.get(table, {}).get("slowwave")
    is_ours = earlier and list(earlier.get("args", []))[:4] == [*_PROGRAM[1:], "mcp"]
    # A server of that name which a person set up in another way is theirs.
    if earlier != server and (is_ours or not earlier):
        _put(settings, table, "slowwave", server)


def _put(settings: Any, table: str, name: str, value: Any) -> None:
    """Set an entry of a table. An empty value removes it, and the table too if nothing else is in it."""
    if table not in settings:
        settings[table] = {name: value}
    elif value:
        settings[table][name] = value
    elif len(settings[table]) > 1:
        del settings[table][name]
    else:
        del settings[table]


def _text(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else ""
