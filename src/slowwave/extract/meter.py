"""Counts what a run spends. A call first reserves the most that it can cost, so concurrent calls cannot overspend."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from slowwave.records.extraction import Budget, Spend

Price = tuple[float, float] | None

SHORTEST_REPLY = 128
"""A call is refused when the budget leaves fewer tokens than this for its reply."""


class OverBudget(Exception):
    """The budget does not allow another call."""


def priced(prompt_tokens: int, completion_tokens: int, price: Price, calls: int = 1) -> Spend:
    """Return the spend of these tokens, with their cost if the price is known."""
    cost = prompt_tokens * price[0] + completion_tokens * price[1] if price else None
    return Spend(calls=calls, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens, cost=cost)


@dataclass(eq=False)
class Reservation:
    """The part of the budget that one open call holds."""

    reply_tokens: int | None
    """The cap on the reply, or None where the budget sets none."""
    reserved: Spend
    used: Spend
    """The caller sets this when the call ends."""


class Meter:
    """Keeps the calls of one run within its budget. Threads may share it."""

    def __init__(self, budget: Budget) -> None:
        self.spend = Spend()
        self.exhausted = False
        self.limits_cost = budget.max_cost is not None
        self.limits_tokens = budget.max_tokens is not None or self.limits_cost
        self._budget = budget
        self._open: list[Reservation] = []
        self._changed = threading.Condition()

    @contextmanager
    def call(self, prompt_tokens: int, price: Price, longest_reply: int) -> Iterator[Reservation]:
        """Reserve the budget for one call, or raise `OverBudget`. A call that fails still counts."""
        reservation = self._reserve(prompt_tokens, price, longest_reply)
        try:
            yield reservation
        finally:
            with self._changed:
                self._open.remove(reservation)
                self.spend += reservation.used
                self._changed.notify_all()

    def _reserve(self, prompt_tokens: int, price: Price, longest_reply: int) -> Reservation:
        with self._changed:
            # Open calls usually give back most of what they reserved.
            self._changed.wait_for(
                lambda: not self._open or self._room(prompt_tokens, price) >= longest_reply
            )
            room = self._room(prompt_tokens, price)
            if room < SHORTEST_REPLY:
                self.exhausted = True
                raise OverBudget
            limit = None if room == float("inf") else int(min(room, longest_reply))
            self._open.append(Reservation(limit, priced(prompt_tokens, limit or 0, price), Spend(calls=1)))
            return self._open[-1]

    def _room(self, prompt_tokens: int, price: Price) -> float:
        """Return how many tokens the budget leaves for the reply to one more call."""
        budget, room = self._budget, float("inf")
        taken = sum((call.reserved for call in self._open), self.spend + priced(prompt_tokens, 0, price))
        if budget.max_calls is not None and taken.calls > budget.max_calls:
            return 0
        if budget.max_tokens is not None:
            room = budget.max_tokens - taken.prompt_tokens - taken.completion_tokens
        if budget.max_cost is not None and price and price[1]:
            room = min(room, (budget.max_cost - (taken.cost or 0)) / price[1])
        return room
