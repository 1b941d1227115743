"""Tells a configured address that proposals wait. The message holds counts and a link, and no memory text."""

import logging
import threading
import time
from collections import Counter
from datetime import timedelta

from slowwave.errors import Unavailable, is_unexpected
from slowwave.records.base import now
from slowwave.records.memory import Status
from slowwave.records.work import Mark
from slowwave.service.owner import Owner
from slowwave.store.tables import MARKS

LOOK_SECONDS = 5.0
_RETRY_SECONDS = 60
_MARK = "review-webhook"

log = logging.getLogger(__name__)


class Announcer(threading.Thread):
    """It speaks once the queue has stopped growing, so that a run makes one message."""

    def __init__(self, owner: Owner, url: str) -> None:
        super().__init__(name="webhook", daemon=True)
        self._owner, self._url = owner, url
        self._stopping = threading.Event()
        self._last_seen: set[str] = set()
        self._retry_at = 0.0

    def run(self) -> None:
        while not self._stopping.wait(LOOK_SECONDS):
            self.look()

    def stop(self) -> None:
        self._stopping.set()
        self.join()
        self.look(last=True)

    def look(self, last: bool = False) -> None:
        if self._owner.config.review.webhook and time.monotonic() >= self._retry_at:
            try:
                self._announce(last)
            except Exception as error:
                log.warning(
                    "The review webhook will be tried again: %s", error, exc_info=is_unexpected(error)
                )
                self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _announce(self, last: bool) -> None:
        owner, settings = self._owner, self._owner.config.review
        with owner.lock:
            told = owner.db.get(MARKS, _MARK) or Mark(id=_MARK)
            if told.watermark and abs(now() - told.watermark) < timedelta(minutes=settings.webhook_minutes):
                return
            query = "SELECT id, tenant FROM memories WHERE status = ? AND NOT from_customer"
            waiting, running = dict(owner.db.sql(query, Status.PENDING)), bool(owner.leases.holders())
        new = waiting.keys() - told.files
        growing, self._last_seen = bool(new - self._last_seen), new
        if new and (last or not (growing or running)):
            link = f"{settings.origin or self._url}/review/"
            text = f"Slowwave: {len(waiting):,} to review, {len(new):,} new. {link}"
            counts = {"waiting": len(waiting), "new": len(new), "tenants": Counter(waiting.values())}
            _post(str(settings.webhook), {"text": text, "url": link, **counts})
            with owner.transaction():
                owner.db.put(MARKS, Mark(id=_MARK, files=list(waiting), watermark=now()))


def _post(url: str, message: dict[str, object]) -> None:
    """A webhook's address is often its secret, so no error quotes it."""
    import httpx

    try:
        response = httpx.post(url, json=message, timeout=10)
    except httpx.HTTPError as error:
        raise Unavailable(f"it could not be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise Unavailable(f"it answered {response.status_code}.")
