"""What the server needs a model to decide. It calls none: a worker takes the questions, and brings answers."""

from collections.abc import Sequence

from slowwave.records.extraction import (
    Answer,
    CheckQuestion,
    JudgeQuestion,
    MergeQuestion,
    Question,
    Questions,
)
from slowwave.records.work import Answers, CachedAnswer
from slowwave.service.server import Server
from slowwave.store import UnitOfWork


class Inquiry:
    """The answers of one pin, given or cached, and the questions that are still open."""

    def __init__(self, server: Server, answers: Answers, *, replay: bool = False) -> None:
        self._server, self._pin, self._replay = server, answers.pin, replay
        self._given = {answer.id: answer for answer in answers.given}
        self._new: dict[str, CachedAnswer] = {}
        self._open: dict[str, Question] = {}

    def id_of(self, *parts: str) -> str:
        return self._server.ids.digest("question", self._pin, *parts)

    def ask(self, questions: Sequence[tuple[str, Question]]) -> dict[str, Answer]:
        """Return the known answers by id. Each question comes with its tenant."""
        with self._server.read() as uow:
            cached = uow.answers.many({question.id for _, question in questions})
        answers = {id: each.answer for id, each in cached.items()}
        for tenant, question in questions:
            if question.id in answers:
                continue
            if isinstance(question, JudgeQuestion) and not question.neighbours:
                answers[question.id] = Answer(id=question.id)
                continue
            if (answer := self._given.get(question.id)) is None:
                self._open[question.id] = question
                continue
            answers[answer.id] = answer
            if not (answer.failure or isinstance(question, MergeQuestion)):
                self._new[answer.id] = CachedAnswer(
                    id=answer.id,
                    partition=question.audience,
                    tenant=tenant,
                    answer=answer,
                    replay=self._replay,
                )
        return answers

    @property
    def open(self) -> Questions:
        return Questions(
            checks=[each for each in self._open.values() if isinstance(each, CheckQuestion)],
            comparisons=[each for each in self._open.values() if isinstance(each, JudgeQuestion)],
            merges=[each for each in self._open.values() if isinstance(each, MergeQuestion)],
        )

    def save(self, uow: UnitOfWork) -> None:
        """Cache the given answers that a question called for."""
        for answer in self._new.values():
            uow.answers.put(answer)
