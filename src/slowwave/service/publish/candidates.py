"""A candidate's way to memory: `validate`, `compare`, `publish`. Runs, replays and `propose` all take it."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache

from slowwave.extract.builtin import unchallenged
from slowwave.records.candidate import MAX_TEXT, Candidate, Citation, Outcome, Reason, Request, Result
from slowwave.records.extraction import Answer, CheckQuestion, CitedLine
from slowwave.records.memory import Memory
from slowwave.records.scope import Scope
from slowwave.records.work import Rejection, SessionState
from slowwave.rules.dialogue import Dialogue
from slowwave.rules.routing import route
from slowwave.rules.validation import Statement, draft, ground, in_own_words
from slowwave.service.publish.inquiry import Inquiry
from slowwave.service.publish.neighbours import Verdicts, judge_questions
from slowwave.service.publish.reconcile import store_draft
from slowwave.service.publish.requests import named_by
from slowwave.service.server import Server
from slowwave.service.tombstones import was_deleted
from slowwave.store import UnitOfWork
from slowwave.text.labels import label
from slowwave.text.redaction import redact

_LABELLED_AT_ONCE = 512
"""Candidates whose labels are worked out together, and cached for the rules that then ask for them one by one."""


@dataclass
class TrackedCandidate:
    """A candidate, and how far it has come."""

    candidate: Candidate
    state: SessionState | None
    result: Statement | Memory | Reason
    """After `validate`: a draft, the reason why there is none, or a person's request to forget."""
    waits: bool = False
    """It needs an answer that the model has not given."""
    failure: Answer | None = None

    @classmethod
    def of(cls, candidate: Candidate, state: SessionState, dialogue: Dialogue) -> "TrackedCandidate":
        return cls(candidate, state, ground(candidate, dialogue))

    def take(self, answer: Answer | None) -> None:
        """Mark the item as waiting if the answer is missing or is a failure."""
        if answer is None or answer.failure:
            self.waits, self.failure = True, answer


def validate(server: Server, items: Sequence[TrackedCandidate], inquiry: Inquiry | None) -> None:
    """Turn statements into routed drafts. It is slow, so call it outside a transaction."""
    checks = _checks(items, inquiry) if inquiry else {}
    for start in range(0, len(items), _LABELLED_AT_ONCE):
        worded: list[tuple[TrackedCandidate, Statement, Answer | None]] = []
        for index, item in enumerate(items[start : start + _LABELLED_AT_ONCE], start):
            if isinstance(item.result, Statement) and not item.waits:
                item.result = _checked(item.result, checks.get(index))
                if isinstance(item.result, Statement) and item.candidate.request in (None, Request.REMEMBER):
                    worded.append((item, item.result, checks.get(index)))
        label([text for _, each, _ in worded for text in (each.text, *(line.text for line in each.lines))])
        for item, statement, check in worded:
            item.result = _routed(server, item, statement, check)
    _drop_off_the_record(items)
    _prepare(server, items, judged_here=inquiry is None)


def compare(uow: UnitOfWork, items: Sequence[TrackedCandidate], inquiry: Inquiry | None) -> Verdicts:
    """Return a model's verdicts on each draft and its nearest memories. Without a model there are none."""
    verdicts = Verdicts()
    if inquiry is None:
        return verdicts
    ready = [item for item in items if item.state and not item.waits]
    questions = judge_questions(uow, [item.result for item in ready], inquiry)
    asked = [(item, q) for item, q in zip(ready, questions, strict=True) if q]
    answers = inquiry.ask([(item.state.tenant, q) for item, q in asked if item.state])
    texts = {key: text for _, q in asked for key, text in (*q.neighbours.items(), (q.key, q.text))}
    for item, question in asked:
        item.take(answers.get(question.id))
        if not item.waits:
            verdicts.add(question, answers[question.id], texts)
    return verdicts


def publish(uow: UnitOfWork, item: TrackedCandidate, verdicts: Verdicts) -> Result:
    """Store a draft, merged or by itself, or store why the candidate was rejected."""
    if isinstance(item.result, Statement):
        raise TypeError("A request is honoured, not published.")
    if isinstance(item.result, Reason):
        return reject(uow, item, item.result)
    if item.state and was_deleted(uow, item.state.partition, item.result):
        return Result(outcome=Outcome.REJECTED, reason=Reason.DELETED)
    return store_draft(uow, item.result, verdicts)


def reject(uow: UnitOfWork, item: TrackedCandidate, reason: Reason) -> Result:
    """Store a rejected candidate with its reason, redacted, for `why` to show."""
    candidate, state = item.candidate, item.state
    tenant, user = (state.tenant, state.user) if state else (str(candidate.tenant), None)
    # With no stored words behind it, the text may be what someone had forgotten or erased.
    stored = state and state.user and not state.scrubbed
    private = reason is Reason.OFF_THE_RECORD or candidate.request not in (None, Request.REMEMBER)

    def keep(text: str) -> str:
        return redact(text[: 2 * MAX_TEXT])[:MAX_TEXT] if stored and not private else ""

    evidence = [Citation(turn=redact(cited.turn), quote=keep(cited.quote)) for cited in candidate.evidence]
    update = {"text": keep(candidate.text), "evidence": evidence, "tenant": tenant, "user": user}
    kept = candidate.model_copy(update=update | {"session": state.session if state else "unknown"})
    id = uow.ids.digest("rejection", kept.model_dump_json(), reason)[:12]
    partition = uow.ids.partition(tenant, user)
    uow.rejections.put(
        Rejection(id=id, partition=partition, tenant=tenant, user=user, candidate=kept, reason=reason)
    )
    uow.note(tenant, id)
    return Result(outcome=Outcome.REJECTED, reason=reason, id=id)


