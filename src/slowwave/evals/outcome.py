"""Whether a question is answered, with memory and without."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

from slowwave.errors import Unavailable
from slowwave.evals.phrases import first_match
from slowwave.evals.play import OutcomeQuestion
from slowwave.evals.results import Check
from slowwave.extract.chat import Chat
from slowwave.extract.meter import Metering
from slowwave.extract.provider import BadReply, Failure
from slowwave.extract.tasks import Task
from slowwave.records.base import Record
from slowwave.records.work import Settings


class ModelAnswer(Record):
    answer: str


ANSWER = Task(
    "answer",
    (files("slowwave.prompts") / "answer.md").read_text("utf-8").strip(),
    {
        "type": "object",
        "properties": {"answer": {"type": "string"}},
        "required": ["answer"],
        "additionalProperties": False,
    },
    ModelAnswer,
)


def by_context(questions: Sequence[OutcomeQuestion]) -> list[Check]:
    """Check, with no model, that each question and its recalled texts hold the answer and no wrong one."""
    return [_check(question, [question.step.ask, *question.texts], "was given") for question in questions]


def by_answers(questions: Sequence[OutcomeQuestion], settings: Settings, meter: Metering) -> list[Check]:
    chat = Chat(settings.model, meter, settings.prices)

    def answer(question: OutcomeQuestion) -> Check:
        text = f"{question.context}\n\nQuestion: {json.dumps(question.step.ask, ensure_ascii=False)}"
        try:
            return _check(question, [chat.ask(ANSWER, text.strip()).answer], "answered")
        except BadReply as failure:
            return Check(
                case=question.case, score=question.score, failure=f'"{question.step.ask}": {failure}'
            )
        except Failure as failure:
            raise Unavailable(f"The model could not answer the questions: {failure}.") from None

    with ThreadPoolExecutor(settings.model.concurrency) as pool:
        return list(pool.map(answer, questions))


def _check(question: OutcomeQuestion, texts: list[str], verb: str) -> Check:
    step, failure = question.step, None
    if wrong := next(filter(None, (first_match(phrase, texts) for phrase in step.hides)), None):
        failure = f'"{step.ask}" {verb} "{wrong}"'
    elif not first_match(step.answer or "", texts):
        failure = f'"{step.ask}" {verb} no [{step.answer}]'
        if verb == "answered":
            failure += f': "{texts[0]}"'
    return Check(case=question.case, score=question.score, failure=failure)
