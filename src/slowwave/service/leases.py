"""Which run is working on whose sessions. Leases only spare double work: a submit is safe without one."""

import time
from secrets import token_hex
from typing import NamedTuple

LEASE_SECONDS = 10
"""A run's leases lapse this long after it was last heard from."""


class Outage(NamedTuple):
    """Why a worker could not use a tenant's model, and under which settings. Times are by the monotonic clock."""

    cause: str
    revision: str
    since: float
    retry_at: float


class Leases:
    def __init__(self) -> None:
        self._held: dict[str, tuple[str, dict[str, str]]] = {}
        self._heard: dict[str, float] = {}
        self.served: dict[str, float] = {}
        """When each tenant's sessions were last leased."""
        self.outages: dict[str, Outage] = {}
        """By tenant, until its model answers."""

    def renew(self, run: str) -> None:
        self._heard[run] = time.monotonic()

    def is_live(self, run: str) -> bool:
        return time.monotonic() - self._heard.get(run, float("-inf")) < LEASE_SECONDS

    def holders(self) -> dict[str, str]:
        """Return the run that holds each leased partition."""
        live = (held for held in list(self._held.values()) if self.is_live(held[0]))
        return {partition: run for run, sessions in live for partition in sessions.values()}

    def sessions(self) -> list[str]:
        return [id for run, sessions in list(self._held.values()) if self.is_live(run) for id in sessions]

    def take(self, run: str, sessions: dict[str, str]) -> str:
        """Lease sessions to a run, and return the lease's id. `sessions` gives the partition of each."""
        self._held = {id: held for id, held in list(self._held.items()) if self.is_live(held[0])}
        id = token_hex(8)
        self._held[id] = (run, sessions)
        self.renew(run)
        return id

    def release(self, id: str) -> None:
        self._held.pop(id, None)

    def end(self, run: str) -> None:
        self._heard.pop(run, None)
