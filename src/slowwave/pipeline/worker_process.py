"""The worker process for posted sessions. It consolidates them whenever the server asks."""

import threading
from contextlib import suppress

from slowwave.client import Client
from slowwave.errors import SlowwaveError
from slowwave.pipeline.job import consolidate
from slowwave.pipeline.pull import local_config
from slowwave.records.work import RunRequest
from slowwave.runtime.children import Parent
from slowwave.runtime.home import Home
from slowwave.runtime.logs import configure_logs
from slowwave.text.embedding import LocalEmbedder


def main() -> None:
    client = Client(home=Home(), start=False, patience=0)
    with suppress(SlowwaveError):  # The first run reports it.
        configure_logs(Home())
        _warm_up(client)
    Parent(lambda: consolidate(client, RunRequest(trigger="posted", posted_only=True)))
    threading.Event().wait()


def _warm_up(client: Client) -> None:
    if local_config(client).model.name:
        import litellm  # noqa: F401
    else:
        import slowwave.extract.builtin  # noqa: F401

        LocalEmbedder().embed(["ready"])


if __name__ == "__main__":
    main()
