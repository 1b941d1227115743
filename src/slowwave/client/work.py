"""A method for each route of the pipeline. These take and return records, so hooks never import them."""

from typing import Any, TypeVar

from slowwave.client.api import Api, Json
from slowwave.records.base import Record
from slowwave.records.work import Delivery, Intake, Settings, SourceCursor

R = TypeVar("R", bound=Record)


class WorkApi:
    def __init__(self, api: Api) -> None:
        self._api = api

    def _get(self, answer: type[R], path: str, **query: Any) -> R:
        return answer.model_validate(self._api.get(path, **query))

    def _post(self, answer: type[R], path: str, body: Any = None, **query: Any) -> R:
        return answer.model_validate(self._api.post(path, body, **query))

    def settings(self) -> Settings:
        return self._get(Settings, "/settings")

    def deliver(self, delivery: Delivery) -> Intake:
        return self._post(Intake, "/intake", delivery)

    def pull_sources(self) -> Json:
        return self._api.post("/pull")

    def source_cursor(self, id: str) -> SourceCursor:
        return self._get(SourceCursor, f"/marks/{id}")

    def save_source_cursor(self, cursor: SourceCursor) -> None:
        self._api.post("/marks", cursor)
