"""An approved procedure as a skill, named as the Agent Skills specification requires."""

import re
from collections.abc import Container
from itertools import count
from textwrap import dedent

from anyascii import anyascii

from slowwave.records.memory import Skill

MAX_NAME = 64
MAX_DESCRIPTION = 1024

_MAX_STEM = MAX_NAME - 6
"""It leaves room for a number."""
_NEXT_PHRASE = re.compile(
    r"[,;:.!?] |\s[-\u2013\u2014(]|\s(?=(?:after|and|as|at|because|before|but|by|for|from|if|in|instead|into"
    r"|on|or|rather|so|that|unless|until|when|whenever|which|while|with|without)\s)"
)
"""Where a long English name is best cut. In another language it is cut at punctuation, or between words."""
_MARKER = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+")


def as_skill(text: str, taken: Container[str], name: str | None = None, owner: str | None = None) -> Skill:
    """Parse a procedure as a skill: the first line is its description, and further lines are its steps."""
    first, *steps = _items(text.strip())
    opens_list = bool(steps and _MARKER.match(text.strip()))
    stem = skill_name(name) if name else _name_for(first)
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return Skill(
        name=next(name for name in names if name not in taken),
        description=first[:MAX_DESCRIPTION],
        steps=[first, *steps] if opens_list or len(first) > MAX_DESCRIPTION else steps,
        owner=owner,
    )


def _items(text: str) -> list[str]:
    """Split a procedure into its first line and its steps. Code and indented lines stay with their step."""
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
    """Return a text in lower-case ASCII words with hyphens between them, cut between two words if it is long."""
    name = _slug(text)
    return (
        name if len(name) <= _MAX_STEM else name[: _MAX_STEM + 1].rsplit("-", 1)[0][:_MAX_STEM]
    ) or "procedure"


def kept_name(skill: Skill, text: str) -> str | None:
    """Return a skill's name, or None if it was generated from words that the new text no longer has."""
    stem = re.sub(r"-\d+$", "", skill.name)
    automatic = stem == "procedure" or ("-" in stem and _slug(skill.description).startswith(stem))
    return skill.name if not automatic or f"{_slug(text)}-".startswith(f"{skill.name}-") else None


def _name_for(description: str) -> str:
    """Return a name from as many whole phrases of a description as fit."""
    text = description[:MAX_DESCRIPTION]
    cuts = (_slug(text[: found.start()]) for found in _NEXT_PHRASE.finditer(f"{text}. "))
    fitting = [cut for cut in cuts if len(cut) <= _MAX_STEM and cut.count("-") >= 2]
    return fitting[-1] if fitting else skill_name(text)


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", anyascii(text).lower().replace("'", "")).strip("-")
