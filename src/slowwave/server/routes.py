"""The REST API: each route is one governed operation of the service."""

from collections.abc import Callable
from typing import Any

from slowwave.server import control, sessions
from slowwave.service.admin import (
    access,
    audit,
    backup,
    projects,
    restore,
    retention,
    run_reports,
    status,
    usage,
    users,
)
from slowwave.service.ingest import budget, intake, runs
from slowwave.service.privacy import erase, forget, portability
from slowwave.service.publish import consolidation, propose, submit
from slowwave.service.recall import browse, context, exports, lessons
from slowwave.service.replay import pending
from slowwave.service.review import (
    ask,
    conflicts,
    decisions,
    detail,
    documents,
    knowledge,
    queue,
    recording,
    shortcut,
    skills,
    writing,
)

Operation = Callable[..., Any]

ROUTES: dict[str, list[tuple[str, str, Operation]]] = {
    "Sessions": [
        ("POST", "/sessions", sessions.post_session),
        ("POST", "/sessions/assign", intake.assign),
        ("POST", "/sessions/retry", runs.retry),
        ("POST", "/sessions/forget", forget.forget_session),
        ("POST", "/intake", intake.deliver),
        ("POST", "/intake/preview", intake.preview),
        ("GET", "/marks/{id}", intake.read_cursor),
        ("POST", "/marks", intake.save_cursor),
        ("POST", "/candidates", propose.propose),
        ("GET", "/rejections", browse.list_rejections),
    ],
    "Memories": [
        ("POST", "/recall", context.recall),
        ("POST", "/recall/lessons", lessons.recall_lessons),
        ("GET", "/memories", browse.list_memories),
        ("POST", "/memories", writing.remember),
        ("POST", "/memories/typed", shortcut.remember_typed),
        ("POST", "/records", recording.record),
        ("GET", "/memories/{id}", browse.get_memory),
        ("PATCH", "/memories/{id}", writing.edit),
        ("DELETE", "/memories/{id}", forget.forget),
        ("GET", "/memories/{id}/why", browse.why),
        ("POST", "/memories/{id}/confirm", writing.confirm),
        ("POST", "/memories/{id}/retire", writing.retire),
        ("POST", "/memories/{id}/settle", writing.settle_conflict),
        ("POST", "/projects/rename", projects.rename_project),
        ("POST", "/pause", forget.pause),
        ("POST", "/resume", forget.resume),
    ],
    "Exports": [
        ("GET", "/exports", exports.list_exports),
        ("POST", "/exports", exports.register),
        ("POST", "/exports/render", exports.render_export),
        ("POST", "/exports/refresh", exports.refresh),
        ("POST", "/exports/unregister", exports.unregister),
    ],
    "Review": [
        ("GET", "/proposals", queue.list_proposals),
        ("GET", "/proposals/groups", queue.group_proposals),
        ("GET", "/proposals/count", queue.count_proposals),
        ("POST", "/proposals/decide", decisions.decide),
        ("GET", "/proposals/{id}", detail.proposal_detail),
        ("POST", "/proposals/{id}/approve", decisions.approve),
        ("POST", "/proposals/{id}/reject", decisions.reject),
        ("POST", "/proposals/{id}/defer", decisions.defer),
        ("POST", "/proposals/{id}/reopen", decisions.reopen),
        ("POST", "/memories/{id}/move", decisions.move_approved),
        ("POST", "/skills/{id}/name", skills.rename),
        ("GET", "/skills/{id}", skills.get_skill),
        ("POST", "/skills/{id}/rollback", skills.roll_back),
        ("POST", "/skills/{id}/owner", skills.hand_over),
        ("GET", "/knowledge", documents.list_documents),
        ("POST", "/knowledge", knowledge.write_knowledge),
        ("GET", "/conflicts", conflicts.list_conflicts),
        ("GET", "/nights", run_reports.report_runs),
        ("GET", "/runs/{id}", run_reports.run_results),
        ("POST", "/runs/now", control.run_now),
        ("POST", "/ask", ask.ask),
        ("POST", "/review/link", decisions.create_link),
    ],
    "Pipeline": [
        ("GET", "/settings", runs.settings),
        ("GET", "/backlog", runs.backlog),
        ("POST", "/pull", control.pull),
        ("POST", "/runs", runs.start),
        ("GET", "/runs/{run}/tenants", runs.due_tenants),
        ("POST", "/runs/{run}/claim", runs.claim),
        ("POST", "/runs/{run}/heartbeat", runs.heartbeat),
        ("POST", "/runs/{run}/submit", submit.submit),
        ("POST", "/runs/{run}/consolidate", consolidation.consolidate_proposals),
        ("POST", "/runs/{run}/finish", runs.finish),
        ("POST", "/leases/release", runs.release),
        ("POST", "/spend/reserve", budget.reserve),
        ("POST", "/spend/settle", budget.settle),
    ],
    "Lifecycle": [
        ("POST", "/erase", erase.erase),
        ("GET", "/data", portability.export_data),
        ("POST", "/data", portability.import_data),
        ("POST", "/imports", portability.import_external),
        ("POST", "/maintenance", retention.maintain),
        ("POST", "/backup", backup.backup),
        ("POST", "/restore", restore.restore),
        ("GET", "/replay", pending.show_replay),
        ("DELETE", "/replay", pending.discard_replay),
        ("POST", "/replay/apply", pending.apply_replay),
        ("GET", "/replay/backlog", pending.replay_backlog),
        ("POST", "/replay/questions", pending.replay_questions),
        ("POST", "/replay/findings", pending.keep_findings),
    ],
    "Administration": [
        ("GET", "/status", status.status),
        ("GET", "/spend", usage.report_spend),
        ("GET", "/tenants", access.list_tenants),
        ("GET", "/users", users.list_users),
        ("GET", "/keys", access.list_keys),
        ("POST", "/keys", access.create_key),
        ("DELETE", "/keys/{id}", access.revoke_key),
        ("GET", "/grants", access.list_grants),
        ("POST", "/grants", access.create_grant),
        ("DELETE", "/grants/{id}", access.revoke_grant),
        ("GET", "/audit", audit.list_entries),
        ("GET", "/audit/verify", audit.verify),
    ],
}
ACCEPTED = {sessions.post_session}
"""These answer 202: the work is stored, and goes on afterwards."""
