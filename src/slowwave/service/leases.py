"""Which run is working on whose sessions. Leases only spare double work: a submit is safe without one."""

import time
from collections.abc import Iterable
from secrets import token_hex

LEASE_SECONDS = 10
"""A run's leases lapse this long after it was last heard from."""


class Leases:
    def __init__(self) -> None:
        self._held: dict[str, tuple[str, set[str]]] = {}
        self._heard: dict[str, float] = {}
        self.attached: dict[str, object] = {}
        """By lease, work done so far. It may be dropped at any time, and goes with the lease."""

    def renew(self, run: str) -> None:
        self._heard[run] = time.monotonic()

    def is_live(self, run: str) -> bool:
        return time.monotonic() - self._heard.get(run, float("-inf")) < LEASE_SECONDS

    def holders(self) -> dict[str, str]:
        """The run that holds each leased shelf."""
        self._held = {id: held for id, held in self._held.items() if self.is_live(held[0])}
        self.attached = {id: work for id, work in self.attached.items() if id in self._held}
        return {shelf: run for run, shelves in self._held.values() for shelf in shelves}

    def take(self, run: str, shelves: Iterable[str]) -> str:
        id = token_hex(8)
        self._held[id] = (run, set(shelves))
        self.renew(run)
        return id

    def attach(self, id: str, work: object) -> None:
        if id in self._held:
            self.attached[id] = work

    def release(self, id: str) -> None:
        self._held.pop(id, None)

    def end(self, run: str) -> None:
        self._heard.pop(run, None)
