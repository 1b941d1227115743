"""How the job appears in Prefect, which stores parameters, log lines and the text of exceptions."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec, TypeVar

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from slowwave.errors import ModelUnusable, SlowwaveError, TooMany, Unauthenticated, Unreachable

P = ParamSpec("P")
T = TypeVar("T")


class Withheld(SlowwaveError):
    """Stands in for an error whose message might quote a session."""


_QUOTE_NOTHING = (ModelUnusable, TooMany, Unauthenticated, Unreachable, Withheld)


@contextmanager
def discreet() -> Iterator[None]:
    """Lets an error out without its causes, and with its message only if that is known to quote nothing."""
    try:
        yield
    except _QUOTE_NOTHING as error:
        raise error from None
    except Exception as error:  # noqa: BLE001 (replaced, and raised)
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise Withheld(
            f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}. "
            "Its message is kept out of Prefect; `slowwave consolidate` or `slowwave doctor` shows it."
        ) from None


def as_task(stage: Callable[P, T], name: str | None = None) -> Callable[P, T]:
    """Each call is a task run. Arguments and result go around Prefect, so it can neither store nor keep them."""

    @task(name=name or stage.__name__, persist_result=False, cache_policy=NO_CACHE)
    def run(work: Callable[[], None]) -> None:
        with discreet():
            work()

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        results: list[T] = []
        run(lambda: results.append(stage(*args, **kwargs)))
        return results.pop()

    return call


@contextmanager
def summary(key: str) -> Iterator[dict[str, object]]:
    """The rows of the run's artifact, which is left however the run ends."""
    rows: dict[str, object] = {}
    try:
        with discreet():
            yield rows
    except SlowwaveError as error:
        rows["stopped"] = error
        raise
    finally:
        lines = (f"| {name} | {value} |" for name, value in rows.items())
        create_markdown_artifact("\n".join(("| | |", "|---|---|", *lines)), key=key)


def numbers(report: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """The counts in a report, and nothing else of it."""
    found: dict[str, object] = {}
    for name, value in report.items():
        label = prefix + name.replace("_", " ")
        if isinstance(value, Mapping):
            found |= numbers(value, f"{label}: ")
        elif type(value) in (int, float):
            found[label] = value
    return found
