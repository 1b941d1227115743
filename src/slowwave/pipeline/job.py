"""The whole job on what waits: claim, extract, submit, check, reconcile, until nothing is left. Then merge."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

from slowwave.client import Client
from slowwave.errors import ModelUnusable, SlowwaveError
from slowwave.extract.base import Extractor
from slowwave.pipeline.extractors import Extractors
from slowwave.pipeline.own_sessions import only_user
from slowwave.pipeline.worker import Batch, Worker
from slowwave.records.work import Ending, Run, RunRequest, Settings
from slowwave.runtime.garbage import collect_seldom

_HEARTBEAT_SECONDS = 2

Stage = Callable[..., Any]


def consolidate(
    client: Client,
    request: RunRequest | None = None,
    *,
    settings: Settings | None = None,
    overrides: Callable[[Settings], Settings] = lambda settings: settings,
    extractor: Extractor | None = None,
    as_stage: Callable[[Stage], Stage] = lambda stage: stage,
    advance: Callable[[int], None] = lambda sessions: None,
) -> Run:
    """Run every stage on all that waits, and return the run. If a model was unusable, raise that at the end.

    `overrides` lays a command's flags over the server's settings.
    `extractor` reads every tenant, outside the daily cap, so it is only for made-up sessions.
    `as_stage` wraps each stage, which is how a Prefect flow makes tasks of them.
    """
    collect_seldom()
    request = request or RunRequest()
    settings = settings or overrides(client.work.settings())
    if not extractor:
        only_user(client, settings.model)
    extractors = Extractors(client, settings, fixed=extractor, backlog=True)
    run = extractors.run = client.work.start_run(request.model_copy(update={"pin": extractors.pin()})).id
    worker = Worker(client, extractors, lambda: overrides(client.work.settings()))
    stages: list[Stage] = [worker.claim, worker.extract, worker.submit, worker.check, worker.reconcile]
    claim, extract, submit, check, reconcile = map(as_stage, stages)

    def process(batch: Batch) -> None:
        with worker.holding(batch):
            extract(batch)
            submit(batch)
            check(batch)
            reconcile(batch)
            advance(len(batch.sessions))

    try:
        with heartbeat(client, run):
            if not request.posted_only:
                worker.check_prices()
            while batch := claim():  # In daemon threads, so that Ctrl-C need not wait.
                threading.Thread(target=copy_context().run, args=(process, batch), daemon=True).start()
            if worker.error:
                raise worker.error
            # A posted session is no reason to go over the queue, and of several workers one does it.
            failures = [] if request.posted_only or request.trigger == "backlog" else as_stage(worker.merge)()
        if worker.broken:
            raise ModelUnusable(" ".join(list(dict.fromkeys(worker.broken.values()))[:5]))
    except (SlowwaveError, KeyboardInterrupt) as error:
        with suppress(SlowwaveError):
            client.work.finish_run(run, Ending(spend=extractors.spend, stopped=str(error) or "Interrupted."))
        raise
    unmerged = f"Proposals were not merged: {failures[0]}. The next run tries again." if failures else None
    stopped = extractors.stopped(bool(worker.refused)) or unmerged
    return client.work.finish_run(run, Ending(spend=extractors.spend, stopped=stopped))


@contextmanager
def heartbeat(client: Client, run: str) -> Iterator[None]:
    """Tell the server that the run is alive while the block runs."""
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
