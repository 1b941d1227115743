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
def without_quotes() -> Iterator[None]:
    """Strip an error of its causes, and of its message unless that is known to quote no session."""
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
    """Wrap a stage as a Prefect task. Arguments and result bypass Prefect, so it cannot store them."""

    @task(name=name or stage.__name__, persist_result=False, cache_policy=NO_CACHE)
    def run(work: Callable[[], None]) -> None:
        with without_quotes():
            work()

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        results: list[T] = []
        run(lambda: results.append(stage(*args, **kwargs)))
        return results.pop()

    return call


@contextmanager
def summary(key: str) -> Iterator[dict[str, object]]:
    """Yield rows to fill, and publish them as the run's artifact however the run ends."""
    rows: dict[str, object] = {}
    try:
        with without_quotes():
            yield rows
    except SlowwaveError as error:
        rows["stopped"] = error
        raise
    finally:
        lines = (f"| {name} | {value} |" for name, value in rows.items())
        create_markdown_artifact("\n".join(("| | |", "|---|---|", *lines)), key=key)


def numbers(report: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Return the numbers in a nested report, by label."""
    found: dict[str, object] = {}
    for name, value in report.items():
        label = prefix + name.replace("_", " ")
        if isinstance(value, Mapping):
            found |= numbers(value, f"{label}: ")
        elif type(value) in (int, float):
            found[label] = value
    return found
