"""One traced call, as every tracing format has it."""

import json
import sys
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from slowwave.records.session import Author
from slowwave.traces.messages import MessagePart, ToolCall, normalised, read_message, text_of
from slowwave.traces.payloads import reply_in, request_in
from slowwave.traces.tools import marked_failed, reports_failure
from slowwave.traces.values import Json, as_object, clipped, decoded, leaves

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
    """The tool calls in its request, which are history."""
    new_calls: list[ToolCall] = field(default_factory=list)
    """The tool calls in its reply."""
    values: tuple[str, ...] = ()
    """The text in an input that holds no messages, or in a tool's arguments."""
    arguments: str | None = None
    call_id: str | None = None
    """The id that the model gave to the call which this tool span ran."""
    error: str | None = None
    """Its error message, which may be empty. None unless it failed."""
    ended: bool = True

    def __post_init__(self) -> None:
        self.metadata = {sys.intern(key): sys.intern(value) for key, value in self.metadata.items()}

    @property
    def is_root(self) -> bool:
        return self.parent in (None, trace_span_id(self.trace))

    def take_input(self, value: object) -> None:
        if self.kind in (SpanKind.MODEL, SpanKind.STEP):
            self.request = _read(request_in(value), self.calls) or self.request
        if not self.request and self.kind in (SpanKind.TOOL, SpanKind.STEP):
            self.values = strings_in(value) or self.values
        if self.kind is SpanKind.TOOL and value:
            self.arguments = _shared(value)

    def take_output(self, value: object) -> None:
        if self.kind is SpanKind.TOOL and value is not None:
            whole = decoded(value)
            result = whole.get("output", whole) if isinstance(whole, dict) else whole
            failed = marked_failed(as_object(whole)) or reports_failure(normalised(result) or result)
            self.reply = [[MessagePart(Author.TOOL, clipped(text_of(result)), self.name, failed=failed)]]
        elif self.kind is SpanKind.MODEL or (self.kind is SpanKind.STEP and not self.parent):
            self.reply = _read(reply_in(value), self.new_calls) or self.reply

    def result(self) -> MessagePart:
        """Return a tool span's call and result. With no output, the text is its error message."""
        part = self.reply[0][0] if self.reply else MessagePart(Author.TOOL, self.error or "", self.name)
        return part._replace(arguments=self.arguments, failed=part.failed or self.error is not None)


def trace_span_id(trace: str) -> str:
    """Return the id of the span that stands for a whole trace, in formats that record one."""
    return f"trace-{trace}"


def _read(messages: list[Json], calls: list[ToolCall]) -> list[Message]:
    """Read messages, and append their tool calls to `calls`. Spans repeat history, so texts are interned."""
    read = []
    for parts, own in map(read_message, messages):
        calls += [call._replace(arguments=_shared(call.arguments)) for call in own]
        if parts:
            read.append([part._replace(text=sys.intern(part.text)) for part in parts])
    return read


def _shared(arguments: object) -> str:
    return sys.intern(arguments if isinstance(arguments, str) else json.dumps(arguments or {}))


def strings_in(value: object) -> tuple[str, ...]:
    texts = (text.strip() for _, text in leaves(decoded(value)) if isinstance(text, str))
    return tuple(sys.intern(text) for text in texts if text)
