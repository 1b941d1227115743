"""Lists every format. The first to recognise a file reads it."""

import os
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from slowwave.errors import Invalid
from slowwave.traces.base import Format
from slowwave.traces.formats import (
    adk,
    chat,
    chatgpt,
    claude_ai,
    claude_code,
    cline,
    codex,
    copilot_cli,
    cursor,
    gemini_cli,
    langfuse,
    langgraph,
    langsmith,
    open_webui,
    openai_agents,
    opencode,
    otel,
    pi,
    specstory,
)

ENTRY_POINT_GROUP = "slowwave.formats"

_BUILT_IN: list[Format] = [
    *(claude_code.FORMAT, codex.FORMAT, gemini_cli.FORMAT, copilot_cli.FORMAT, cline.FORMAT, pi.FORMAT),
    *(cursor.FORMAT, opencode.EXPORT, chatgpt.FORMAT, claude_ai.FORMAT, open_webui.FORMAT, adk.FORMAT),
    *(chat.FORMAT, langsmith.FORMAT, langfuse.FORMAT, otel.FORMAT, cursor.TEXT, specstory.FORMAT),
    *(openai_agents.FORMAT, langgraph.FORMAT, adk.DATABASE, opencode.FORMAT, pi.DATABASE),
]


@cache
def formats() -> list[Format]:
    """Return the formats that installed packages add, and then the built-in ones."""
    added = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            added.append(entry.load())
        except Exception as error:
            raise Invalid(
                f"the format {entry.value} cannot be loaded ({error}); mend or remove its package"
            ) from error
        if not isinstance(added[-1], Format):
            raise Invalid(f"{entry.value} is not a TextFormat, DocumentFormat or DatabaseFormat")
    return [*added, *_BUILT_IN]


def is_personal(name: str) -> bool:
    """Return whether a format is one person's own files, whose sessions default to the login name."""
    return any(format.personal for format in formats() if format.name == name)


def default_paths() -> list[tuple[str, Path]]:
    """Return each format's name with each folder or file where its tool keeps sessions on this machine."""
    found = []
    for format in formats():
        for pattern in format.folders:
            path = Path(os.path.expandvars(pattern)).expanduser()
            matches = Path(path.anchor).glob(str(path.relative_to(path.anchor))) if path.is_absolute() else []
            found += [(format.name, match) for match in sorted(matches)]
    return list(dict.fromkeys(found))
