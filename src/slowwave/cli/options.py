"""Options that many commands share."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, cast

from cyclopts import Parameter

from slowwave.cli.output import warn
from slowwave.client import Client, ContextFields, Json
from slowwave.client.api import given
from slowwave.errors import Invalid, Usage
from slowwave.records.enums import Level
from slowwave.runtime.home import login_name
from slowwave.traces.projects import resolve_project

if TYPE_CHECKING:
    from slowwave.records.extraction import ModelSettings
    from slowwave.records.work import Settings

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@Parameter(name="*")
@dataclass(frozen=True)
class Common:
    tenant: str | None = None
    """The tenant. Default: `default`, or the one that SLOWWAVE_KEY fixes."""
    json: bool = False
    """Print one JSON object."""

    @property
    def client(self) -> Client:
        """Return a new client."""
        return Client(tenant=self.tenant)

    def report(self, answer: Json, show: Callable[[Json], None]) -> None:
        if self.json:
            print(json.dumps(answer))
        else:
            show(answer)

    def name_tenants(self) -> None:
        """Name the other tenants after an empty answer, since what was sought may be in one of them."""
        if self.json or not self.client.is_local_operator:
            return
        own = self.tenant or "default"
        if others := [name for name in self.client.tenants()["tenants"] if name != own]:
            warn(f"This is tenant {own!r}. --tenant chooses another: {', '.join(others[:10])}.")


@Parameter(name="*")
@dataclass(frozen=True)
class Where:
    user: str | None = None
    """Whose memory. Default: your login name, or the person that SLOWWAVE_KEY is."""
    project: str | None = None
    """A project's name, or a folder of it."""
    case: str | None = None
    """A ticket or case id."""
    agent: str | None = None
    """An agent's name."""
    team: str | None = None
    """A team's name."""
    workspace: str | None = None
    """A workspace's name."""

    def fields(self, **defaults: str | None) -> ContextFields:
        """Return the fields that were given, with the project resolved, laid over `defaults`."""
        return cast(
            ContextFields, given(**defaults) | given(**vars(self) | {"project": project_of(self.project)})
        )

    def for_reading(self) -> ContextFields:
        """Return the fields, by default for the caller's own user and the current folder's project."""
        return self.fields(user=own_user(None), project=project_of("."))

    def for_scope(self, level: Level) -> ContextFields:
        """Return the fields of a scope to write in. A flag that has no part in it is refused."""
        allowed = {"user", "project", "case", "workspace"} if level is Level.USER else {level.value}
        if surplus := min(self.fields().keys() - allowed, default=None):
            raise Usage(
                f"--{surplus} has no part in the scope `{level}`. --scope {surplus} is the one that takes it."
            )
        return self.fields(user=own_user(None)) if level is Level.USER else self.fields()


def own_user(user: str | None) -> str | None:
    """Return the named user, or else the login name. With a key there is no default: the key decides."""
    return user or (None if os.environ.get("SLOWWAVE_KEY") else login_name())


def project_of(name: str | None) -> str | None:
    """Resolve a project's name. A folder becomes its repository's name, or the alias for that."""
    if not name:
        return None
    is_path = name in (".", "..") or name.startswith(("./", "../", "~"))
    path = os.path.abspath(os.path.expanduser(name)) if is_path else name  # noqa: PTH100, PTH111
    return resolve_project(path, project_aliases())


def project_aliases() -> dict[str, str]:
    home = Client().home
    if home is None or not home.config.exists():
        return {}
    from slowwave.runtime.config import load_config

    try:
        return load_config(home.config).projects
    except Invalid:  # The server goes on with the last valid configuration, and applies its aliases.
        return {}


def time_of(text: str | None, *, ahead: bool = True) -> str | None:
    """Turn a date, a time, or a span from now such as 90d into ISO 8601."""
    if text is None:
        return None
    try:
        if text[:-1].isdigit() and text[-1] in _UNITS:
            span = timedelta(**{_UNITS[text[-1]]: int(text[:-1])})
            return (datetime.now(UTC) + (span if ahead else -span)).isoformat()
        parsed = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise Usage(
            f"{text!r} is no date such as 2026-03-01, time in ISO 8601, or span such as 90d."
        ) from None
    return parsed.date().isoformat() if len(text) <= 10 else parsed.isoformat()


def metadata_of(pairs: list[str] | None) -> Json | None:
    """Turn options of the form KEY=VALUE into metadata. A key that comes again gets a list."""
    values: dict[str, list[str]] = {}
    for key, equals, value in (pair.partition("=") for pair in pairs or ()):
        if not (key and equals):
            raise Usage("--metadata takes KEY=VALUE, such as order=8841.")
        values.setdefault(key, []).append(value)
    return {key: each if each[1:] else each[0] for key, each in values.items()} or None


Count = Annotated[int, Parameter(validator=lambda _, value: _not_negative(value))]


def _not_negative(value: int | None) -> None:
    if value is not None and value < 0:
        raise ValueError("It cannot be negative.")


@Parameter(name="*")
@dataclass(frozen=True)
class ModelOptions:
    model: str | None = None
    """A LiteLLM model such as openai/gpt-4.1-mini, `claude-code`, `codex` or `builtin`. Default: as configured."""
    api_base: str | None = None
    """The address of the model's endpoint."""
    concurrency: Count | None = None
    """How many model calls may be in flight."""
    max_calls: Count | None = None
    """Stop after this many model calls."""
    max_tokens: Count | None = None
    """Stop after this many tokens."""
    max_cost: float | None = None
    """Stop after this many US dollars. The model's price must be known."""

    def over(self, settings: "Settings") -> "Settings":
        """Return the settings with these options laid over them. A tenant with its own endpoint keeps it."""
        from slowwave.records.extraction import Budget

        if not 0 <= (self.max_cost or 0) < float("inf"):
            raise Usage("--max-cost must be a number, and cannot be negative.")
        tenants = {
            name: own.model_copy(update={"model": self._over(own.model, keep_endpoint=own.own_endpoint)})
            for name, own in settings.tenants.items()
        }
        budget = Budget(max_calls=self.max_calls, max_tokens=self.max_tokens, max_cost=self.max_cost)
        return settings.model_copy(
            update={"model": self._over(settings.model), "tenants": tenants, "budget": budget}
        )

    def _over(self, model: "ModelSettings", *, keep_endpoint: bool = False) -> "ModelSettings":
        changed: Json = given(concurrency=self.concurrency or None)
        if keep_endpoint:
            return model.model_copy(update=changed)
        # The configured address and key belong to the configured model, and go to no other.
        if self.model and self.model != model.name:
            name = None if self.model == "builtin" else self.model
            changed |= {"name": name, "api_base": None, "api_key_env": None, "parameters": {}}
            changed |= {
                "checker_api_base": model.checking.api_base,
                "checker_api_key_env": model.checking.api_key_env,
            }
        if self.api_base:
            key = model.api_key_env if self.api_base == model.api_base else None
            changed |= {"api_base": self.api_base, "api_key_env": key}
        model = model.model_copy(update=changed)
        if self.api_base and not model.name:
            raise Usage("--api-base needs --model.")
        return model
