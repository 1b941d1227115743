"""What becomes of a model's writes to the files that it is shown."""

import re

from slowwave.client import ContextFields
from slowwave.errors import Denied, Invalid
from slowwave.harnesses.memory import Slowwave
from slowwave.records.candidate import Outcome
from slowwave.records.reasons import EXPLANATIONS

_LABEL = re.compile(r"^\s*(?:[-*] )?(?:\[[0-9a-f]{12} [^\]]*\] )?")


def suggest_lines(memory: Slowwave, text: str, where: ContextFields, *, before: str = "") -> bool:
    """Queue the lines that `text` adds to `before` as one proposal. Return False if that changes nothing."""
    known = set(map(_statement, before.splitlines()))
    added = [line for line in map(_statement, text.splitlines()) if line and line not in known]
    if not added:
        if known - {"", *map(_statement, text.splitlines())}:
            raise cannot_delete()
        return False
    result = memory.suggest("\n".join(added), **where)
    if result.outcome is Outcome.REJECTED:
        raise Invalid(f"It was not proposed. {EXPLANATIONS[str(result.reason)]}")
    return True


def cannot_delete() -> Denied:
    return Denied("Only a person can delete or move a memory. Ask the user to run `slowwave forget ID`.")


def _statement(line: str) -> str:
    return _LABEL.sub("", line).strip()
