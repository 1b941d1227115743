"""The hook that Claude Code and Codex run. Both send the same JSON, and read the same answer."""

import json
import os
import sys

from slowwave.client import Json
from slowwave.harnesses.deadline import Line
from slowwave.runtime.home import login_name

BUDGETS = {"SessionStart": 1000, "UserPromptSubmit": 500}
"""The events that get context, and how many tokens of it."""
END = "SessionEnd"
WAIT_SECONDS = 2
STARTUP_SECONDS = 2


def run_hook(arguments: list[str]) -> None:
    """`TOOL [--user U] [--tenant T] [--home DIR]`. It always succeeds: exit status 2 would block the prompt."""
    if sys.stdin.isatty():
        print("An agent runs this command. `slowwave hooks TOOL` prints its configuration.", file=sys.stderr)
        return
    try:
        tool, *rest = arguments
        options = dict(zip(rest[::2], rest[1::2], strict=True))
        if unknown := options.keys() - {"--user", "--tenant", "--home"}:
            raise ValueError(f"{min(unknown)} is no option")
        if answer := _handle(json.loads(sys.stdin.buffer.read()), tool, options):
            print(json.dumps(answer), flush=True)
    except Exception as error:  # noqa: BLE001 (no fault of ours may fail the agent's turn)
        print(f"Slowwave's hook did nothing: {type(error).__name__}: {error}", file=sys.stderr)


def _handle(event: Json, tool: str, options: dict[str, str]) -> Json | None:
    if "--home" in options:
        os.environ["SLOWWAVE_HOME"] = options["--home"]
    line = Line(tenant=options.get("--tenant"), timeout=WAIT_SECONDS, startup=STARTUP_SECONDS)
    user = options.get("--user") or (None if os.environ.get("SLOWWAVE_KEY") else login_name())
    name, project = event["hook_event_name"], line.project(event.get("cwd") or ".")
    # Both tools give this hook a second or so, in which a long transcript cannot be read.
    if name == END and event.get("transcript_path"):
        transcript = os.path.abspath(os.path.expanduser(event["transcript_path"]))  # noqa: PTH100, PTH111
        line.dispatch(transcript=transcript, user=user, project=project)
    if name not in BUDGETS:
        return None
    request = {"user": user, "project": project, "agent": tool, "budget": BUDGETS[name]}
    context = line.request("POST", "/recall", request | {"query": event.get("prompt") or ""})["context"]
    if any(line.spool.glob("*.json")):
        line.dispatch()
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}} if context else None
