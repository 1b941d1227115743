"""The runs by night, as text."""

from slowwave.cli.options import Common, Count
from slowwave.cli.output import minute, say, spend_of, table
from slowwave.client import Json
from slowwave.text.plural import plural

_OUTCOMES = ("published", "merged", "queued", "rejected")


def runs(run: str | None = None, /, *, days: Count = 30, common: Common = Common()) -> None:
    """Show a tenant's share of the runs, night by night. With a run's id, show what that run made."""
    if run is None:
        return common.report(common.client.run_reports(days), _show)
    results = dict(page := common.client.run_results(run, 0))
    while page["next"]:
        page = common.client.run_results(run, page["next"])
        results |= {name: results[name] + page[name] for name in ("memories", "rejections")} | {"next": None}
    rows = [(m["id"], m["status"], m["text"]) for m in results["memories"]]
    rows += [(r["id"], r["reason"], r["candidate"]["text"]) for r in results["rejections"]]
    return common.report(results, lambda _: table(rows, "It made nothing that you may read."))


def _show(report: Json) -> None:
    nights = [night for night in report["nights"] if night["runs"]]
    rows = [(n["date"], n["runs"], *(n["candidates"][outcome] for outcome in _OUTCOMES)) for n in nights]
    empty = f"No run read a session of this tenant in {plural(len(report['nights']), 'day')}."
    table([("night", "runs", *_OUTCOMES), *rows] if rows else [], empty)
    if report["runs"]:
        say("", "Latest runs")
        latest = report["runs"][:10]
        table(((r["id"], minute(r["started_at"]), r["trigger"], r["stopped"]) for r in latest), indent="  ")
    if report["waiting"] or report["unowned"]:
        say("", f"Sessions that wait: {report['waiting']:,} for a run, {report['unowned']:,} for an owner.")
    if report["reasons"]:
        say("", "Rejections")
        table(sorted(report["reasons"].items(), key=lambda item: -item[1]), indent="  ")
    if report["spend"]:
        say("", f"Spend over all tenants: {spend_of(report['spend'])}")
    if report["failed"]:
        say("", f"{plural(report['failed'], 'failed session')}. An operator runs `slowwave sessions retry`.")
        table(((f["user"], f["session"], f["cause"]) for f in report["failures"]), indent="  ")
