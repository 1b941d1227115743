"""Which turns of a report are stored already, though the harness has trimmed, summarised or renumbered it.

A message id that is only a number says where a turn stood in one report. Such turns are known by their words,
in order: each stored turn accounts for one reported turn, so a second "yes" is a new one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from slowwave.records.session import Author, Turn
from slowwave.text.memo import memo
from slowwave.text.redaction import MARKER

Digest = Callable[..., str]
_POSITION = re.compile(r"(\d{1,9})([#~].*)?")


class Mark(NamedTuple):
    """What is kept of a turn for good, as keyed hashes. One of format 1 has only its `id`."""

    id: str
    words: str | None
    order: int
    human: bool = False
    named: bool = False
    """The harness gave the turn an id of its own."""
    gone: bool = False
    """It was erased, forgotten with its session, or said during a pause."""

    def __str__(self) -> str:
        return f"{self.id}.{self.words}.{self.order}.{'h' if self.human else ''}{'n' if self.named else ''}"


def read_marks(stored: Iterable[str], gone: Iterable[str] = ()) -> list[Mark]:
    """Return a session's marks in the order of its turns."""
    marks: list[Mark] = []
    for text, is_gone in (dict.fromkeys(gone, True) | dict.fromkeys(stored, False)).items():
        marks.append(_mark(text, is_gone) or Mark(text, None, len(marks), gone=is_gone))
    return sorted(marks, key=attrgetter("order"))


@memo(16_384)
def _mark(text: str, gone: bool) -> Mark | None:
    match text.split("."):
        case [id, words, order, flags]:
            return Mark(id, words, int(order), "h" in flags, "n" in flags, gone)
    return None


def search_key(mark: str) -> str:
    """Return the part of a stored mark by which a report with no session id finds it."""
    return mark.split(".")[1] if "." in mark else mark


def id_hash(digest: Digest, turn: Turn, shift: int = 0) -> str:
    """Return the hash of a turn under its id. Only a person's text counts, since exporters reformat the rest."""
    position = _POSITION.fullmatch(turn.id) if shift else None
    id = f"{int(position[1]) + shift}{position[2] or ''}" if position else turn.id
    return digest(id, turn.author, turn.text if turn.author is Author.HUMAN else None)


def id_hashes(digest: Digest, turn: Turn, shift: int = 0) -> list[str]:
    """Return a turn's hash, and the one that it had if format 1 read it otherwise."""
    former = turn.formerly and turn.model_copy(update={"author": turn.formerly[0], "text": turn.formerly[1]})
    return [id_hash(digest, reading, shift) for reading in (turn, former) if reading]


def words_hash(digest: Digest, turn: Turn) -> str:
    """Return the hash of what a turn says. Of a call that is not its result, which harnesses cut short later."""
    is_call = turn.author is Author.TOOL and turn.arguments
    words = f"{turn.name} {turn.arguments}" if is_call else " ".join(turn.text.split())
    return digest("words", turn.author, words)[:16]


def is_named(turn: Turn) -> bool:
    return turn.id != "system" and not _POSITION.fullmatch(turn.id)


