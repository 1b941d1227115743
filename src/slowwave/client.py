"""The one way to the owner, for commands, flows and adapters. It imports little, so that hooks start fast."""

import http.client
import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from slowwave import errors
from slowwave.runtime.home import Home
from slowwave.runtime.launch import ensure_server

PREFIX = "/api/v1"
REQUEST_ID = "Idempotency-Key"
Json = dict[str, Any]

_ERRORS = {error.http_status: error for error in errors.SlowwaveError.__subclasses__()}


class Client:
    """Talks to the owner at `url` with `key`, else at SLOWWAVE_URL with SLOWWAVE_KEY, else to the local one.

    The local owner is started when none runs, unless `start` is off. A request that finds no owner is sent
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
        """The data directory, when the owner is the local one."""
        self.tenant = tenant
        self._key = (key or (None if home else os.environ.get("SLOWWAVE_KEY")) or "").strip()
        self._timeout, self._patience, self._start = timeout, patience, start
        self._idle: list[tuple[http.client.HTTPConnection, str, str]] = []
        if self.url and (
            urlsplit(self.url).scheme not in ("http", "https") or not urlsplit(self.url).hostname
        ):
            raise errors.Invalid(f"{self.url!r} is no address of an owner, such as http://127.0.0.1:8750.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise errors.Invalid("The key holds characters that no Slowwave key has.")

    @property
    def is_local_operator(self) -> bool:
        return self.home is not None and not self._key

    @property
    def identity(self) -> tuple[str | None, str, str | None]:
        return self.url, self._key, self.tenant

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, None, query)

    def post(self, path: str, body: Any = None, **query: Any) -> Json:
        return self.request("POST", path, body, query)

    def pages(self, path: str, field: str, **query: Any) -> Iterator[Json]:
        """The items of every page of a list."""
        page = self.get(path, **query)
        yield from page[field]
        while page["next"]:
            page = self.get(path, **query, after=page["next"])
            yield from page[field]

    def request(
        self, method: str, path: str, body: Any = None, query: Mapping[str, Any] | None = None
    ) -> Json:
        """`body` is a record, or anything that JSON can hold."""
        given = {
            name: value
            for name, value in {"tenant": self.tenant, **(query or {})}.items()
            if value is not None
        }
        target = f"{PREFIX}{path}?{urlencode(given, errors='replace')}".removesuffix("?")
        status, content = self._persist(method, target, _encoded(body))
        try:
            answer: Json = json.loads(content)
        except ValueError:
            raise errors.Unavailable(f"The owner answered {status} without JSON. See its log.") from None
        if status >= 300:
            raise _ERRORS.get(status, errors.SlowwaveError)(
                answer.get("detail", f"The owner answered {status}.")
            )
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _persist(self, method: str, target: str, content: bytes | None) -> tuple[int, bytes]:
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
                        f"Cannot reach the owner at {self.url or self.home}: {error}"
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
        url, key = self.url or "", self._key
        if self.home:
            address = ensure_server(self.home) if self._start else self.home.address()
            if address is None:
                raise ConnectionRefusedError("none is running")
            url, key = address.url, key or address.token
        parts = urlsplit(url)
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        return kind(parts.netloc, timeout=self._timeout), parts.path.rstrip("/"), key


def segment(id: str) -> str:
    """An id as one segment of a path."""
    return quote(id, safe="", errors="replace").replace("%2F", "%252F").replace(".", "%2E") or "-"


def _encoded(body: Any) -> bytes | None:
    if body is None:
        return None
    text: str = body.model_dump_json() if hasattr(body, "model_dump_json") else json.dumps(body, default=str)
    return text.encode()
