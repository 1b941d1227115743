"""The extractor that calls a model through LiteLLM, and has it check and judge what was found."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, TypeVar

from slowwave.errors import Invalid
from slowwave.extract import decoys, provider
from slowwave.extract.batching import concurrently, grouped, halves, packed
from slowwave.extract.chat import TEMPERATURE, Chat, Endpoint, prompt_tokens
from slowwave.extract.check import check, check_calls
from slowwave.extract.judge import judge, judge_calls
from slowwave.extract.lines import LAYOUT, ShownLine, exchanges
from slowwave.extract.merge import merge
from slowwave.extract.meter import Meter, Metering, OverBudget
from slowwave.extract.page import ExtractionPage
from slowwave.extract.provider import BadReply, Failure, Outage, Rejected, TooLong
from slowwave.extract.tasks import CHECK, FORGET, JUDGE, MERGE, Task, extract_task
from slowwave.records.candidate import Candidate
from slowwave.records.extraction import Answer, Extraction, PendingSession, Question, Questions, Spend
from slowwave.records.work import Settings
from slowwave.rules.budget import priced
from slowwave.search.tokens import count_tokens

Asked = TypeVar("Asked", bound=Question)
Window = list[ShownLine]


@dataclass
class Reading:
    """What has come of one session so far."""

    pending: PendingSession
    found: list[tuple[ShownLine, Candidate]] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    begun: bool = False
    stopped_at: int | None = None
    failure: Failure | None = None

    def stop(self, line: ShownLine, problem: Failure | OverBudget) -> None:
        self.stopped_at = line.exchange if self.begun else self.pending.start
        self.failure = problem if isinstance(problem, Failure) else None

    def extraction(self) -> Extraction:
        end = len(self.pending.session.turns) if self.stopped_at is None else self.stopped_at
        return Extraction(
            key=self.pending.key,
            start=self.pending.start,
            end=end,
            candidates=[candidate for line, candidate in self.found if line.exchange < end],
            secrets=self.secrets,
            failure=str(self.failure) if self.failure else None,
            outage=isinstance(self.failure, Outage),
        )


class ModelExtractor:
    def __init__(
        self, settings: Settings, meter: Metering | None = None, endpoints: dict[str, Endpoint] | None = None
    ) -> None:
        model, budget = settings.model, settings.budget.within(settings.daily)
        if not model.name:
            raise Invalid("The model extractor needs a model name, such as openai/NAME.")
        self._settings, self._model, self._window = settings, model.name, model.window_tokens
        self._meter = meter or Meter(settings.budget)
        self._chat = Chat(model, self._meter, settings.prices, endpoints)
        self._checker = (
            Chat(model.checking, self._meter, settings.prices, endpoints) if model.checker else self._chat
        )
        self._tasks = {
            name: extract_task(model, steering) for name, steering in sorted(settings.sources.items())
        }
        self._task = extract_task(model)
        affordable = budget.limits.get("max_tokens", inf)
        if budget.max_cost is not None and any(price := provider.price(model.name, settings.prices) or ()):
            affordable = min(affordable, budget.max_cost / max(price))
        if affordable < inf:  # Windows that a small budget cannot afford would never be read.
            prompt = max(prompt_tokens(task, "") for task in (self._task, *self._tasks.values()))
            self._window = min(self._window, max(1, int(affordable - prompt) // 8))
        asked: list[Task[Any]] = [self._task, *self._tasks.values(), CHECK, JUDGE, FORGET, MERGE]
        tasks = [(task.prompt, task.schema) for task in asked]
        planted = [decoys.FALSE_STATEMENTS, decoys.COMPATIBLE_STATEMENTS]
        shaping = [
            LAYOUT,
            [name and provider.full_name(name) for name in (model.name, model.checker)],
            sorted(model.parameters.items()),
            tasks,
            list(self._tasks),
            planted,
            TEMPERATURE,
            model.window_tokens,
        ]
        self.pin = "model-" + hashlib.sha256(json.dumps(shaping).encode()).hexdigest()[:16]

    @property
    def spend(self) -> Spend:
        return self._meter.spend

    @property
    def exhausted(self) -> bool:
        return self._meter.exhausted

    def extract(self, sessions: Sequence[PendingSession]) -> list[Extraction]:
        readings = {pending.key: Reading(pending) for pending in sessions}
        work = partial(self._read_all, readings=readings)
        concurrently(work, self._jobs(sessions), self._settings.model.concurrency)
        return [readings[pending.key].extraction() for pending in sessions]

    def estimate(self, sessions: Sequence[PendingSession]) -> Spend:
        """Return the spend without retries, taking a check and a judge call on half the text after each extraction."""
        pages = [str(ExtractionPage(window)) for windows in self._jobs(sessions) for window in windows]
        text = sum(map(count_tokens, pages))
        prompts = sum(prompt_tokens(self._task, page) + CHECK.tokens + JUDGE.tokens for page in pages) + text
        return (
            priced(prompts, text // 3, provider.price(self._model, self._settings.prices), 3 * len(pages))
            if pages
            else Spend()
        )

    def answer(self, questions: Questions) -> list[Answer]:
        calls = [
            *(
                partial(self._answer, check, call)
                for own in grouped(questions.checks, lambda question: question.audience)
                for call in check_calls(own, self._window)
            ),
            *(
                partial(self._answer, judge, call)
                for own in grouped(
                    questions.comparisons, lambda question: (question.audience, question.forget)
                )
                for call in judge_calls(own, self._window)
            ),
            *(partial(self._answer, merge, [question]) for question in questions.merges),
        ]
        answered = concurrently(lambda call: call(), calls, self._settings.model.concurrency)
        return [answer for answers in answered for answer in answers]

    def _answer(
        self, ask: Callable[[Chat, list[Asked]], list[Answer]], questions: list[Asked]
    ) -> list[Answer]:
        try:
            return ask(self._checker, questions)
        except OverBudget:
            return []
        except Failure as failure:
            if len(questions) > 1 and isinstance(failure, TooLong):
                return [answer for half in halves(questions) for answer in self._answer(ask, half)]
            outage = isinstance(failure, Outage)
            return [Answer(id=question.id, failure=str(failure), outage=outage) for question in questions]

    def _jobs(self, sessions: Sequence[PendingSession]) -> list[list[Window]]:
        """Return the jobs: each is one window with a user's short sessions, or the windows of one long session."""
        jobs = []
        for own in grouped(sessions, self._call_group):
            shown = filter(None, map(exchanges, own))
            for group in packed(shown, lambda session: sum(map(_size, session)), self._window):
                parts = (
                    part
                    for session in group
                    for exchange in session
                    for part in packed(exchange, lambda line: _size([line]), self._window)
                )
                windows = packed(parts, _size, self._window)
                jobs.append([[line for part in window for line in part] for window in windows])
        return jobs

    def _call_group(self, pending: PendingSession) -> object:
        """Return what sessions must have in common to share a call. One that names no user shares none."""
        session = pending.session
        steered = pending.source if pending.source in self._tasks else None
        return (session.tenant, session.user, steered) if session.user else pending.key

    def _read_all(self, windows: Iterable[Window], readings: dict[str, Reading]) -> None:
        """Read windows in order, so that nothing is paid for beyond the point where a session stops."""
        for window in windows:
            if lines := [line for line in window if readings[line.pending.key].stopped_at is None]:
                self._read(lines, readings)

    def _read(self, lines: Window, readings: dict[str, Reading]) -> None:
        source = lines[0].pending.source or ""
        steering = self._settings.sources.get(source)
        categories = {*self._settings.model.categories, *(steering.categories if steering else ())}
        page, sessions = (
            ExtractionPage(lines, self.pin, categories),
            grouped(lines, lambda line: line.pending.key),
        )
        try:
            reply = self._chat.ask(self._tasks.get(source, self._task), str(page), divisible=len(lines) > 1)
        except (Failure, OverBudget) as problem:
            if len(sessions) > 1 and isinstance(problem, BadReply | Rejected):
                self._read_all(
                    ([line for own in half for line in own] for half in halves(sessions)), readings
                )
            elif len(lines) > 1 and isinstance(problem, TooLong):
                self._read_all(halves(lines), readings)
            else:
                for first, *_ in sessions:
                    readings[first.pending.key].stop(first, problem)
            return
        for own in sessions:
            reading, text = (
                readings[own[0].pending.key],
                " ".join(" ".join(line.text for line in own).split()),
            )
            reading.begun = True
            reading.secrets += [secret for secret in reply.secrets if secret in text]
        for line, candidate in page.candidates(reply.memories):
            readings[line.pending.key].found.append((line, candidate))


def _size(lines: Window) -> int:
    return sum(count_tokens(line.text) + 3 for line in lines)
