"""Tells a configured address that proposals wait. The message holds counts and a link, and no memory text."""

from collections import Counter
from datetime import timedelta

from slowwave.errors import Unavailable
from slowwave.records.base import now
from slowwave.records.work import SourceCursor
from slowwave.service.server import Server

_MARK = "review-webhook"


class WebhookNotifier:
    """Posts one message when the queue has stopped growing, so that a run makes one message."""

    def __init__(self, server: Server, url: str) -> None:
        self._server, self._url = server, url
        self._last_seen: set[str] = set()

    def notify(self, *, even_if_growing: bool = False) -> None:
        """Post a message if one is due."""
        server, settings = self._server, self._server.config.review
        if not settings.webhook:
            return
        with server.read() as uow:
            told = uow.cursors.get(_MARK) or SourceCursor(id=_MARK)
            if told.watermark and abs(now() - told.watermark) < timedelta(minutes=settings.webhook_minutes):
                return
            waiting, running = uow.memories.awaiting_staff(), bool(server.leases.holders())
        new = waiting.keys() - told.files
        growing, self._last_seen = bool(new - self._last_seen), new
        if new and (even_if_growing or not (growing or running)):
            link = f"{settings.origin or self._url}/review/"
            text = f"Slowwave: {len(waiting):,} to review, {len(new):,} new. {link}"
            counts = {"waiting": len(waiting), "new": len(new), "tenants": Counter(waiting.values())}
            _post(str(settings.webhook), {"text": text, "url": link, **counts})
            with server.write() as uow:
                uow.cursors.put(SourceCursor(id=_MARK, files=list(waiting), watermark=now()))


def _post(url: str, message: dict[str, object]) -> None:
    """Post the message. No error quotes the address, which is often a secret."""
    import httpx

    try:
        response = httpx.post(url, json=message, timeout=10)
    except httpx.HTTPError as error:
        raise Unavailable(f"it could not be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise Unavailable(f"it answered {response.status_code}.")
