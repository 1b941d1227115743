"""Operations that run a stage of the pipeline on the server's machine."""

from slowwave.client import Client
from slowwave.pipeline.pull import Pulled, pull_sources
from slowwave.records.access import Caller, Right
from slowwave.rules.access import require
from slowwave.service.server import Server


def pull(server: Server, caller: Caller) -> Pulled:
    """Read the configured sources, for a worker on another machine."""
    with server.read(caller, "pull"):
        require(caller, Right.WORK)
    with Client(home=server.home) as client:
        return pull_sources(client)
