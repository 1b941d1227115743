"""One traced call, as every tracing format has it."""

import json
import sys
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from slowwave.records.session import Author
from slowwave.traces.messages import MessagePart, ToolCall, read_message, text_of
from slowwave.traces.payloads import reply_in, request_in
from slowwave.traces.values import Json, clipped, decoded, leaves

Message = list[MessagePart]


class SpanKind(Enum):
    MODEL = auto()
    TOOL = auto()
    AUXILIARY = auto()
    """Retrieval, embedding, parsing or grading, whose input nobody typed."""
    STEP = auto()


_KINDS = {
    **dict.fromkeys(("llm", "generation", "chat", "text_completion", "generate_content"), SpanKind.MODEL),
    **dict.fromkeys(("tool", "execute_tool"), SpanKind.TOOL),
    **dict.fromkeys(("retriever", "retrieval", "reranker", "embedding", "embeddings"), SpanKind.AUXILIARY),
    **dict.fromkeys(("parser", "prompt", "evaluator", "guardrail", "event"), SpanKind.AUXILIARY),
}


def kind_of(name: object) -> SpanKind:
    return _KINDS.get(str(name).lower(), SpanKind.STEP)


@dataclass(slots=True)
class Span:
    id: str
    trace: str
    parent: str | None
    kind: SpanKind
    start: datetime | None
    name: str | None = None
    session: str | None = None
    user: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    private: bool = False
    """Marked do-not-remember."""
    request: list[Message] = field(default_factory=list)
    reply: list[Message] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    values: tuple[str, ...] = ()
    """The text in an input that holds no messages, or in a tool's arguments."""

    def __post_init__(self) -> None:
        self.metadata = {sys.intern(key): sys.intern(value) for key, value in self.metadata.items()}

    def take_input(self, value: object) -> None:
        if self.kind in (SpanKind.MODEL, SpanKind.STEP):
            self.request = self._read(request_in(value)) or self.request
        if not self.request and self.kind in (SpanKind.TOOL, SpanKind.STEP):
            self.values = strings_in(value) or self.values

    def take_output(self, value: object) -> None:
        if self.kind is SpanKind.TOOL and value is not None:
            result = decoded(value)
            result = result.get("output", result) if isinstance(result, dict) else result
            self.reply = [[MessagePart(Author.TOOL, clipped(text_of(result)), self.name)]]
        elif self.kind is SpanKind.MODEL or (self.kind is SpanKind.STEP and not self.parent):
            self.reply = self._read(reply_in(value)) or self.reply

    def _read(self, messages: list[Json]) -> list[Message]:
        """Every call repeats the history, so equal texts share their memory."""
        read = [read_message(message) for message in messages]
        self.calls += [
            call._replace(arguments=_shared(call.arguments)) for _, calls in read for call in calls
        ]
        return [[part._replace(text=sys.intern(part.text)) for part in parts] for parts, _ in read if parts]


def _shared(arguments: object) -> str:
    return sys.intern(arguments if isinstance(arguments, str) else json.dumps(arguments or {}))


def strings_in(value: object) -> tuple[str, ...]:
    texts = (text.strip() for _, text in leaves(decoded(value)) if isinstance(text, str))
    return tuple(sys.intern(text) for text in texts if text)
