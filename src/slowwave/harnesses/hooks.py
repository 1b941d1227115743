"""The hook that Claude Code and Codex run. Both send the same JSON, and read the same answer."""

import json
import os
import sys

from slowwave.client import Json
from slowwave.harnesses.deadline import DeadlineClient
from slowwave.runtime.home import login_name

BUDGETS = {"SessionStart": 1000, "UserPromptSubmit": 500}
"""The events that get context, and how many tokens of it."""
END = "SessionEnd"
WAIT_SECONDS = 2
STARTUP_SECONDS = 2


def run_hook(arguments: list[str]) -> None:
    """Answer one event. It always succeeds, since exit status 2 would block the prompt.

    The arguments are `TOOL [--user U] [--tenant T] [--home DIR]`.
    """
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
    client = DeadlineClient(tenant=options.get("--tenant"), timeout=WAIT_SECONDS, startup=STARTUP_SECONDS)
    user = options.get("--user") or (None if client.key else login_name())
    name, project = event["hook_event_name"], client.project(event.get("cwd") or ".")
    # Both tools give this hook a second or so, in which a long transcript cannot be read.
    if name == END and event.get("transcript_path"):
        transcript = os.path.abspath(os.path.expanduser(event["transcript_path"]))  # noqa: PTH100, PTH111
        client.start_sender(transcript=transcript, user=user, project=project)
    if name not in BUDGETS:
        return None
    query = event.get("prompt") or ""
    recalled = client.as_agent(tool).recall(
        query, user=user, project=project, agent=tool, budget=BUDGETS[name]
    )
    context = recalled["context"]
    if any(client.spool.glob("*.json")):
        client.start_sender()
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}} if context else None