class Alignment:
    """A report laid against the marks of a session. `latest` is the last time that the session knows of."""

    def __init__(
        self,
        digest: Digest,
        marks: Sequence[Mark],
        turns: Sequence[Turn],
        words: Sequence[str],
        latest: datetime | None,
    ) -> None:
        self._digest, self._marks, self._turns, self._words, self._latest = (
            digest,
            marks,
            turns,
            words,
            latest,
        )
        self._unused: dict[str | None, list[Mark]] = defaultdict(list)
        for mark in marks:
            self._unused[mark.id].append(mark)
            self._unused[mark.words].append(mark)
        self._ids = {mark.id for mark in marks}
        self._last_human = max((mark.order for mark in marks if mark.human), default=-1)
        self._old_format = sum(mark.words is None for mark in marks)
        counts = Counter(mark.words for mark in marks)
        self._unique = {words for words, count in counts.items() if words and count == 1}
        self._cursor = self._sure = self._shift = 0
        """The order of the last mark found, and of the last whose words occur once, so that it was no guess."""
        self._used: set[Mark] = set()
        self.found = self._align() if marks else [None] * len(turns)
        """For each turn, its mark if it has one."""

    @property
    def reaches_end(self) -> bool:
        """Whether the report holds the session's last turn, so that what follows was said after all of it."""
        return bool(self._marks) and self._marks[-1] in self.found

    @property
    def from_start(self) -> bool:
        return bool(self._marks) and self._marks[0] in self.found

    def new_marks(self) -> dict[int, Mark]:
        """Return a mark for each turn that is new, by position. One that precedes a known turn takes its order."""
        following: list[Mark | None] = [None]
        for mark in self.found[:0:-1]:
            following.append(mark or following[-1])
        order, new = self._marks[-1].order if self._marks else -1, {}
        asked: Mark | None = None
        after_new = False
        for at, (turn, mark, ahead) in enumerate(zip(self._turns, self.found, following[::-1], strict=True)):
            if human := turn.author is Author.HUMAN:
                asked, after_new = mark, mark is None
            if mark or not (after_new or self._is_addition(turn, asked, ahead)):
                continue
            if ahead is None:
                order += 1
            id, gone = id_hash(self._digest, turn), bool(asked and asked.gone)
            new[at] = Mark(id, self._words[at], ahead.order if ahead else order, human, is_named(turn), gone)
        return new

    def is_inserted(self, position: int) -> bool:
        """Return whether a new turn stands before stored ones, as a summary of trimmed history does."""
        later = zip(self._turns[position:], self.found[position:], strict=True)
        return sum(bool(mark) for turn, mark in later if turn.author is Author.HUMAN) >= 2

    def _is_addition(self, turn: Turn, asked: Mark | None, ahead: Mark | None) -> bool:
        """Return whether an unknown reply or call to a stored turn is a further one, and no reformatted copy."""
        if is_named(turn) or (turn.author is Author.TOOL and not turn.text):
            return True
        return ahead is None and (asked is None or asked.order >= self._last_human)

    def _align(self) -> list[Mark | None]:
        found: list[Mark | None] = []
        after_new, in_place = False, False
        for turn, words in zip(self._turns, self._words, strict=True):
            ids = id_hashes(self._digest, turn, self._shift)
            id = next((each for each in ids if each in self._ids), ids[0])
            if is_named(turn):
                mark = self._unused[id][0] if id in self._ids else self._take(words, unless_named=True)
            elif turn.author is Author.HUMAN:
                mark = self._find_said(turn, words)
            elif after_new and not turn.formerly:
                mark = None
            else:
                mark = self._take(words) or (self._take(id) if in_place or self._old_format else None)
            if mark is None and turn.author is Author.HUMAN and found and found[-1]:
                mark = self._redacted_otherwise(turn, found[-1])
            if mark:
                self._used.add(mark)
                if turn.author is Author.HUMAN or (turn.author is Author.ASSISTANT and mark.words == words):
                    self._cursor = max(self._cursor, mark.order)
                    if mark.words in self._unique:
                        self._cursor = self._sure = max(self._sure, mark.order)
            if turn.author is Author.HUMAN:
                after_new, in_place = mark is None, bool(mark and mark.id == id)
            found.append(mark)
        return [None] * len(found) if self._is_coincidence(found) else found

    def _is_coincidence(self, found: list[Mark | None]) -> bool:
        """Return whether the report holds only new turns, of which a later one repeats a stock phrase."""
        said = [mark for turn, mark in zip(self._turns, found, strict=True) if turn.author is Author.HUMAN]
        match list(filter(None, said)):
            case [mark] if said[0] is None and not any(map(is_named, self._turns)):
                return not mark.gone and mark.order < self._last_human and not found[0]
        return False

    def _find_said(self, turn: Turn, words: str) -> Mark | None:
        if (
            turn.at
            and self._latest
            and turn.at > self._latest
            and id_hash(self._digest, turn) not in self._ids
        ):
            return None
        if self._cursor < self._old_format and (position := _POSITION.fullmatch(turn.id)):
            # Such a mark holds the position that the turn had then, so each one that it may have had is tried.
            earliest = -int(position[1])
            for shift in (self._shift, 0, *range(earliest, earliest + 2 * self._old_format)):
                for id in self._ids.intersection(id_hashes(self._digest, turn, shift)):
                    if mark := self._take(id):
                        self._shift = shift
                        return mark
        return self._take(words)

    def _redacted_otherwise(self, turn: Turn, previous: Mark) -> Mark | None:
        """Return the next mark if it is of format 1 and may be this turn's, hashed under an older redaction."""
        mark = self._marks[previous.order + 1] if previous.order + 1 < self._old_format else None
        return mark if mark and mark.words is None and MARKER.search(turn.text) else None

    def _take(self, key: str, *, unless_named: bool = False) -> Mark | None:
        """Return the first unused mark under a key that does not precede the last one found."""
        marks, start = self._unused.get(key, []), self._sure if key in self._unique else self._cursor
        while marks and key not in self._ids and (marks[0].order < self._sure or marks[0] in self._used):
            del marks[0]
        fitting = (mark for mark in marks if mark.order >= start and mark not in self._used)
        return next((mark for mark in fitting if mark.gone or not (unless_named and mark.named)), None)
