"""The status command."""

from slowwave.cli.options import Common
from slowwave.cli.output import minute, say, show_run, spend_of, table
from slowwave.client import Json
from slowwave.errors import Denied
from slowwave.text.plural import plural


def status(*, common: Common = Common()) -> None:
    """Show backlog, failures, last run and spend, over all tenants. A tenant's key sees its own spend."""
    try:
        common.report(common.client.status(), _show)
    except Denied:
        common.report({"usage": common.client.get("/spend")}, lambda report: _show_usage(report["usage"]))


def _show(report: Json) -> None:
    server, run = report["owner"], report["last_run"]
    rows = [
        ("Server", f"process {server['pid']}, version {server['version']}, in {server['home']}"),
        ("Sessions", _counted(report["sessions"])),
        ("Memories", _counted(report["memories"])),
        ("Spend", spend_of(report["spend"])),
    ]
    usage = report["usage"]
    if usage["today"]["calls"] or any(limit is not None for limit in usage["budget"].values()):
        rows.append(("Today", _against(usage["today"], usage["budget"])))
    if backups := report["backups"]:
        rows.append(("Backups", _backups(backups)))
    if len(report["pins"]) > 1:
        pins = "; ".join(f"{pin} read {plural(count, 'session')}" for pin, count in report["pins"].items())
        rows.append(("Pins", f"{pins}. A new pin re-reads nothing unless you run `slowwave replay`."))
    table(rows)
    if any(row["spend"]["calls"] or row["waits_because"] for row in usage["tenants"]):
        say("")
        _show_usage(usage)
    if run:
        ending = "" if run["ended_at"] else ", not ended"
        say("", f"Last run: {run['trigger']}, {minute(run['started_at'])} UTC{ending}")
        show_run(run)
    if report["failures"]:
        say("", "Failed. `slowwave sessions retry` also retries those set aside.")
        table(
            ((f["tenant"], f["user"], f["session"], f["state"], f["cause"]) for f in report["failures"]),
            indent="  ",
        )
    if report["unowned"]:
        say("", "Waiting for an owner. Use `slowwave sessions assign ID --user NAME`.")
        table(((session["tenant"], session["session"]) for session in report["unowned"]), indent="  ")


def _show_usage(usage: Json) -> None:
    rows = [
        (
            row["tenant"],
            _against(row["today"], row["budget"]),
            _against(row["spend"], {}),
            f"{row['waiting']:,}",
        )
        for row in usage["tenants"]
    ]
    table([("tenant", "today", "in all", "waiting"), *rows])
    if held := [row for row in usage["tenants"] if row["waits_because"]]:
        say("", f"Why sessions wait. Daily budgets start again at midnight, {usage['timezone']}.")
        table(((row["tenant"], row["waits_because"]) for row in held), indent="  ")


def _against(spend: Json, budget: Json) -> str:
    """Return a spend in one line, with the limits that are set."""
    calls, tokens, cost = (budget.get(name) for name in ("max_calls", "max_tokens", "max_cost"))
    used = spend["prompt_tokens"] + spend["completion_tokens"]
    parts = [
        plural(spend["calls"], "call") if calls is None else f"{spend['calls']:,} of {plural(calls, 'call')}",
        plural(used, "token") if tokens is None else f"{used:,} of {plural(tokens, 'token')}",
    ]
    if spend["cost"] is not None or cost is not None:
        parts.append(f"${spend['cost'] or 0:.4f}" + ("" if cost is None else f" of ${cost:.4f}"))
    return ", ".join(parts)


def _backups(backups: Json) -> str:
    last = f", the last from {minute(backups['last'])} UTC" if backups["last"] else ""
    state = (
        f" FAILED: {backups['failure']}" if backups["failure"] else " One is due." if backups["due"] else ""
    )
    return f"{backups['kept']} in {backups['folder']}{last}.{state}"


def _counted(counts: dict[str, int]) -> str:
    return (
        ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count) or "none"
    )
