"""Asks Langfuse and LangSmith for the spans that started in a window, or for those of one trace."""

import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count
from typing import Any, Protocol
from urllib.parse import quote

import httpx

from slowwave.errors import Invalid, NotFound
from slowwave.records.live import LiveSettings
from slowwave.traces.formats import langfuse
from slowwave.traces.formats.langsmith import RunReader
from slowwave.traces.live.api import TracingApi, credential
from slowwave.traces.payloads import request_in
from slowwave.traces.spans import Span
from slowwave.traces.values import Json, as_name, dig, first, objects

_FIELDS = "core,basic,io,metadata,trace_context"
_SELECTS = [
    *("ID", "NAME", "RUN_TYPE", "START_TIME", "END_TIME", "TRACE_ID", "THREAD_ID", "DOTTED_ORDER"),
    *("EXTRA", "METADATA", "TAGS", "INPUTS", "OUTPUTS", "ERROR"),
]
_WIDEST_WINDOW = timedelta(days=400)


class TracingService(Protocol):
    def rows(self, start: datetime, end: datetime, trace: str | None = None) -> Iterator[Any]: ...

    def spans_in(self, row: object) -> Iterator[Span]: ...


def connect(settings: LiveSettings) -> httpx.Client:
    """Open a client at the source's `url`, else where the service's own SDK would go."""
    if settings.service == "langfuse":
        url = _address(settings, "LANGFUSE_BASE_URL", "LANGFUSE_HOST") or "https://cloud.langfuse.com"
        keys = credential(settings.public_key_env), credential(settings.key_env or "LANGFUSE_SECRET_KEY")
        return httpx.Client(base_url=url, auth=keys, timeout=60)
    url = _address(settings, "LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT") or "https://api.smith.langchain.com"
    headers = {"x-api-key": credential(settings.key_env or "LANGSMITH_API_KEY")}
    if settings.workspace_id or os.environ.get("LANGSMITH_WORKSPACE_ID"):
        headers["x-tenant-id"] = str(settings.workspace_id or credential("LANGSMITH_WORKSPACE_ID"))
    return httpx.Client(base_url=url.removesuffix("/v1").removesuffix("/api"), headers=headers, timeout=60)


def _address(settings: LiveSettings, *variables: str) -> str:
    url = str(settings.url or first(dict(os.environ), *variables) or "").strip().rstrip("/")
    if url and not re.fullmatch(r"https?://[\w.\[\]:-]+(?<!:)(?:/[!-~]*)?", url):
        raise Invalid(f"{' or '.join(variables)} must be an address such as https://traces.example.com")
    return url


class Langfuse:
    def __init__(self, api: TracingApi, settings: LiveSettings) -> None:
        self._api, self._settings = api, settings

    def spans_in(self, row: object) -> Iterator[Span]:
        return langfuse.spans_in(row)

    def rows(self, start: datetime, end: datetime, trace: str | None = None) -> Iterator[Any]:
        try:
            yield from self._observations(start, end, trace)
        except NotFound:
            yield from self._traces(start, end)

    def _observations(self, start: datetime, end: datetime, trace: str | None) -> Iterator[Any]:
        query = {
            "fields": _FIELDS,
            "fromStartTime": start.isoformat(),
            "toStartTime": end.isoformat(),
            "traceId": trace,
            "environment": self._settings.environments or None,
        }

        def ask(size: int, cursor: object) -> Any:
            return self._api.call(
                "api/public/v2/observations", params={**query, "limit": size, "cursor": cursor}
            )

        for page in self._api.pages(ask, lambda page: dig(page, "meta", "cursor")):
            yield from self._api.rows(page, "data")

    def _traces(self, start: datetime, end: datetime) -> Iterator[Any]:
        """List traces through the API before version 4. Spans cost a request each, and are fetched at need."""
        query = {"fromTimestamp": start.isoformat(), "toTimestamp": end.isoformat(), "limit": 50}
        for number in count(1):
            page = self._api.call("api/public/traces", params={**query, "page": number})
            for trace in (traces := objects(self._api.rows(page, "data"))):
                path = f"api/public/traces/{quote(as_name(trace.get('id')) or '', safe='')}"
                yield trace if request_in(trace.get("input")) else self._api.call(path)
            if not traces or dig(page, "meta", "totalPages") == number:
                return


class LangSmith:
    def __init__(self, api: TracingApi, settings: LiveSettings) -> None:
        self._api, self._settings = api, settings

    def spans_in(self, row: object) -> Iterator[Span]:
        return RunReader().spans_in(row)

    def rows(self, start: datetime, end: datetime, trace: str | None = None) -> Iterator[Any]:
        project = self._project
        try:
            while start < end:
                bound = min(end, start + _WIDEST_WINDOW)
                query = {"min_start_time": start.isoformat(), "max_start_time": bound.isoformat()}
                yield from self._runs(
                    {**query, "project_ids": [project], "trace_id": trace, "selects": _SELECTS}
                )
                start = bound
        except NotFound:
            yield from self._older_runs(
                {"session": [project], "start_time": start.isoformat(), "trace": trace}
            )

    def _runs(self, query: Json) -> Iterator[Any]:
        def ask(size: int, cursor: object) -> Any:
            return self._api.call("api/v2/runs/query", body={**query, "page_size": size, "cursor": cursor})

        for page in self._api.pages(ask, lambda page: page.get("next_cursor")):
            yield from self._api.rows(page, "items")

    def _older_runs(self, query: Json) -> Iterator[Any]:
        """List runs through the first version of the API, which is all that some installs have."""

        def ask(size: int, cursor: object) -> Any:
            return self._api.call("api/v1/runs/query", body={**query, "limit": size, "cursor": cursor})

        for page in self._api.pages(ask, lambda page: dig(page, "cursors", "next")):
            yield from self._api.rows(page, "runs")

    @cached_property
    def _project(self) -> str:
        name = self._settings.project
        for project in objects(self._api.call("api/v1/sessions", params={"name": name, "limit": 1})):
            if project.get("name") == name and (id := as_name(project.get("id"))):
                return id
        raise Invalid(f"LangSmith has no project named {name!r} for this key")
