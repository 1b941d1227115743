"""Hands in the candidates of a user's own extractor, and has the configured model check and judge them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from slowwave.client import Client, Json
from slowwave.errors import Denied, Unavailable
from slowwave.extract.base import Extractor
from slowwave.pipeline.job import OVER_BUDGET
from slowwave.pipeline.own_sessions import RULE, only_user
from slowwave.pipeline.worker import QuestionRounds, make_extractor
from slowwave.records.extraction import Questions
from slowwave.records.work import Answers, Ending, RunRequest

_AT_ONCE = 250


def propose(client: Client, candidates: Sequence[Any]) -> Iterator[Json]:
    """Yield each candidate's result, in order. A model's spend is recorded as a run's."""
    batches = [candidates[start : start + _AT_ONCE] for start in range(0, len(candidates), _AT_ONCE)]
    settings = None
    with suppress(Denied):  # Only a key that may run the pipeline can vouch for a check.
        settings = client.work.settings()
    if settings is None or not settings.model.name:
        for batch in batches:
            yield from client.propose(batch)["results"]
        return
    checker, user = make_extractor(settings), only_user(client, settings.model)
    run = client.work.start_run(RunRequest(trigger="propose", pin=checker.pin, user=user))
    try:
        for batch in batches:
            yield from propose_checked(client, checker, batch, run.partition)
    finally:
        client.work.finish_run(run.id, Ending(spend=checker.spend))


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
        cause = next(iter(rounds.failures), None)
        raise Unavailable(
            f"The candidates were not checked: {cause}. Propose them again." if cause else OVER_BUDGET
        )
    return results
