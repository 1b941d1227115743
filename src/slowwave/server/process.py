"""The server process: it locks the data directory, serves it, and shuts down."""

import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import uvicorn
from filelock import Timeout
from starlette.types import Receive, Scope, Send
from threadpoolctl import threadpool_limits

from slowwave import __version__
from slowwave.errors import Conflict, SlowwaveError, Unavailable
from slowwave.runtime.garbage import collect_seldom, share_heaps
from slowwave.runtime.home import Address, Home, key_hashes
from slowwave.runtime.launch import on_stop_signals, stop_server
from slowwave.runtime.logs import configure_logs
from slowwave.runtime.periodic import Periodic
from slowwave.server.app import create_app
from slowwave.server.webhook import WebhookNotifier
from slowwave.server.worker import WorkerProcess
from slowwave.service.admin.maintenance import Maintenance
from slowwave.service.admin.rating import rate_upgraded
from slowwave.service.ingest.runs import posted_work_waits
from slowwave.service.privacy.purge import finish_purge
from slowwave.service.server import Server
from slowwave.text.embedding import Embedder

IDLE_SECONDS = 300
"""A background server exits after this long without a request."""
_RECHECK_SECONDS = 60
_WEBHOOK_SECONDS = 5
_SWITCH_SECONDS = 0.001
"""A recall lets go of the GIL dozens of times. Beside a busy thread, Python would make it wait 5 ms each time."""

log = logging.getLogger("slowwave.server")


class RunningServer:
    """The HTTP listener and the background jobs. They run in threads, so that the caller can do other work."""

    def __init__(
        self, service: Server, listener: socket.socket, consolidate: Callable[[], None] | None
    ) -> None:
        self.service = service
        self.worker = WorkerProcess(service.home)
        self._consolidate = consolidate
        self._maintenance = Maintenance(service)
        self._runs = Periodic("The run of posted sessions", self._consolidate_posted, _RECHECK_SECONDS)
        service.on_post = self._runs.wake
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._notifier = WebhookNotifier(service, self.url)
        self._webhook = Periodic("The review webhook", self._notifier.notify, _WEBHOOK_SECONDS)
        self._app = create_app(service, [self._maintenance, self._webhook, self._runs])
        self._in_flight, self._last_request = 0, time.monotonic()
        config = uvicorn.Config(
            self._handle,
            interface="asgi3",
            log_config=None,
            log_level="warning",
            access_log=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
        )
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([listener],), name="http")

    def warm_up(self) -> None:
        """Load what the first requests would otherwise wait for."""
        if self._consolidate is None:
            self.worker.start()
        import slowwave.server.mcp  # noqa: F401
        from slowwave.server.review_ui.rendering import compile_templates

        compile_templates()
        try:
            self.service.store.warm_up()
        except SlowwaveError as error:
            log.warning("%s", error)

    def start(self) -> None:
        for thread in (self._thread, self._maintenance, self._webhook, self._runs):
            thread.start()
        self._runs.wake()

    def _consolidate_posted(self) -> None:
        """Start a run if posted sessions wait. Posts that arrive during a run share the next one."""
        if posted_work_waits(self.service):
            (self._consolidate or self.worker.consolidate)()

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] == "http"
        self._in_flight += is_request
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight -= is_request
            self._last_request = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        busy = (
            self._in_flight or self._maintenance.has_work or self._runs.busy or self.service.logins.attended
        )
        return 0 if busy else time.monotonic() - self._last_request

    def stop(self) -> None:
        self._runs.stop()
        self.worker.stop()
        self._uvicorn.should_exit = True
        self._thread.join()
        self._webhook.stop()
        self._webhook.join()
        try:
            self._notifier.notify(even_if_growing=True)
        except SlowwaveError as error:
            log.warning("The review webhook was not told: %s", error)
        self._maintenance.finish()


@contextmanager
def serving(
    home: Home,
    host: str = "127.0.0.1",
    port: int = 0,
    *,
    background: bool = False,
    warm: bool = False,
    consolidate: Callable[[], None] | None = None,
    embedder: Embedder | None = None,
) -> Iterator[RunningServer]:
    """Serve the data directory while the block runs.

    `consolidate` takes the place of the worker process. With `warm`, models are loaded before the first request.
    """
    collect_seldom()
    share_heaps()
    sys.setswitchinterval(_SWITCH_SECONDS)
    home.create()
    with ExitStack() as stack:
        with ExitStack() as handover:
            # The command that starts a background server holds this lock for it.
            if not background:
                handover.enter_context(home.handover_lock())
                _make_way(home)
            listener = stack.enter_context(listen(host, port))
            _lock_directory(home, stack)
            # Threads of BLAS spin while they wait, and on a busy machine each search waits for them all.
            stack.enter_context(threadpool_limits(1, "blas"))
            service = Server(home, embedder)
            stack.callback(service.close)
            finish_purge(service)
            with suppress(
                Unavailable
            ):  # Without the model they stay restricted, and maintenance tries again.
                rate_upgraded(service)
            server = RunningServer(service, listener, consolidate)
            if warm:
                server.warm_up()
            home.publish(
                Address(server.url, service.keyring.token, os.getpid(), __version__, background, key_hashes())
            )
            server.start()
            stack.callback(server.stop)
            stack.callback(home.address_file.unlink, missing_ok=True)
        yield server


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets."""
    stop = threading.Event()
    with on_stop_signals(lambda *_: stop.set()):
        yield stop


def _make_way(home: Home) -> None:
    """Stop a background server, and refuse if another kind runs."""
    if (address := home.address()) and not address.background:
        raise Conflict(f"{home.path} is already served at {address.url}, by process {address.pid}.")
    stop_server(home)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise Unavailable(f"Cannot listen on {host}, port {port}: {error}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _lock_directory(home: Home, stack: ExitStack) -> None:
    try:
        stack.enter_context(home.server_lock().acquire(timeout=60, cancel_check=lambda: bool(home.address())))
    except Timeout:
        raise Unavailable(f"Another process holds {home.path}.") from None
    home.address_file.unlink(missing_ok=True)


def run_in_background() -> None:
    home = Home()
    configure_logs(home)
    with stop_signal() as stop, serving(home, background=True) as server:
        token = server.service.keyring.token
        while not stop.wait(0.5) and server.idle_seconds < IDLE_SECONDS:
            if (address := home.address()) is None or address.token != token:
                server.worker.stop()
                os._exit(0)  # The directory is gone, and closing would write to whatever took its place.


if __name__ == "__main__":
    try:
        run_in_background()
    except SlowwaveError as error:
        sys.exit(str(error))
