"""The stages that follow the pull: claim, extract, check, reconcile and merge."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from slowwave.client import Client
from slowwave.extract.base import Checker, Extractor
from slowwave.records.extraction import Extraction, PendingSession, Questions
from slowwave.records.work import Answers, PageAnswers, PageQuestions, Settings, Submission

_BUILTIN_BATCH = 64
_SESSIONS_A_CALL = 4
_BATCHES_A_USER = 4
"""A batch may hold this many times its size in one user's sessions, whose statements then share calls."""
_CALLS_A_SESSION, _TOKENS_A_SESSION = 3, 4000
"""What a batch sets aside of a budget for each session, so that extraction leaves enough for the check and judge."""
_MOST_ROUNDS = 6


def make_extractor(settings: Settings) -> Extractor:
    """Return the model extractor if a model is named, and else the built-in one."""
    if settings.model.name:
        from slowwave.extract.model import ModelExtractor

        return ModelExtractor(settings)
    from slowwave.extract.builtin import BuiltinExtractor

    return BuiltinExtractor()


def batch_size(settings: Settings, extractor: Extractor) -> int:
    """Return how many sessions to claim at once, within what is left of the budget."""
    if not isinstance(extractor, Checker):
        return _BUILTIN_BATCH
    budget, spend = settings.budget, extractor.spend
    size = min(_SESSIONS_A_CALL * settings.model.concurrency, 250)
    if budget.max_calls is not None:
        size = min(size, (budget.max_calls - spend.calls) // _CALLS_A_SESSION)
    if budget.max_tokens is not None:
        size = min(
            size, (budget.max_tokens - spend.prompt_tokens - spend.completion_tokens) // _TOKENS_A_SESSION
        )
    return max(1, size)


class QuestionRounds:
    """Rounds of the server's questions and a model's answers. `send` hands in the answers so far."""

    def __init__(self, extractor: Extractor, send: Callable[[Answers | None], Questions]) -> None:
        self._extractor, self._send, self._rounds = extractor, send, 0
        self.answers = Answers(pin=extractor.pin) if isinstance(extractor, Checker) else None
        self.questions = send(self.answers)

    def answer(self) -> None:
        """Answer the open questions, which may raise others."""
        if self.questions and self.answers and isinstance(self._extractor, Checker):
            self.answers.given += self._extractor.answer(self.questions)
            self._rounds += 1
            self.answers.final = self._extractor.exhausted or self._rounds >= _MOST_ROUNDS
            self.questions = self._send(self.answers)

    @property
    def failures(self) -> list[str]:
        return [answer.failure for answer in self.answers.given if answer.failure] if self.answers else []

    def finish(self) -> None:
        while self.questions and self.answers and not self.answers.final:
            self.answer()


def answer_pages(extractor: Extractor, ask: Callable[[PageAnswers], PageQuestions]) -> list[str]:
    """Have the model answer the server's questions page by page, and return the causes of its failures."""
    failures: dict[str, None] = {}
    page = PageQuestions(next="")

    def send(after: str, answers: Answers | None) -> Questions:
        nonlocal page
        page = ask(PageAnswers(after=after, **dict(answers or ())))
        return page.questions

    while isinstance(extractor, Checker) and page.next is not None and not extractor.exhausted:
        rounds = QuestionRounds(extractor, partial(send, page.next))
        rounds.finish()
        failures |= dict.fromkeys(rounds.failures)
    return list(failures)


@dataclass(repr=False)
class Batch:
    """Leased sessions on their way through the stages. It holds text, so it has no repr to be logged."""

    lease: str
    sessions: list[PendingSession]
    extractions: list[Extraction] = field(default_factory=list)
    rounds: QuestionRounds | None = None


class Worker:
    """The stages of one run. Each calls the server over HTTP, through `client/work.py`."""

    def __init__(self, client: Client, extractor: Extractor, run: str, settings: Settings) -> None:
        self._work, self._extractor, self._run, self._settings = client.work, extractor, run, settings

    def claim(self) -> Batch | None:
        """Return the next batch. While other workers hold the only work left, wait: they may die."""
        limit = batch_size(self._settings, self._extractor)
        # A model is asked about the statements of a batch and those that are stored, so one user's batches queue.
        by_model = isinstance(self._extractor, Checker)
        per_user = limit * _BATCHES_A_USER if by_model else limit
        while (
            claim := self._work.claim(self._run, limit=limit, per_user=per_user, overlap=not by_model)
        ).busy:
            time.sleep(0.2)
        return Batch(claim.lease, claim.sessions) if claim.lease else None

    def extract(self, batch: Batch) -> None:
        """Find the candidates. What an earlier run extracted is finished first, and the rest claimed again."""
        batch.extractions = [pending.extraction for pending in batch.sessions if pending.extraction]
        if batch.extractions:
            batch.sessions = [pending for pending in batch.sessions if pending.extraction]
        else:
            batch.extractions = self._extractor.extract(batch.sessions)

    def submit(self, batch: Batch) -> None:
        """Have the server validate the candidates. It publishes them at once unless it has questions for a model."""
        batch.rounds = QuestionRounds(self._extractor, lambda answers: self._send(batch, answers))

    def check(self, batch: Batch) -> None:
        """Have the model confirm each statement from its cited lines."""
        if batch.rounds and batch.rounds.questions.checks:
            batch.rounds.answer()

    def reconcile(self, batch: Batch) -> None:
        """Have the model judge each statement beside its nearest memories. The server then publishes."""
        if batch.rounds:
            batch.rounds.finish()

    def merge(self) -> list[str]:
        """Have the model merge proposals that belong together, and return the causes of its failures."""
        return answer_pages(self._extractor, partial(self._work.consolidate_proposals, self._run))

    def _send(self, batch: Batch, answers: Answers | None) -> Questions:
        spend = self._extractor.spend
        submission = Submission(
            lease=batch.lease, extractions=batch.extractions, answers=answers, spend=spend
        )
        return self._work.submit(self._run, submission)
