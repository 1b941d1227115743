"""Requests that never keep an agent waiting. Hooks import this, so it leaves pydantic out."""

import logging
import subprocess
import threading
import time
from hashlib import sha256
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from slowwave.client import Client, Json
from slowwave.errors import SlowwaveError, TooMany, Unavailable
from slowwave.runtime.children import start_detached
from slowwave.runtime.home import Home
from slowwave.runtime.launch import wait_for_address
from slowwave.traces.projects import resolve_project


class Line:
    """A request gets `timeout` seconds in all, and `startup` more when the local owner has to be started."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        home: Home | None = None,
        tenant: str | None = None,
        timeout: float,
        startup: float | None,
    ) -> None:
        self.client = Client(url, key, home=home, tenant=tenant, timeout=60, patience=0, start=False)
        self.home = home or Home()
        self.timeout, self._startup = timeout, startup
        self._first = True
        self._waking: subprocess.Popen[bytes] | None = None

    @property
    def spool(self) -> Path:
        """Each owner, key and tenant has its own, so that no session is delivered in another's name."""
        return self.home.spool / sha256(ascii(self.client.identity).encode()).hexdigest()[:24]

    def request(self, method: str, path: str, body: Any = None) -> Json:
        deadline = time.monotonic() + self.timeout
        if self._startup is not None and self.client.home:
            address = self.home.address()
            # A background owner loads its models on demand, so the first request may have to wait for that.
            if address is None or (address.background and self._first):
                deadline += self._startup
            if address is None:
                self._wake(deadline)
        self._first = False
        answers: SimpleQueue[Json | Exception] = SimpleQueue()
        # A socket's timeout covers neither a name lookup nor an answer that drips in.
        threading.Thread(target=self._send, args=(answers, method, path, body), daemon=True).start()
        try:
            answer = answers.get(timeout=max(0, deadline - time.monotonic()))
        except Empty:
            raise Unavailable("The owner did not answer in time.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def project(self, name: str | None) -> str | None:
        return resolve_project(name, self.aliases()) if name else None

    def aliases(self) -> dict[str, str]:
        """The `projects` table alone: checking the whole configuration would take longer than a hook has."""
        if not self.home.config.exists():
            return {}
        import tomllib

        try:
            table = tomllib.loads(self.home.config.read_text(encoding="utf-8-sig")).get("projects", {})
        except ValueError as error:
            logging.getLogger("slowwave").warning("No alias applies. %s: %s", self.home.config, error)
            return {}
        return {place: str(project) for place, project in table.items()}

    def dispatch(self, **errand: str | None) -> "subprocess.Popen[bytes]":
        """Starts `courier`, which outlives this process."""
        self.home.create()
        options = [
            f"{name}={value}" for name, value in {"tenant": self.client.tenant, **errand}.items() if value
        ]
        return start_detached(["slowwave.harnesses.spool_sender", *options], self.home, self.home.sender_log)

    def _wake(self, deadline: float) -> None:
        if self._waking is None or self._waking.returncode is not None:
            self._waking = self.dispatch(wake="yes")
        wait_for_address(self.home, self._waking, deadline)

    def _send(self, answers: "SimpleQueue[Json | Exception]", method: str, path: str, body: Any) -> None:
        try:
            answers.put(self.client.request(method, path, body))
        except Exception as error:  # noqa: BLE001 (the thread that waits raises it)
            answers.put(error)


def is_outage(error: SlowwaveError) -> bool:
    """Whether the same request may succeed later, as opposed to one that the owner refuses."""
    return error.http_status >= 500 or isinstance(error, TooMany)
