"""The nightly flow: consolidation, then maintenance."""

from datetime import datetime, timedelta
from uuid import UUID

from prefect import flow, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Cancelled

from slowwave.records.base import now

from .consolidation import connect, consolidation, refresh_exports
from .tasks import as_task, numbers, summary


@flow(name="slowwave-nightly", persist_result=False)
def nightly(workers: int = 1) -> State | None:
    """Pull the sources, consolidate the pending sessions, and maintain the store even if that failed."""
    context = FlowRunContext.get()
    if context and context.flow_run and _is_overtaken(context.flow_run):
        return Cancelled(name="Skipped", message="A later night is due too, and does this one's work.")
    try:
        consolidation("nightly", workers)
    finally:
        maintenance()
    return None


@flow(name="slowwave-maintenance", persist_result=False)
def maintenance() -> None:
    """Apply retention, mark stale memories and compact the store."""
    with summary("slowwave-maintenance") as rows, connect() as client:
        rows |= numbers(as_task(client.maintain)())
        rows |= refresh_exports(client)


def runs_due_since(deployment: UUID, time: datetime) -> list[FlowRun]:
    with get_client(sync_client=True) as prefect:
        return prefect.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment]}}),
            flow_run_filter=FlowRunFilter.model_validate(
                {"expected_start_time": {"after_": time, "before_": now()}}
            ),
        )


def _is_overtaken(run: FlowRun) -> bool:
    """Return whether a later night is due too. After an outage Prefect starts them all, each with a budget."""
    if not (run.auto_scheduled and run.deployment_id and run.expected_start_time):
        return False
    return bool(runs_due_since(run.deployment_id, run.expected_start_time + timedelta(seconds=1)))
