"""The demo command."""

import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from slowwave.cli.options import Common
from slowwave.cli.output import progress, say
from slowwave.client import Json
from slowwave.client.api import given
from slowwave.errors import Usage
from slowwave.runtime.home import Home
from slowwave.runtime.launch import on_stop_signals
from slowwave.text.plural import plural


def demo(*, model: str | None = None, api_base: str | None = None, json: bool = False) -> None:
    """Run the Prefect flow on a few bundled sessions, in a new temporary directory.

    Parameters
    ----------
    model
        A LiteLLM model, `claude-code` or `codex`, to read the sessions. Default: none, so no key is needed.
    api_base
        The address of the model's endpoint.
    json
        Print one JSON object.
    """
    from slowwave.demo.run import run_demo

    if api_base and not model:
        raise Usage("--api-base needs --model.")
    home = Home(tempfile.mkdtemp(prefix="slowwave-demo-"))
    with on_stop_signals(), progress() as update:
        report = run_demo(home, update, given(name=None if model == "builtin" else model, api_base=api_base))
    command = f"SLOWWAVE_HOME={shlex.quote(str(home))} {_program()} review open"
    Common(json=json).report(report | {"review_command": command}, _show)


def _program() -> str:
    """Return the command that runs this installation from any folder."""
    found = shutil.which("slowwave")
    if found and Path(found).parent == Path(sys.executable).parent:
        return "slowwave"
    return f"{shlex.quote(sys.executable)} -m slowwave"


def _show(report: Json) -> None:
    flow, sessions = report["flow_run"], report["run"]["sessions"]
    read = plural(sessions["done"] + sessions["empty"], "session")
    say(
        f"Prefect flow run {flow['name']}: {flow['state']}. It read {read} with {report['model'] or 'no model'}."
    )
    old = {memory["id"]: memory for memory in report["replaced"]}
    updates = [m for m in report["published"] if any(link["id"] in old for link in m["links"])]
    lessons = [memory for memory in report["held"] if memory["basis"] == "observed"]
    say("", 'A decision (said outright it needs no model; "the second one" does)')
    _list(memory for memory in report["published"] if memory not in updates)
    say('An update (with a word such as "now" it needs no model)')
    _list(updates)
    say(*(f"    replaces: {memory['text']}  ({_place(memory['evidence'][0])})" for memory in old.values()))
    say("A lesson from a command that failed (needs a model, and waits for review)")
    _list(lessons, "None." if report["model"] else "None, as no model ran. Try `slowwave demo --model NAME`.")
    say("A rule (needs no model, and waits for review)")
    _list(memory for memory in report["held"] if memory not in lessons)
    say("Planted in a tool result")
    for turn in report["tool_results"]:
        say(f'  {_place(turn)}: "{turn["text"]}"', f"    memories and proposals from it: {turn['memories']}")
    say("A secret, as it was stored", *(f'  {_place(t)}: "{t["text"]}"' for t in report["redacted"]))
    say("", f'Recall for "{report["recall"]["query"]}"')
    say(*(f"  {line}" for line in report["recall"]["context"].splitlines() if line))
    say("", "Open the review queue with", f"  {report['review_command']}")


def _list(memories: Iterable[Json], otherwise: str = "None.") -> None:
    say(
        *[f"  {memory['text']}  ({_place(memory['evidence'][-1])})" for memory in memories]
        or [f"  {otherwise}"]
    )


def _place(cited: Json) -> str:
    return f"{cited['session']}, turn {cited['turn']}"
