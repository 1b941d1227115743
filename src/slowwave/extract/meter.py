"""A run's spend. A call first sets aside the most that it can cost, so concurrent calls cannot overspend."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from slowwave.records.extraction import Budget, Spend

Price = tuple[float, float] | None

SHORTEST_REPLY, LONGEST_REPLY = 128, 4096
"""Under a budget in tokens or money, a reply may take what is left within these bounds."""


class OverBudget(Exception):
    pass


def priced(prompt_tokens: int, completion_tokens: int, price: Price, calls: int = 1) -> Spend:
    cost = prompt_tokens * price[0] + completion_tokens * price[1] if price else None
    return Spend(calls=calls, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens, cost=cost)


@dataclass(eq=False)
class Allowance:
    reply_tokens: int | None
    """None where the budget sets no limit."""
    most: Spend
    used: Spend
    """The caller sets this once the reply tells it."""


class Meter:
    def __init__(self, budget: Budget) -> None:
        self.spend = Spend()
        self.exhausted = False
        self.limits_cost = budget.max_cost is not None
        self.limits_tokens = budget.max_tokens is not None or self.limits_cost
        self._budget = budget
        self._open: list[Allowance] = []
        self._changed = threading.Condition()

    @contextmanager
    def call(self, prompt_tokens: int, price: Price) -> Iterator[Allowance]:
        """Admits one call, or raises `OverBudget`. A call that fails still counts."""
        allowance = self._admit(prompt_tokens, price)
        try:
            yield allowance
        finally:
            with self._changed:
                self._open.remove(allowance)
                self.spend += allowance.used
                self._changed.notify_all()

    def _admit(self, prompt_tokens: int, price: Price) -> Allowance:
        with self._changed:
            # Open calls usually give back most of what they set aside.
            self._changed.wait_for(
                lambda: not self._open or self._room(prompt_tokens, price) >= LONGEST_REPLY
            )
            room = self._room(prompt_tokens, price)
            if room < SHORTEST_REPLY:
                self.exhausted = True
                raise OverBudget
            limit = None if room == float("inf") else int(min(room, LONGEST_REPLY))
            self._open.append(Allowance(limit, priced(prompt_tokens, limit or 0, price), Spend(calls=1)))
            return self._open[-1]

    def _room(self, prompt_tokens: int, price: Price) -> float:
        """How many tokens the budget leaves for the reply to one more call."""
        budget, room = self._budget, float("inf")
        taken = sum((call.most for call in self._open), self.spend + priced(prompt_tokens, 0, price))
        if budget.max_calls is not None and taken.calls > budget.max_calls:
            return 0
        if budget.max_tokens is not None:
            room = budget.max_tokens - taken.prompt_tokens - taken.completion_tokens
        if budget.max_cost is not None and price and price[1]:
            room = min(room, (budget.max_cost - (taken.cost or 0)) / price[1])
        return room
