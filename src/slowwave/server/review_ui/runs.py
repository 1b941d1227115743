"""The runs by night, and the audit log."""

from starlette.responses import Response

from slowwave.errors import Invalid
from slowwave.server.review_ui.page import Page
from slowwave.service.admin.audit import AuditQuery, list_entries
from slowwave.service.admin.run_reports import report_runs
from slowwave.service.ingest import runs
from slowwave.text.plural import plural

SPANS = ("14", "30", "90")


def reports(page: Page) -> Response:
    if (days := page.fields.get("days", SPANS[0])) not in SPANS:
        raise Invalid(f"days: one of {', '.join(SPANS)}")
    report = page.call(report_runs, int(days))
    top = _round_up(max(night.candidates.total() for night in report.nights))
    return page.show("runs", report=report, top=top, days=days, spans=SPANS)


def retry(page: Page) -> Response:
    retried = page.call(runs.retry, page.read(runs.Retry, sessions=page.fields.getlist("session"))).retried
    return page.done(f"The next run reads {plural(retried, 'session')} again.")


def audit(page: Page) -> Response:
    query = page.read(AuditQuery, limit=50)
    return page.show("audit", query=query, log=page.call(list_entries, query))


def _round_up(count: int) -> int:
    """Return the top of the chart: a round number whose half is whole."""
    unit: int = 10 ** (len(str(count)) - 1)
    return next(step * unit for step in (2, 4, 6, 8, 10) if count <= step * unit)
