"""What an agent should not wait for: starting the server, reporting a transcript and emptying the spool."""

import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from slowwave.errors import SlowwaveError
from slowwave.harnesses.conversation import is_left_out
from slowwave.runtime.home import Home
from slowwave.runtime.launch import ensure_server

if TYPE_CHECKING:
    from slowwave.records.session import Session

log = logging.getLogger(__name__)


def run(
    *,
    wake: str | None = None,
    tenant: str | None = None,
    transcript: str | None = None,
    user: str | None = None,
    project: str | None = None,
) -> None:
    if wake:
        ensure_server(Home())
    from slowwave.harnesses.memory import Slowwave

    with Slowwave(tenant=tenant, timeout=60, start=not wake) as memory:
        for session in _sessions(Path(transcript), memory.client.aliases(), project) if transcript else ():
            if not is_left_out(Home(), session.id):
                memory.report(session, user=user)
        memory.flush()
        if wake:
            memory.recall("Load the embedder before the first prompt needs it.", budget=0)


def _sessions(path: Path, aliases: dict[str, str], project: str | None) -> Iterator["Session"]:
    from slowwave.records.session import Problem
    from slowwave.traces import files

    for file in files.walk(path):
        for found in [file] if isinstance(file, Problem) else files.read(file, aliases):
            if isinstance(found, Problem):
                log.warning("A transcript was not read in full: %s", found.message)
                continue
            # A worktree can be removed as its session ends, and only the hook saw whose it was.
            if not found.project or (os.path.isabs(found.project) and not os.path.exists(found.project)):  # noqa: PTH110, PTH117
                found.project = project or found.project
            yield found


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    try:
        run(**dict(option.split("=", 1) for option in sys.argv[1:]))
    except SlowwaveError as error:
        sys.exit(str(error))
