"""Options that many commands share."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from slowwave.cli.output import warn
from slowwave.client import Client, Json
from slowwave.errors import Invalid, Usage
from slowwave.runtime.home import login_name
from slowwave.traces.projects import resolve_project

Sensitivity = Literal["public", "internal", "confidential", "restricted"]
Level = Literal["user", "project", "case", "agent", "team", "workspace", "organization"]
Tier = Literal["core", "archival"]

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


@Parameter(name="*")
@dataclass
class Common:
    tenant: str | None = None
    """The tenant. Default: `default`, or the one that SLOWWAVE_KEY fixes."""
    json: bool = False
    """Print one JSON object."""

    @cached_property
    def client(self) -> Client:
        return Client(tenant=self.tenant)

    def report(self, answer: Json, show: Callable[[Json], None]) -> None:
        if self.json:
            print(json.dumps(answer))
        else:
            show(answer)

    def name_tenants(self) -> None:
        """For an empty answer, since what was sought may be in a tenant that the command did not look at."""
        if self.json or not self.client.is_local_operator:
            return
        own = self.tenant or "default"
        if others := [name for name in self.client.get("/tenants")["tenants"] if name != own]:
            warn(f"This is tenant {own!r}. --tenant chooses another: {', '.join(others[:10])}.")


@Parameter(name="*")
@dataclass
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

    def fields(self) -> dict[str, Any]:
        """The fields that were given, with the project resolved."""
        return given(**vars(self) | {"project": project_of(self.project)})


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def own_user(user: str | None) -> str | None:
    return user or (None if os.environ.get("SLOWWAVE_KEY") else login_name())


def project_of(name: str | None) -> str | None:
    """A folder becomes its repository's name. The owner applies the aliases that name that."""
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
    except Invalid:  # The owner goes on with the last valid configuration, and applies its aliases.
        return {}


def time_of(text: str | None, *, ahead: bool = True) -> str | None:
    """A date, a time, or a span from now such as 90d, as the API takes it."""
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


Count = Annotated[int, Parameter(validator=lambda _, value: _not_negative(value))]


def _not_negative(value: int | None) -> None:
    if value is not None and value < 0:
        raise ValueError("It cannot be negative.")
