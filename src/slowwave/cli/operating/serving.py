"""Commands that start and stop the server."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from slowwave.cli.options import Common
from slowwave.cli.output import say, warn
from slowwave.errors import Conflict, Denied, SlowwaveError, Unauthenticated, Usage
from slowwave.runtime.home import Home
from slowwave.runtime.launch import on_stop_signals, stop_server

DEFAULT_PORT = 8750
_MAKE_A_KEY = "`slowwave keys create --worker pool` makes a worker's key."


@contextmanager
def _logging(home: Home) -> Iterator[Callable[[str], None]]:
    """Set up the logs, and yield what prints a line about starting or stopping, in their format."""
    from slowwave.runtime.logs import Public, configure_logs, is_json

    configure_logs(home)
    os.umask(0o077)
    log = logging.getLogger("slowwave")
    try:
        yield (lambda line: log.info("%s", Public(line))) if is_json() else warn
    except SlowwaveError as error:
        if not is_json():
            raise
        log.error("%s", Public(error))
        sys.exit(1)


def serve(*, port: int = DEFAULT_PORT, host: str = "127.0.0.1") -> None:
    """Run the server until Ctrl-C: REST, MCP and the review pages. It consolidates posted sessions.

    Parameters
    ----------
    host
        The address to listen on. Beyond loopback, put a proxy with TLS in front.
    """
    from slowwave.server.process import serving, stop_signal

    home = Home()
    with _logging(home) as announce, stop_signal() as stopped, serving(home, host, port, warm=True) as server:
        announce(f"Serving {home} at {server.url}")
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

    home = Home()
    with _logging(home) as announce, suppress(KeyboardInterrupt), on_stop_signals():
        announce(f"Starting in {home}")
        with running(home, host, port, prefect_port, work_pool) as stack:
            schedule = stack.server.service.config.schedule
            own = stack.prefect_url and f"{stack.prefect_url}, with the password in {password_file(home)}"
            announce(f"Slowwave  {stack.server.url}")
            announce(f"Prefect   {own or 'the server in PREFECT_API_URL'}")
            announce(f"Nightly   {'as the work pool has it' if work_pool else schedule.describe(now())}")
            announce("Ready. Ctrl-C stops it all.")
            stack.watch()


def worker(*, limit: int = 1, health_port: int | None = None) -> None:
    """Run a worker of the Prefect work pool, until Ctrl-C.

    It needs PREFECT_API_URL, SLOWWAVE_URL, a worker's key in SLOWWAVE_KEY, and the model's credentials.

    Parameters
    ----------
    limit
        How many runs it takes at a time.
    health_port
        Answer GET /health on this port, on loopback, while it polls Prefect.
    """
    from slowwave.client import Client
    from slowwave.runtime.prefect_worker import work

    needed = ("PREFECT_API_URL", "SLOWWAVE_URL", "SLOWWAVE_KEY")
    if missing := [name for name in needed if not os.environ.get(name)]:
        raise Usage(f"Set {', '.join(missing)}. {_MAKE_A_KEY}")
    if limit < 1 or not 0 <= (health_port or 0) < 65536:
        raise Usage("--limit must be 1 or more, and --health-port a port number.")
    with _logging(Home()) as announce:
        try:
            with Client() as client:  # A worker with a wrong key would take runs, and fail each.
                client.work.settings()
        except (Unauthenticated, Denied):
            raise Denied(f"SLOWWAVE_KEY is no valid key of a worker. {_MAKE_A_KEY}") from None
        work(limit, health_port, announce)
