"""The command that runs Slowwave as a service."""

import logging
import os
from contextlib import suppress

from slowwave.cli.output import warn
from slowwave.cli.serving import DEFAULT_PORT
from slowwave.records.base import now
from slowwave.runtime.home import Home
from slowwave.runtime.launch import on_stop_signals


def up(
    *, port: int = DEFAULT_PORT, host: str = "127.0.0.1", prefect_port: int = 4200, work_pool: bool = False
) -> None:
    """Run the owner, a Prefect server, the deployments and their runner, until Ctrl-C.

    With PREFECT_API_URL set, that server is used and none is started.

    Parameters
    ----------
    host
        The address that the owner listens on. Beyond loopback, put a proxy with TLS in front.
    prefect_port
        The Prefect server's port, on loopback.
    work_pool
        Leave the deployments and their runs to a work pool, as deployments/prefect.yaml sets it up.
    """
    from slowwave.scheduling.prefect_server import password_file
    from slowwave.scheduling.stack import running

    os.umask(0o077)
    logging.basicConfig(format="%(asctime)s %(message)s")
    home = Home()
    warn(f"Starting in {home}")
    with (
        suppress(KeyboardInterrupt),
        on_stop_signals(),
        running(home, host, port, prefect_port, work_pool) as stack,
    ):
        schedule = stack.server.owner.config.schedule
        own = stack.prefect_url and f"{stack.prefect_url}, with the password in {password_file(home)}"
        warn(f"Slowwave  {stack.server.url}")
        warn(f"Prefect   {own or 'the server in PREFECT_API_URL'}")
        warn(f"Nightly   {'as the work pool has it' if work_pool else schedule.describe(now())}")
        warn("Ready. Ctrl-C stops it all.")
        stack.watch()
