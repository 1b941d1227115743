"""Counts what a run spends. A call first reserves the most that it can cost, so concurrent calls cannot overspend."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol

from slowwave.records.extraction import Budget, Spend
from slowwave.records.spending import Call
from slowwave.rules.budget import left_of, priced, reply_limit, reply_room


class OverBudget(Exception):
    """The budget does not allow another call."""


@dataclass(eq=False)
class Reservation:
    """The part of the budget that one open call holds."""

    reply_tokens: int | None
    """The cap on the reply, or None where the budget sets none."""
    reserved: Spend
    used: Spend
    """The caller sets this when the call ends, and `answered` if it brought a reply."""
    answered: bool = False


class Metering(Protocol):
    """What every model call passes."""

    @property
    def spend(self) -> Spend: ...

    @property
    def exhausted(self) -> bool: ...

    def call(self, call: Call) -> AbstractContextManager[Reservation]:
        """Reserve the budget for one call, or raise `OverBudget`. A call that fails still counts."""


class Meter:
    """Keeps the calls of one run within its budget. Threads may share it."""

    def __init__(self, budget: Budget) -> None:
        self.spend = Spend()
        self.exhausted = False
        self._budget = budget
        self._open: list[Reservation] = []
        self._changed = threading.Condition()

    @contextmanager
    def call(self, call: Call) -> Iterator[Reservation]:
        reservation = self._reserve(call)
        try:
            yield reservation
        finally:
            with self._changed:
                self._open.remove(reservation)
                self.spend += reservation.used
                self._changed.notify_all()

    def _reserve(self, call: Call) -> Reservation:
        with self._changed:
            # Open calls usually give back most of what they reserved.
            self._changed.wait_for(lambda: not self._open or self._room(call) >= call.longest_reply)
            if (room := self._room(call)) < call.shortest_reply:
                self.exhausted = True
                raise OverBudget
            limit = reply_limit(room, call)
            most = priced(call.prompt_tokens, limit or 0, call.price)
            self._open.append(Reservation(limit, most, Spend(calls=1)))
            return self._open[-1]

    def _room(self, call: Call) -> float:
        taken = sum((each.reserved for each in self._open), self.spend)
        return reply_room(left_of(self._budget, taken), call)
