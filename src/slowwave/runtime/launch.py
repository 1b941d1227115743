"""Finding, starting and stopping the owner of a data directory."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from slowwave import __version__
from slowwave.errors import Unavailable
from slowwave.runtime.home import Address, Home

_PATIENCE = 120


def ensure_owner(home: Home) -> Address:
    """The running owner, after starting one in the background if there is none of this version."""
    if (address := home.address()) and address.version == __version__:
        return address
    home.create()
    with home.handover_lock():
        if (address := home.address()) and (address.version == __version__ or not address.background):
            return address
        if address:
            stop_owner(home)
        return _spawn(home)


def stop_owner(home: Home) -> int | None:
    """Stops a background owner, waits until it has let go, and returns its process id."""
    address = home.address()
    if address is None or not address.background:
        return None
    with suppress(ProcessLookupError):
        os.kill(address.pid, signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE
    while home.is_owned() and home.address() in (address, None):
        if time.monotonic() > deadline:
            raise Unavailable(f"The owner, process {address.pid}, has not stopped.")
        time.sleep(0.02)
    return address.pid


@contextmanager
def on_stop_signals(handler: Callable[..., object] = signal.default_int_handler) -> Iterator[None]:
    """Handles Ctrl-C and SIGTERM alike. By default they unwind the block, so that what it started is stopped."""
    before = {number: signal.signal(number, handler) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def _spawn(home: Home) -> Address:
    home.log.touch(mode=0o600)
    with home.log.open("a+", errors="replace") as log:
        start = log.tell()
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "slowwave.server.process"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home.path.anchor,
            # By default glibc keeps a heap for each thread, which adds a tenth to the owner's memory.
            env={"MALLOC_ARENA_MAX": "2"} | os.environ | {"SLOWWAVE_HOME": str(home.path)},
            start_new_session=True,
            umask=0o077,
        )
        threading.Thread(target=process.wait, daemon=True).start()
        deadline = time.monotonic() + _PATIENCE
        while process.returncode is None and time.monotonic() < deadline and not home.address():
            time.sleep(0.02)
        if address := home.address():  # Ours, or one that a killed command had already started.
            return address
        log.seek(start)
        lines = log.read().strip().splitlines()
    raise Unavailable(lines[-1] if lines else f"The owner did not start. See {home.log}.")
