"""The demo command."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from slowwave.cli.options import Common
from slowwave.cli.output import progress, say
from slowwave.client import Json
from slowwave.records.reasons import EXPLANATIONS
from slowwave.runtime.home import Home
from slowwave.runtime.launch import on_stop_signals
from slowwave.text.plural import plural


def demo(*, json: bool = False) -> None:
    """Run the Prefect flow on a few bundled sessions, in a new temporary directory.

    Parameters
    ----------
    json
        Print one JSON object.
    """
    from slowwave.demo.run import run_demo

    home = Home(tempfile.mkdtemp(prefix="slowwave-demo-"))
    with on_stop_signals(), progress() as update:
        report = run_demo(home, update)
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
    say(f"Prefect flow run {flow['name']}: {flow['state']}. It read {read}.")
    say("", "Published, each with the words it came from")
    for memory in report["published"]:
        say(f"  {memory['kind']}: {memory['text']}")
        say(*(f'    {_place(piece)}: "{piece["quote"]}"' for piece in memory["evidence"]))
    say("Planted in a tool result")
    for turn in report["tool_results"]:
        say(f'  {_place(turn)}: "{turn["text"]}"', f"    memories and proposals from it: {turn['memories']}")
    say("A secret, as it was stored", *(f'  {_place(t)}: "{t["text"]}"' for t in report["redacted"]))
    say("Held for review")
    for proposal in report["held"]:
        say(f"  {proposal['kind']}: {proposal['text']}", f"    {EXPLANATIONS[proposal['held']]}")
    say("", f'Recall for "{report["recall"]["query"]}"')
    say(*(f"  {line}" for line in report["recall"]["context"].splitlines() if line))
    say("", "Open the review queue with", f"  {report['review_command']}")


def _place(cited: Json) -> str:
    return f"{cited['session']}, turn {cited['turn']}"