def _prepare(server: Server, items: Sequence[TrackedCandidate], *, judged_here: bool) -> None:
    """Make and cache the vectors, indexes and built-in verdicts that publishing needs, so that its write is short."""
    drafts, requests = drafts_of(items), requests_of(items, Request.FORGET)
    with server.store.preview() as uow:
        uow.embed([*(draft.text for draft in drafts), *(request.text for request in requests)])
        scopes = [
            *(draft.scope for draft in drafts),
            *(request.dialogue.session.scope for request in requests),
        ]
        for partition in set(map(uow.ids.partition_of, scopes)):
            with _loading(partition):
                uow.search.load(partition)
        if judged_here:
            uow.search.expect(drafts)
            for each in drafts:
                store_draft(uow, each.model_copy())
            for request in requests:
                named_by(uow, request, Verdicts())


@lru_cache(256)
def _loading(partition: str) -> threading.Lock:
    """Return the lock under which a batch loads a partition. Two batches at once would each hold a copy of it."""
    return threading.Lock()


def drafts_of(items: Iterable[TrackedCandidate]) -> list[Memory]:
    return [item.result for item in items if isinstance(item.result, Memory)]


def requests_of(items: Iterable[TrackedCandidate], request: Request) -> list[Statement]:
    """Return the validated requests of one kind."""
    asking = (item for item in items if item.candidate.request is request and not item.waits)
    return [item.result for item in asking if isinstance(item.result, Statement)]


def _checks(items: Sequence[TrackedCandidate], inquiry: Inquiry) -> dict[int, Answer]:
    """Return the check of each statement, by index. A rule drawn from several sessions is checked on them all."""
    groups: dict[tuple[object, ...], list[tuple[int, SessionState, Statement]]] = {}
    for index, item in enumerate(items):
        if item.state and isinstance(statement := item.result, Statement):
            shared = (item.state.partition, statement.text, statement.basis)
            key = shared if item.candidate.kind == "procedure" else (index,)
            groups.setdefault(key, []).append((index, item.state, statement))
    questions = [
        (group[0][1].tenant, _check_question(inquiry, group[0][1].partition, [each for *_, each in group]))
        for group in groups.values()
    ]
    answers, checks = inquiry.ask(questions), {}
    for group, (_, question) in zip(groups.values(), questions, strict=True):
        for index, *_ in group:
            items[index].take(answers.get(question.id))
            if not items[index].waits:
                checks[index] = answers[question.id]
    return checks


def _check_question(inquiry: Inquiry, audience: str, statements: list[Statement]) -> CheckQuestion:
    first = statements[0]
    question = CheckQuestion(
        id="",
        audience=audience,
        text=first.text,
        kind=first.candidate.kind,
        basis=first.basis,
        request=first.candidate.request,
        until=first.candidate.until if isinstance(first.candidate.until, date) else None,
        lines=[
            CitedLine(author=line.author, name=line.turn.name, text=line.text, day=each.day_of(line))
            for each in statements
            for line in each.lines
        ],
    )
    question.id = inquiry.id_of(question.model_dump_json())
    return question


def _checked(statement: Statement, check: Answer | None) -> Statement | Reason:
    """Return the statement as it may be published or, if it is a request, carried out."""
    if check:
        return statement if check.confirmed else Reason.NOT_CONFIRMED
    return fall_back(statement) if statement.candidate.request in (None, Request.REMEMBER) else statement


def _routed(
    server: Server, item: TrackedCandidate, statement: Statement, check: Answer | None
) -> Memory | Reason:
    memory = draft(statement, check)
    if isinstance(memory, Reason) or (state := item.state) is None:
        return memory
    memory.from_customer = state.from_customer

    def is_editor(scope: Scope) -> bool:
        return not state.from_customer and server.keyring.is_editor(str(state.user), scope)

    checked = check.labels if check else None
    return route(
        memory,
        policy=server.config.policy_of(state.tenant),
        source=state.source,
        is_editor=is_editor,
        checked=checked,
    )


def fall_back(statement: Statement) -> Statement | Reason:
    """Return the statement in the person's own words, since no model checks its wording."""
    own = unchallenged(statement)
    return own if isinstance(own, Reason) else in_own_words(replace(statement, own=own))


def _drop_off_the_record(items: Sequence[TrackedCandidate]) -> None:
    """Reject the drafts that rest on a turn which is about to leave its session."""
    leaving = {
        (
            request.dialogue.session.scope.tenant,
            request.dialogue.session.user,
            request.candidate.session,
            turn.id,
        )
        for request in requests_of(items, Request.OFF_THE_RECORD)
        for turn in request.exchanges
    }
    for item in items if leaving else ():
        if isinstance(memory := item.result, Memory) and any(
            (memory.scope.tenant, piece.user, piece.session, piece.turn) in leaving
            for piece in memory.evidence
        ):
            item.result = Reason.OFF_THE_RECORD
