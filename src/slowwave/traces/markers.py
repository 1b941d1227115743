"""Finds what a program wrote in the user's slot. A marker only ever lowers trust."""

import re
from collections.abc import Iterator

from slowwave.records.session import BLOCK_TAG, Author

_ELEMENT = re.compile(
    rf"<(/?)({BLOCK_TAG}|system[-_](?:reminder|message|notification|instructions?)|ide_\w{{1,40}}"
    r"|(?:local-command|command|bash)-[a-z]{1,12}|[\w-]{1,30}[-_](?:notification|context|instructions|hook)"
    r"|(?:teammate|agent|cross-session)-message|user-memory-input|persisted-output|scheduled-task|channel"
    r"|user_shell_command|user_action|skill|turn_aborted|recommended_plugins|hook_prompt|heartbeat"
    r"|environment_details|past_conversations|pasted[-_]content|tool_(?:response|result|output)"
    r"|function_results?)(?:\s[^<>]{0,500})?>",
    re.I,
)
_OUTPUT = re.compile(
    r"<(?:returncode|output|observation|tool_response|tool_result|function_results?)>"
    r"|(?:Observation|OBSERVATION|EXECUTION RESULT(?: of \[\w+\])?|Tool (?:output|result|response)):"
    r"|exitcode: \d|\[\w+(?: for '[^\n]{0,300}')?\] Result:"
)
_GENERATED = re.compile(
    r"\[Request interrupted by user|This session is being continued from|Implement the following plan:"
    r"|PLEASE IMPLEMENT THIS PLAN:|Caveat: The messages below|\w{1,30} hook (?:feedback|blocking error)"
    r"|Base directory for this skill:|Unknown (?:skill|slash command):"
    r"|# AGENTS\.md instructions|Another language model started to solve"
    r"|Your task is to create a detailed summary|Here is a summary of the conversation"
    r"|For context:\s*(?:$|\[[^\]\n]{1,80}\] |below is a transcript)|For context, here is the conversation"
    r"|Now proceed and carry out this plan|__REDACTED__$"
)
_TEMPLATES = [
    re.compile(pattern, re.S)
    for pattern in (
        r"(?:# (?:Context from my IDE setup|Files mentioned by the user|In app browser|Selected text))"
        r"(?:.*\n## My request(?: for Codex)?:(?P<typed>.*))?",
        r"New task:\n(?P<typed>.*)",
        r"(?i:(?=(?:[^\n]*+\n){0,8}?[ \t#]*+(?:context|documents|sources|context information is below)[:.])"
        r".*\n[ \t#]*+(?:question|query|user question):(?P<typed>[^\n]*))",
    )
]


def split_user_text(text: str) -> list[tuple[Author, str]]:
    """Split text in the user's slot into parts, each with who wrote it."""
    if is_output(text):
        return [(Author.TOOL, text)]
    if _GENERATED.match(text.lstrip()):
        return [(Author.INJECTED, text)]
    parts, at = [], 0
    for start, end in _elements(text):
        parts += [*_unwrapped(text[at:start].strip()), (Author.INJECTED, text[start:end])]
        at = end
    parts += _unwrapped(text[at:].strip() if at else text)
    return [part for part in parts if part[1].strip()]


def is_output(text: str) -> bool:
    """Return whether an agent with no native tool calls put a command's output here."""
    return bool(_OUTPUT.match(text.lstrip()))


def _unwrapped(text: str) -> Iterator[tuple[Author, str]]:
    bare = text.strip()
    if _GENERATED.match(bare):
        yield Author.INJECTED, text
    elif match := next(filter(None, (template.match(bare) for template in _TEMPLATES)), None):
        start, end = match.span("typed") if match["typed"] else (0, 0)
        yield Author.INJECTED, bare[:start]
        yield Author.HUMAN, bare[start:end].strip()
        yield Author.INJECTED, bare[end:]
    else:
        yield Author.HUMAN, text


def _elements(text: str) -> list[tuple[int, int]]:
    """Find the outermost injected elements. A stray closing tag extends the last, so none closes early."""
    spans: list[tuple[int, int]] = []
    name, start, depth = "", 0, 0
    closing = {tag[2].lower(): tag.start() for tag in _ELEMENT.finditer(text) if tag[1]}
    for tag in _ELEMENT.finditer(text):
        if depth:
            if tag[2].lower() == name:
                depth += -1 if tag[1] else 1
            if not depth:
                spans.append((start, tag.end()))
        elif tag[1]:
            spans.append((spans.pop()[0] if spans else 0, tag.end()))
        elif not tag[0].endswith("/>") and (closing.get(tag[2].lower(), 0) > tag.start() or _opens(tag)):
            name, start, depth = tag[2].lower(), tag.start(), 1
    return [*spans, (start, len(text))] if depth else spans


def _opens(tag: re.Match[str]) -> bool:
    """Return whether a tag that is never closed starts an element, and is not a word in a sentence."""
    return tag[2].lower() == BLOCK_TAG or tag.start() == 0 or tag.string[tag.start() - 1] == "\n"
