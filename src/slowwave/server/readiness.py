"""Whether the server could answer a recall and store a session just now."""

import asyncio
import logging
import tempfile
import time
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool

from slowwave.errors import SlowwaveError
from slowwave.runtime.logs import Public
from slowwave.service.server import Server

_EMBEDDER_SECONDS = 60
"""A probe needs no key, and a call to a hosted embedder costs money, so its result stands this long."""

log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._one_at_a_time = asyncio.Lock()
        """Probes that wait for a slow check must not take the threads that requests need."""
        self._embeds, self._embedded_at = False, float("-inf")

    async def checks(self) -> dict[str, bool]:
        """Return which parts work. The causes go to the log."""
        async with self._one_at_a_time:
            return await run_in_threadpool(self._check)

    def _check(self) -> dict[str, bool]:
        if time.monotonic() - self._embedded_at > _EMBEDDER_SECONDS:
            self._embeds = _works("embedder", self._server.store.warm_up)
            self._embedded_at = time.monotonic()
        store, disk = _works("store", self._read), _works("disk", self._write)
        return {"store": store, "disk": disk, "embedder": self._embeds}

    def _read(self) -> None:
        with self._server.read() as uow:
            uow.keys.count()

    def _write(self) -> None:
        """Even a recall writes, to the audit log."""
        with tempfile.TemporaryFile(dir=self._server.home.path) as file:
            file.write(bytes(1 << 16))


def _works(part: str, check: Callable[[], None]) -> bool:
    try:
        check()
    except (SlowwaveError, OSError) as error:
        log.warning("Not ready, because of the %s: %s", Public(part), error)
        return False
    return True
