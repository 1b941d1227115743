"""The memories nearest to a statement, and what a model said of them. No floor on similarity applies."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from slowwave.records.candidate import Request
from slowwave.records.extraction import Answer, JudgeQuestion, Verdict
from slowwave.records.memory import Kind, Memory, Status
from slowwave.rules.access import PROPOSED
from slowwave.rules.merging import can_absorb, comparable, predates_edit
from slowwave.rules.timeline import PUBLISHED
from slowwave.rules.validation import Statement
from slowwave.search.finder import Finder
from slowwave.search.terms import terms
from slowwave.service.operation import UnitOfWork
from slowwave.service.publish.inquiry import Inquiry

NEAREST = 10
"""How many memories that are in use, or proposed, a statement is compared with."""
NEAREST_ENDED = 3
BY_KEYWORD = 4
"""How many more are chosen by the words that they share, for languages that the embedder reads badly."""

_ENDED = (Status.SUPERSEDED, Status.EXPIRED, Status.RETIRED)
_SCANNED = 1000
_COMMON = 200
"""A word that more memories hold tells none apart."""
_LARGE = 1000


class Verdicts:
    """A model's verdicts, by audience and text."""

    def __init__(self) -> None:
        self._of: dict[tuple[str, str], dict[str, Verdict]] = defaultdict(dict)
        self._forgets: dict[tuple[str, str], list[str]] = {}
        self._judged: set[tuple[str, str]] = set()

    def add(self, question: JudgeQuestion, answer: Answer, texts: Mapping[str, str]) -> None:
        """`texts` are by key. A verdict may be on any text that shared the call."""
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
    search_ahead(uow, drafts)
    batches: dict[object, _Batch] = defaultdict(lambda: _Batch(uow))
    for draft in drafts:
        batches[_group(uow, draft)].add(draft)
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
            own = _Batch(uow)
            for draft in drafts:
                if (draft.scope.tenant, draft.scope.user) == (scope.tenant, scope.user):
                    own.add(draft)
            near = [*(other.text for other, _ in forgettable(uow, subject)), *own.nearest(subject.text)]
            question = _question(uow, inquiry, uow.shelf_of(scope).id, subject.text, near, forget=True)
        questions.append(question)
    return questions


def nearest(uow: UnitOfWork, draft: Memory, *, keywords: bool = False) -> list[tuple[Memory, float]]:
    """Return the stored memories that a draft could repeat or replace, each with its cosine."""
    shelf = uow.shelf_of(draft.scope)
    finder, vector = uow.server.finder(shelf), uow.server.vectors.embed([draft.text])[draft.text]

    def fits(id: str) -> bool:
        return id != draft.id and comparable(shelf.memories[id], draft)

    found: dict[str, float] = {}
    room = {False: NEAREST, True: NEAREST_ENDED}
    for id, cosine in islice(finder.neighbours(vector, -1), _SCANNED):
        ended = shelf.memories[id].status in _ENDED
        if room[ended] and fits(id):
            room[ended] -= 1
            found[id] = cosine
        if not room[False]:
            break
    if keywords and not room[False]:
        found |= dict.fromkeys(_by_keyword(finder, draft.text, lambda id: id not in found and fits(id)), 0.0)
    return [(shelf.memories[id], cosine) for id, cosine in found.items()]


def forgettable(uow: UnitOfWork, request: Statement) -> list[tuple[Memory, float]]:
    """Return the person's own, unshared memories that are nearest to what they ask to forget."""
    shelf = uow.shelf_of(request.dialogue.session.scope)
    finder, vector = uow.server.finder(shelf), uow.server.vectors.embed([request.text])[request.text]

    def fits(id: str) -> bool:
        return shelf.memories[id].status is not Status.HIDDEN

    found = dict(islice((pair for pair in finder.neighbours(vector, -1) if fits(pair[0])), 2 * NEAREST))
    found |= dict.fromkeys(_by_keyword(finder, request.text, lambda id: id not in found and fits(id)), 0.0)
    return [(shelf.memories[id], cosine) for id, cosine in found.items()]


def twin_of(uow: UnitOfWork, draft: Memory) -> Memory | None:
    """Return the memory in the very words of a draft that can take it as evidence."""
    for other in uow.shelf_of(draft.scope).worded(draft.text):
        if comparable(other, draft) and can_absorb(other, draft) and predates_edit(other, draft):
            return other
    # A reviewer may have widened this very proposal, and a repeat must not queue it again.
    shared = (
        uow.shelf(uow.db.tenant(draft.scope.tenant)).worded(draft.text) if draft.status in PROPOSED else ()
    )
    widened = (other for other in shared if other.approved and other.scope.covers(draft.scope))
    return next((other for other in widened if can_absorb(other, draft)), None)


def audience_of(uow: UnitOfWork, memory: Memory) -> str:
    """Return the partition of the person whose words the text is."""
    speaker = memory.scope.user or next((piece.user for piece in memory.evidence if piece.user), None)
    return uow.db.shelf(memory.scope.tenant, speaker)


def search_ahead(uow: UnitOfWork, drafts: Sequence[Memory]) -> None:
    """Spare a large partition one whole search for each of these drafts."""
    texts = defaultdict(list)
    for draft in drafts:
        texts[uow.shelf_of(draft.scope)].append(draft.text)
    for shelf, own in texts.items():
        if len(shelf.memories) + len(own) > _LARGE:
            vectors = uow.server.vectors.embed(own)
            uow.server.finder(shelf).expect(vectors[text] for text in own)


class _Batch:
    """The drafts of one scope that are about to be stored together."""

    def __init__(self, uow: UnitOfWork) -> None:
        self._embed, self._finder = uow.server.vectors.embed, Finder()

    def add(self, draft: Memory) -> None:
        if draft.text not in self._finder:
            self._finder.put([draft.text], [draft.text], np.array([self._embed([draft.text])[draft.text]]))

    def nearest(self, text: str) -> list[str]:
        found = [id for id, _ in islice(self._finder.neighbours(self._embed([text])[text], -1), NEAREST + 1)]
        return [*found, *_by_keyword(self._finder, text, lambda id: id not in found)]


def _group(uow: UnitOfWork, draft: Memory) -> tuple[object, ...]:
    return draft.scope, draft.speaker, draft.kind is Kind.EPISODE, audience_of(uow, draft)


def _needs_judging(uow: UnitOfWork, draft: Memory) -> bool:
    if draft.kind is Kind.EPISODE:
        return False
    twin = twin_of(uow, draft)
    return twin is None or (twin.status is not draft.status and twin.status not in PUBLISHED)


def _by_keyword(finder: Finder, text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    scores: Counter[int] = Counter()
    for term in dict.fromkeys(terms(text)):
        if len(rows := finder.match(term).tolist()) <= _COMMON:
            for row in rows:
                scores[row] += _COMMON // len(rows)
    ranked = sorted(scores, key=lambda row: (-scores[row], finder.texts[row]))
    return islice(filter(fits, (finder.ids[row] for row in ranked)), BY_KEYWORD)


def _question(
    uow: UnitOfWork, inquiry: Inquiry, audience: str, text: str, near: Iterable[str], *, forget: bool
) -> JudgeQuestion:
    neighbours = {uow.db.digest(audience, other): other for other in near if forget or other != text}
    return JudgeQuestion(
        id=inquiry.id_of(audience, text, str(forget), *sorted(neighbours)),
        audience=audience,
        text=text,
        key=uow.db.digest(audience, text),
        neighbours=neighbours,
        forget=forget,
    )
