"""Bounded caches of what was worked out from users' text. Guarantee 8: one call empties them all."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Generic, TypeVar, cast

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


class BatchMemo(Generic[Key, Value]):
    """Caches a function from keys to their values, key by key. It is called once, with all the keys that are new."""

    def __init__(self, size: int, function: Callable[[list[Key]], Iterable[Value]]) -> None:
        self._function = function
        self._slot: Callable[[Key], list[Value]] = memo(size)(lambda _: [])

    def __call__(self, keys: Sequence[Key]) -> list[Value]:
        slots = {key: self._slot(key) for key in keys}
        if new := [key for key, known in slots.items() if not known]:
            for key, value in zip(new, self._function(new), strict=True):
                slots[key].append(value)
        return [slots[key][0] for key in keys]

    def put(self, key: Key, value: Value) -> None:
        """Cache a value that is known from elsewhere."""
        self._slot(key)[:1] = [value]


def batch_memo(size: int) -> Callable[[Callable[[list[Key]], Iterable[Value]]], BatchMemo[Key, Value]]:
    return lambda function: BatchMemo(size, function)


def clear_memos() -> None:
    for clear in _CLEARERS:
        clear()
