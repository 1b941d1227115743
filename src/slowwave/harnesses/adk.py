"""A memory service for Google's Agent Development Kit. The app's name is the agent."""

import asyncio
from collections.abc import Mapping, Sequence
from secrets import token_hex
from typing import Unpack

from google.adk.events import Event
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai.types import Content, Part
from pydantic_core import to_jsonable_python

from slowwave.client import ContextFields
from slowwave.harnesses.memory import Slowwave
from slowwave.harnesses.notes import suggest_lines
from slowwave.traces.formats.adk import read_session


class SlowwaveMemoryService(BaseMemoryService):
    def __init__(self, memory: Slowwave, **where: Unpack[ContextFields]) -> None:
        self._memory, self._where = memory, where

    async def add_session_to_memory(self, session: Session) -> None:
        record = to_jsonable_python(session, exclude_none=True, bytes_mode="base64", serialize_unknown=True)
        if read := read_session(record):
            await self._memory.areport(read, **self._of(session.app_name, session.user_id))

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        id, state = session_id or token_hex(8), dict(custom_metadata or {})
        await self.add_session_to_memory(
            Session(id=id, app_name=app_name, user_id=user_id, events=list(events), state=state)
        )

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Queue each entry as a proposal."""
        for entry in memories:
            text = "\n".join(part.text for part in entry.content.parts or () if part.text)
            await asyncio.to_thread(suggest_lines, self._memory, text, self._of(app_name, user_id))

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        """Return the context block as one entry, which keeps to its budget and is recognised if it comes back."""
        recalled = await self._memory.arecall(query, **self._of(app_name, user_id))
        entry = MemoryEntry(content=Content(parts=[Part(text=recalled.context)]))
        return SearchMemoryResponse(memories=[entry] if recalled.context else [])

    def _of(self, app_name: str, user_id: str) -> ContextFields:
        return {"agent": app_name, **self._where, "user": user_id}
