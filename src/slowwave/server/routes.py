"""The REST API: each route is one governed operation of the service."""

from collections.abc import Callable
from typing import Any

from slowwave.server import control
from slowwave.service import (
    access,
    audit,
    browse,
    exports,
    forget,
    intake,
    publish,
    recall,
    review,
    runs,
    status,
    submit,
    writing,
)

Operation = Callable[..., Any]

ROUTES: dict[str, list[tuple[str, str, Operation]]] = {
    "Sessions": [
        ("POST", "/sessions", intake.post_session),
        ("POST", "/sessions/assign", intake.assign),
        ("POST", "/sessions/retry", runs.retry),
        ("POST", "/sessions/forget", forget.forget_session),
        ("POST", "/intake", intake.deliver),
        ("POST", "/intake/preview", intake.preview),
        ("GET", "/marks/{id}", intake.read_mark),
        ("POST", "/marks", intake.save_mark),
        ("POST", "/candidates", publish.propose),
        ("GET", "/rejections", browse.list_rejections),
    ],
    "Memories": [
        ("POST", "/recall", recall.recall),
        ("GET", "/memories", browse.list_memories),
        ("POST", "/memories", writing.remember),
        ("GET", "/memories/{id}", browse.get_memory),
        ("PATCH", "/memories/{id}", writing.edit),
        ("DELETE", "/memories/{id}", forget.forget),
        ("GET", "/memories/{id}/why", browse.why),
        ("POST", "/memories/{id}/confirm", writing.confirm),
        ("POST", "/memories/{id}/retire", writing.retire),
        ("POST", "/memories/{id}/settle", writing.settle_conflict),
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
        ("GET", "/proposals", review.list_proposals),
        ("POST", "/proposals/{id}/approve", review.approve),
        ("POST", "/proposals/{id}/reject", review.reject),
        ("POST", "/proposals/{id}/defer", review.defer),
        ("POST", "/proposals/{id}/reopen", review.reopen),
    ],
    "Pipeline": [
        ("GET", "/settings", runs.settings),
        ("GET", "/backlog", runs.backlog),
        ("POST", "/pull", control.pull),
        ("POST", "/runs", runs.start),
        ("POST", "/runs/{run}/claim", runs.claim),
        ("POST", "/runs/{run}/heartbeat", runs.heartbeat),
        ("POST", "/runs/{run}/submit", submit.submit),
        ("POST", "/runs/{run}/finish", runs.finish),
    ],
    "Administration": [
        ("GET", "/status", status.status),
        ("GET", "/tenants", access.list_tenants),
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
ACCEPTED = {intake.post_session}
"""These answer 202: the work is stored, and goes on afterwards."""
