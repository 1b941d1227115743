"""The loop behind each of the server's background jobs."""

import logging
import threading
from collections.abc import Callable

from slowwave.errors import is_unexpected
from slowwave.runtime.logs import Public

log = logging.getLogger(__name__)


class Periodic(threading.Thread):
    """Calls `job` every `seconds`, or sooner when woken. A failure is logged, and the loop goes on.

    Each job has a thread of its own, so that a long run holds up neither the index nor the webhook.
    """

    def __init__(
        self, name: str, job: Callable[[], object], seconds: float, retry_seconds: float = 60
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._job, self._seconds, self._retry_seconds = job, seconds, retry_seconds
        self._woken = threading.Event()
        self.stopping = threading.Event()
        self.busy = False
        self.failures = 0

    def run(self) -> None:
        pause = self._seconds
        while True:
            self._woken.wait(pause)
            self._woken.clear()
            if self.stopping.is_set():
                return
            pause = self._seconds if self.run_once() else self._retry_seconds

    def run_once(self) -> bool:
        """Call the job, and return whether it succeeded."""
        self.busy = True
        try:
            self._job()
        except Exception as error:
            self.failures += 1
            log.warning("%s will be tried again: %s", Public(self.name), error, exc_info=is_unexpected(error))
            return False
        finally:
            self.busy = False
        return True

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """End the loop after the job in hand. `join` waits for that."""
        self.stopping.set()
        self.wake()
