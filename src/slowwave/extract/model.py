"""The extractor and the judge that call a model through LiteLLM."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from slowwave.errors import Invalid
from slowwave.extract import provider
from slowwave.extract.chat import TEMPERATURE, Chat, prompt_tokens
from slowwave.extract.lines import LAYOUT, Line, Page, lines_of, one_line
from slowwave.extract.meter import Meter, OverBudget, priced
from slowwave.extract.provider import BadReply, Failure, Outage, Rejected, TooLong
from slowwave.extract.tasks import EXTRACT, JUDGE
from slowwave.records.candidate import Candidate
from slowwave.records.extraction import Budget, Extraction, ModelSettings, Pair, Spend, Unread, Verdicts
from slowwave.search.tokens import count_tokens

Item = TypeVar("Item")
Result = TypeVar("Result")

PAIRS_A_CALL = 40


@dataclass
class Reading:
    """What has come of one session so far."""

    unread: Unread
    found: list[tuple[Line, Candidate]] = field(default_factory=list)
    begun: bool = False
    stopped_at: int | None = None
    failure: Failure | None = None

    def stop(self, line: Line, problem: Failure | OverBudget) -> None:
        self.stopped_at = line.position if self.begun else self.unread.start
        self.failure = problem if isinstance(problem, Failure) else None

    def extraction(self) -> Extraction:
        end = len(self.unread.session.turns) if self.stopped_at is None else self.stopped_at
        candidates = [candidate for line, candidate in self.found if line.position < end]
        return Extraction(
            key=self.unread.key,
            start=self.unread.start,
            end=end,
            candidates=candidates,
            failure=str(self.failure) if self.failure else None,
            outage=isinstance(self.failure, Outage),
        )


class ModelExtractor:
    def __init__(self, settings: ModelSettings, budget: Budget) -> None:
        if not settings.name:
            raise Invalid("The model extractor needs a model name, such as openai/NAME.")
        self._model, self._concurrency = settings.name, settings.concurrency
        self._window = settings.window_tokens
        if budget.max_tokens is not None:  # Windows that a small budget cannot afford would never be read.
            self._window = min(self._window, budget.max_tokens // 4)
        self._meter = Meter(budget)
        self._chat = Chat(settings, self._meter)
        tasks = [(task.prompt, task.schema) for task in (EXTRACT, JUDGE)]
        pinned = json.dumps(["litellm", LAYOUT, settings.name, tasks, TEMPERATURE, settings.window_tokens])
        self.pin = "model-" + hashlib.sha256(pinned.encode()).hexdigest()[:16]

    @property
    def spend(self) -> Spend:
        return self._meter.spend

    @property
    def exhausted(self) -> bool:
        return self._meter.exhausted

    def extract(self, sessions: Sequence[Unread]) -> list[Extraction]:
        readings = {unread.key: Reading(unread) for unread in sessions}
        self._each(lambda windows: self._read_all(windows, readings), self._jobs(sessions))
        return [readings[unread.key].extraction() for unread in sessions]

    def estimate(self, sessions: Sequence[Unread]) -> Spend:
        """Extraction without retries or judging, with replies taken to be a third as long as the text."""
        pages = [str(Page(window)) for windows in self._jobs(sessions) for window in windows]
        prompts = sum(prompt_tokens(EXTRACT, page) for page in pages)
        replies = sum(map(count_tokens, pages)) // 3
        return priced(prompts, replies, provider.price(self._model), len(pages)) if pages else Spend()

    def judge(self, pairs: Sequence[Pair]) -> Verdicts:
        """A pair that the model passed over, or that the budget refused, is left out."""
        batches = [
            batch
            for shelf in _grouped(pairs, lambda pair: pair.shelf)
            for batch in _packed(shelf, self._pair_size, self._window)
        ]
        return {
            id: verdict for verdicts in self._each(self._judge, batches) for id, verdict in verdicts.items()
        }

    def _each(self, work: Callable[[Item], Result], jobs: list[Item]) -> list[Result]:
        if len(jobs) < 2:
            return list(map(work, jobs))
        with ThreadPool(self._concurrency) as pool:  # Its threads are daemons, so Ctrl-C ends the calls.
            return pool.map(work, jobs, chunksize=1)

    def _jobs(self, sessions: Sequence[Unread]) -> list[list[list[Line]]]:
        """Each job is one window with a user's short sessions, or the windows of one long session."""
        jobs = []
        for own in _grouped(sessions, _owner):
            sized = [[(line, _line_size(line)) for line in lines_of(unread)] for unread in own]
            for group in _packed(
                filter(None, sized), lambda lines: sum(size for _, size in lines), self._window
            ):
                windows = _packed(
                    (line for lines in group for line in lines), lambda line: line[1], self._window
                )
                jobs.append([[line for line, _ in window] for window in windows])
        return jobs

    def _read_all(self, windows: Iterable[list[Line]], readings: dict[str, Reading]) -> None:
        """In order, so that nothing is paid for beyond the point where a session stops."""
        for window in windows:
            if lines := [line for line in window if readings[line.unread.key].stopped_at is None]:
                self._read(lines, readings)

    def _read(self, lines: list[Line], readings: dict[str, Reading]) -> None:
        page, sessions = Page(lines), _grouped(lines, lambda line: line.unread.key)
        try:
            reply = self._chat.ask(EXTRACT, str(page), divisible=len(lines) > 1)
        except (Failure, OverBudget) as problem:
            if len(sessions) > 1 and isinstance(problem, BadReply | Rejected):
                halves = ([line for own in half for line in own] for half in _halves(sessions))
                self._read_all(halves, readings)
            elif len(lines) > 1 and isinstance(problem, TooLong):
                self._read_all(_halves(lines), readings)
            else:
                for first, *_ in sessions:
                    readings[first.unread.key].stop(first, problem)
            return
        for first, *_ in sessions:
            readings[first.unread.key].begun = True
        for statement in reply.memories:
            for line, candidate in page.candidates(statement, self.pin):
                readings[line.unread.key].found.append((line, candidate))

    def _pair_size(self, pair: Pair) -> int:
        return max(count_tokens(pair.first + pair.second) + 6, self._window // PAIRS_A_CALL)

    def _judge(self, pairs: list[Pair]) -> Verdicts:
        numbered = dict(enumerate(pairs, 1))
        text = "\n".join(f"{n}a {one_line(p.first)}\n{n}b {one_line(p.second)}" for n, p in numbered.items())
        try:
            rulings = self._chat.ask(JUDGE, text, divisible=len(pairs) > 1).verdicts
        except OverBudget:
            return {}
        except Failure as problem:
            if len(pairs) > 1 and isinstance(problem, TooLong):
                return {id: verdict for part in _halves(pairs) for id, verdict in self._judge(part).items()}
            return {pair.id: None for pair in pairs}
        return {numbered[ruling.pair].id: ruling.verdict for ruling in rulings if ruling.pair in numbered}


def _owner(unread: Unread) -> object:
    """A session that names no user shares a call with no other."""
    return (unread.session.tenant, unread.session.user) if unread.session.user else unread.key


def _line_size(line: Line) -> int:
    return sum(count_tokens(shown.text) + 3 for shown in (*line.questions, line))


def _grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _packed(items: Iterable[Item], size: Callable[[Item], int], room: int) -> Iterator[list[Item]]:
    """Runs of items that fit the room. An item that is larger goes alone."""
    batch, filled = list[Item](), 0
    for item in items:
        filled += (needed := size(item))
        if batch and filled > room:
            yield batch
            batch, filled = [], needed
        batch.append(item)
    if batch:
        yield batch


def _halves(items: list[Item]) -> list[list[Item]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]
