"""The blind check: a call that sees only statements and their cited lines, and confirms or refuses each."""

from collections.abc import Sequence
from datetime import date

from slowwave.extract import decoys
from slowwave.extract.batching import grouped, packed
from slowwave.extract.chat import Chat
from slowwave.extract.lines import one_line
from slowwave.extract.page import MARKS
from slowwave.extract.provider import BadReply
from slowwave.extract.tasks import CHECK, CheckReply
from slowwave.records.candidate import Request
from slowwave.records.extraction import Answer, CheckQuestion, CitedLine
from slowwave.records.labels import Labels
from slowwave.records.memory import Basis, Kind, Sensitivity
from slowwave.records.session import Author
from slowwave.search.tokens import count_tokens

_FEWEST_DECOYS = 3
_STATEMENTS_A_DECOY = 20
_REQUEST_TAGS = {Request.FORGET: "forget", Request.OFF_THE_RECORD: "off record"}

_DECOYS = [
    [
        CheckQuestion(
            id="",
            audience="",
            text=statement,
            kind=Kind.FACT,
            basis=Basis.SAID,
            lines=[CitedLine(author=Author.HUMAN, text=line)],
        )
    ]
    for line, statement in decoys.FALSE_STATEMENTS
]


def check_calls(questions: Sequence[CheckQuestion], window: int) -> list[list[CheckQuestion]]:
    """Cut one person's questions into calls."""
    calls = packed(_blocks(questions), lambda block: count_tokens(_page([block])), window)
    return [[question for block in call for question in block] for call in calls]


def check(chat: Chat, questions: list[CheckQuestion]) -> list[Answer]:
    """Return the answer to each question. Raise `BadReply` if the model keeps confirming decoys."""
    blocks, count = _blocks(questions), _FEWEST_DECOYS + len(questions) // _STATEMENTS_A_DECOY
    for attempt in range(decoys.ATTEMPTS):
        mixed = decoys.mixed_in(blocks, _DECOYS, count, f"{attempt} {_page(blocks)}")
        numbered = dict(enumerate((question for block in mixed for question in block), 1))
        reply = chat.ask(CHECK, _page(mixed), divisible=len(questions) > 1)
        real = {number: question for number, question in numbered.items() if question.id}
        if not set(reply.yes).isdisjoint(numbered.keys() - real.keys()):
            fault = "the model confirmed a statement that was false by construction, so its check is void"
        elif real.keys() - {*reply.yes, *reply.no}:
            fault = "the model's check left statements out"
        else:
            return [_answer(question, number, reply) for number, question in real.items()]
    raise BadReply(fault)


def _answer(question: CheckQuestion, number: int, reply: CheckReply) -> Answer:
    labels = Labels(
        instruction=number in reply.instruction,
        permission=number in reply.permission,
        sensitivity=Sensitivity.CONFIDENTIAL if number in reply.sensitive else Sensitivity.INTERNAL,
    )
    confirmed = number in reply.yes and number not in reply.no
    return Answer(id=question.id, confirmed=confirmed, hearsay=number in reply.hearsay, labels=labels)


def _blocks(questions: Sequence[CheckQuestion]) -> list[list[CheckQuestion]]:
    """Group the statements that cite the very same lines, which are then shown once."""
    return grouped(questions, lambda question: tuple(tuple(vars(line).values()) for line in question.lines))


def _page(blocks: Sequence[Sequence[CheckQuestion]]) -> str:
    rows, number = [], 0
    for block in blocks:
        dated = any(
            q.until or any(line.day and str(line.day.year) in q.text for line in q.lines) for q in block
        )
        rows += _cited(block[0].lines, dated)
        for question in block:
            number += 1
            rows.append(f"{number}{_tags(question)} {one_line(question.text)}")
        rows.append("")
    return "\n".join(rows).rstrip()


def _cited(lines: Sequence[CitedLine], dated: bool) -> list[str]:
    """Return one row for each run of one speaker's sentences, and the day where a statement needs it."""
    rows: list[str] = []
    day: date | None = None
    previous = None
    for line in lines:
        if dated and line.day and line.day != day:
            day = line.day
            rows.append(f"--- {day}")
            previous = None
        # A name cannot open with a digit or a mark, which would pass for a statement or for the assistant.
        name = one_line(line.name or "")[:60].lstrip("0123456789>$- ") or "user"
        speaker = MARKS[line.author] or f"{name}:"
        if (speaker, line.day) == previous and line.author is not Author.TOOL:
            rows[-1] += f" {one_line(line.text)}"
        else:
            rows.append(f"{speaker} {one_line(line.text)}")
        previous = speaker, line.day
    return rows


def _tags(question: CheckQuestion) -> str:
    tags = [
        question.basis is not Basis.SAID and question.basis.value,
        question.kind is Kind.PROCEDURE and "rule",
        question.until and f"until {question.until}",
        question.request and _REQUEST_TAGS.get(question.request),
    ]
    return f" [{listed}]" if (listed := ", ".join(tag for tag in tags if tag)) else "."
