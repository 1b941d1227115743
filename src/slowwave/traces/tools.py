"""Describes a tool call: its arguments on one line, and whether its result reports a failure."""

import json
import re
import shlex

from slowwave.text.redaction import redact
from slowwave.traces import limits
from slowwave.traces.values import Json, as_object, as_text, clipped, decoded, first, safe

_COMMANDS = ("command", "cmd", "commands")
_PATHS = ("file_path", "filePath", "notebook_path", "target_file", "path", "filename", "file")
_FILE_BODY = re.compile(r"(?i)(?:old|new)_?\w+|(?:file_?)?(?:contents?|text)|(?:code_)?edits?|diff|patch")
_PATCHED_FILE = re.compile(r"^\*\*\* ((?:Add|Update|Delete) File: .+)", re.M)
_SHELL_FLAGS = ("-c", "-lc", "-Command")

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
    return _shortened(_telling(decoded(arguments)), limits.ARGUMENTS) or None


def marked_failed(record: Json) -> bool | None:
    """Return what a record's own fields say about failure, or None if they say nothing."""
    if isinstance(flag := first(record, "is_error", "isError"), bool):
        return flag
    fields = as_object(record.get("metadata")) | as_object(record.get("outcome")) | record
    if isinstance(code := first(fields, "exit_code", "exitCode", "returncode"), int):
        return code != 0
    status = as_text(record.get("status")).lower()
    if record.get("error") or record.get("success") is False or status in _FAILED_STATUSES:
        return True
    return None


def reports_failure(result: object) -> bool:
    """Tell from a result alone whether its call failed: by its fields, its exit code or its first words."""
    result = decoded(result)
    if isinstance(result, list):
        return bool(result) and reports_failure(result[0])
    if isinstance(result, dict):
        marked = marked_failed(result)
        return reports_failure(first(result, "text", "json", "result")) if marked is None else marked
    text = as_text(result).lstrip()
    if code := _EXIT_CODE.match(text):
        return code[1] != "0"
    return bool(_ERROR.match(text))


def _telling(arguments: object) -> str:
    """Pick a shell call's command, a patch's files, or the named values without file bodies."""
    if isinstance(arguments, str):
        patched = _PATCHED_FILE.findall(arguments) if "*** Begin Patch" in arguments[:200] else []
        return "; ".join(patched) or arguments
    if not isinstance(arguments, dict):
        return _json(arguments) if arguments else ""
    if first(arguments, *_PATHS):
        arguments = {key: value for key, value in arguments.items() if not _FILE_BODY.fullmatch(str(key))}
    elif command := _command(arguments):
        return _telling(command)
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    if len(given) == 1 and (alone := as_text(first(given, "input", "patch", "code"))):
        return _telling(alone)
    room = max(limits.ARGUMENTS // max(len(given), 1), limits.ARGUMENT)
    return " ".join(_shortened(f"{key}={_plain(value)}", room) for key, value in given.items())


def _command(arguments: Json) -> str:
    command = first(arguments, *_COMMANDS)
    if not isinstance(command, list):
        return as_text(command)
    words = [str(word) for word in command]
    if "commands" in arguments:
        return "; ".join(words)
    return words[2] if len(words) == 3 and words[1] in _SHELL_FLAGS else shlex.join(words)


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
    marker = line.rfind("[REDACTED:", 0, length + len("[REDACTED:"))
    splits_marker = marker >= 0 and line.find("]", marker) >= length - 1
    return line[: min(marker, length - 1) if splits_marker else length - 1] + "…"
