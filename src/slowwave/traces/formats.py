"""Every format. The first to recognise a file reads it."""

from slowwave.traces import chat, claude_code, codex
from slowwave.traces.base import DatabaseFormat, TextFormat

FORMATS: list[TextFormat | DatabaseFormat] = [
    claude_code.FORMAT,
    codex.FORMAT,
    chat.FORMAT,
]
