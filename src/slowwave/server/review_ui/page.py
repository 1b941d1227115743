"""One request of a signed-in person, and the ways to answer it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import RedirectResponse, Response

from slowwave.errors import Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.base import explain
from slowwave.records.memory import Memory
from slowwave.rules.access import allows, may_change, reviews_somewhere
from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.rendering import render
from slowwave.service.logins import Login
from slowwave.service.server import Server

M = TypeVar("M", bound=BaseModel)
P = ParamSpec("P")
Fields = ImmutableMultiDict[str, str]


@dataclass
class Page:
    server: Server
    caller: Caller
    login: Login
    path: str
    """Below the root of the pages."""
    fields: Fields
    """The form's, or else the query's. Blank ones are left out."""

    def call(
        self, operation: Callable[Concatenate[Server, Caller, P], M], *args: P.args, **kwargs: P.kwargs
    ) -> M:
        """Run a service operation as the signed-in person."""
        return operation(self.server, self.caller, *args, **kwargs)

    def read(self, model: type[M], **fixed: Any) -> M:
        given = {name: value for name, value in self.fields.items() if name in model.model_fields}
        try:
            return model.model_validate(given | fixed)
        except ValidationError as error:
            raise Invalid(explain(error.errors())) from None

    def url(self, path: str | None = None, /, **changes: object) -> str:
        """Return this page's address, or that of `path`, with the same query but for `changes`."""
        query = {name: value for name, value in {**self.fields, **changes}.items() if value is not None}
        return f"{ROOT}{path or self.path}?{urlencode(query)}".removesuffix("?")

    def may(self, right: str) -> bool:
        return allows(self.caller, Right(right), self.caller.organization)

    def may_change(self, memory: Memory) -> bool:
        return may_change(self.caller, memory)

    @property
    def reviews(self) -> bool:
        return reviews_somewhere(self.caller)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        login = self.login
        notices, draft, login.notices, login.draft = login.notices, login.draft, [], {}
        return render(template, status, page=self, notices=notices, draft=draft, **values)

    def say(self, message: str, tone: str = "good") -> None:
        self.login.notices.append((tone, message))

    def done(self, message: str | None = None) -> Response:
        if message:
            self.say(message)
        return go(self.fields.get("then") or self.fields.get("back"))

    def refused(self, message: str) -> Response:
        self.say(message, "bad")
        self.login.draft = {**self.fields, "path": self.path}
        return go(self.fields.get("back"))


def go(target: str | None) -> Response:
    """Redirect to `target`, or to the start page if it lies outside the review pages."""
    return RedirectResponse(target if target and target.startswith(f"{ROOT}/") else f"{ROOT}/", 303)
