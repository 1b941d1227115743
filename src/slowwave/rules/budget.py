"""What a budget leaves for one more call, and how tenants share it."""

from collections.abc import Collection, Mapping
from math import inf

from slowwave.records.extraction import Budget, Spend
from slowwave.records.spending import Call, TokenPrice

_IDLE_SHARE = 0.25
"""The part of an equal share that is kept for a tenant with nothing waiting, which may post later in the day."""
_ROUNDING = 1e-9


def priced(prompt_tokens: int, completion_tokens: int, price: TokenPrice, calls: int = 1) -> Spend:
    """Return the spend of these tokens, with their cost if the price is known."""
    cost = prompt_tokens * price[0] + completion_tokens * price[1] if price else None
    return Spend(calls=calls, prompt_tokens=prompt_tokens, completion_tokens=completion_tokens, cost=cost)


def left_of(budget: Budget, spend: Spend) -> dict[str, float]:
    """Return what is left of each limit that is set."""
    return {name: limit - spend.amounts[name] for name, limit in budget.limits.items()}


def reply_room(left: Mapping[str, float], call: Call) -> float:
    """Return how many tokens are left for a call's reply. It is infinite where nothing limits them."""
    if left.get("max_calls", 1) < 1:
        return 0
    room = left.get("max_tokens", inf) - call.prompt_tokens
    if "max_cost" in left and call.price and any(call.price):
        spare = left["max_cost"] - call.prompt_tokens * call.price[0]
        room = min(room, 0 if spare < 0 else spare / call.price[1] if call.price[1] else inf)
    return room


def reply_limit(room: float, call: Call) -> int | None:
    return None if room == inf else int(min(room, call.longest_reply))


def fair_shares(
    left: float, limit: float, spent: Mapping[str, float], waiting: Collection[str]
) -> dict[str, float]:
    """Return how much of what is `left` of a shared limit is kept for each tenant in `spent`.

    Idle tenants keep a small part. The rest raises those that wait to one level, the lowest spenders first.
    """
    floor = _IDLE_SHARE * limit / max(1, len(spent))
    kept = {tenant: max(0, floor - amount) for tenant, amount in spent.items() if tenant not in waiting}
    pool, level = left - sum(kept.values()), inf
    for count, amount in enumerate(sorted(spent[tenant] for tenant in waiting), 1):
        if amount >= level:
            break
        pool += amount
        level = pool / count
    kept |= {tenant: max(level, floor) - spent[tenant] for tenant in waiting}
    return {tenant: amount for tenant, amount in kept.items() if amount > _ROUNDING * limit}
