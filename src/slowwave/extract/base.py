"""What a worker needs of an extractor."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from slowwave.records.extraction import Extraction, Pair, Spend, Unread, Verdicts


class Extractor(Protocol):
    """Its methods may be called from several threads at once."""

    @property
    def pin(self) -> str: ...

    @property
    def spend(self) -> Spend:
        """All that it has spent so far."""

    @property
    def exhausted(self) -> bool:
        """Whether the budget has refused a call."""

    def extract(self, sessions: Sequence[Unread]) -> list[Extraction]:
        """One extraction for each session. The sessions may belong to different users."""

    def estimate(self, sessions: Sequence[Unread]) -> Spend:
        """What `extract` would spend, found without a call."""


@runtime_checkable
class Judge(Protocol):
    """An extractor that brings its own judge. For any other, the owner's built-in judge decides."""

    def judge(self, pairs: Sequence[Pair]) -> Verdicts:
        """The built-in judge decides the pairs that are left out."""
