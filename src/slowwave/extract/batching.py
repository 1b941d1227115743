"""Cutting work into calls, and making them side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.pool import ThreadPool
from typing import TypeVar

T = TypeVar("T")
Output = TypeVar("Output")


def grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def packed(items: Iterable[T], size: Callable[[T], int], room: int) -> Iterator[list[T]]:
    """Yield runs of items that fit the room. An item that is larger goes alone."""
    batch, filled = list[T](), 0
    for item in items:
        filled += (needed := size(item))
        if batch and filled > room:
            yield batch
            batch, filled = [], needed
        batch.append(item)
    if batch:
        yield batch


def halves(items: list[T]) -> list[list[T]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]


def concurrently(work: Callable[[T], Output], jobs: list[T], threads: int) -> list[Output]:
    if len(jobs) < 2:
        return list(map(work, jobs))
    with ThreadPool(threads) as pool:  # Its threads are daemons, so Ctrl-C ends the calls.
        return pool.map(work, jobs, chunksize=1)
