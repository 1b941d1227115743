"""Finds the approved lessons about a command that has just failed."""

import re
from pathlib import PurePath
from typing import Annotated

from pydantic import Field, StringConstraints

from slowwave.records.access import Caller, Right
from slowwave.records.base import Record, Strict, now
from slowwave.records.enums import LEFT_OUT
from slowwave.records.memory import Kind, Memory
from slowwave.records.scope import Context, Scope
from slowwave.records.session import Author
from slowwave.rules.access import may, require
from slowwave.rules.timeline import is_current
from slowwave.search.block import build_block
from slowwave.service.server import Server
from slowwave.service.tombstones import is_paused

_BUDGET, _MOST = 300, 2
_WORD = re.compile(r"\w[\w.+-]*\w|\w")
_PREFIX = re.compile(r"\s*\(?(?:(?:\w+=\S*|sudo|env|time|timeout \S+)\s+)*")
_ERROR_WORDS = 2
"""How many of the error's words a lesson must share when it names only the program."""


class FailedCommand(Context, Strict):
    command: Annotated[str, StringConstraints(max_length=4000)]
    error: Annotated[str, StringConstraints(max_length=4000)] = ""
    known: list[str] = Field(default_factory=list, max_length=10_000)
    """Lessons to leave out, each as ID@VERSION."""


class Lessons(Record):
    context: str = ""
    given: list[str] = Field(default_factory=list)
    """What the block holds, each as ID@VERSION."""


def recall_lessons(server: Server, caller: Caller, failed: FailedCommand) -> Lessons:
    """Return a context block with the approved procedures that name a failed command, or were learned from it."""
    fields = failed.model_dump(include=set(Context.model_fields))
    fields["user"], fields["agent"] = failed.user or caller.user, caller.agent or failed.agent
    fields["project"] = server.config.projects.get(failed.project or "", failed.project)
    context = Scope(tenant=caller.tenant, **fields)
    with server.read(caller, "recall") as uow:
        require(caller, Right.RECALL, context)
        if context.project == LEFT_OUT or is_paused(uow, uow.ids.partition_of(context)):
            return Lessons()
        usable = (
            memory
            for memory in uow.memories.core(context)
            if memory.kind is Kind.PROCEDURE
            and is_current(memory, now())
            and may(caller, Right.RECALL, memory)
        )
        scored = sorted(((_bearing(memory, failed), memory) for memory in usable), key=lambda pair: -pair[0])
        best = [m for score, m in scored[:_MOST] if score and f"{m.id}@{m.version}" not in failed.known]
        block = build_block([], best, (), None, _BUDGET)
        uow.note(context.tenant, *(memory.id for memory in block.memories))
    return Lessons(context=block.context, given=[f"{m.id}@{m.version}" for m in block.memories])


def _bearing(memory: Memory, failed: FailedCommand) -> int:
    """Count the words that a procedure shares with a failure. It is 0 unless it is about the same command."""
    calls = (piece.quote for piece in memory.evidence if piece.author is Author.TOOL)
    words = _WORD.findall(" ".join([memory.text, *calls]).lower())
    error = {word for word in _WORD.findall(failed.error.lower()) if len(word) > 4}.intersection(words)
    for head in _heads(failed.command):
        if f" {' '.join(head)} " in f" {' '.join(words)} " or (
            head[0] in words and len(error) >= _ERROR_WORDS
        ):
            return len(error.union(_WORD.findall(failed.command.lower())).intersection(words))
    return 0


def _heads(command: str) -> list[list[str]]:
    """Return the program of each part of a shell command, with its subcommand if it seems to have one."""
    heads = []
    for part in re.split(r"&&|\|\||[;\n]", command.lower()):
        program, *rest = _PREFIX.sub("", part, count=1).split() or [""]
        if (name := _WORD.findall(PurePath(program).name)) and name != ["cd"]:
            heads.append(name + [word for word in rest[:1] if re.fullmatch(r"[a-z][a-z-]*[a-z]", word)])
    return heads
