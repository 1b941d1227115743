"""Python's garbage collector and the C library's heap, set for processes that run for long."""

import ctypes
import gc
import os
import platform

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_M_ARENA_MAX = -8
_GLIBC = platform.libc_ver()[0] == "glibc"


def collect_seldom() -> None:
    """Make the garbage collector run less often. At its default pace it takes a tenth of a run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def share_heaps() -> None:
    """Make all threads share two heaps. glibc would open eight a core, and each keeps what its busiest moment took."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow would keep a heap of its own.
    if _GLIBC:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def release_memory() -> None:
    """Give the heaps' free pages back to the system. glibc by itself gives back only those at a heap's end."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
