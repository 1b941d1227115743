"""What a worker needs of an extractor."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from slowwave.records.extraction import Answer, Extraction, PendingSession, Questions, Spend


class Extractor(Protocol):
    """Finds candidates in sessions. Its methods may be called from several threads at once."""

    @property
    def pin(self) -> str: ...

    @property
    def spend(self) -> Spend:
        """All that it has spent so far."""

    @property
    def exhausted(self) -> bool:
        """Whether the budget has refused a call."""

    def extract(self, sessions: Sequence[PendingSession]) -> list[Extraction]:
        """Return one extraction for each session. The sessions may belong to different users."""

    def estimate(self, sessions: Sequence[PendingSession]) -> Spend:
        """Return what `extract` would spend, without calling a model."""


@runtime_checkable
class Checker(Protocol):
    """An extractor whose model also checks and judges. Any other may propose only a person's own sentences."""

    def answer(self, questions: Questions) -> list[Answer]:
        """Return an answer or a failure for each question, but none for those that the budget refused."""
