"""The process that registers the deployments, starts their runs, and triggers one when its parent asks."""

import asyncio
import sys
import threading
from typing import cast
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.deployments import run_deployment
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.states import Scheduled
from prefect.types.entrypoint import EntrypointType

from slowwave.errors import Unavailable
from slowwave.records.base import now
from slowwave.runtime.children import Parent
from slowwave.runtime.config import Schedule, load_config
from slowwave.runtime.home import Home
from slowwave.runtime.prefect_worker import check_server

from .consolidation import consolidation
from .nightly import nightly, runs_due_since

_POLL_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 600
"""A run whose worker was killed never ends, and must not hold up the next one for ever."""
_ATTENDED = (StateType.SCHEDULED, StateType.COMPLETED, StateType.FAILED)


def deployments(schedule: Schedule) -> list[RunnerDeployment]:
    """Return the deployments, nightly first. deployments/prefect.yaml gives a work pool the same."""
    by_module = EntrypointType.MODULE_PATH
    cron = Cron(schedule.cron, timezone=schedule.timezone, slug="nightly")
    made = [
        nightly.to_deployment("nightly", schedule=cron, entrypoint_type=by_module),
        consolidation.to_deployment(
            "post-session", parameters={"trigger": "posted"}, entrypoint_type=by_module
        ),
        consolidation.to_deployment("backlog", parameters={"trigger": "backlog"}, entrypoint_type=by_module),
    ]
    return cast(list[RunnerDeployment], made)


def catch_up(deployment: UUID, schedule: Schedule) -> None:
    """Schedule the last nightly run, if it was missed or cut short. None is missed before the first start."""
    due = schedule.previous(now())
    if any(run.state_type in _ATTENDED for run in runs_due_since(deployment, due)):
        return
    with get_client(sync_client=True) as prefect:
        if (prefect.read_deployment(deployment).created or due) < due:
            prefect.create_flow_run_from_deployment(deployment, state=Scheduled(scheduled_time=due))


def trigger() -> None:
    """Start a run of posted sessions and wait for it, so that posts that arrive meanwhile share the next."""
    name = f"{consolidation.name}/post-session"
    try:
        run = cast(FlowRun, run_deployment(name, timeout=_LONGEST_WAIT_SECONDS, poll_interval=_POLL_SECONDS))
    except ObjectNotFound:
        raise Unavailable(f"Prefect has no deployment {name}.") from None
    if run.state and run.state.type is not StateType.COMPLETED:
        raise Unavailable(f"Flow run {run.name} is {run.state.name}. {run.state.message or ''}")


def main() -> None:
    parent = Parent(trigger)
    try:
        check_server()
    except Unavailable as error:
        sys.exit(str(error))
    if "work-pool" in sys.argv:
        parent.answer()
        threading.Event().wait()
    schedule = load_config(Home().config).schedule
    runner = Runner("slowwave", query_seconds=_POLL_SECONDS, pause_on_shutdown=False)
    ids = [cast(UUID, runner.add_deployment(deployment)) for deployment in deployments(schedule)]
    catch_up(ids[0], schedule)
    parent.answer()
    asyncio.run(runner.start())


if __name__ == "__main__":
    main()
