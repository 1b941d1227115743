"""The stages that follow the pull: claim, extract, check, reconcile and merge."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from math import inf

from slowwave.client import Client
from slowwave.errors import ModelUnusable
from slowwave.extract.agent_cli import sole_user
from slowwave.extract.base import Checker, Extractor
from slowwave.extract.batching import grouped
from slowwave.pipeline.extractors import Extractors, require_prices
from slowwave.records.extraction import Answer, Extraction, ModelSettings, PendingSession, Questions
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import (
    Answers,
    ClaimRequest,
    DueTenant,
    PageAnswers,
    PageQuestions,
    Release,
    Settings,
    Submission,
)
from slowwave.rules.budget import left_of

LANES = 2
"""Batches in flight for one extractor: one is extracted while the server publishes the other."""
_BATCHES_AN_ENDPOINT = 8
"""Batches in flight for the tenants that share a model. Each model has its own, so a slow one holds up no other."""
_BUILTIN_BATCH = 64
_SESSIONS_A_CALL = 4
_BATCHES_A_USER = 4
"""A batch may hold this many times its size in one user's sessions, whose statements then share calls."""
_A_SESSION = {"max_calls": 3, "max_tokens": 4000, "max_cost": 0.005}
"""What a batch sets aside of a budget for each session, so that extraction leaves enough for the check and judge."""
_MOST_ROUNDS = 6
_BUSY_SECONDS, _POLL_SECONDS = 0.2, 1


def batch_size(model: ModelSettings) -> int:
    """Return how many sessions to read at once, where no budget is near."""
    return min(_SESSIONS_A_CALL * model.concurrency, 250) if model.name else _BUILTIN_BATCH


