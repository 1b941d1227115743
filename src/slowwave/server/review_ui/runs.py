"""The runs by night, and the audit log."""

from datetime import time

from starlette.responses import Response

from slowwave.errors import Invalid
from slowwave.server.control import run_now
from slowwave.server.review_ui.page import Page
from slowwave.service.admin.audit import AuditQuery, list_entries
from slowwave.service.admin.run_reports import report_runs, run_results
from slowwave.service.ingest import intake, runs
from slowwave.service.review.queue import GroupedQueue
from slowwave.text.plural import plural

SPANS = ("14", "30", "90")


def reports(page: Page) -> Response:
    if (days := page.fields.get("days", SPANS[0])) not in SPANS:
        raise Invalid(f"The number of days is one of {', '.join(SPANS)}.")
    night = page.day("night")
    report = page.call(report_runs, int(days), night and night.date())
    top = _round_up(max(night.candidates.total() for night in report.nights))
    return page.show("runs", report=report, top=top, days=days, spans=SPANS)


def one(page: Page, id: str) -> Response:
    return page.show("run", found=page.call(run_results, id, page.read(GroupedQueue).start))


def start(page: Page) -> Response:
    count = page.call(run_now).sessions
    return page.done(
        f"A run is starting on {plural(count, 'session')}." if count else "No session waits for a run."
    )


def assign(page: Page) -> Response:
    if "session" not in page.fields:
        raise Invalid("Tick a session first.")
    page.call(intake.assign, page.read(intake.Assignment, sessions=page.fields.getlist("session")))
    return page.done("Assigned. The next run reads it.")


def retry(page: Page) -> Response:
    retried = page.call(runs.retry, page.read(runs.Retry, sessions=page.fields.getlist("session"))).retried
    return page.done(f"The next run reads {plural(retried, 'session')} again.")


def audit(page: Page) -> Response:
    query = page.read(AuditQuery, limit=50, since=page.day("since", time.min), until=page.day("until"))
    return page.show("audit", query=query, log=page.call(list_entries, query))


def _round_up(count: int) -> int:
    """Return the top of the chart: a round number whose half is whole."""
    unit: int = 10 ** (len(str(count)) - 1)
    return next(step * unit for step in (2, 4, 6, 8, 10) if count <= step * unit)
