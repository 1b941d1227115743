"""The consolidation flow: pull, claim, extract, submit, check and reconcile, each as a task."""

import os
from typing import Literal

from prefect import flow
from prefect.deployments import run_deployment

from slowwave.client import Client
from slowwave.errors import SlowwaveError
from slowwave.pipeline.job import consolidate
from slowwave.pipeline.pull import Pulled, pull_sources
from slowwave.records.work import Run, RunRequest
from slowwave.runtime.prefect_server import SUPERVISED

from .tasks import as_task, numbers, summary

Trigger = Literal["manual", "nightly", "posted", "backlog"]
"""A posted run reads only posted sessions. Neither it nor a backlog run pulls the sources."""


@flow(name="slowwave-consolidation", persist_result=False)
def consolidation(trigger: Trigger = "manual", workers: int = 1) -> None:
    """Turn the pending sessions into memory. With several workers, backlog runs share the work."""
    with summary(f"slowwave-{trigger}") as rows, connect() as client:
        pulled = Pulled()
        if trigger in ("manual", "nightly"):
            pulled = as_task(pull_sources, "pull")(client)
            rows |= numbers({"pulled": pulled.model_dump() | {"problems": len(pulled.problems)}})
        for _ in range(workers - 1):
            run_deployment(f"{consolidation.name}/backlog", timeout=0, as_subflow=False)
        run = consolidate(
            client, RunRequest(trigger=trigger, posted_only=trigger == "posted"), as_stage=as_task
        )
        rows |= {"run": run.id} | numbers(run.model_dump(mode="json", exclude={"tenants"}))
        if run.stopped:
            rows["stopped"] = run.stopped
        rows |= refresh_exports(client)
    if failures := _failures(pulled, run):
        raise SlowwaveError(failures)


def connect() -> Client:
    return Client(start=SUPERVISED not in os.environ)


def refresh_exports(client: Client) -> dict[str, object]:
    """Rewrite the managed exports and return the counts. Only the server's local operator can."""
    if not client.is_local_operator:
        return {}
    return numbers({"exports": as_task(client.refresh_exports, "export")()})


def _failures(pulled: Pulled, run: Run) -> str:
    counts = {
        "Failed sessions: {}. `slowwave status` has the causes.": run.sessions.failed,
        "Problems in sources: {}. `slowwave sources test` names them.": sum(
            not problem.skipped for problem in pulled.problems
        ),
    }
    return " ".join(line.format(count) for line, count in counts.items() if count)
