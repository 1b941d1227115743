"""Hands in the candidates of a user's own extractor, and has the configured model check and judge them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from slowwave.client import Client, Json
from slowwave.errors import Denied, Unavailable
from slowwave.extract.base import Extractor
from slowwave.extract.batching import grouped
from slowwave.pipeline.extractors import Extractors
from slowwave.pipeline.job import heartbeat
from slowwave.pipeline.own_sessions import RULE, only_user
from slowwave.pipeline.worker import QuestionRounds
from slowwave.records.candidate import Candidate
from slowwave.records.extraction import ModelSettings, Questions
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import Answers, Ending, RunRequest, Settings

_AT_ONCE = 250


def propose(client: Client, candidates: Sequence[Any]) -> Iterator[Json]:
    """Yield each candidate's result, in order. Each is checked by its own tenant's model."""
    settings = Settings(model=ModelSettings())
    with suppress(Denied):  # Only a key that may run the pipeline can vouch for a check.
        settings = client.work.settings()

    def checked_for(number: int) -> str | None:
        tenant = client.tenant or DEFAULT_TENANT
        with suppress(ValidationError):  # The server reports it.
            tenant = Candidate.model_validate(candidates[number]).tenant or tenant
        return tenant if settings.of(tenant).model.name else None

    results: dict[int, Json] = {}
    next_result = 0
    for numbers in grouped(range(len(candidates)), checked_for):
        own = _results(client, settings, checked_for(numbers[0]), [candidates[number] for number in numbers])
        for number, result in zip(numbers, own, strict=True):
            results[number] = result
            while next_result in results:
                yield results.pop(next_result)
                next_result += 1


def _results(client: Client, settings: Settings, tenant: str | None, candidates: list[Any]) -> Iterator[Json]:
    """Yield the results of candidates that one tenant's model checks, or none. A model's spend is a run's."""
    batches = [candidates[start : start + _AT_ONCE] for start in range(0, len(candidates), _AT_ONCE)]
    if tenant is None:
        for batch in batches:
            yield from client.propose(batch)["results"]
        return
    extractors, user = Extractors(client, settings), only_user(client, settings.of(tenant).model)
    run = client.work.start_run(RunRequest(trigger="propose", pin=extractors.pin(tenant), user=user))
    extractors.run = run.id
    try:
        with heartbeat(client, run.id):
            for batch in batches:
                yield from propose_checked(client, extractors.of(tenant), batch, run.partition)
    finally:
        client.work.finish_run(run.id, Ending(spend=extractors.spend))


def propose_checked(
    client: Client, checker: Extractor, batch: Sequence[Any], partition: str | None = None
) -> list[Json]:
    """Return the results of one batch. With `partition`, the model may read only that user's words."""
    results: list[Json] = []

    def send(answers: Answers | None) -> Questions:
        decided, questions = client.work.propose(batch, answers)
        results.extend(decided)
        if partition and any(
            each.audience != partition for each in (*questions.checks, *questions.comparisons)
        ):
            raise Denied(
                f"{RULE}. Candidates from other users' sessions need another model in slowwave.toml."
            )
        return questions

    rounds = QuestionRounds(checker, send)
    rounds.finish()
    if not results:
        cause = next(iter(rounds.failures), "the budget is spent")
        raise Unavailable(f"The candidates were not checked: {cause}. Propose them again later.")
    return results
