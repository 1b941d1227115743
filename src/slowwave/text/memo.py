"""Bounded caches of what was worked out from users' text. Guarantee 8: one call empties them all."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])

_CLEARERS: list[Callable[[], None]] = []


def memo(size: int) -> Callable[[Function], Function]:
    def cached(function: Function) -> Function:
        wrapper = lru_cache(size)(function)
        _CLEARERS.append(wrapper.cache_clear)
        return cast(Function, wrapper)

    return cached


def clear_memos() -> None:
    for clear in _CLEARERS:
        clear()
