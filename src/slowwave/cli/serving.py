"""Commands that start and stop the owner."""

import logging
import os

from slowwave.cli.options import Common
from slowwave.cli.output import say, warn
from slowwave.errors import Conflict
from slowwave.runtime.home import Home
from slowwave.runtime.launch import stop_owner

DEFAULT_PORT = 8750


def serve(*, port: int = DEFAULT_PORT, host: str = "127.0.0.1") -> None:
    """Run the owner until Ctrl-C: REST, MCP and the review pages. It consolidates posted sessions.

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


def stop(*, common: Common | None = None) -> None:
    """Stop a background owner."""
    home = Home()
    if (address := home.address()) and not address.background:
        raise Conflict(
            f"The owner is `slowwave serve` or `up`, process {address.pid}. Stop it with Ctrl-C there."
        )
    pid = stop_owner(home)
    (common or Common()).report(
        {"stopped": pid}, lambda _: say(f"Stopped process {pid}." if pid else "No owner is running.")
    )
