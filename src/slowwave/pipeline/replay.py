"""The model's part of a replay: read the stored sessions again, and answer the questions that this raises."""

from collections.abc import Callable

from slowwave.client import Client
from slowwave.errors import Denied
from slowwave.extract.base import Checker
from slowwave.pipeline.extractors import Extractors, require_prices
from slowwave.pipeline.job import heartbeat
from slowwave.pipeline.own_sessions import RULE, only_user
from slowwave.pipeline.worker import affordable, answer_pages, batch_size
from slowwave.records.base import Record
from slowwave.records.extraction import Spend
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import Ending, RunRequest, Settings
from slowwave.rules.budget import left_of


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
    """Read the stored sessions again, from where a replay with the same pin stopped. Its spend is a run's.

    `settings` are those of the client's tenant.
    """
    if own := only_user(client, settings.model):
        if user not in (None, own) or client.tenant not in (None, DEFAULT_TENANT):
            raise Denied(f"{RULE}: those of user {own!r} in the default tenant.")
        user = own
    tenant, extractors = client.tenant or DEFAULT_TENANT, Extractors(client, settings)
    require_prices(settings)
    run = extractors.run = client.work.start_run(RunRequest(trigger="replay", pin=extractors.pin())).id
    reader, budget = extractors.of(tenant), settings.budget.within(settings.daily)
    read, failures, after = 0, [], ""
    try:
        with heartbeat(client, run):
            while not reader.exhausted:
                size = int(max(1, min(batch_size(settings.model), affordable(left_of(budget, reader.spend)))))
                page = client.work.replay_backlog(reader.pin, user, after, size)
                if page.next is None:
                    break
                extractions = reader.extract(page.sessions)
                client.work.save_replay_findings(reader.pin, extractions, checked=isinstance(reader, Checker))
                failures += [extraction.failure for extraction in extractions if extraction.failure]
                read, after = read + sum(each.end > each.start for each in extractions), page.next
                advance(read)
            failures += answer_pages(reader, client.work.replay_questions)
    finally:
        ending = Ending(spend=reader.spend, stopped=extractors.stopped(reader.exhausted))
        client.work.finish_run(run, ending)
    return Reread(read=read, failures=failures, model=ending.spend, stopped=ending.stopped)
