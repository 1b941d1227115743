"""Bounded caches of what was worked out from users' text. Guarantee 8: one call empties them all."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])
Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_CLEARERS: list[Callable[[], None]] = []


def memo(size: int) -> Callable[[Function], Function]:
    def cached(function: Function) -> Function:
        wrapper = lru_cache(size)(function)
        _CLEARERS.append(wrapper.cache_clear)
        return cast(Function, wrapper)

    return cached


def batch_memo(
    size: int,
) -> Callable[[Callable[[list[Key]], Iterable[Value]]], Callable[[Sequence[Key]], list[Value]]]:
    """Cache a function from keys to their values, key by key. It is called once, with all the keys that are new."""

    def cached(function: Callable[[list[Key]], Iterable[Value]]) -> Callable[[Sequence[Key]], list[Value]]:
        slot: Callable[[Key], list[Value]] = memo(size)(lambda _: [])

        def wrapper(keys: Sequence[Key]) -> list[Value]:
            slots = {key: slot(key) for key in keys}
            if new := [key for key, known in slots.items() if not known]:
                for key, value in zip(new, function(new), strict=True):
                    slots[key].append(value)
            return [slots[key][0] for key in keys]

        return wrapper

    return cached


def clear_memos() -> None:
    for clear in _CLEARERS:
        clear()
