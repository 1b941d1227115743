"""The client for harnesses: recall before a turn, report after a session."""

import asyncio
import logging
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from pydantic import Field
from pydantic_core import to_jsonable_python

from slowwave.client import Json, segment
from slowwave.errors import Invalid, NotFound, SlowwaveError
from slowwave.exports.folder import Rendered
from slowwave.harnesses.confined import in_use
from slowwave.harnesses.deadline import Line, is_outage
from slowwave.harnesses.spool import Spool
from slowwave.records.base import Record, now
from slowwave.records.candidate import Result
from slowwave.records.memory import Memory
from slowwave.records.scope import DEFAULT_TENANT, FIELDS
from slowwave.records.session import Session
from slowwave.records.work import Delivery
from slowwave.traces.formats.chat import read_session
from slowwave.traces.values import do_not_remember

STARTUP_SECONDS = 10

log = logging.getLogger("slowwave")

Reportable = Session | Mapping[str, Any] | Sequence[Any]


class Where(TypedDict, total=False):
    user: str | None
    project: str | None
    """A project's name, or the absolute path of a folder in it."""
    case: str | None
    agent: str | None
    team: str | None
    workspace: str | None


class Asking(Where, total=False):
    budget: int
    as_of: str
    history: bool
    episodes: bool
    runtime: str


class Reporting(Where, total=False):
    id: str
    """Report a conversation under one id as it grows, and only its new turns are taken."""


class Recall(Record):
    context: str = ""
    """The block to put in the prompt. It is also what `str` gives."""
    memories: list[Memory] = Field(default_factory=list)
    history: list[Json] = Field(default_factory=list)
    withheld: int = 0
    note: str | None = None

    def __str__(self) -> str:
        return self.context


class Slowwave:
    """Talks to the owner at `url` with `key`, else at SLOWWAVE_URL with SLOWWAVE_KEY, else to the local one.

    An outage never fails a turn: reads come back empty after at most `timeout` seconds, and sessions are
    spooled. A refusal, such as of a wrong key, raises a `SlowwaveError`. Threads and tasks can share a client.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        tenant: str | None = None,
        timeout: float = 2,
        spool: Path | str | None = None,
        start: bool = True,
        enabled: bool = True,
    ) -> None:
        self.line = Line(url, key, tenant=tenant, timeout=timeout, startup=STARTUP_SECONDS if start else None)
        self.enabled = enabled
        """When off, nothing is recalled, reported or suggested."""
        self._spool = Spool(Path(spool) if spool else self.line.spool)
        self._delivery: threading.Thread | None = None
        self._delivery_lock = threading.Lock()

    def recall(self, query: str = "", **asking: Unpack[Asking]) -> Recall:
        """The context for a turn. Without a query, the opening context of a session."""
        return Recall.model_validate(self._read("/recall", {"query": query, **self._resolved(asking)}))

    def report(self, session: Reportable, **reporting: Unpack[Reporting]) -> bool:
        """Takes chat messages, or a session object. True when the owner has stored it."""
        if not self.enabled or (read := _read_session(session, self._resolved(reporting))) is None:
            return False
        read.tenant = read.tenant or self.line.client.tenant
        try:
            self.line.request("POST", "/intake", Delivery(sessions=[read], trigger=True))
        except SlowwaveError as error:
            if not is_outage(error):
                raise
            if self._spool.folder.is_relative_to(self.line.home.path):
                self.line.home.create()
            self._spool.add(read)
            log.warning("A session was spooled, to be delivered later: %s", error)
            return False
        self._deliver_meanwhile()
        return True

    def suggest(self, text: str, **where: Unpack[Where]) -> Result:
        """Queues what a model wrote for review."""
        if not self.enabled:
            raise Invalid("Memory is switched off.")
        note = {**self._resolved(where), "text": text, "suggested": True}
        return Result.model_validate(self.line.request("POST", "/memories", note))

    def get(self, id: str, *, user: str | None = None) -> Memory | None:
        """An active memory in full, with a skill's steps. With `user`, only their own or a shared one."""
        client = self.line.client
        tenant = client.tenant or (DEFAULT_TENANT if client.is_local_operator else None)
        with suppress(NotFound):
            if "id" in (answer := self._read(f"/memories/{segment(id)}")):
                return in_use(Memory.model_validate(answer), tenant, user)
        return None

    def files(self, **where: Unpack[Where]) -> dict[str, str]:
        """What applies there as the Markdown files of an export, by path."""
        selection = {**self._resolved(where), "all_projects": False}
        return Rendered.model_validate(self._read("/exports/render", selection)).files

    async def arecall(self, query: str = "", **asking: Unpack[Asking]) -> Recall:
        return await asyncio.to_thread(self.recall, query, **asking)

    async def areport(self, session: Reportable, **reporting: Unpack[Reporting]) -> bool:
        return await asyncio.to_thread(self.report, session, **reporting)

    def flush(self) -> int:
        """Delivers spooled sessions now, as any request that succeeds does. Returns how many still wait."""
        self._spool.deliver(self.line.client)
        return len(self._spool.waiting())

    def close(self) -> None:
        if self._delivery:
            self._delivery.join()
        self.line.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, path: str, request: Json | None = None) -> Json:
        if not self.enabled:
            return {"note": "Memory is switched off."}
        try:
            answer = self.line.request("GET" if request is None else "POST", path, request)
        except SlowwaveError as error:
            if not is_outage(error):
                raise
            log.warning("The turn goes on without memory: %s", error)
            return {"note": str(error)}
        self._deliver_meanwhile()
        return answer

    def _deliver_meanwhile(self) -> None:
        """The thread is no daemon, so that a program which runs for one turn still empties its spool."""
        with self._delivery_lock:
            if not (self._delivery and self._delivery.is_alive()) and self._spool.waiting():
                self._delivery = threading.Thread(target=self.flush, name="slowwave-spool", daemon=False)
                self._delivery.start()

    def _resolved(self, fields: Mapping[str, Any]) -> Json:
        resolved = {**fields, "project": self.line.project(fields.get("project"))}
        return {name: value for name, value in resolved.items() if value is not None}


def _read_session(given: Reportable, fields: Json) -> Session | None:
    """None when it is not to be remembered. With no time of its own it ended now, however late it arrives."""
    if unknown := fields.keys() - {"id", *FIELDS}:
        raise Invalid(f"`{min(unknown)}` is no field of a session's context.")
    if isinstance(given, Session):
        session = None if do_not_remember([given.metadata]) else Session.model_validate(dict(given) | fields)
    else:
        record = dict(given) if isinstance(given, Mapping) else {"messages": list(given)}
        session = read_session(to_jsonable_python(record | fields, serialize_unknown=True))
    if session:
        session.ended_at = session.ended_at or now()
    return session
