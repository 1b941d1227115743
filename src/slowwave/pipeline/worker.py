"""The stages that follow the pull: claim, extract, submit and reconcile."""

import time
from dataclasses import dataclass, field

from slowwave.client import Client
from slowwave.extract.base import Extractor, Judge
from slowwave.records.extraction import Budget, Extraction, ModelSettings, Pair, Unread, Verdicts
from slowwave.records.work import Claim, Questions, Submission

_BUILTIN_BATCH = 64
_SESSIONS_A_CALL = 4


def make_extractor(model: ModelSettings, budget: Budget) -> Extractor:
    if model.name:
        from slowwave.extract.model import ModelExtractor

        return ModelExtractor(model, budget)
    from slowwave.extract.builtin import BuiltinExtractor

    return BuiltinExtractor()


def batch_size(model: ModelSettings) -> int:
    return min(_SESSIONS_A_CALL * model.concurrency, 1000) if model.name else _BUILTIN_BATCH


@dataclass(repr=False)
class Batch:
    """Leased sessions on their way through the stages. It holds text, so it has no repr to be logged."""

    lease: str
    sessions: list[Unread]
    extractions: list[Extraction] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)


class Worker:
    def __init__(self, client: Client, extractor: Extractor, run: str, model: ModelSettings) -> None:
        self._client, self._extractor, self._path = client, extractor, f"/runs/{run}"
        self._limit = batch_size(model)

    def claim(self) -> Batch | None:
        """The next batch. While other workers hold the only work left, this waits: they may die."""
        # A model is asked only about the pairs within a batch and with what is stored, so its batches queue.
        options = {"limit": self._limit, "overlap": not isinstance(self._extractor, Judge)}
        while (claim := Claim.model_validate(self._client.post(f"{self._path}/claim", **options))).busy:
            time.sleep(0.2)
        return Batch(claim.lease, claim.sessions) if claim.lease else None

    def extract(self, batch: Batch) -> None:
        batch.extractions = self._extractor.extract(batch.sessions)

    def submit(self, batch: Batch) -> None:
        """The owner validates the candidates, and publishes them unless it needs verdicts first."""
        batch.pairs = self._send(batch, None).pairs

    def reconcile(self, batch: Batch) -> None:
        if batch.pairs and isinstance(self._extractor, Judge):
            self._send(batch, self._extractor.judge(batch.pairs))

    def _send(self, batch: Batch, verdicts: Verdicts | None) -> Questions:
        submission = Submission(
            lease=batch.lease,
            extractions=batch.extractions,
            model_judges=isinstance(self._extractor, Judge),
            verdicts=verdicts,
            spend=self._extractor.spend,
        )
        return Questions.model_validate(self._client.post(f"{self._path}/submit", submission))
