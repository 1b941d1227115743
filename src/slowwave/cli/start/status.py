"""The status command."""

from slowwave.cli.options import Common
from slowwave.cli.output import minute, say, show_run, spend_of, table
from slowwave.client import Json
from slowwave.text.plural import plural


def status(*, common: Common = Common()) -> None:
    """Show backlog, failures, last run and spend, over all tenants."""
    common.report(common.client.status(), _show)


def _show(report: Json) -> None:
    server, run = report["owner"], report["last_run"]
    rows = [
        ("Server", f"process {server['pid']}, version {server['version']}, in {server['home']}"),
        ("Sessions", _counted(report["sessions"])),
        ("Memories", _counted(report["memories"])),
        ("Spend", spend_of(report["spend"])),
    ]
    if len(report["pins"]) > 1:
        pins = "; ".join(f"{pin} read {plural(count, 'session')}" for pin, count in report["pins"].items())
        rows.append(("Pins", f"{pins}. A new pin re-reads nothing unless you run `slowwave replay`."))
    table(rows)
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


def _counted(counts: dict[str, int]) -> str:
    return (
        ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count) or "none"
    )
