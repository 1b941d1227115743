"""The worker that an owner keeps for posted sessions. Each line on stdin asks for one run."""

import logging
import os
import signal
import sys
from contextlib import suppress

from slowwave.client import Client
from slowwave.errors import SlowwaveError
from slowwave.pipeline.job import consolidate
from slowwave.pipeline.pull import local_config
from slowwave.records.work import RunRequest
from slowwave.runtime.home import Home
from slowwave.text.embedding import LocalEmbedder

log = logging.getLogger(__name__)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The owner gets Ctrl-C too, and ends this process.
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # What a library prints must not pass for a reply.
    client = Client(home=Home(), start=False, patience=0)
    with suppress(SlowwaveError):  # The first run reports it.
        _warm_up(client)
    for _ in sys.stdin:
        try:
            consolidate(client, RunRequest(trigger="posted", posted_only=True))
        except SlowwaveError as error:
            log.warning("Posted sessions wait: %s", error)
        with suppress(BrokenPipeError):
            replies.write(b"\n")


def _warm_up(client: Client) -> None:
    if local_config(client).model.name:
        import litellm  # noqa: F401
    else:
        import slowwave.extract.builtin  # noqa: F401

        LocalEmbedder().embed(["ready"])


if __name__ == "__main__":
    main()
