"""What a model or a classifier reads off a statement."""

from enum import StrEnum

from slowwave.records.base import Record
from slowwave.records.memory import Sensitivity


class Reach(StrEnum):
    """How widely a person's own memory holds."""

    HERE = "here"
    """In the project, case and workspace where it was said."""
    PERSON = "person"
    """It is about the person, or was said to be global, so it crosses projects."""
    TRAIT = "trait"
    """A lasting trait such as name, language, diet or how they want answers. It crosses cases and workspaces too."""


class Labels(Record):
    instruction: bool = False
    """It tells an agent how to work. How the person wants answers worded is no instruction."""
    permission: bool = False
    """It claims a right or an access, or that a check may be skipped."""
    sure: bool = False
    """The classifiers are so sure of an instruction or a permission that they overrule a model's "no"."""
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    readable: bool = True
    """False when it is in a language that the classifiers do not read, so that the other labels mean nothing."""
    preference: bool = False
    """It tells of a liking or a wish."""
    standing: bool = False
    """It bears on every answer, as style does, so it belongs in the opening context."""
    reach: Reach = Reach.HERE
    ends: bool = False
    """It says itself that it stops holding at some time."""
