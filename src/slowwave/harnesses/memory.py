"""The client for harnesses: recall before a turn, report after a session."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack, cast

from pydantic import Field
from pydantic_core import to_jsonable_python

from slowwave.client import ContextFields, Json, ServerApi
from slowwave.client.api import RecallFields, RecordFields, given
from slowwave.errors import Invalid, NotFound, SlowwaveError
from slowwave.exports.folder import Rendered
from slowwave.harnesses.confined import in_use
from slowwave.harnesses.deadline import DeadlineClient, is_outage
from slowwave.harnesses.spool import Spool
from slowwave.records.base import Record, now
from slowwave.records.candidate import Result
from slowwave.records.enums import LEFT_OUT
from slowwave.records.memory import Memory
from slowwave.records.scope import DEFAULT_TENANT, FIELDS
from slowwave.records.session import Session
from slowwave.records.work import Delivery
from slowwave.traces.formats.chat import read_session
from slowwave.traces.values import do_not_remember

STARTUP_SECONDS = 10

log = logging.getLogger("slowwave")

Reportable = Session | Mapping[str, Any] | Sequence[Any]


F = TypeVar("F", bound=ContextFields)


class Reporting(ContextFields, total=False):
    id: str
    """Report a conversation under one id as it grows, and only its new turns are taken."""


class Recall(Record):
    context: str = ""
    """The block to put in the prompt. It is also what `str` gives."""
    memories: list[Memory] = Field(default_factory=list)
    history: list[Json] = Field(default_factory=list)
    withheld: int = 0
    omitted: int = 0
    note: str | None = None

    def __str__(self) -> str:
        return self.context


class Slowwave:
    """Talks to the server at `url` with `key`, else at SLOWWAVE_URL with SLOWWAVE_KEY, else to the local one.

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
        startup = STARTUP_SECONDS if start else None
        self.client = DeadlineClient(url, key, tenant=tenant, timeout=timeout, startup=startup)
        self.enabled = enabled
        """When off, nothing is recalled, reported or suggested."""
        self._spool = Spool(Path(spool) if spool else self.client.spool, self.client.key)
        self._delivery: threading.Thread | None = None
        self._delivery_lock = threading.Lock()

    def recall(self, query: str = "", **asking: Unpack[RecallFields]) -> Recall:
        """Return the context for a turn. Without a query, the opening context of a session."""
        fields = self._resolved(asking)

        def recall(api: ServerApi) -> Json:
            self.client.follow_renames(fields.get("project"), fields.get("user"))
            return api.recall(query, **fields)

        return Recall.model_validate(self._read(recall, fields.get("agent")))

    def report(self, session: Reportable, **reporting: Unpack[Reporting]) -> bool:
        """Report chat messages, or a session object. Return whether the server has stored it."""
        if not self.enabled or (read := _read_session(session, given(**self._resolved(reporting)))) is None:
            return False
        if read.project == LEFT_OUT:
            return False
        read.tenant = read.tenant or self.client.tenant
        try:
            self.client.work.deliver(Delivery(sessions=[read], trigger=True))
        except SlowwaveError as error:
            if not is_outage(error):
                raise
            if self._spool.folder.is_relative_to(self.client.local.path):
                self.client.local.create()
            self._spool.add(read)
            log.warning("A session was spooled, to be delivered later: %s", error)
            return False
        self._deliver_meanwhile()
        return True

    def suggest(self, text: str, **where: Unpack[ContextFields]) -> Result:
        """Queue what a model wrote for review."""
        if not self.enabled:
            raise Invalid("Memory is switched off.")
        return Result.model_validate(self.client.remember(text, suggested=True, **self._resolved(where)))

    def record(self, text: str, **fields: Unpack[RecordFields]) -> Result:
        """Record an outcome or a fact, under a key with a `recorder` grant. It raises in an outage: send it again."""
        if not self.enabled:
            raise Invalid("Memory is switched off.")
        return Result.model_validate(self.client.record(text, **to_jsonable_python(self._resolved(fields))))

    def get(self, id: str, *, user: str | None = None, agent: str | None = None) -> Memory | None:
        """Return an active memory in full, with a skill's steps. With `user`, only their own or a shared one."""
        client = self.client
        tenant = client.tenant or (DEFAULT_TENANT if client.is_local_operator else None)
        with suppress(NotFound):
            if "id" in (answer := self._read(lambda api: api.memory(id), agent)):
                return in_use(Memory.model_validate(answer), tenant, user)
        return None

    def files(self, **where: Unpack[ContextFields]) -> dict[str, str]:
        """Return what applies there as the Markdown files of an export, by path."""
        fields = self._resolved(where)
        answer = self._read(lambda api: api.render_export(all_projects=False, **fields), fields.get("agent"))
        return Rendered.model_validate(answer).files

    async def arecall(self, query: str = "", **asking: Unpack[RecallFields]) -> Recall:
        return await asyncio.to_thread(self.recall, query, **asking)

    async def areport(self, session: Reportable, **reporting: Unpack[Reporting]) -> bool:
        return await asyncio.to_thread(self.report, session, **reporting)

    def flush(self) -> int:
        """Deliver spooled sessions now, as any request that succeeds does. Return how many still wait."""
        self._spool.deliver(self.client.without_deadline)
        return len(self._spool.waiting())

    def close(self) -> None:
        if self._delivery:
            self._delivery.join()
        self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, call: Callable[[ServerApi], Json], agent: str | None) -> Json:
        """Make a read as `agent`. In an outage, return only a note."""
        if not self.enabled:
            return {"note": "Memory is switched off."}
        try:
            answer = call(self.client.as_agent(agent))
        except SlowwaveError as error:
            if not is_outage(error):
                raise
            log.warning("The turn goes on without memory: %s", error)
            return {"note": str(error)}
        self._deliver_meanwhile()
        return answer

    def _deliver_meanwhile(self) -> None:
        """Empty the spool in a thread. It is no daemon, so that a program which runs for one turn finishes it."""
        with self._delivery_lock:
            if not (self._delivery and self._delivery.is_alive()) and self._spool.waiting():
                self._delivery = threading.Thread(target=self.flush, name="slowwave-spool", daemon=False)
                self._delivery.start()

    def _resolved(self, fields: F) -> F:
        resolved = copy(fields)
        resolved["project"] = self.client.project(cast(ContextFields, fields).get("project"))
        return resolved


def _read_session(reported: Reportable, fields: Json) -> Session | None:
    """Return the session, or None if it is not to be remembered. With no time of its own, it ends now."""
    if unknown := fields.keys() - {"id", *FIELDS}:
        raise Invalid(f"`{min(unknown)}` is no field of a session's context.")
    if isinstance(reported, Session):
        session = (
            None if do_not_remember([reported.metadata]) else Session.model_validate(dict(reported) | fields)
        )
    else:
        record = dict(reported) if isinstance(reported, Mapping) else {"messages": list(reported)}
        session = read_session(to_jsonable_python(record | fields, serialize_unknown=True))
    if session:
        session.ended_at = session.ended_at or now()
    return session
