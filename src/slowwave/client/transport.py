"""The HTTP client. It is built on the standard library, which starts faster than any other."""

import http.client
import json
import os
import time
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

from slowwave import errors
from slowwave.client.api import Forwarder, Json, QueryParams, ServerApi, given
from slowwave.records.enums import UNNAMED_AGENT
from slowwave.runtime.home import Home
from slowwave.runtime.launch import ensure_server

PREFIX = "/api/v1"
REQUEST_ID = "Idempotency-Key"

_ERRORS = {error.http_status: error for error in errors.SlowwaveError.__subclasses__()}


class Client(ServerApi):
    """Talks to the server at `url` with `key`, else at SLOWWAVE_URL with SLOWWAVE_KEY, else to the local one.

    The local server is started when none runs, unless `start` is off. A request that finds no server is sent
    again for `patience` seconds, under the same id, so that a write is done once. Threads can share a client.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        home: Home | None = None,
        tenant: str | None = None,
        timeout: float = 900,
        patience: float = 30,
        start: bool = True,
    ) -> None:
        self.url = url or (None if home else os.environ.get("SLOWWAVE_URL"))
        self.home = None if self.url else home or Home()
        """The data directory, when the server is the local one."""
        self.tenant = tenant
        self.key = _checked_key(os.environ.get("SLOWWAVE_KEY") if key is None and not home else key)
        self._timeout, self._patience, self._start = timeout, patience, start
        self._idle: list[tuple[http.client.HTTPConnection, str, str]] = []
        if self.url and (
            urlsplit(self.url).scheme not in ("http", "https") or not urlsplit(self.url).hostname
        ):
            raise errors.Invalid(f"{self.url!r} is no address of a server, such as http://127.0.0.1:8750.")

    @property
    def is_local_operator(self) -> bool:
        return self.home is not None and not self.key

    def as_agent(self, name: str | None) -> ServerApi:
        """Return the API for reads that a model will see. With no key, they get that agent's rights."""
        return (
            Forwarder(self.request, {"as_agent": name or UNNAMED_AGENT}) if self.is_local_operator else self
        )

    def request(self, method: str, path: str, body: Any = None, query: QueryParams = None) -> Json:
        parameters = given(**{"tenant": self.tenant, **(query or {})})
        target = f"{PREFIX}{path}?{urlencode(parameters, doseq=True, errors='replace')}".removesuffix("?")
        status, content = self._send_until_answered(method, target, _encoded(body))
        try:
            answer: Json = json.loads(content)
        except ValueError:
            raise errors.Unavailable(f"The server answered {status} without JSON. See its log.") from None
        if status >= 300:
            raise _ERRORS.get(status, errors.SlowwaveError)(
                answer.get("detail", f"The server answered {status}.")
            )
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send_until_answered(self, method: str, target: str, content: bytes | None) -> tuple[int, bytes]:
        deadline, id = None, os.urandom(16).hex()
        while True:
            reused = bool(self._idle)
            try:
                return self._exchange(method, target, content, id)
            except (OSError, http.client.HTTPException) as error:
                self.close()
                deadline = deadline or time.monotonic() + self._patience
                if isinstance(error, TimeoutError) or (not reused and time.monotonic() >= deadline):
                    raise errors.Unreachable(
                        f"Cannot reach the server at {self.url or self.home}: {error}"
                    ) from None
                time.sleep(0 if reused else 0.1)

    def _exchange(self, method: str, target: str, content: bytes | None, id: str) -> tuple[int, bytes]:
        try:
            link = self._idle.pop()
        except IndexError:
            link = self._connect()
        connection, base, key = link
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json", REQUEST_ID: id}
        try:
            connection.request(method, base + target, content, headers)
            response = connection.getresponse()
            answer = response.status, response.read()
        except BaseException:
            connection.close()
            raise
        self._idle.append(link)
        return answer

    def _connect(self) -> tuple[http.client.HTTPConnection, str, str]:
        url, key = self.url or "", self.key
        if self.home:
            address = ensure_server(self.home) if self._start else self.home.address()
            if address is None:
                raise ConnectionRefusedError("none is running")
            url, key = address.url, key or address.token
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        return kind(parts.netloc, timeout=self._timeout), parts.path.rstrip("/"), key


def _checked_key(key: str | None) -> str:
    """Return the key, or "" for none. An empty one is refused, or a blank setting would act as the operator."""
    if key is None:
        return ""
    if not (key := key.strip()):
        raise errors.Invalid("The key is empty. Give a key, or unset SLOWWAVE_KEY to use none.")
    if not (key.isascii() and key.isprintable()):
        raise errors.Invalid("The key holds characters that no Slowwave key has.")
    return key


def _encoded(body: Any) -> bytes | None:
    if body is None:
        return None
    text: str = body.model_dump_json() if hasattr(body, "model_dump_json") else json.dumps(body, default=str)
    return text.encode()