def affordable(left: Mapping[str, float]) -> float:
    """Return how many sessions what is left of a budget can be expected to pay for."""
    return min((amount // _A_SESSION[name] for name, amount in left.items()), default=inf)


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


@dataclass(repr=False, eq=False)
class Batch:
    """Leased sessions on their way through the stages. It holds text, so it has no repr to be logged."""

    lease: str
    sessions: list[PendingSession]
    extractor: Extractor
    tenant: str | None
    """Whose model reads them. With None they may be of several tenants, which have no model to keep apart."""
    left: dict[str, float]
    """What the daily cap left to that tenant when they were claimed."""
    extractions: list[Extraction] = field(default_factory=list)
    rounds: QuestionRounds | None = None


class Worker:
    """The stages of one run. Each calls the server over HTTP, through `client/work.py`.

    `reload` fetches the settings again, when the server's have changed.
    """

    def __init__(self, client: Client, extractors: Extractors, reload: Callable[[], Settings]) -> None:
        self._client, self._work, self._extractors, self._reload = client, client.work, extractors, reload
        self._run = extractors.run
        self._open: list[Batch] = []
        self._changed = threading.Event()
        self.error: BaseException | None = None
        """What ended a batch. No more are claimed then."""
        self.refused: dict[str, dict[str, float]] = {}
        """The tenants whose last batch met the daily cap, with what was left to them before it."""
        self.broken: dict[str | None, str] = {}
        """Why a tenant's model cannot be used. The run goes on without that tenant."""
        self._down: set[str] = set()

    def check_prices(self) -> None:
        """Find each limit in money that cannot be enforced, whether or not its tenant has sessions waiting."""
        for tenant in (None, *self._extractors.settings.tenants):
            with self._guarding(tenant):
                require_prices(self._extractors.settings.of(tenant))

    def claim(self) -> Batch | None:
        """Return the next batch, of the tenant whose turn it is.

        Wait while this run's batches are open, and while other workers hold the only work left: they may die.
        """
        while True:
            self._changed.clear()
            open, busy = list(self._open), False
            if not (self.error or self._extractors.exhausted):
                for due in self._turns():
                    with self._guarding(due[0].tenant):
                        if isinstance(found := self._claim(due, open), Batch):
                            self._open.append(found)
                            return found
                        busy |= found
            if not (busy or open):
                return None
            self._changed.wait(_BUSY_SECONDS if busy else _POLL_SECONDS)

    @contextmanager
    def holding(self, batch: Batch) -> Iterator[None]:
        """Run a batch's stages. A model that cannot be used, or a daily cap, stops only that tenant."""
        try:
            with self._guarding(batch.tenant, batch.lease):
                yield
            if tenant := batch.tenant:
                if batch.extractor.exhausted:
                    self.refused[tenant] = batch.left
                else:
                    self.refused.pop(tenant, None)
                answers = batch.rounds.answers.given if batch.rounds and batch.rounds.answers else []
                results: Sequence[Answer | Extraction] = answers or batch.extractions
                capped = self._extractors.settings.of(tenant).daily.limits
                if capped and results and all(each.outage for each in results):
                    # Trying the rest of its backlog would spend the day's calls on errors.
                    self._down.add(tenant)
                    self._release(tenant, None, str(results[0].failure))
        except BaseException as error:  # noqa: BLE001 (the job raises it)
            self.error = self.error or error
        finally:
            self._open.remove(batch)
            self._changed.set()

    def _due(self, *, merge: bool = False) -> list[DueTenant]:
        """Return the tenants to serve, in order, having brought the settings up to date."""
        listed = self._work.due_tenants(self._run, merge=merge)
        if self._extractors.settings.revision not in (None, listed.revision):
            self._extractors.settings = self._reload()
            self._down.clear()
            self.refused.clear()
            self.broken.clear()
        return [due for due in listed.tenants if not self._must_wait(due)]

    def _must_wait(self, due: DueTenant) -> bool:
        """Return whether to pass over a tenant. One that the cap has stopped waits until more may be left to it."""
        if self._sole_user(due.tenant) and not (
            due.tenant == DEFAULT_TENANT and self._client.is_local_operator
        ):
            return True
        capped = due.tenant in self.refused and (due.held or due.left == self.refused[due.tenant])
        return capped or due.tenant in self.broken or due.tenant in self._down

    def _sole_user(self, tenant: str) -> str | None:
        """Return the one user whose text a tenant's model may read, if it runs under a person's own login."""
        return None if self._extractors.fixed else sole_user(self._extractors.settings.of(tenant).model)

    def _turns(self) -> list[list[DueTenant]]:
        """Group the tenants that may share a batch, in the order of their turn."""
        return grouped(self._due(), lambda due: self._apart(due.tenant))

    def _apart(self, tenant: str) -> str | None:
        """Return the tenant if its batches must hold no other's sessions."""
        return (
            tenant if not self._extractors.fixed and self._extractors.settings.of(tenant).model.name else None
        )

    def _endpoint(self, tenant: str | None) -> object:
        model = self._extractors.settings.of(tenant).model
        return tenant and (model.name, model.api_base)

    def _claim(self, due: list[DueTenant], open: list[Batch]) -> Batch | bool:
        """Lease a batch of these tenants' sessions. If there is none, return whether other workers hold some."""
        first, extractors = due[0].tenant, self._extractors
        tenant, settings = self._apart(first), extractors.settings.of(first)
        own, size = [batch for batch in open if batch.tenant == tenant], batch_size(settings.model)
        sharing = sum(self._endpoint(batch.tenant) == self._endpoint(tenant) for batch in open)
        if len(own) >= LANES or sharing >= _BATCHES_AN_ENDPOINT:
            return False
        if settings.model.name:
            for left, batches in ((left_of(settings.budget, extractors.spend), open), (due[0].left, own)):
                spare = affordable(left) - sum(len(batch.sessions) for batch in batches)
                if spare < 1 and batches:
                    return False
                size = int(max(1, min(size, spare)))
        extractor = extractors.of(first)
        # A model is asked about the statements of a batch and those that are stored, so one user's batches queue.
        by_model = isinstance(extractor, Checker)
        wanted = ClaimRequest(
            tenants=[each.tenant for each in due],
            user=self._sole_user(first),
            pin=extractor.pin,
            tail=not by_model,
        )
        per_user = size * _BATCHES_A_USER if by_model else size
        claim = self._work.claim(self._run, wanted, limit=size, per_user=per_user, overlap=not by_model)
        return (
            Batch(claim.lease, claim.sessions, extractor, tenant, due[0].left) if claim.lease else claim.busy
        )

    @contextmanager
    def _guarding(self, tenant: str | None, lease: str | None = None) -> Iterator[None]:
        """Note a tenant whose model cannot be used, in place of raising that."""
        settings = self._extractors.settings
        try:
            yield
        except ModelUnusable as error:
            if self._extractors.fixed or (lease and not tenant):
                raise
            self.broken[tenant] = f"Tenant {tenant!r}: {error}" if tenant in settings.tenants else str(error)
            if tenant:
                self._release(tenant, lease, str(error))

    def _release(self, tenant: str, lease: str | None, cause: str) -> None:
        model = self._extractors.settings.of(tenant).model.name or "builtin"
        self._work.release(tenant, Release(lease=lease, model=model, cause=cause[:2000]))

    def extract(self, batch: Batch) -> None:
        """Find the candidates. What an earlier run extracted is finished first, and the rest claimed again."""
        batch.extractions = [pending.extraction for pending in batch.sessions if pending.extraction]
        if batch.extractions:
            batch.sessions = [pending for pending in batch.sessions if pending.extraction]
        else:
            by_key = {pending.key: pending for pending in batch.sessions}
            batch.extractions = [
                by_key[each.key].placed(each) for each in batch.extractor.extract(batch.sessions)
            ]

    def submit(self, batch: Batch) -> None:
        """Have the server validate the candidates. It publishes them at once unless it has questions for a model."""
        batch.rounds = QuestionRounds(batch.extractor, lambda answers: self._send(batch, answers))

    def check(self, batch: Batch) -> None:
        """Have the model confirm each statement from its cited lines."""
        if batch.rounds and batch.rounds.questions.checks:
            batch.rounds.answer()

    def reconcile(self, batch: Batch) -> None:
        """Have the model judge each statement beside its nearest memories. The server then publishes."""
        if batch.rounds:
            batch.rounds.finish()

    def merge(self) -> list[str]:
        """Have each tenant's model merge proposals that belong together, and return the causes of the failures."""
        failures, extractors = [], self._extractors
        for tenant in (due.tenant for due in self._due(merge=True)):
            with self._guarding(tenant):
                extractor, user = extractors.of(tenant), self._sole_user(tenant)
                ask = partial(self._work.consolidate_proposals, self._run, tenant, user)
                failures += answer_pages(extractor, ask)
                if extractor.exhausted:
                    self.refused[tenant] = {}
        return failures

    def _send(self, batch: Batch, answers: Answers | None) -> Questions:
        submission = Submission(
            lease=batch.lease,
            extractions=batch.extractions,
            answers=answers,
            spend=self._extractors.spend,
            pin=batch.extractor.pin,
        )
        return self._work.submit(self._run, submission)
