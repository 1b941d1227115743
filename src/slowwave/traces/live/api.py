"""Calls a tracing service's API within its rate limit."""

import os
import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from slowwave.errors import Invalid, NotFound, Unavailable
from slowwave.traces import limits
from slowwave.traces.values import Json, as_object, decoded

_ATTEMPTS = 5
_LONGEST_WAIT = 300
_SMALLEST_PAGE = 1


class PageTooLarge(Unavailable):
    pass


class TracingApi:
    def __init__(self, service: str, client: httpx.Client, requests_per_minute: float) -> None:
        self._service, self._client = service, client
        self._interval, self._next = 60 / requests_per_minute, 0.0

    def call(self, path: str, *, params: Json | None = None, body: Json | None = None) -> Any:
        """Send a request and return its JSON. Errors quote none of the reply, which may hold users' words."""
        for attempt in range(_ATTEMPTS):
            wait = 2.0**attempt
            try:
                response, text = self._send(path, params, body)
            except httpx.RequestError as error:
                cause = f"cannot be reached ({type(error).__name__})"
            else:
                if response.status_code not in (408, 429) and response.status_code < 500:
                    return self._result(response.status_code, text)
                cause, wait = f"answered {response.status_code}", _retry_after(response, wait)
            if wait > _LONGEST_WAIT:
                raise Unavailable(f"{self._service} {cause} and asks for a wait of {wait:.0f} s")
            self._next = max(self._next, time.monotonic() + wait)
        raise Unavailable(f"{self._service} {cause}, after {_ATTEMPTS} attempts")

    def pages(self, ask: Callable[[int, Any], Any], cursor_of: Callable[[Json], Any]) -> Iterator[Json]:
        """Yield every page, however few rows it has, until the cursor is absent."""
        size, cursor, seen = 100, None, set()
        while True:
            try:
                page = as_object(ask(size, cursor))
            except PageTooLarge:
                if size == _SMALLEST_PAGE:
                    raise
                size = max(size // 4, _SMALLEST_PAGE)
                continue
            yield page
            if not (cursor := cursor_of(page)):
                return
            if str(cursor) in seen:
                raise Unavailable(f"{self._service} gave the same cursor twice")
            seen.add(str(cursor))

    def _send(self, path: str, params: Json | None, body: Json | None) -> tuple[httpx.Response, str]:
        time.sleep(max(0, self._next - time.monotonic()))
        self._next = time.monotonic() + self._interval
        content = bytearray()
        method, params, body = "POST" if body else "GET", _given(params), _given(body)
        with self._client.stream(method, path, params=params, json=body) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > limits.RECORD_CHARACTERS:
                    raise PageTooLarge(f"{self._service} sent more than {limits.RECORD_CHARACTERS >> 20} MB")
        return response, content.decode(errors="replace")

    def _result(self, status: int, text: str) -> Any:
        if status in (401, 403):
            raise Invalid(
                f"{self._service} refused the key ({status}); check it, the region in `url` and any `workspace_id`"
            )
        if status in (404, 405, 501):
            raise NotFound(f"{self._service} answered {status}; check `url`")
        if status in (413, 422):
            raise PageTooLarge(f"{self._service} refused the request ({status})")
        if status >= 300:
            raise Invalid(f"{self._service} refused the request ({status}); check `url`")
        if not isinstance(reply := decoded(text), dict | list):
            raise Unavailable(f"{self._service} did not answer in JSON; check `url`")
        return reply

    def rows(self, page: Json, key: str) -> list[Any]:
        """Return a page's rows. A reply of another shape raises, or the cursor would move past it."""
        if key not in page or not isinstance(rows := page[key] or [], list):
            raise Unavailable(f"{self._service}'s reply has no `{key}`; check `url`")
        return rows


def credential(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value or not value.isascii() or not value.isprintable():
        raise Invalid(f"set the environment variable {variable} to the key")
    return value


def _given(fields: Json | None) -> Json | None:
    return fields and {key: value for key, value in fields.items() if value is not None}


def _retry_after(response: httpx.Response, default: float) -> float:
    value = response.headers.get("retry-after", "")
    try:
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return default
