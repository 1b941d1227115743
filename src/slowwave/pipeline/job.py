"""The whole job on what waits: claim, extract, submit, check, reconcile, until nothing is left. Then merge."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

from slowwave.client import Client
from slowwave.errors import SlowwaveError
from slowwave.extract.base import Extractor
from slowwave.pipeline.own_sessions import only_user
from slowwave.pipeline.worker import Worker, make_extractor
from slowwave.records.work import Ending, Run, RunRequest, Settings
from slowwave.runtime.garbage import collect_seldom

LANES = 2
"""Batches in flight: one is extracted while the server publishes the other."""
OVER_BUDGET = "The budget is spent. The next run goes on from here."
_HEARTBEAT_SECONDS = 2

Stage = Callable[..., Any]


def consolidate(
    client: Client,
    request: RunRequest | None = None,
    *,
    settings: Settings | None = None,
    extractor: Extractor | None = None,
    as_stage: Callable[[Stage], Stage] = lambda stage: stage,
    advance: Callable[[int], None] = lambda sessions: None,
    made_up: bool = False,
) -> Run:
    """Run every stage on all that waits, and return the run.

    `as_stage` wraps each stage, which is how a Prefect flow makes tasks of them.
    `made_up` says that the sessions are test data, which an agent CLI may read whoever their user is.
    """
    collect_seldom()
    settings = settings or client.work.settings()
    request = request or RunRequest()
    user = None if made_up else only_user(client, settings.model)
    extractor = extractor or make_extractor(settings)
    request = request.model_copy(update={"pin": extractor.pin, "user": user or request.user})
    run = client.work.start_run(request).id
    worker = Worker(client, extractor, run, settings)
    stages: list[Stage] = [worker.claim, worker.extract, worker.submit, worker.check, worker.reconcile]
    claim, extract, submit, check, reconcile = map(as_stage, stages)

    def lane(stop: threading.Event) -> None:
        while not (stop.is_set() or extractor.exhausted) and (batch := claim()):
            extract(batch)
            submit(batch)
            check(batch)
            reconcile(batch)
            advance(len(batch.sessions))

    try:
        with _heartbeat(client, run):
            _in_lanes(lane)
            # A posted session is no reason to go over the queue, and of several workers one does it.
            failures = [] if request.posted_only or request.trigger == "backlog" else as_stage(worker.merge)()
    except (SlowwaveError, KeyboardInterrupt) as error:
        with suppress(SlowwaveError):
            client.work.finish_run(run, Ending(spend=extractor.spend, stopped=str(error) or "Interrupted."))
        raise
    unmerged = f"Proposals were not merged: {failures[0]}. The next run tries again." if failures else None
    ending = Ending(spend=extractor.spend, stopped=OVER_BUDGET if extractor.exhausted else unmerged)
    return client.work.finish_run(run, ending)


def _in_lanes(lane: Callable[[threading.Event], None]) -> None:
    """Run `lane` in daemon threads, so that Ctrl-C need not wait. An error stops the others after their batch."""
    stop = threading.Event()
    raised: list[BaseException] = []

    def guarded() -> None:
        try:
            lane(stop)
        except BaseException as error:  # noqa: BLE001 (raised again below)
            raised.append(error)
            stop.set()

    threads = [
        threading.Thread(target=copy_context().run, args=(guarded,), daemon=True) for _ in range(LANES)
    ]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        stop.set()
    if raised:
        raise raised[0]


@contextmanager
def _heartbeat(client: Client, run: str) -> Iterator[None]:
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(_HEARTBEAT_SECONDS):
            with suppress(SlowwaveError):  # A lapsed lease costs double work at worst.
                client.work.heartbeat(run)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
