"""For the OpenAI Agents SDK: a session that reports what is said, and a hook that adds what is recalled."""

from collections.abc import Awaitable, Callable, Iterable
from secrets import token_hex
from typing import Any, Unpack

from agents import TResponseInputItem
from agents.memory import Session, SessionABC
from agents.run import CallModelData, ModelInputData

from slowwave.client import ContextFields
from slowwave.client.api import RecallFields
from slowwave.harnesses.memory import Slowwave
from slowwave.records.base import now
from slowwave.records.session import Author
from slowwave.traces.builder import SessionBuilder

NAME = "openai-agents"


class ReportingSession(SessionABC):
    """Wraps the session that keeps the conversation. Slowwave gets each item once, when it is added."""

    def __init__(self, session: Session, memory: Slowwave, **where: Unpack[ContextFields]) -> None:
        self.session_id, self.session_settings = session.session_id, session.session_settings
        self._session, self._memory, self._where = session, memory, where

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        return await self._session.get_items(limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await self._session.add_items(items)
        if (builder := _builder(items)).turns:
            await self._memory.areport(builder.session(NAME, id=self.session_id), **self._where)

    async def pop_item(self) -> TResponseInputItem | None:
        return await self._session.pop_item()

    async def clear_session(self) -> None:
        await self._session.clear_session()


def recall_hook(
    memory: Slowwave, **asking: Unpack[RecallFields]
) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """Return a `call_model_input_filter` that adds recalled context to the instructions, not the session."""

    async def hook(call: CallModelData[Any]) -> ModelInputData:
        data = call.model_data
        said = (turn.text for turn in reversed(_builder(data.input).turns) if turn.author is Author.HUMAN)
        recalled = await memory.arecall(next(said, ""), **asking)
        instructions = "\n\n".join(filter(None, (data.instructions, recalled.context)))
        return ModelInputData(input=data.input, instructions=instructions or None)

    return hook


def _builder(items: Iterable[TResponseInputItem]) -> SessionBuilder:
    builder, at = SessionBuilder(), now()
    for item in items:
        builder.add_message(token_hex(8), dict(item), at)
    return builder
