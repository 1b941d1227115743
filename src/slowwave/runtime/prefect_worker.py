"""A worker of the Prefect work pool that deployments/prefect.yaml fills."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

POOL = "slowwave"


def work(limit: int, health_port: int | None, announce: Callable[[str], None]) -> None:
    """Take flow runs from the pool until Ctrl-C or SIGTERM."""
    # Prefect reads its settings when it is imported.
    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "1")
    if health_port:
        os.environ.setdefault("PREFECT_WORKER_WEBSERVER_HOST", "127.0.0.1")
        os.environ["PREFECT_WORKER_WEBSERVER_PORT"] = str(health_port)
    from prefect.utilities.processutils import setup_signal_handlers_worker
    from prefect.workers.process import ProcessWorker

    async def run() -> None:
        setup_signal_handlers_worker(os.getpid(), "the worker", announce)
        worker = ProcessWorker(POOL, limit=limit)
        await worker.start(with_healthcheck=bool(health_port), printer=announce)

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
