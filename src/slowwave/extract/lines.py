"""Sessions as numbered lines for a model, and the way back from cited numbers to the words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from slowwave.extract.tasks import Statement
from slowwave.records.candidate import MAX_TEXT, Candidate, Citation
from slowwave.records.extraction import Unread
from slowwave.records.memory import Kind
from slowwave.records.session import Author, Turn
from slowwave.rules.language.lasting import asserted
from slowwave.text.sentences import own_sentences, sentences

LAYOUT = 1
"""Part of the pin. Raise it when the model is shown something else of the same session."""

_SHORT_ANSWER, _BARE_ANSWER = 12, 4
"""In words: an answer that may need its question, and one that says nothing without it."""
_ASSISTANT_TAIL = 600
_MOST_CITATIONS = 50
_FIRST_PERSON = re.compile(r"\b(?:i|my|we|our)\b", re.I)
_PLEASANTRY = re.compile(
    r"(?i:(?:(?:hi|hey|hello|oh|wow|aw+|haha|thanks|thank you|congrats|(?:that|this|it)(?:['’]s| is| sounds| looks)"
    r"|sounds|so much|so|really|great|cool|awesome|amazing|nice|wonderful|fantastic|lovely)\b[ ,!.-]*+)++)"
    r"(?:(?<=, )[A-Z][a-z]+[!.]|(?<=Hey )[A-Z][a-z]+[!.])?"
)
_NO_SUCH_LINE = Citation(turn="(no such line)", quote="(a line that was not shown)")


@dataclass(frozen=True, eq=False, slots=True)
class Line:
    unread: Unread
    position: int
    """The index of the human turn that it belongs to, or that answers it."""
    turn: Turn
    text: str
    questions: tuple["Line", ...] = ()
    """What the assistant asked just before."""


def lines_of(unread: Unread) -> list[Line]:
    """The person's own sentences in the turns that are still unread."""
    lines, asker = list[Line](), None
    for position, turn in enumerate(unread.session.turns):
        if turn.author is Author.ASSISTANT and turn.text.strip():
            asker = turn
        elif turn.author is Author.HUMAN:
            if position >= unread.start:
                lines += _turn_lines(unread, position, turn, asker)
            asker = None
    return lines


def _turn_lines(unread: Unread, position: int, turn: Turn, asker: Turn | None) -> Iterator[Line]:
    pieces = (
        sentence[at : at + MAX_TEXT]
        for sentence in _telling([sentence.text for sentence in own_sentences(turn.text)])
        for at in range(0, len(sentence), MAX_TEXT)
    )
    for index, text in enumerate(pieces):
        asked = _questions(asker, text) if asker and index == 0 else []
        questions = tuple(Line(unread, position, asker, question) for question in asked if asker)
        yield Line(unread, position, turn, text, questions)


def _telling(said: list[str]) -> list[str]:
    """A turn without its pleasantries and pure questions, which validation would reject, if more is left."""
    idle = (_PLEASANTRY.fullmatch(text) or (_is_question(text) and not asserted(text)) for text in said)
    return [text for text, is_idle in zip(said, idle, strict=True) if not is_idle] or said


def _questions(asker: Turn, answer: str) -> list[str]:
    words = len(answer.split())
    if words > _SHORT_ANSWER or _is_question(answer):
        return []
    said = [sentence.text for sentence in sentences(asker.text[-_ASSISTANT_TAIL:])]
    return list(filter(_is_question, said))[-2:] or (said[-1:] if _is_bare(answer) else [])


def _is_question(text: str) -> bool:
    return text.rstrip("*_\"') ").endswith(("?", "？", "؟"))


def _is_bare(answer: str) -> bool:
    return len(answer.split()) <= _BARE_ANSWER and len(answer) <= 40 and not _FIRST_PERSON.search(answer)


def one_line(text: str) -> str:
    """Without line breaks, a user's text cannot pass for a line or a heading of ours."""
    return " ".join(text.encode(errors="replace").decode().split())


class Page:
    """The lines of one call, numbered from 1."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = dict(enumerate((shown for line in lines for shown in (*line.questions, line)), 1))
        self._numbers_by_text: dict[str, set[int]] = {}
        for number, line in self._lines.items():
            if line.turn.author is Author.HUMAN:
                self._numbers_by_text.setdefault(one_line(line.text), set()).add(number)

    def __str__(self) -> str:
        rows, session, speaker = [], None, None
        for number, line in self._lines.items():
            human = line.turn.author is Author.HUMAN
            if line.unread is not session:
                rows.append("---")
                session, speaker = line.unread, None
            if human and line.turn.name != speaker:
                speaker = line.turn.name
                rows.append("@" + one_line(speaker or "user")[:60])
            rows.append(f"{number}{'' if human else '>'} {one_line(line.text)}")
        return "\n".join(rows)

    def candidates(self, statement: Statement, pin: str) -> Iterator[tuple[Line, Candidate]]:
        """A candidate for each session that the statement cites, with the last line that it cites there."""
        numbers = self._numbers(statement)
        cited = [self._lines[number] for number in sorted(numbers) if number in self._lines]
        invented = [_NO_SUCH_LINE] if numbers - self._lines.keys() else []
        for key, last in {line.unread.key: line for line in cited or [self._lines[1]]}.items():
            evidence = invented + _citations(
                (line for line in cited if line.unread.key == key), statement.text
            )
            yield last, _candidate(last.unread, statement, evidence[:_MOST_CITATIONS], pin)

    def _numbers(self, statement: Statement) -> set[int]:
        """Small models copy a sentence well and miscount its number, so a copy cites what it copies."""
        copied = self._numbers_by_text.get(statement.text, set())
        return copied if copied and copied.isdisjoint(statement.cites) else set(statement.cites)


def _citations(cited: Iterable[Line], text: str) -> list[Citation]:
    """A bare answer that the model reworded rests on its question, whether or not the model said so."""
    lines = list(cited)
    if len(lines) == 1 and _is_bare(lines[0].text) and one_line(lines[0].text) != text:
        lines = [*lines[0].questions[-1:], *lines]
    return [Citation(turn=line.turn.id, quote=line.text) for line in lines]


def _candidate(unread: Unread, statement: Statement, evidence: list[Citation], pin: str) -> Candidate:
    tentative = statement.kind == "request"
    return Candidate(
        tenant=unread.session.tenant,
        user=unread.session.user,
        session=unread.session.id,
        kind=Kind.PROCEDURE if tentative else Kind(statement.kind),
        text=statement.text,
        scope=statement.scope,
        evidence=evidence,
        tentative=tentative,
        pin=pin,
    )
