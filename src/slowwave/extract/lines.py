"""What a model is shown of a session: the person's words, what they answer, and the calls that mattered."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from slowwave.records.candidate import MAX_TEXT
from slowwave.records.extraction import PendingSession
from slowwave.records.session import Author, Turn
from slowwave.rules.dialogue import citable_lines

LAYOUT = 2
"""Part of the pin. Raise it when the model is shown something else of the same session."""

_SHORT_REPLY = 160
_BEFORE_CHOICE, _BEFORE_OTHER, _CLOSING, _OPTIONS, _EARLIER = 500, 160, 300, 400, 300
"""In characters: the assistant's words before a short reply to a question and before any other, its closing account,
the options that it listed further up, and the person's last words before the turns that are new."""
_LONGEST_CONTEXT_LINE = 240
_LONGEST_EDIT = 120
_AFTER_FAILURE, _MOST_FAILURES, _MOST_EDITS, _MOST_ACTIONS = 2, 3, 1, 12
"""Calls shown between two turns of the person's."""

_OPTION = re.compile(r"\W{0,4}(?:\w+ )?(?:\d{1,2}|[A-Fa-f])\W{0,2}[.):]")
_TOOL_WORD = re.compile(r"[A-Z]?[a-z]+")
_LOOK_UP_TOOLS = frozenset(
    [
        "get",
        "list",
        "search",
        "read",
        "find",
        "grep",
        "glob",
        "ls",
        "view",
        "fetch",
        "lookup",
        "think",
        "calculate",
        "todo",
        "task",
        "agent",
        "browse",
    ]
)
_FILE_TOOLS = frozenset(["bash", "shell", "exec", "terminal", "edit", "write", "patch", "editor"])
_LOOK_UP_COMMAND = re.compile(
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|grep|rg|find|wc|pwd|sed -n|git (?:status|diff|log|show|branch))\b"
)


@dataclass(frozen=True, eq=False, slots=True)
class ShownLine:
    pending: PendingSession
    exchange: int
    """The position at which its exchange starts. An exchange is a person's turn, with what came before it."""
    turn: Turn
    text: str
    new: bool = True
    """False for context from turns that were read before."""


def exchanges(pending: PendingSession) -> list[list[ShownLine]]:
    """Return the lines of the new turns, one list for each exchange. The last may lack a person's turn."""
    turns, found = pending.session.turns, list[list[ShownLine]]()
    human = [at for at, turn in enumerate(turns) if turn.author is Author.HUMAN]
    for before, at in zip([-1, *human], [*human, len(turns)], strict=True):
        start = max(before + 1, pending.start)
        if at < pending.start or start == len(turns):
            continue
        own = _own_sentences(turns[at]) if at < len(turns) else None
        shown = {position: [_call(turns[position])] for position in _calls(turns, start, at)}
        spoke = (
            p
            for p in range(at - 1, before, -1)
            if turns[p].author is Author.ASSISTANT and turns[p].text.strip()
        )
        if (last := next(spoke, None)) is not None and own != []:
            shown[last] = _assistant_lines(turns[last], own)
        if own:
            shown[at] = own
        if not found and before >= 0 and before < pending.start:
            shown[before] = _within(_own_sentences(turns[before]), _EARLIER)
        lines = [
            ShownLine(pending, start, turns[position], text, position >= pending.start)
            for position in sorted(shown)
            for text in shown[position]
        ]
        if any(line.new for line in lines):
            found.append(lines)
    # The assistant's account alone is worth no call, unless it ends work that was read before.
    has_words = any(line.turn.author is Author.HUMAN for lines in found for line in lines)
    worked = any(line.new and line.turn.author is not Author.ASSISTANT for lines in found for line in lines)
    return found if has_words and worked else []


def one_line(text: str) -> str:
    """Return a text without line breaks, so that it cannot pass for a line or a heading of ours."""
    return " ".join(text.encode(errors="replace").decode().split())


def _own_sentences(turn: Turn) -> list[str]:
    sentences = (sentence.text for sentence in citable_lines(turn))
    return [text[at : at + MAX_TEXT] for text in sentences for at in range(0, len(text), MAX_TEXT)]


def _assistant_lines(turn: Turn, reply: list[str] | None) -> list[str]:
    """Return the start of a closing account, or the end of a message with the options that a short reply may pick."""
    said = [_cut(sentence.text, _LONGEST_CONTEXT_LINE) for sentence in citable_lines(turn)]
    if reply is None:
        return _within(said, _CLOSING)
    offers = any(_OPTION.match(text) for text in said[-8:]) or any("?" in t or "？" in t for t in said[-4:])
    short = offers and sum(map(len, reply)) <= _SHORT_REPLY
    end = _within(reversed(said), _BEFORE_CHOICE if short else _BEFORE_OTHER)[::-1]
    options = [_cut(text, 120) for text in said[: len(said) - len(end)] if short and _OPTION.match(text)]
    return [*_within(reversed(options), _OPTIONS)[::-1], *end]


def _calls(turns: Sequence[Turn], start: int, end: int) -> list[int]:
    """Return the positions of the calls that failed, followed a failure or changed something."""
    calls = [at for at in range(start, end) if turns[at].author is Author.TOOL and citable_lines(turns[at])]
    failures = list({_call(turns[at]): at for at in calls if turns[at].failed}.values())[:_MOST_FAILURES]
    following = [at for failed in failures for at in [at for at in calls if at > failed][:_AFTER_FAILURE]]
    changes = [at for at in calls if not turns[at].failed and not looks_up(turns[at])]
    # Work on files is many small steps, of which the last say what came of it.
    edits = [at for at in changes if _works_on_files(turns[at])]
    actions = [at for at in changes if at not in edits]
    return sorted({*failures, *following, *edits[-_MOST_EDITS:], *actions[-_MOST_ACTIONS:]})


def looks_up(call: Turn) -> bool:
    """Return whether a call only reads, going by its tool's name and its command."""
    return bool(_LOOK_UP_TOOLS & set(_name_words(call)[:2]) or _LOOK_UP_COMMAND.match(call.arguments or ""))


def _works_on_files(call: Turn) -> bool:
    return not _FILE_TOOLS.isdisjoint(_name_words(call))


def _name_words(call: Turn) -> list[str]:
    return [word.lower() for word in _TOOL_WORD.findall((call.name or "").rpartition("__")[2])]


def _call(turn: Turn) -> str:
    text = citable_lines(turn)[0].text
    minor = not turn.failed and (_works_on_files(turn) or looks_up(turn))
    return _cut(text, _LONGEST_EDIT) if minor else text


def _cut(text: str, size: int) -> str:
    """Return the start of a long line. Validation reads the ellipsis as anything."""
    return text if len(text) <= size else f"{text[:size]}…"


def _within(texts: Iterable[str], room: int) -> list[str]:
    """Return the first texts, until they have filled the room."""

    taken: list[str] = []
    for text in texts:
        if room <= 0:
            break
        taken.append(text)
        room -= len(text)
    return taken
