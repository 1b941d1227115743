"""Finding, starting and stopping the server of a data directory."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from slowwave import __version__
from slowwave.errors import Unavailable
from slowwave.runtime.children import last_line, start_detached
from slowwave.runtime.home import Address, Home, key_hashes

_PATIENCE = 120


def ensure_server(home: Home) -> Address:
    """Return the running server, after starting one in the background if there is none of this version."""
    if (address := home.address()) and address.version == __version__:
        return address
    home.create()
    with home.handover_lock():
        if (address := home.address()) and (address.version == __version__ or not address.background):
            return address
        if address:
            stop_server(home)
        return _start(home)


def renew_keys(home: Home) -> list[str]:
    """Restart a background server whose keys differ from this process's, and return those variables' names.

    Call it only once this process's keys have worked: a hook may still hold the old ones.
    """
    address = home.address()
    changed = sorted(
        name for name, hash in key_hashes().items() if address and address.keys.get(name) != hash
    )
    if changed and address and address.background:
        with home.handover_lock():
            stop_server(home)
            _start(home)
    return changed


def stop_server(home: Home) -> int | None:
    """Stop a background server, wait until it has let go, and return its process id."""
    address = home.address()
    if address is None or not address.background:
        return None
    with suppress(ProcessLookupError):
        os.kill(address.pid, signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE
    while home.is_served() and home.address() in (address, None):
        if time.monotonic() > deadline:
            raise Unavailable(f"The server, process {address.pid}, has not stopped.")
        time.sleep(0.02)
    return address.pid


@contextmanager
def on_stop_signals(handler: Callable[..., object] = signal.default_int_handler) -> Iterator[None]:
    """Handle Ctrl-C and SIGTERM alike. By default they unwind the block, so that what it started is stopped."""
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _start(home: Home) -> Address:
    log_size = home.log.stat().st_size if home.log.exists() else 0
    process = start_detached(["slowwave.server.process"], home, home.log)
    # The address is this server's, or that of one which a killed command had already started.
    if address := wait_for_address(home, process, time.monotonic() + _PATIENCE):
        return address
    raise Unavailable(last_line(home.log, log_size) or f"The server did not start. See {home.log}.")


def wait_for_address(home: Home, starter: subprocess.Popen[bytes], deadline: float) -> Address | None:
    """Wait until a server is ready, `starter` has ended or the deadline has passed."""
    while starter.returncode is None and time.monotonic() < deadline and not home.address():
        time.sleep(0.02)
    return home.address()
