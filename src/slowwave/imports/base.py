"""What a reader returns."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from slowwave.records.base import explain
from slowwave.records.portable import Portable


@dataclass
class Found:
    memories: list[Portable] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What was left out, and why."""
    warnings: list[str] = field(default_factory=list)

    def add(self, where: str, **fields: Any) -> None:
        try:
            self.memories.append(Portable(**fields))
        except ValidationError as error:
            self.problems.append(f"{where}: {explain(error.errors())}")
