"""What a hook knows of the conversation that it runs in."""

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from slowwave.client import Json
from slowwave.runtime.home import Home

_KEPT_SECONDS = 30 * 86_400
_TAIL_BYTES = 1 << 20


class Conversation:
    """The memories that an agent's context already holds, each as ID@VERSION. A sub-agent has a context of its own."""

    def __init__(self, home: Home, event: Json) -> None:
        self._home, id = home, event.get("session_id")
        self._path = home.conversations / _hashed(f"{id}/{event.get('agent_id')}") if id else None

    def known(self, purpose: str = "") -> list[str]:
        with suppress(OSError):
            if self._path:
                lines = (line.partition(" ") for line in self._path.read_text().splitlines())
                return [memory for memory, _, given_for in lines if purpose in ("", given_for)]
        return []

    def add(self, memories: list[str], purpose: str = "") -> None:
        if self._path and memories:
            with _private(self._home, self._path).open("a") as file:
                file.writelines(f"{memory} {purpose}\n" for memory in memories)

    def reset(self) -> None:
        """Start afresh, and drop the notes on conversations that ended long ago."""
        for path in self._home.conversations.glob("*"):
            with suppress(FileNotFoundError):
                if path == self._path or time.time() - path.stat().st_mtime > _KEPT_SECONDS:
                    path.unlink()


def leave_out(home: Home, session: str) -> None:
    """Mark a session, so that no source reads its transcript later."""
    _private(home, home.left_out / _hashed(session))


def is_left_out(home: Home, session: str) -> bool:
    """Return whether a session, or the one that started this sub-agent, was marked."""
    return (home.left_out / _hashed(session.partition("/agent-")[0])).exists()


def is_typed(tool: str, event: Json) -> bool:
    """Return whether a person typed this prompt, and no script or other agent. In doubt, they did not."""
    if event.get("agent_id"):
        return False
    if tool == "claude-code":
        by_script = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "sdk").startswith("sdk")
        return not by_script and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        Path(event["transcript_path"]).open("rb") as file,
    ):
        header = json.loads(file.readline())["payload"]
        return header["source"] in ("cli", "vscode") and not header["originator"].startswith(
            ("codex_exec", "codex_sdk")
        )
    return False


def error_of(event: Json) -> str | None:
    """Return the output of a command that failed, or None if it did not."""
    if "error" in event:
        return None if event.get("is_interrupt") else str(event["error"])
    # Codex's event has no exit status, but its transcript has.
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        Path(event["transcript_path"]).open("rb") as file,
    ):
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        for line in reversed(file.readlines()):
            if b'"exit_code"' in line and json.dumps(event["tool_use_id"]).encode() in line:
                payload = json.loads(line)["payload"]
                return str(event["tool_response"]) if payload.get("item", payload)["exit_code"] else None
    return None


def _hashed(id: str) -> str:
    return sha256(id.encode(errors="replace")).hexdigest()[:24]


def _private(home: Home, path: Path) -> Path:
    home.create()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(mode=0o600)
    return path
