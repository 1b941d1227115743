"""A LangGraph store. Reads give published memory, and a write is a proposal."""

import asyncio
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchItem, SearchOp

from slowwave.client import ContextFields
from slowwave.errors import Invalid
from slowwave.harnesses.memory import Slowwave
from slowwave.harnesses.notes import cannot_delete, suggest_lines
from slowwave.records.base import now
from slowwave.records.memory import Memory

Namespace = tuple[str, ...]

FILES = "files"
"""Under this first label the items are Markdown files, which is what Deep Agents keeps in a store."""
_TOKENS_AN_ITEM = 200
_TEXT_FIELDS = ("content", "text", "memory", "data")


def user_and_project(namespace: Namespace) -> ContextFields:
    if len(namespace) not in (2, 3) or namespace[0] not in ("memories", FILES):
        raise Invalid('A namespace is ("memories", user) or ("files", user), with an optional project.')
    return {"user": namespace[1], "project": next(iter(namespace[2:]), None)}


class SlowwaveStore(BaseStore):
    """`where` turns a namespace into the user and other context that it stands for."""

    def __init__(
        self, memory: Slowwave, where: Callable[[Namespace], ContextFields] = user_and_project
    ) -> None:
        self._memory, self._where = memory, where

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        match op:
            case SearchOp():
                return self._search(op)
            case GetOp():
                return self._get(op.namespace, op.key)
            case PutOp():
                self._put(op)
                return None
        raise Invalid("Namespaces cannot be listed, because that would name the users.")

    def _search(self, op: SearchOp) -> list[SearchItem]:
        namespace, wanted, end = op.namespace_prefix, op.filter or {}, op.offset + op.limit
        if any(isinstance(value, dict) for value in wanted.values()):
            raise Invalid("A filter can only ask for equal values.")
        if namespace[:1] == (FILES,):
            items = list(self._files(namespace).values())
        else:
            budget = min(200_000, max(4000, end * _TOKENS_AN_ITEM))
            recalled = self._memory.recall(op.query or "", budget=budget, **self._where(namespace))
            items = [_item(namespace, memory) for memory in recalled.memories]
        return [item for item in items if wanted.items() <= item.value.items()][op.offset : end]

    def _get(self, namespace: Namespace, key: str) -> SearchItem | None:
        if namespace[:1] == (FILES,):
            return self._files(namespace).get(key)
        where = self._where(namespace)
        memory = self._memory.get(key, user=where.get("user"), agent=where.get("agent"))
        return _item(namespace, memory) if memory else None

    def _put(self, op: PutOp) -> None:
        if op.value is None:
            raise cannot_delete()
        file = self._files(op.namespace).get(op.key) if op.namespace[:1] == (FILES,) else None
        before = file.value["content"] if file else ""
        suggest_lines(self._memory, _text(op.value), self._where(op.namespace), before=before)

    def _files(self, namespace: Namespace) -> dict[str, SearchItem]:
        at = now()
        fields = {"encoding": "utf-8", "created_at": at.isoformat(), "modified_at": at.isoformat()}
        return {
            f"/{path}": SearchItem(namespace, f"/{path}", {"content": text, **fields}, at, at)
            for path, text in self._memory.files(**self._where(namespace)).items()
        }


def _item(namespace: Namespace, memory: Memory) -> SearchItem:
    value = {"content": memory.text, "kind": memory.kind.value}
    return SearchItem(
        namespace, memory.id, value, memory.recorded_at, memory.confirmed_at or memory.recorded_at
    )


def _text(value: Mapping[str, Any]) -> str:
    text = next((value[field] for field in _TEXT_FIELDS if field in value), value)
    if isinstance(text, list):
        return "\n".join(map(str, text))
    return text if isinstance(text, str) else json.dumps(text, ensure_ascii=False, default=str)
