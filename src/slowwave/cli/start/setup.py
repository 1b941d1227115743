"""The command that connects the agents on this machine."""

import json
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from typing import Any

from slowwave.cli.options import Common, Where
from slowwave.cli.output import say, warn
from slowwave.errors import NotFound, Usage
from slowwave.exports.folder import write_privately
from slowwave.harnesses.installation import (
    TOOLS,
    FileChange,
    HookSettings,
    Tool,
    change,
    changes,
    installed_tools,
)
from slowwave.runtime.home import Home

_MODELS = (
    "A model finds decisions, lessons and corrections; `builtin` keeps only your plainest sentences.\n"
    "`claude-code` and `codex` use your own login, so your plan's terms and limits apply."
)


def setup(
    *tools: Tool,
    user: str | None = None,
    model: str | None = None,
    past: bool = False,
    yes: bool = False,
    remove: bool = False,
    common: Common = Common(),
) -> None:
    """Connect Claude Code and Codex: show the change to their settings, and make it on a yes.

    Parameters
    ----------
    tools
        Default: those that are installed.
    user
        Whose memory. Default: the login name, or the person that SLOWWAVE_KEY is.
    model
        The model to write into slowwave.toml: claude-code, codex, a LiteLLM name, or builtin.
    past
        Also read these tools' past sessions.
    yes
        Ask nothing. Without --model and --past, it only connects.
    remove
        Take Slowwave's hooks and MCP server out again. Memory and slowwave.toml stay.
    """
    client, home, found = common.client, Home(), list(tools) or installed_tools()
    asks = sys.stdin.isatty() and not (yes or common.json)
    if remove and (model or past):
        raise Usage("--remove takes neither --model nor --past.")
    if model and not client.home:
        raise Usage("With SLOWWAVE_URL the model is the server's, so --model does not apply.")
    if not (found or remove):
        raise NotFound(
            "Neither Claude Code nor Codex is installed. `slowwave setup TOOL` connects one anyway."
        )
    key_file = home.path / "harness.key"
    connection = HookSettings(
        user, common.tenant, str(home), client.url, str(key_file) if client.key else None
    )
    planned = [each for tool in found for each in changes(tool, None if remove else connection)]
    if asks and not (model or remove) and client.is_local_operator:
        model = _offer_model(home)
    planned += _model_change(home, model)
    for each in () if common.json else planned:
        say(str(each.path), each.diff, "")
    agreed = not planned or yes or (asks and _confirm("Make these changes?"))
    if agreed:
        if not remove:
            home.create()
        if client.key and not remove:
            write_privately(key_file, client.key.encode())
        for each in planned:
            each.apply()
        if remove and not any(changes(tool, None) for tool in TOOLS):
            key_file.unlink(missing_ok=True)
    diffs = {str(each.path): each.diff for each in planned}
    if common.json:
        print(json.dumps({"tools": found, "changes": diffs, "applied": agreed}))
    elif not agreed:
        say("Nothing was changed. --yes makes these changes without asking.")
    else:
        say(f"{'Disconnected' if remove else 'Connected'}: {', '.join(found) or 'none'}.")
        if "codex" in found and planned and not remove:
            say("Codex runs the hooks once you have trusted them there with /hooks.")
    if agreed and not remove and (past or asks):
        _read_past(found, user, common, ask=not past)


def _offer_model(home: Home) -> str | None:
    from rich.prompt import Prompt

    from slowwave.extract.agent_cli import installed
    from slowwave.runtime.config import load_config

    if load_config(home.config).model.name:
        return None
    say(_MODELS)
    return Prompt.ask(f"Model ({', '.join([*installed(), 'builtin'])} or a LiteLLM name)", default="builtin")


def _model_change(home: Home, model: str | None) -> list[FileChange]:
    def edit(settings: Any) -> None:
        if settings.get("model", {}).get("name", "builtin") != model:
            table = settings.setdefault("model", {})
            for name in ("name", "api_base", "parameters", *(["checker"] if model == "builtin" else [])):
                table.pop(name, None)  # These belong to the earlier model.
            table.update({} if model == "builtin" else {"name": model})

    return [found] if model and (found := change(home.config, edit)) else []


def _read_past(tools: list[Tool], user: str | None, common: Common, *, ask: bool) -> None:
    """Show what reading the past sessions would cost, and read them if the person agrees."""
    from slowwave.traces.formats.registry import default_paths

    if not (folders := [path for name, path in default_paths() if name in tools]):
        return warn("These tools have no past sessions.")
    from slowwave.cli.start.consolidate import consolidate
    from slowwave.cli.traces.reading import ingest

    with redirect_stdout(sys.stderr if common.json else sys.stdout):
        plain = replace(common, json=False)
        if common.client.is_local_operator:
            with suppress(
                SystemExit
            ):  # A file that cannot be read is named, and the others are still worth it.
                consolidate(*folders, where=Where(user), dry_run=True, common=plain)
        if not ask or _confirm("Read these past sessions now?"):
            read = consolidate if common.client.is_local_operator else ingest
            read(*folders, where=Where(user), common=plain)
    return None


def _confirm(question: str) -> bool:
    from rich.prompt import Confirm

    return Confirm.ask(question, default=False)
