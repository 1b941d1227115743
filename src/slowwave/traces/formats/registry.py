"""Every format. The first to recognise a file reads it."""

from slowwave.traces.base import DatabaseFormat, TextFormat
from slowwave.traces.formats import (
    adk,
    chat,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    langfuse,
    langgraph,
    langsmith,
    openai_agents,
    otel,
)

FORMATS: list[TextFormat | DatabaseFormat] = [
    claude_code.FORMAT,
    codex.FORMAT,
    chatgpt.FORMAT,
    claude_ai.FORMAT,
    adk.FORMAT,
    chat.FORMAT,
    langsmith.FORMAT,
    langfuse.FORMAT,
    otel.FORMAT,
    openai_agents.FORMAT,
    langgraph.FORMAT,
]
