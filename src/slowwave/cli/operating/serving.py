"""Commands that start and stop the server."""

import logging
import os
from contextlib import suppress

from slowwave.cli.options import Common
from slowwave.cli.output import say, warn
from slowwave.errors import Conflict
from slowwave.runtime.home import Home
from slowwave.runtime.launch import on_stop_signals, stop_server

DEFAULT_PORT = 8750


def serve(*, port: int = DEFAULT_PORT, host: str = "127.0.0.1") -> None:
    """Run the server until Ctrl-C: REST, MCP and the review pages. It consolidates posted sessions.

    Parameters
    ----------
    host
        The address to listen on. Beyond loopback, put a proxy with TLS in front.
    """
    from slowwave.server.process import serving, stop_signal

    os.umask(0o077)
    logging.basicConfig(format="%(asctime)s %(message)s")
    home = Home()
    with stop_signal() as stopped, serving(home, host, port, warm=True) as server:
        warn(f"Serving {home} at {server.url}")
        stopped.wait()


def stop(*, common: Common = Common()) -> None:
    """Stop a background server."""
    home = Home()
    if (address := home.address()) and not address.background:
        raise Conflict(
            f"The server is `slowwave serve` or `up`, process {address.pid}. Stop it with Ctrl-C there."
        )
    pid = stop_server(home)
    common.report(
        {"stopped": pid}, lambda _: say(f"Stopped process {pid}." if pid else "No server is running.")
    )


def up(
    *, port: int = DEFAULT_PORT, host: str = "127.0.0.1", prefect_port: int = 4200, work_pool: bool = False
) -> None:
    """Run the server, a Prefect server, the deployments and their runner, until Ctrl-C.

    With PREFECT_API_URL set, that server is used and none is started.

    Parameters
    ----------
    host
        The address that the server listens on. Beyond loopback, put a proxy with TLS in front.
    prefect_port
        The Prefect server's port, on loopback.
    work_pool
        Leave the deployments and their runs to a work pool, as deployments/prefect.yaml sets it up.
    """
    from slowwave.records.base import now
    from slowwave.runtime.prefect_server import password_file
    from slowwave.server.stack import running

    os.umask(0o077)
    logging.basicConfig(format="%(asctime)s %(message)s")
    home = Home()
    warn(f"Starting in {home}")
    with (
        suppress(KeyboardInterrupt),
        on_stop_signals(),
        running(home, host, port, prefect_port, work_pool) as stack,
    ):
        schedule = stack.server.service.config.schedule
        own = stack.prefect_url and f"{stack.prefect_url}, with the password in {password_file(home)}"
        warn(f"Slowwave  {stack.server.url}")
        warn(f"Prefect   {own or 'the server in PREFECT_API_URL'}")
        warn(f"Nightly   {'as the work pool has it' if work_pool else schedule.describe(now())}")
        warn("Ready. Ctrl-C stops it all.")
        stack.watch()
