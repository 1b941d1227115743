"""The worker process that the server keeps for posted sessions."""

import os
import threading

from slowwave.errors import Unavailable
from slowwave.runtime.children import Child, Exited
from slowwave.runtime.home import Home


class WorkerProcess:
    """Starts the worker when it is first needed, and again after it has died."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._child: Child | None = None
        self._lock, self._stopped = threading.Lock(), False

    def start(self) -> Child:
        """Return the running worker, after starting one if there is none."""
        with self._lock:
            if self._stopped:
                raise Unavailable("The server is stopping.")
            if self._child and self._child.process.poll() is not None:
                self._child.stop()
                self._child = None
            environment = os.environ | {"SLOWWAVE_HOME": str(self._home)}
            self._child = self._child or Child(
                "The worker", ["slowwave.pipeline.worker_process"], environment
            )
            return self._child

    def consolidate(self) -> None:
        """Run the job. A worker that dies is replaced at once, but only once, in case the work kills it."""
        try:
            self.start().ask()
        except Exited:
            self.start().ask()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._child:
                self._child.stop(grace_seconds=0)
