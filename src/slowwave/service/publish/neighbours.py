"""The memories nearest to a statement, and what a model said of them. No floor on similarity applies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from slowwave.records.candidate import Request
from slowwave.records.extraction import Answer, JudgeQuestion, Verdict
from slowwave.records.memory import Kind, Memory, Status
from slowwave.records.scope import Scope
from slowwave.rules.access import PROPOSED
from slowwave.rules.merging import can_absorb, comparable, predates_edit
from slowwave.rules.timeline import PUBLISHED
from slowwave.rules.validation import Statement
from slowwave.search.memory_index import MemoryIndex
from slowwave.service.publish.inquiry import Inquiry
from slowwave.store import UnitOfWork

NEAREST = 10
"""How many memories that are in use, or proposed, a statement is compared with."""
NEAREST_ENDED = 3
BY_KEYWORD = 4
"""How many more are chosen by the words that they share, for languages that the embedder reads badly."""

_ENDED = (Status.SUPERSEDED, Status.EXPIRED, Status.RETIRED)


class Verdicts:
    """A model's verdicts, by audience and text."""

    def __init__(self) -> None:
        self._of: dict[tuple[str, str], dict[str, Verdict]] = defaultdict(dict)
        self._forgets: dict[tuple[str, str], list[str]] = {}
        self._judged: set[tuple[str, str]] = set()

    def add(self, question: JudgeQuestion, answer: Answer, texts: Mapping[str, str]) -> None:
        """Record an answer. `texts` are by key, and a verdict may be on any text that shared the call."""
        audience = question.audience
        given = {texts[key]: verdict for key, verdict in answer.verdicts.items() if key in texts}
        if question.forget:
            self._forgets[audience, question.text] = list(given)
            return
        self._judged.add((audience, question.text))
        for other, verdict in given.items():
            self._of[audience, question.text][other] = self._of[audience, other][question.text] = verdict

    def on(self, audience: str, text: str) -> dict[str, Verdict] | None:
        """Return the verdicts on a text by the other's text, or None if no model judged it."""
        return self._of[audience, text] if (audience, text) in self._judged else None

    def named_by(self, audience: str, request: str) -> list[str] | None:
        """Return the texts that a request to forget names, or None if no model judged it."""
        return self._forgets.get((audience, request))


def judge_questions(
    uow: UnitOfWork, subjects: Sequence[object], inquiry: Inquiry
) -> list[JudgeQuestion | None]:
    """Return the question for each draft or request to forget, or None where there is nothing to ask."""
    drafts = [subject for subject in subjects if isinstance(subject, Memory)]
    uow.search.expect(drafts)
    groups: dict[object, list[Memory]] = defaultdict(list)
    for draft in drafts:
        groups[_group(uow, draft)].append(draft)
    batches = {group: _Batch(uow, members) for group, members in groups.items()}
    questions: list[JudgeQuestion | None] = []
    for subject in subjects:
        question = None
        if isinstance(subject, Memory) and _needs_judging(uow, subject):
            audience = audience_of(uow, subject)
            # Guarantee 3: a proposal is its speaker's private text until it is approved.
            stored = (
                other.text
                for other, _ in nearest(uow, subject, keywords=True)
                if other.status not in PROPOSED or audience_of(uow, other) == audience
            )
            near = [*stored, *batches[_group(uow, subject)].nearest(subject.text)]
            question = _question(uow, inquiry, audience, subject.text, near, forget=False)
        elif isinstance(subject, Statement) and subject.candidate.request is Request.FORGET:
            scope = subject.dialogue.session.scope
            own = _Batch(
                uow, (d for d in drafts if (d.scope.tenant, d.scope.user) == (scope.tenant, scope.user))
            )
            near = [*(other.text for other, _ in forgettable(uow, subject)), *own.nearest(subject.text)]
            question = _question(uow, inquiry, uow.ids.partition_of(scope), subject.text, near, forget=True)
        questions.append(question)
    return questions


