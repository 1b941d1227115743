"""One request of a signed-in person, and the ways to answer it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import RedirectResponse, Response

from slowwave.errors import Invalid
from slowwave.records.access import Caller, Right
from slowwave.records.memory import Memory, Sensitivity
from slowwave.records.scope import Level
from slowwave.rules.access import allows, may_change, reviews_somewhere
from slowwave.server.review_ui import ROOT
from slowwave.server.review_ui.rendering import render
from slowwave.service.logins import Login
from slowwave.service.server import Server

M = TypeVar("M", bound=BaseModel)
P = ParamSpec("P")
_OPTION = re.compile(r" \(--[^)]*\)")
"""A message's hint for the command line."""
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
            raise Invalid(" ".join(map(_in_plain_words, error.errors()[:3]))) from None

    def place(self) -> dict[str, str]:
        """Read a scope from a form's level and value. For a user's own scope, the value is the project."""
        level, value = self.fields.get("scope", Level.ORGANIZATION), self.fields.get("value", "").strip()
        if not (value or level in (Level.USER, Level.ORGANIZATION)):
            raise Invalid(f"Say which {level} it should reach.")
        field = {"user": "project", "organization": None}.get(level, level)
        return {"scope": level} | ({field: value} if field and value else {})

    @property
    def zone(self) -> ZoneInfo:
        """The one time zone of every date on the pages."""
        return ZoneInfo(self.server.config.schedule.timezone)

    def day(self, name: str, at: time = time.max) -> datetime | None:
        """Read a date field, by default as the end of that day."""
        try:
            given = self.fields.get(name)
            return datetime.combine(date.fromisoformat(given), at, self.zone) if given else None
        except ValueError:
            raise Invalid(f"{self.fields[name][:40]!r} is no date. Write it like 2026-03-31.") from None

    def enter(self, memory: Memory) -> None:
        """Move to the tenant of the memory that is shown, since an operator's link can lead into any."""
        self.login.tenant = memory.scope.tenant
        self.caller = self.server.logins.caller(self.login, memory.scope.tenant)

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

    def say(self, message: str, tone: str = "good", undo: Sequence[str] = ()) -> None:
        self.login.notices.append((tone, _OPTION.sub("", message), undo))

    def warn_if_sensitive(self, memory: Memory) -> None:
        if memory.sensitivity.rank > Sensitivity.INTERNAL.rank:
            self.say(
                f"“{memory.text[:40]}” is rated {memory.sensitivity}, so agents and people with the default "
                "ceiling do not get it. If that is wrong, edit it and choose another sensitivity.",
                "warn",
            )

    def done(self, message: str | None = None) -> Response:
        if message:
            self.say(message)
        return go(self.fields.get("then") or self.fields.get("back"))

    def refused(self, message: str, **extra: str) -> Response:
        """Go back to the form, which shows again what was typed and selected."""
        self.say(message, "bad")
        self.login.draft = draft_of(self.fields) | extra
        return go(self.fields.get("back"))


def draft_of(fields: Fields) -> dict[str, str]:
    return {**fields, "chosen": " ".join(fields.getlist("chosen")), "csrf": ""}


def _in_plain_words(error: Mapping[str, Any]) -> str:
    names = [part for part in error["loc"] if isinstance(part, str)]
    name, limits = names[-1].replace("_", " ") if names else "form", error.get("ctx", {})
    if error["type"] in ("missing", "string_too_short"):
        return f"Fill in the {name}."
    if "max_length" in limits:
        return f"The {name} is too long: {limits['max_length']:,} is the most."
    return f"The value for “{name}” cannot be used."


def go(target: str | None) -> Response:
    """Redirect to `target`, or to the start page if it lies outside the review pages."""
    return RedirectResponse(target if target and target.startswith(f"{ROOT}/") else f"{ROOT}/", 303)
