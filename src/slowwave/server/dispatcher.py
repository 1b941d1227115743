"""The worker process that the owner keeps for posted sessions."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from slowwave.errors import Unavailable, is_unexpected
from slowwave.runtime.home import Home
from slowwave.service.owner import Owner
from slowwave.service.runs import posted_work_waits

_RECHECK_SECONDS = 60

log = logging.getLogger(__name__)


class Dispatcher(threading.Thread):
    """Starts a run when posted sessions wait. Posts that arrive during a run share the next one."""

    def __init__(self, owner: Owner, consolidate: Callable[[], None]) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self._owner, self._consolidate = owner, consolidate
        self._posted, self._stopping = threading.Event(), False
        self.busy = False
        owner.on_post = self._posted.set

    def run(self) -> None:
        while not self._stopping:
            self._posted.clear()
            try:
                self.busy = posted_work_waits(self._owner)
                if self.busy:
                    self._consolidate()
            except Exception as error:  # Nothing would start this thread again.
                log.warning("Posted sessions wait: %s", error, exc_info=is_unexpected(error))
            self.busy = False
            self._posted.wait(_RECHECK_SECONDS)

    def stop(self) -> None:
        self._stopping = True
        self._posted.set()


class Standby:
    """Each line to the process asks for a run, and each line from it ends one. It exits when the pipe closes."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._stopped = threading.Lock(), False

    def start(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._stopped:
                raise Unavailable("the owner is stopping.")
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "slowwave.pipeline.worker_process"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                    env=os.environ | {"SLOWWAVE_HOME": str(self._home.path)},
                )
            return self._process

    def consolidate(self) -> None:
        """A worker that dies is replaced at once, but only once, in case the work is what kills it."""
        for _ in range(2):
            process = self.start()
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(b"\n")
            if process.stdout.readline():
                return
            process.wait()
        raise Unavailable(f"the worker ended with status {process.returncode}.")

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
        if self._process:
            self._process.kill()
            self._process.wait()
