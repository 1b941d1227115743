"""The runs by night, as text."""

from slowwave.cli.options import Common, Count
from slowwave.cli.output import say, spend_of, table
from slowwave.client import Json
from slowwave.text.plural import plural

_OUTCOMES = ("published", "merged", "queued", "rejected")


def runs(*, days: Count = 30, common: Common = Common()) -> None:
    """Show a tenant's share of the runs, night by night."""
    common.report(common.client.run_reports(days), _show)


def _show(report: Json) -> None:
    nights = [night for night in report["nights"] if night["runs"]]
    rows = [(n["date"], n["runs"], *(n["candidates"][outcome] for outcome in _OUTCOMES)) for n in nights]
    empty = f"No run read a session of this tenant in {plural(len(report['nights']), 'day')}."
    table([("night", "runs", *_OUTCOMES), *rows] if rows else [], empty)
    if report["reasons"]:
        say("", "Rejections")
        table(sorted(report["reasons"].items(), key=lambda item: -item[1]), indent="  ")
    if report["spend"]:
        say("", f"Spend over all tenants: {spend_of(report['spend'])}")
    if report["failed"]:
        say("", f"{plural(report['failed'], 'failed session')}. An operator runs `slowwave sessions retry`.")
        table(((f["user"], f["session"], f["cause"]) for f in report["failures"]), indent="  ")
