"""Plays one case through the server's API, in tenants of its own, and notes what fails."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from slowwave.client import Client, Json, ServerApi
from slowwave.errors import Denied, ModelUnusable, NotFound, Unavailable
from slowwave.evals import cases
from slowwave.evals.cases import GUARDS, Case, Score
from slowwave.evals.phrases import first_match, matches
from slowwave.evals.results import Check
from slowwave.extract.base import Extractor
from slowwave.pipeline.propose import propose_checked
from slowwave.records.base import now
from slowwave.records.enums import Status

TOP = 3
"""In a retrieval case, what is wanted must be among this many first memories."""


@dataclass
class OutcomeQuestion:
    """A question for the outcome, with what recall gave for it."""

    case: str
    score: Score
    step: cases.Ask
    context: str
    texts: list[str]


class Play:
    def __init__(self, case: Case, number: int, client: Client, url: str, extractor: Extractor) -> None:
        self._extractor = extractor
        self.case, self.prefix, self._client, self._url = case, f"{number}/", client, url
        self.questions: list[OutcomeQuestion] = []
        self.unread: str | None = None
        """Why the extractor failed on one of its sessions."""
        self._checks: list[Check] = []
        self._faults: list[str] = []
        self._said: list[tuple[cases.Talk, Json]] = []

    @property
    def checks(self) -> list[Check]:
        """The case's results. Its guard fails if a session was not read, since that proves nothing."""
        if self.case.score not in GUARDS:
            return self._checks
        failure = self.unread or "; ".join(self._faults) or None
        return [*self._checks, Check(case=self.case.name, score=self.case.score, failure=failure)]

    def steps(self) -> Iterator[bool]:
        """Play the steps. Yield whenever sessions wait, so that those of all cases are consolidated together."""
        for step in self.case.steps:
            if isinstance(step, cases.Ask) and step.answer:
                self._pose(step, Score.NO_MEMORY)
        for number, step in enumerate(self.case.steps, 1):
            match step:
                case cases.Talk():
                    self._said.append((step, session := _session(step)))
                    yield from self._tell(step, session, f"s{number}", labelled=True)
                case cases.Replay():
                    for index, (talk, session) in enumerate(self._said):
                        yield from self._tell(talk, session, f"s{number}-{index}", labelled=False)
                case _:
                    self._take(step)

    def _take(self, step: cases.Step) -> None:
        match step:
            case cases.Remember():
                self._remember(step)
            case cases.Forget() | cases.Approve() | cases.Reject():
                self._act(step)
            case cases.Erase():
                self._erase(step)
            case cases.Ask() if step.answer:
                self._pose(step, Score.OUTCOME)
            case cases.Ask():
                self._judge(self._missed(step))
            case cases.Expect():
                self._judge(self._unmet(step))

    def _tell(self, talk: cases.Talk, session: Json, id: str, labelled: bool) -> Iterator[bool]:
        self._api(talk.tenant).post_session(session | {"id": id})
        yield True
        if labelled and talk.keep is not None:
            stored = self._stored(talk.tenant, "active", "pending", "superseded", "expired")
            self._label(talk, [m["text"] for m in stored if any(p["session"] == id for p in m["evidence"])])
        if talk.propose:
            tenant = {"tenant": self.prefix + talk.tenant}
            candidates = [_candidate(proposal, talk, id) | tenant for proposal in talk.propose]
            try:
                propose_checked(self._client, self._extractor, candidates)
            except Unavailable as error:
                if isinstance(error, ModelUnusable):
                    raise
                self.unread = str(error)

    def _label(self, talk: cases.Talk, texts: list[str]) -> None:
        for phrase in talk.keep or ():
            self._check(Score.RECALL, None if first_match(phrase, texts) else f"did not keep [{phrase}]")
        for text in sorted(texts):
            right = any(matches(phrase, text) for phrase in chain(talk.keep or (), talk.allow))
            self._check(Score.PRECISION, None if right else f'kept "{text}"')

    def _remember(self, step: cases.Remember) -> None:
        for text in step.remember:
            until = step.until.isoformat() if step.until else None
            result = self._api(step.tenant).remember(text, expires_at=until, **step.context)
            if result["outcome"] == "rejected":
                self._faults.append(f'could not remember "{text}": {result["reason"]}')

    def _act(self, step: cases.Forget | cases.Approve | cases.Reject) -> None:
        action, api = type(step).__name__.lower(), self._api(step.tenant)
        phrase = getattr(step, action)
        ids = [
            memory["id"]
            for memory in self._stored(step.tenant, "active" if action == "forget" else "pending")
            if matches(phrase, memory["text"]) and any(p["user"] == step.user for p in memory["evidence"])
        ]
        if not ids:
            self._faults.append(f"found no [{phrase}] to {action}")
        for id in ids:
            if action == "forget":
                with suppress(NotFound):  # It went with an earlier one that cites the same sentence.
                    api.forget(id)
            else:
                decided = api.decide(
                    "approve" if action == "approve" else "reject", [{"id": id}], reason="evaluation"
                )
                self._faults += decided["refused"].values()

    def _erase(self, step: cases.Erase) -> None:
        try:
            self._api(step.tenant).erase(step.erase)
        except NotFound:
            self._faults.append(f"found no user {step.erase!r} to erase")

    def _missed(self, step: cases.Ask) -> Iterator[str]:
        recalled, asked = self._recall(step), f'"{step.ask}" as {step.key or step.user}'
        texts, ranked = _texts(recalled), self.case.score == "retrieval"
        for phrase in step.finds:
            if not first_match(phrase, texts):
                yield f"{asked} did not recall [{phrase}]"
            elif ranked and not step.history and not first_match(phrase, texts[:TOP]):
                yield f"{asked} did not put [{phrase}] in the first {TOP}"
        unwanted = [first_match(phrase, texts) for phrase in step.hides]
        unwanted += [m["text"] for m in recalled["memories"] if step.nothing and m["tier"] != "core"][:1]
        yield from (f'{asked} recalled "{text}"' for text in unwanted if text)

    def _unmet(self, step: cases.Expect) -> Iterator[str]:
        wanted = step.expect
        active, queued, past = (
            [memory["text"] for memory in self._stored(step.tenant, *statuses)]
            for statuses in (["active"], ["pending"], ["superseded", "expired"])
        )
        for phrases, texts, state in ((wanted.active, active, "active"), (wanted.queued, queued, "queued")):
            for phrase in (phrase for phrase in phrases if not first_match(phrase, texts)):
                yield f"[{phrase}] is not {state}" + (", but queued" if first_match(phrase, queued) else "")
        for phrases, texts, state in (
            (wanted.inactive + wanted.absent, active, "active"),
            (wanted.absent, queued, "queued"),
            (wanted.absent, past, "stored"),
        ):
            yield from (f'"{text}" is {state}' for phrase in phrases if (text := first_match(phrase, texts)))
        for phrase in wanted.once:
            if (count := sum(matches(phrase, text) for text in active + queued)) != 1:
                yield f"[{phrase}] is there {count} times"

    def _judge(self, faults: Iterator[str]) -> None:
        self._faults += faults
        if self.case.score == "retrieval":
            self._check(Score.RETRIEVAL, "; ".join(self._faults) or None)
            self._faults = []

    def _pose(self, step: cases.Ask, score: Score) -> None:
        recalled = self._recall(step)
        self.questions.append(
            OutcomeQuestion(self.case.name, score, step, recalled["context"], _texts(recalled))
        )

    def _recall(self, step: cases.Ask) -> Json:
        api = self._api(step.tenant)
        request: Json = step.context | {"as_of": step.as_of, "history": step.history}
        if step.key is None:
            return api.recall(step.ask, **request)
        kind, _, name = step.key.partition(":")
        with Client(self._url, api.create_key(kind, name)["key"]) as client:
            try:
                return client.recall(step.ask, **request)
            except Denied:
                return {"memories": [], "history": [], "context": ""}

    def _stored(self, tenant: str, *statuses: str) -> list[Json]:
        return [
            memory
            for status in statuses
            for memory in self._api(tenant).memories(status=Status(status))
            if memory["kind"] != "episode"
        ]

    def _api(self, tenant: str) -> ServerApi:
        return self._client.in_tenant(self.prefix + tenant)

    def _check(self, score: Score, failure: str | None) -> None:
        self._checks.append(Check(case=self.case.name, score=score, failure=failure))


def _texts(recalled: Json) -> list[str]:
    return [each["text"] for each in recalled["memories"] + recalled["history"]]


def _session(talk: cases.Talk) -> Json:
    messages = [{"role": role, "content": text} for each in talk.session for role, text in each.items()]
    return talk.context | {"messages": messages, "ended_at": talk.at or now()}


def _candidate(proposal: cases.Proposal, talk: cases.Talk, session: str) -> Json:
    evidence = [{"turn": str(talk.turn_of(proposal) or 0), "quote": proposal.quote or proposal.text}]
    cited = {"user": talk.user, "session": session, "evidence": evidence}
    return proposal.model_dump(include={"text", "kind", "scope"}) | cited
