"""The model's judge: one list of statements, in which it finds those that repeat or contradict each other."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from slowwave.extract import decoys
from slowwave.extract.chat import Chat
from slowwave.extract.lines import one_line
from slowwave.extract.provider import BadReply
from slowwave.extract.tasks import FORGET, JUDGE
from slowwave.records.extraction import Answer, JudgeQuestion, Verdict
from slowwave.search.tokens import count_tokens

_DECOY_PAIRS = 2

ShownStatement = tuple[str | None, str, bool]
"""A statement's key (None for a decoy), its text, and whether it is asked about."""


def judge_calls(questions: Sequence[JudgeQuestion], window: int) -> list[list[JudgeQuestion]]:
    """Cut one person's questions into calls. Like statements go together, so that few are shown twice."""
    calls: list[list[JudgeQuestion]] = []
    shown: set[str] = set()
    filled = 0
    for question in _alike_together(questions):
        texts = {question.text, *question.neighbours.values()}
        if not calls or filled + _size(texts - shown) > window:
            calls.append([])
            shown, filled = set(), 0
        calls[-1].append(question)
        filled += _size(texts - shown)
        shown |= texts
    return calls


def judge(chat: Chat, questions: list[JudgeQuestion]) -> list[Answer]:
    """Return the verdicts on each statement. Raise `BadReply` if the model keeps finding one on a decoy."""
    forget = questions[0].forget
    asked = {question.key: question.text for question in questions}
    others = {
        key: text for q in questions for key, text in q.neighbours.items() if forget or key not in asked
    }
    rows: list[list[ShownStatement]] = [[(key, text, True)] for key, text in asked.items()]
    rows += [[(key, text, False)] for key, text in others.items()]
    pairs: list[list[ShownStatement]] = [
        [(None, a, True), (None, b, False)] for a, b in decoys.COMPATIBLE_STATEMENTS
    ]
    for attempt in range(decoys.ATTEMPTS):
        seed = " ".join([str(attempt), *asked.values()])
        mixed = decoys.mixed_in(rows, pairs, _DECOY_PAIRS, seed)
        numbered = dict(enumerate((row for group in mixed for row in group), 1))
        page = "\n".join(
            f"{number}{'*' if new else ''} {one_line(text)}" for number, (_, text, new) in numbered.items()
        )
        reply = chat.ask(FORGET if forget else JUDGE, page, divisible=len(questions) > 1)
        # Of two verdicts on one pair the last stands, which is the one that changes least.
        found = {Verdict.SAME: reply.same, Verdict.CONFLICT: reply.conflict, Verdict.UNSURE: reply.unsure}
        related = [
            (numbered[one], numbered[other], verdict)
            for verdict, groups in found.items()
            for group in groups
            for one, other in permutations(dict.fromkeys(n for n in group[:20] if n in numbered), 2)
        ]
        if all(one[0] or verdict is Verdict.UNSURE for one, _, verdict in related):
            verdicts: dict[str, dict[str, Verdict]] = {key: {} for key in asked}
            for (key, _, new), (other, _, other_new), verdict in related:
                if key and other and new and not (forget and other_new):
                    verdicts[key][other] = verdict
            return [Answer(id=question.id, verdicts=verdicts[question.key]) for question in questions]
    raise BadReply(
        "the model related two statements that were unrelated by construction, so its verdicts are void"
    )


def _alike_together(questions: Sequence[JudgeQuestion]) -> Iterator[JudgeQuestion]:
    """Yield each question, followed by the nearest that is left."""
    left = {question.id: question for question in questions}
    by_key = {question.key: question for question in questions}
    while left:
        question: JudgeQuestion | None = next(iter(left.values()))
        while question:
            yield left.pop(question.id)
            near = (by_key[key] for key in question.neighbours if key in by_key)
            question = next((other for other in near if other.id in left), None)


def _size(texts: set[str]) -> int:
    return sum(count_tokens(text) + 2 for text in texts)
