"""Runs cases against one pin, with a real server in a temporary directory."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from slowwave import __version__
from slowwave.client import Client
from slowwave.errors import Invalid, TooLarge, Unavailable
from slowwave.evals import outcome
from slowwave.evals.cases import Case
from slowwave.evals.play import Play
from slowwave.evals.results import EvalResult
from slowwave.extract.base import Extractor
from slowwave.extract.meter import Meter, Metering, OverBudget
from slowwave.pipeline.extractors import DailyMeter, make_extractor, require_prices
from slowwave.pipeline.job import consolidate
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.records.work import Settings
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from slowwave.text.embedding import Embedder

MOST_UNREAD = 10
"""When the extractor fails on more sessions than this, scores would say little and the run stops."""
_OVER_BUDGET = (
    "The budget ran out before the suite did. Raise --max-calls, --max-tokens, --max-cost or [budget]."
)


def evaluate(
    cases: Sequence[Case],
    settings: Settings,
    embedder: Embedder,
    tell: Callable[[str], None] = lambda _: None,
    charged: Client | None = None,
) -> EvalResult:
    """Score the cases. The model's calls count toward the daily cap of the server behind `charged`."""
    require_prices(settings)
    own = Meter(settings.budget)
    meter: Metering = DailyMeter(charged, DEFAULT_TENANT, own, token_hex(6)) if charged else own
    extractor = make_extractor(settings, meter)
    try:
        plays, unread = _play(cases, settings, extractor, embedder, tell)
        questions = [question for play in plays for question in play.questions]
        tell("Answering the questions")
        answers = (
            outcome.by_answers(questions, settings, meter)
            if settings.model.name
            else outcome.by_context(questions)
        )
    except OverBudget:
        raise Unavailable(_OVER_BUDGET) from None
    return EvalResult(
        version=__version__,
        extractor=settings.model.name or "builtin",
        pin=extractor.pin,
        embedder=embedder.name,
        outcome_by="answers" if settings.model.name else "context",
        model=meter.spend,
        unread=unread,
        cases=fingerprints(cases),
        checks=[check for play in plays for check in play.checks] + answers,
    )


def fingerprints(cases: Sequence[Case]) -> dict[str, str]:
    dumps = {case.name: case.model_dump_json(exclude_defaults=True) for case in cases}
    return {name: hashlib.sha256(dump.encode()).hexdigest()[:12] for name, dump in dumps.items()}


def _play(
    cases: Sequence[Case],
    settings: Settings,
    extractor: Extractor,
    embedder: Embedder,
    tell: Callable[[str], None],
) -> tuple[list[Play], int]:
    with (
        TemporaryDirectory(prefix="slowwave-eval-") as folder,
        serving(home := Home(Path(folder)), consolidate=lambda: None, embedder=embedder) as server,
        Client(home=home, start=False) as client,
    ):
        plays = [Play(case, number, client, server.url, extractor) for number, case in enumerate(cases)]
        running, unread = {play: play.steps() for play in plays}, set[tuple[str, str]]()
        while running := {play: steps for play, steps in running.items() if _advance(play, steps)}:
            tell(f"Evaluating: {len(plays) - len(running)} of {len(plays)} cases done")
            run = consolidate(client, settings=settings, extractor=extractor)
            if extractor.exhausted:
                raise OverBudget
            if run.sessions.failed:
                _note_failures(client, plays, unread)
        return plays, len(unread)


def _advance(play: Play, steps: Iterator[bool]) -> bool:
    try:
        return next(steps, False)
    except (Invalid, TooLarge) as error:
        raise Invalid(f"Case {play.case.name!r}: {error}") from None


def _note_failures(client: Client, plays: list[Play], unread: set[tuple[str, str]]) -> None:
    for failure in client.status()["failures"]:
        unread.add((failure["tenant"], failure["session"]))
        if len(unread) > MOST_UNREAD:
            raise Unavailable(f"The extractor failed on over {MOST_UNREAD} sessions: {failure['cause']}.")
        play = next(play for play in plays if failure["tenant"].startswith(play.prefix))
        play.unread = f"a session was not read: {failure['cause']}"
