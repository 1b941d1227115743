"""The model's part of a replay: read the stored sessions again, and answer the questions that this raises."""

from collections.abc import Callable

from slowwave.client import Client
from slowwave.errors import Denied
from slowwave.extract.base import Checker
from slowwave.pipeline.job import OVER_BUDGET
from slowwave.pipeline.own_sessions import RULE, only_user
from slowwave.pipeline.worker import answer_pages, batch_size, make_extractor
from slowwave.records.base import Record
from slowwave.records.extraction import Spend
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import Ending, RunRequest, Settings


class Reread(Record):
    read: int = 0
    failures: list[str]
    model: Spend
    stopped: str | None


def replay(
    client: Client,
    settings: Settings,
    user: str | None = None,
    advance: Callable[[int], None] = lambda read: None,
) -> Reread:
    """Read the stored sessions again, from where a replay with the same pin stopped. Its spend is a run's."""
    if own := only_user(client, settings.model):
        if user not in (None, own) or client.tenant not in (None, DEFAULT_TENANT):
            raise Denied(f"{RULE}: those of user {own!r} in the default tenant.")
        user = own
    reader = make_extractor(settings)
    run = client.work.start_run(RunRequest(trigger="replay", pin=reader.pin)).id
    read, failures, after = 0, [], ""
    try:
        while not reader.exhausted:
            page = client.work.replay_backlog(reader.pin, user, after, batch_size(settings, reader))
            if page.next is None:
                break
            extractions = reader.extract(page.sessions)
            client.work.save_replay_findings(reader.pin, extractions, checked=isinstance(reader, Checker))
            failures += [extraction.failure for extraction in extractions if extraction.failure]
            read, after = read + sum(each.end > each.start for each in extractions), page.next
            advance(read)
        failures += answer_pages(reader, client.work.replay_questions)
    finally:
        ending = Ending(spend=reader.spend, stopped=OVER_BUDGET if reader.exhausted else None)
        client.work.finish_run(run, ending)
    return Reread(read=read, failures=failures, model=ending.spend, stopped=ending.stopped)
