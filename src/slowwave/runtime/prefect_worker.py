"""A worker of the Prefect work pool that deployments/prefect.yaml fills."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from slowwave.errors import Unavailable

POOL = "slowwave"


def check_server() -> None:
    """Raise what keeps this process from using the Prefect server in PREFECT_API_URL, if anything does."""
    import httpx
    from prefect import get_client

    with get_client(sync_client=True) as prefect:
        try:
            prefect.read_flows(limit=1)
        except httpx.HTTPStatusError as error:
            raise Unavailable(
                f"Prefect answered {error.response.status_code}. Check PREFECT_API_URL and PREFECT_API_AUTH_STRING."
            ) from None
        except httpx.TransportError as error:
            raise Unavailable(f"Cannot reach the server in PREFECT_API_URL: {error}.") from None


def work(limit: int, health_port: int | None, announce: Callable[[str], None]) -> None:
    """Take flow runs from the pool until Ctrl-C or SIGTERM."""
    # Prefect reads its settings when it is imported.
    os.environ.setdefault("PREFECT_WORKER_QUERY_SECONDS", "1")
    if health_port:
        os.environ.setdefault("PREFECT_WORKER_WEBSERVER_HOST", "127.0.0.1")
        os.environ["PREFECT_WORKER_WEBSERVER_PORT"] = str(health_port)
    check_server()
    from prefect.utilities.processutils import setup_signal_handlers_worker
    from prefect.workers.process import ProcessWorker

    async def run() -> None:
        setup_signal_handlers_worker(os.getpid(), "the worker", announce)
        worker = ProcessWorker(POOL, limit=limit)
        await worker.start(with_healthcheck=bool(health_port), printer=announce)

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
