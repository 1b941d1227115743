"""Operations that run a stage of the pipeline on the server's machine."""

from slowwave.client import Client
from slowwave.pipeline.pull import Pulled, pull_sources
from slowwave.records.access import Caller, Right
from slowwave.records.base import Record
from slowwave.records.work import State
from slowwave.rules.access import require
from slowwave.service.server import Server


class Started(Record):
    sessions: int


def pull(server: Server, caller: Caller) -> Pulled:
    """Read the configured sources, for a worker on another machine."""
    with server.read(caller, "pull"):
        require(caller, Right.WORK)
    with Client(home=server.home) as client:
        return pull_sources(client)


def run_now(server: Server, caller: Caller) -> Started:
    """Read the configured sources, and have the server's own worker consolidate what waits or failed in the tenant."""
    require(caller, Right.OPERATE)
    if server.checked_config().sources:
        pull(server, caller)
    with server.write(caller, "run.request") as uow:
        count, due = uow.sessions.of_tenant(caller.tenant, State.WAITING, State.FAILED, limit=2**31)
        for progress in due:
            progress.state, progress.posted = State.WAITING, True
            uow.sessions.save(progress)
    server.on_post()
    return Started(sessions=count)
