"""A run's summary, as text."""

from slowwave.cli.output import plural, table
from slowwave.client import Json


def show_run(run: Json) -> None:
    sessions, reasons = run["sessions"], sorted(run["reasons"].items(), key=lambda item: -item[1])
    states = ", ".join(f"{sessions[state]:,} {state}" for state in ("done", "empty", "failed", "waiting"))
    rows = [
        ("Sessions", states + f" ({sessions['unowned']:,} with no user)" * bool(sessions["unowned"])),
        *((outcome.capitalize(), f"{count:,}") for outcome, count in run["candidates"].items()),
        *((f"· {reason}", f"{count:,}") for reason, count in reasons[:5]),
        ("Model", spend_of(run["model"])),
    ]
    table(rows + [("Stopped", run["stopped"])] * bool(run["stopped"]))


def spend_of(spend: Json) -> str:
    cost = f", ${spend['cost']:.4f}" if spend["cost"] else ""
    tokens = f"{spend['prompt_tokens']:,} prompt and {spend['completion_tokens']:,} completion tokens"
    return f"{plural(spend['calls'], 'call')}, {tokens}{cost}" if spend["calls"] else "no model calls"
