"""A client that never keeps an agent waiting. Hooks import this, so it leaves pydantic out."""

import logging
import subprocess
import threading
import time
from hashlib import sha256
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from slowwave.client import Client, Json, ServerApi
from slowwave.client.api import Forwarder, QueryParams
from slowwave.errors import SlowwaveError, TooMany, Unavailable
from slowwave.records.enums import LEFT_OUT
from slowwave.runtime.children import start_detached
from slowwave.runtime.home import Home
from slowwave.runtime.launch import wait_for_address
from slowwave.traces.projects import resolve_project


class DeadlineClient(Client):
    """A request gets `timeout` seconds in all, and `startup` more when the local server has to be started."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        tenant: str | None = None,
        timeout: float,
        startup: float | None,
    ) -> None:
        super().__init__(url, key, tenant=tenant, timeout=60, patience=0, start=False)
        self.local = Home()
        """This machine's data directory, which holds the spool even when the server is elsewhere."""
        self._seconds, self._startup = timeout, startup
        self._first = True
        self._starter: subprocess.Popen[bytes] | None = None

    @property
    def spool(self) -> Path:
        """The spool's folder. Each server, key and tenant has its own, so none sends in another's name."""
        return self.local.spool / sha256(ascii((self.url, self.key, self.tenant)).encode()).hexdigest()[:24]

    @property
    def without_deadline(self) -> ServerApi:
        return Forwarder(super().request)

    def request(self, method: str, path: str, body: Any = None, query: QueryParams = None) -> Json:
        deadline = time.monotonic() + self._seconds
        if self._startup is not None and self.home:
            address = self.home.address()
            # A background server loads its models on demand, so the first request may have to wait for that.
            if address is None or (address.background and self._first):
                deadline += self._startup
            if address is None:
                self._start_server(deadline)
        self._first = False
        answers: SimpleQueue[Json | Exception] = SimpleQueue()

        def send() -> None:
            try:
                answers.put(self.without_deadline.request(method, path, body, query))
            except Exception as error:  # noqa: BLE001 (the thread that waits raises it)
                answers.put(error)

        # A socket's timeout covers neither a name lookup nor an answer that drips in.
        threading.Thread(target=send, daemon=True).start()
        try:
            answer = answers.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            raise Unavailable("The server did not answer in time.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def project(self, name: str | None) -> str | None:
        return resolve_project(name, self.aliases()) if name else None

    def aliases(self) -> dict[str, str]:
        """Read the `projects` table alone: checking the whole configuration takes longer than a hook has."""
        if not self.local.config.exists():
            return {}
        import tomllib

        try:
            table = tomllib.loads(self.local.config.read_text(encoding="utf-8-sig")).get("projects", {})
        except ValueError as error:
            logging.getLogger("slowwave").warning("No alias applies. %s: %s", self.local.config, error)
            return {}
        return {place: LEFT_OUT if project is False else str(project) for place, project in table.items()}

    def start_sender(self, **options: str | None) -> subprocess.Popen[bytes]:
        """Start `spool_sender.run` with these options, in a process that outlives this one."""
        self.local.create()
        words = [f"{name}={value}" for name, value in {"tenant": self.tenant, **options}.items() if value]
        return start_detached(["slowwave.harnesses.spool_sender", *words], self.local, self.local.sender_log)

    def _start_server(self, deadline: float) -> None:
        if self._starter is None or self._starter.returncode is not None:
            self._starter = self.start_sender(wake="yes")
        wait_for_address(self.local, self._starter, deadline)


def is_outage(error: SlowwaveError) -> bool:
    """Return whether the same request may succeed later, as opposed to one that the server refuses."""
    return error.http_status >= 500 or isinstance(error, TooMany)
