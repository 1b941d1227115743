"""Asks a model which proposals belong together, and for the text that says them all."""

from slowwave.extract.chat import Chat
from slowwave.extract.lines import one_line
from slowwave.extract.tasks import MERGE
from slowwave.records.extraction import Answer, Merge, MergeQuestion


def merge(chat: Chat, questions: list[MergeQuestion]) -> list[Answer]:
    """Return each question's merges. They need no decoys, since the server has each one checked."""
    return [Answer(id=question.id, merges=_merges(chat, question)) for question in questions]


def _merges(chat: Chat, question: MergeQuestion) -> list[Merge]:
    proposed, texts = len(question.proposals), [*question.proposals, *question.approved]
    page = "\n".join(
        f"{index + 1}{'=' if index >= proposed else ''} {one_line(text)}" for index, text in enumerate(texts)
    )
    merges = []
    for merged in chat.ask(MERGE, page).merged:
        indexes = [number - 1 for number in merged.members if 0 < number <= len(texts)]
        approved = next((index - proposed for index in indexes if index >= proposed), None)
        merges.append(
            Merge(proposals=[i for i in indexes if i < proposed], approved=approved, text=merged.text)
        )
    return merges
