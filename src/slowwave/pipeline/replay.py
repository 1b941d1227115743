"""The model's part of a replay: read the stored sessions again, and judge the pairs that this raises."""

from collections.abc import Callable

from slowwave.client import Client
from slowwave.extract.base import Extractor, Judge
from slowwave.pipeline.job import OVER_BUDGET
from slowwave.pipeline.worker import batch_size, make_extractor
from slowwave.records.base import Record
from slowwave.records.extraction import Pair, Spend
from slowwave.records.work import Backlog, Ending, RunRequest, Settings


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
    """Goes on where a pending replay with the same pin stopped. Its spend is recorded as a run's."""
    reader = make_extractor(settings.model, settings.budget)
    run = client.post("/runs", RunRequest(trigger="replay", pin=reader.pin))["id"]
    read, failures, after = 0, [], ""
    try:
        while not reader.exhausted:
            query = {"pin": reader.pin, "user": user, "after": after, "limit": batch_size(settings.model)}
            page = Backlog.model_validate(client.get("/replay/backlog", **query))
            if page.next is None:
                break
            extractions = reader.extract(page.sessions)
            found = [extraction.model_dump(mode="json") for extraction in extractions]
            client.post("/replay/findings", {"pin": reader.pin, "extractions": found})
            failures += [extraction.failure for extraction in extractions if extraction.failure]
            read, after = read + sum(each.end > each.start for each in extractions), page.next
            advance(read)
        _judge(client, reader)
    finally:
        ending = Ending(spend=reader.spend, stopped=OVER_BUDGET if reader.exhausted else None)
        client.post(f"/runs/{run}/finish", ending)
    return Reread(read=read, failures=failures, model=ending.spend, stopped=ending.stopped)


def _judge(client: Client, reader: Extractor) -> None:
    after: str | None = ""
    while isinstance(reader, Judge) and after is not None and not reader.exhausted:
        page = client.get("/replay/pairs", after=after)
        pairs, after = [Pair.model_validate(pair) for pair in page["pairs"]], page["next"]
        verdicts = reader.judge(pairs) if pairs else {}
        judged = [
            {"id": p.id, "shelf": p.shelf, "verdict": verdicts[p.id]} for p in pairs if verdicts.get(p.id)
        ]
        if judged:
            client.post("/replay/findings", {"pin": reader.pin, "verdicts": judged})
