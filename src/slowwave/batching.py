"""Lets threads that need the same slow call at the same time share one."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs one batch at a time, in a caller's thread. Items that arrive meanwhile make up the next batch.

    Nobody waits for a batch to fill. `run` returns a result for each item, and its error goes to every caller.
    """

    def __init__(self, run: Callable[[list[Item]], Iterable[Result]]) -> None:
        self._run, self._running = run, False
        self._changed = threading.Condition()
        self._waiting: dict[Future[Result], Item] = {}

    def __call__(self, item: Item) -> Result:
        own: Future[Result] = Future()
        with self._changed:
            self._waiting[own] = item
            self._changed.wait_for(lambda: own.done() or not self._running)
            if own.done():
                return own.result()
            batch, self._waiting, self._running = self._waiting, {}, True
        try:
            for future, result in list(zip(batch, self._run(list(batch.values())), strict=True)):
                future.set_result(result)
        except BaseException as error:  # noqa: BLE001  Each caller raises it.
            for future in batch:
                future.set_exception(error)
        finally:
            with self._changed:
                self._running = False
                self._changed.notify_all()
        return own.result()