def nearest(uow: UnitOfWork, draft: Memory, *, keywords: bool = False) -> list[tuple[Memory, float]]:
    """Return the stored memories that a draft could repeat or replace, each with its cosine."""
    partition = uow.ids.partition_of(draft.scope)
    found: dict[str, tuple[Memory, float]] = {}

    def fits(memory: Memory) -> bool:
        return memory.id != draft.id and memory.id not in found and comparable(memory, draft)

    room_for_ended, room = NEAREST_ENDED, NEAREST
    for memory, cosine in uow.search.nearest(partition, draft.text, draft.scope):
        ended = memory.status in _ENDED
        if fits(memory) and (room_for_ended or not ended):
            found[memory.id] = memory, cosine
            room_for_ended, room = (room_for_ended - 1, room) if ended else (room_for_ended, room - 1)
        if not room:
            break
    alike = (
        filter(fits, uow.search.sharing_words(partition, draft.text, draft.scope))
        if keywords and not room
        else ()
    )
    return [*found.values(), *((memory, 0.0) for memory in islice(alike, BY_KEYWORD))]


def forgettable(uow: UnitOfWork, request: Statement) -> list[tuple[Memory, float]]:
    """Return the person's own, unshared memories that are nearest to what they ask to forget."""
    partition = uow.ids.partition_of(request.dialogue.session.scope)
    near = (
        pair for pair in uow.search.nearest(partition, request.text) if pair[0].status is not Status.HIDDEN
    )
    found = {memory.id: (memory, cosine) for memory, cosine in islice(near, 2 * NEAREST)}
    alike = uow.search.sharing_words(partition, request.text)
    others = (memory for memory in alike if memory.id not in found and memory.status is not Status.HIDDEN)
    return [*found.values(), *((memory, 0.0) for memory in islice(others, BY_KEYWORD))]


def twin_of(uow: UnitOfWork, draft: Memory) -> Memory | None:
    """Return the memory in the very words of a draft that can take it as evidence."""
    for other in uow.memories.worded(draft.scope, draft.text):
        if comparable(other, draft) and can_absorb(other, draft) and predates_edit(other, draft):
            return other
    # A reviewer may have widened this very proposal, and a repeat must not queue it again.
    shared = (
        uow.memories.worded(Scope(tenant=draft.scope.tenant), draft.text) if draft.status in PROPOSED else ()
    )
    widened = (other for other in shared if other.approved and other.scope.covers(draft.scope))
    return next((other for other in widened if can_absorb(other, draft)), None)


def audience_of(uow: UnitOfWork, memory: Memory) -> str:
    """Return the partition of the person whose words the text is."""
    speaker = memory.scope.user or next((piece.user for piece in memory.evidence if piece.user), None)
    return uow.ids.partition(memory.scope.tenant, speaker)


class _Batch:
    """The texts of drafts that are about to be stored together."""

    def __init__(self, uow: UnitOfWork, drafts: Iterable[Memory]) -> None:
        self._embed = uow.embed
        texts = [draft.text for draft in drafts]
        vectors = uow.embed(texts)
        self._index = MemoryIndex({text: (text, vectors[text]) for text in texts})

    def nearest(self, text: str) -> list[str]:
        near = self._index.nearest(self._index.cosines(self._embed([text])[text]))
        found = [other for other, _ in islice(near, NEAREST + 1)]
        alike = (other for _, other, _ in self._index.sharing_words(text) if other not in found)
        return [*found, *islice(alike, BY_KEYWORD)]


def _group(uow: UnitOfWork, draft: Memory) -> tuple[object, ...]:
    return draft.scope, draft.speaker, draft.kind is Kind.EPISODE, audience_of(uow, draft)


def _needs_judging(uow: UnitOfWork, draft: Memory) -> bool:
    if draft.kind is Kind.EPISODE:
        return False
    twin = twin_of(uow, draft)
    return twin is None or (twin.status is not draft.status and twin.status not in PUBLISHED)


def _question(
    uow: UnitOfWork, inquiry: Inquiry, audience: str, text: str, near: Iterable[str], *, forget: bool
) -> JudgeQuestion:
    neighbours = {uow.ids.digest(audience, other): other for other in near if forget or other != text}
    return JudgeQuestion(
        id=inquiry.id_of(audience, text, str(forget), *sorted(neighbours)),
        audience=audience,
        text=text,
        key=uow.ids.digest(audience, text),
        neighbours=neighbours,
        forget=forget,
    )
