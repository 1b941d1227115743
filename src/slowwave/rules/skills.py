"""An approved procedure as a skill, named as the Agent Skills specification requires."""

import re
import unicodedata
from collections.abc import Container
from itertools import count
from textwrap import dedent

from slowwave.records.memory import Skill

MAX_NAME = 64
MAX_DESCRIPTION = 1024

_MARKER = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")


def as_skill(text: str, taken: Container[str], name: str | None = None, owner: str | None = None) -> Skill:
    """The first line describes the procedure, and any further lines are its steps."""
    first, *steps = _items(text.strip())
    opens_list = bool(steps and _MARKER.match(text.strip()))
    stem = skill_name(name or " ".join(first.split()[:5]))
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return Skill(
        name=next(name for name in names if name not in taken),
        description=first[:MAX_DESCRIPTION],
        steps=[first, *steps] if opens_list or len(first) > MAX_DESCRIPTION else steps,
        owner=owner,
    )


def _items(text: str) -> list[str]:
    """Code, and what is indented under a step, stay with that step."""
    items: list[str] = []
    fenced = False
    first, _, rest = text.partition("\n")
    for line in [first, *dedent(rest).splitlines()]:
        fence = line.lstrip().startswith(("```", "~~~"))
        if len(items) > 1 and (fenced or fence or (line[:1].isspace() and line.strip())):
            items[-1] += f"\n{line.rstrip()}"
        elif line.strip():
            items.append(_MARKER.sub("", line.strip()))
        fenced ^= fence
    return items


def skill_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower().replace("'", "")
    return re.sub(r"[^a-z0-9]+", "-", plain)[: MAX_NAME - 6].strip("-") or "procedure"
