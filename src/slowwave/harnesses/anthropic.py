"""Anthropic's memory tool over a virtual /memories. Nothing touches the disk, and a write is a proposal."""

import asyncio
from pathlib import PurePosixPath
from typing import Literal, Unpack

from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool, ToolError
from anthropic.types.beta import BetaMemoryTool20250818Param
from pydantic import ValidationError

from slowwave.client import ContextFields
from slowwave.errors import Invalid, NotFound, SlowwaveError
from slowwave.harnesses.memory import Slowwave
from slowwave.harnesses.notes import cannot_delete, suggest_lines
from slowwave.records.base import Record, explain

ROOT = PurePosixPath("/memories")
MAX_VIEW = 16_000
"""In characters."""


class _Command(Record):
    command: Literal["view", "create", "str_replace", "insert", "delete", "rename"]
    path: str = str(ROOT)
    view_range: tuple[int, int] | None = None
    file_text: str = ""
    insert_text: str = ""
    old_str: str = ""
    new_str: str = ""


class MemoryTool(BetaBuiltinFunctionTool):
    """Pass it to `tool_runner`, or give `call` the input of each `memory` tool use."""

    def __init__(self, memory: Slowwave, **where: Unpack[ContextFields]) -> None:
        self._memory, self._where = memory, where

    def to_dict(self) -> BetaMemoryTool20250818Param:
        return {"type": "memory_20250818", "name": "memory"}

    def call(self, input: object) -> str:
        try:
            return self._run(_Command.model_validate(input))
        except ValidationError as error:
            raise ToolError(explain(error.errors())) from None
        except SlowwaveError as error:
            raise ToolError(str(error)) from None

    def _run(self, command: _Command) -> str:
        if command.command in ("delete", "rename"):
            raise cannot_delete()
        path = _confined(command.path)
        files = {ROOT / name: text for name, text in self._memory.files(**self._where).items()}
        if command.command == "view":
            return _view(files, path, command.view_range)
        before = files.get(path, "")
        if not suggest_lines(self._memory, _written(command, before), self._where, before=before):
            return "There is nothing new in this text."
        return "Proposed. It appears in /memories once a person has approved it, so do not write it again."


class AsyncMemoryTool(BetaAsyncBuiltinFunctionTool):
    def __init__(self, memory: Slowwave, **where: Unpack[ContextFields]) -> None:
        self._tool = MemoryTool(memory, **where)

    def to_dict(self) -> BetaMemoryTool20250818Param:
        return self._tool.to_dict()

    async def call(self, input: object) -> str:
        return await asyncio.to_thread(self._tool.call, input)


def _confined(given: str) -> PurePosixPath:
    path = PurePosixPath(given)
    if not path.is_relative_to(ROOT) or ".." in path.parts or {"\\", "%", "\0"} & set(given):
        raise Invalid(f"A path must lie inside {ROOT}.")
    return path


def _written(command: _Command, before: str) -> str:
    if command.command == "create":
        return command.file_text
    if command.command == "insert":
        return f"{before}\n{command.insert_text}"
    if not command.old_str or before.count(command.old_str) != 1:
        raise Invalid("`old_str` must occur exactly once in the file.")
    return before.replace(command.old_str, command.new_str)


def _view(files: dict[PurePosixPath, str], path: PurePosixPath, span: tuple[int, int] | None) -> str:
    if path in files:
        lines = [f"{number:6}\t{line}" for number, line in enumerate(files[path].splitlines(), 1)]
    else:
        lines = [f"{len(text)}\t{name}" for name, text in files.items() if name.is_relative_to(path)]
    if not lines and path != ROOT:
        raise NotFound(f"There is no such path. View {ROOT} for a list.")
    first, last = span or (1, -1)
    if first < 1 or (last != -1 and last < first):
        raise Invalid("`view_range` is the first and last line, from 1. A last line of -1 is the end.")
    return _capped(lines[first - 1 : None if last == -1 else last], first) or "There is nothing here."


def _capped(lines: list[str], first: int) -> str:
    text = "\n".join(lines)
    if len(text) <= MAX_VIEW:
        return text
    shown = text[:MAX_VIEW].rpartition("\n")[0] or text[:MAX_VIEW]
    following = first + shown.count("\n") + 1
    return f"{shown}\n(Cut short. Use view_range from line {following} for more.)"
