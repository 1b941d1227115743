"""All that `slowwave up` runs: the server, a Prefect server and the runner."""

import os
import socket
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from slowwave.errors import Unavailable
from slowwave.runtime.children import Child
from slowwave.runtime.home import Home
from slowwave.runtime.prefect_server import flow_environment, prefect_folder, prefect_server
from slowwave.server.process import RunningServer, listen, serving


@dataclass(frozen=True)
class Stack:
    server: RunningServer
    prefect_url: str | None
    """None when PREFECT_API_URL names the server."""
    children: list[Child]

    def watch(self) -> None:
        """Wait until a child stops, then raise, so that a service manager can restart the whole."""
        while True:
            for child in self.children:
                if child.process.poll() is not None:
                    raise child.exit_error()
            time.sleep(0.5)


@contextmanager
def running(home: Home, host: str, port: int, prefect_port: int, work_pool: bool) -> Iterator[Stack]:
    runner: Future[Child] = Future()
    with ExitStack() as stack:
        server = stack.enter_context(
            serving(home, host, port, warm=True, consolidate=lambda: runner.result().ask())
        )
        stack.enter_context(home.schedule_lock())
        url, environment, children = None, flow_environment(home), []
        if not os.environ.get("PREFECT_API_URL"):
            prefect = stack.enter_context(prefect_server(home, _prefect_listener(prefect_port)))
            prefect.child.wait_until_ready()
            url, environment, children = prefect.url, prefect.environment, [prefect.child]
        arguments = ["slowwave.flows.runner", "work-pool" if work_pool else "local"]
        log = prefect_folder(home) / "runner.log"
        child = stack.enter_context(Child("The Prefect runner", arguments, environment, log))
        child.wait_until_ready()
        runner.set_result(child)
        yield Stack(server, url, [*children, child])


def _prefect_listener(port: int) -> socket.socket:
    try:
        return listen("127.0.0.1", port)
    except Unavailable as error:
        raise Unavailable(
            f"{error} Give Prefect another with --prefect-port, or name a running server in PREFECT_API_URL."
        ) from None
