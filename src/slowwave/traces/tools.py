"""Describes a tool call: its arguments on one line, and whether its result reports a failure."""

import ast
import json
import re
import shlex
from contextlib import suppress

from slowwave.text.redaction import MARKER, redact
from slowwave.traces import limits
from slowwave.traces.values import Json, as_name, as_object, as_text, clipped, decoded, first, safe

_COMMANDS = ("command", "cmd", "commands")
_PATHS = ("file_path", "filePath", "notebook_path", "target_file", "path", "filename", "file")
_FILE_BODY = re.compile(
    r"(?i)(?:old|new)_?(?:str|string|text|source|content)"
    r"|(?:file_?)?(?:contents?|text)|(?:code_)?edits?|diff|patch"
)
_PATCHED_FILE = re.compile(r"^\*\*\* ((?:Add|Update|Delete) File: .+)", re.M)
_WRAPPER = re.compile(r"\S*sh -l?c|\S*(?:pwsh|powershell)\S* -Command|apply_patch")

_FAILED_STATUSES = ("error", "failed", "failure", "declined", "denied", "rejected")
_EXIT_CODE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Command): .*\n){0,3}"
    r"(?:<returncode>|exit ?code:? |Process exited with code )(-?\d+)",
    re.I,
)
_ERROR = re.compile(
    r"(?:Observation:\s*)?(?:<tool_use_error>|Traceback \(most recent|An error occurred"
    r"|(?:Error|ERROR|error)\b(?![-_./]\w)|\w*(?:Error|Exception)[:(]"
    r"|(?:Tool execution|The tool call) was (?:not approved|denied|rejected)|User rejected the tool call)"
)


def arguments_line(arguments: object) -> str | None:
    """Return the telling arguments on one short line. Secrets are redacted before anything is cut."""
    return _shortened(_telling(arguments), limits.ARGUMENTS) or None


def marked_failed(record: Json) -> bool | None:
    """Return what a record's own fields say about failure, or None if they say nothing."""
    if isinstance(flag := first(record, "is_error", "isError"), bool):
        return flag
    fields = as_object(record.get("metadata")) | as_object(record.get("outcome")) | record
    if code := as_name(first(fields, "exit_code", "exitCode", "returncode")):
        return code != "0"
    status = as_text(record.get("status")).lower()
    if record.get("error") or record.get("success") is False or status in _FAILED_STATUSES:
        return True
    return None


def reports_failure(result: object) -> bool:
    """Tell from a result alone whether its call failed: by its fields, its exit code or its first words."""
    while isinstance(result := decoded(result), list | dict):
        if isinstance(result, list):
            result = result[0] if result else None
        elif (marked := marked_failed(result)) is not None:
            return marked
        else:
            result = first(result, "text", "content", "json", "result")
    text = as_text(result).lstrip()
    if code := _EXIT_CODE.match(text):
        return code[1] != "0"
    return bool(_ERROR.match(text))


def _telling(arguments: object, depth: int = 0) -> str:
    """Pick a shell call's command, a patch's files, or the named values without file bodies."""
    arguments = _parsed(arguments)
    if isinstance(arguments, str):
        return _patched_files(arguments) or arguments
    if not isinstance(arguments, dict):
        return _json(arguments) if arguments else ""
    given = {key: value for key, value in arguments.items() if value not in (None, "", [], {})}
    if first(given, *_PATHS):
        given = {key: value for key, value in given.items() if not _FILE_BODY.fullmatch(str(key))}
    elif command := _command(given):
        return _patched_files(command) or command
    if len(given) == 1 and depth < 3 and (wrapped := first(given, "input", "kwargs", "patch", "code")):
        return _telling(wrapped, depth + 1)
    room = max(limits.ARGUMENTS // max(len(given), 1), limits.ARGUMENT)
    return " ".join(_shortened(f"{key}={_plain(value)}", room) for key, value in given.items())


def _parsed(arguments: object) -> object:
    """Decode JSON, or a printed Python dictionary, which is how LangChain logs a tool's input."""
    if isinstance(arguments, str) and arguments.startswith("{'") and len(arguments) <= limits.CLIP:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return ast.literal_eval(arguments)
    return decoded(arguments)


def _patched_files(text: str) -> str:
    return "; ".join(_PATCHED_FILE.findall(text)) if "*** Begin Patch" in text[:200] else ""


def _command(arguments: Json) -> str:
    command = first(arguments, *_COMMANDS)
    if not isinstance(command, list):
        return as_text(command)
    words = [str(word) for word in command]
    if "commands" in arguments:
        return "; ".join(words)
    return words[-1] if _WRAPPER.fullmatch(" ".join(words[:-1])) else shlex.join(words)


def _plain(value: object) -> str:
    if not isinstance(value, str):
        return _json(value)
    return f'"{value}"' if len(value.split(maxsplit=1)) > 1 else value


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True, separators=(",", ":"))


def _shortened(text: str, length: int) -> str:
    line = " ".join(redact(safe(clipped(text))).split())
    if len(line) <= length:
        return line
    end = length - 1
    split_markers = (
        marker.start() for marker in MARKER.finditer(line) if marker.start() < end < marker.end()
    )
    return line[: next(split_markers, end)] + "…"
