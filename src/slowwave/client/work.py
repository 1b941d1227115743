"""A method for each route of the pipeline. These take and return records, so hooks never import them."""

from collections.abc import Sequence
from typing import Any, TypeVar

from slowwave.client.api import Json, ServerApi
from slowwave.records.base import Record
from slowwave.records.extraction import Extraction, Questions
from slowwave.records.spending import Permit, Reserving, Settled, Settling
from slowwave.records.work import (
    Answers,
    Backlog,
    Claim,
    ClaimRequest,
    Delivery,
    DueTenants,
    Ending,
    Intake,
    PageAnswers,
    PageQuestions,
    Release,
    Run,
    RunRequest,
    Settings,
    SourceCursor,
    Submission,
)

R = TypeVar("R", bound=Record)


class WorkApi:
    def __init__(self, api: ServerApi) -> None:
        self._api = api

    def _get(self, answer: type[R], path: str, **query: Any) -> R:
        return answer.model_validate(self._api.get(path, **query))

    def _post(self, answer: type[R], path: str, body: Any = None, **query: Any) -> R:
        return answer.model_validate(self._api.post(path, body, **query))

    def settings(self) -> Settings:
        return self._get(Settings, "/settings")

    def deliver(self, delivery: Delivery) -> Intake:
        return self._post(Intake, "/intake", delivery)

    def preview(self, delivery: Delivery) -> Backlog:
        return self._post(Backlog, "/intake/preview", delivery)

    def backlog(self, after: str) -> Backlog:
        return self._get(Backlog, "/backlog", after=after)

    def start_run(self, request: RunRequest) -> Run:
        return self._post(Run, "/runs", request)

    def due_tenants(self, run: str, *, merge: bool = False) -> DueTenants:
        return self._get(DueTenants, f"/runs/{run}/tenants", merge=merge)

    def claim(self, run: str, wanted: ClaimRequest, *, limit: int, per_user: int, overlap: bool) -> Claim:
        return self._post(
            Claim, f"/runs/{run}/claim", wanted, limit=limit, per_user=per_user, overlap=overlap
        )

    def release(self, tenant: str, release: Release) -> None:
        self._api.post("/leases/release", release, tenant=tenant)

    def reserve(self, tenant: str, request: Reserving) -> Permit:
        return self._post(Permit, "/spend/reserve", request, tenant=tenant)

    def settle(self, tenant: str, request: Settling) -> Settled:
        return self._post(Settled, "/spend/settle", request, tenant=tenant)

    def heartbeat(self, run: str) -> None:
        self._api.post(f"/runs/{run}/heartbeat")

    def submit(self, run: str, submission: Submission) -> Questions:
        return self._post(Questions, f"/runs/{run}/submit", submission)

    def finish_run(self, run: str, ending: Ending) -> Run:
        return self._post(Run, f"/runs/{run}/finish", ending)

    def propose(self, candidates: Sequence[Any], answers: Answers | None) -> tuple[list[Json], Questions]:
        """Return the candidates' results, or the questions that a model must answer first."""
        body = {"candidates": candidates, "answers": answers and answers.model_dump(mode="json")}
        reply = self._api.post("/candidates", body)
        return reply["results"], Questions.model_validate(reply["questions"])

    def replay_backlog(self, pin: str, user: str | None, after: str, limit: int) -> Backlog:
        return self._get(Backlog, "/replay/backlog", pin=pin, user=user, after=after, limit=limit)

    def save_replay_findings(self, pin: str, extractions: Sequence[Extraction], *, checked: bool) -> None:
        found = [extraction.model_dump(mode="json") for extraction in extractions]
        self._api.post("/replay/findings", {"pin": pin, "checked": checked, "extractions": found})

    def replay_questions(self, answers: PageAnswers) -> PageQuestions:
        return self._post(PageQuestions, "/replay/questions", answers)

    def consolidate_proposals(
        self, run: str, tenant: str, user: str | None, answers: PageAnswers
    ) -> PageQuestions:
        return self._post(PageQuestions, f"/runs/{run}/consolidate", answers, tenant=tenant, user=user)

    def pull_sources(self) -> Json:
        return self._api.post("/pull")

    def source_cursor(self, id: str) -> SourceCursor:
        return self._get(SourceCursor, f"/marks/{id}")

    def save_source_cursor(self, cursor: SourceCursor) -> None:
        self._api.post("/marks", cursor)
