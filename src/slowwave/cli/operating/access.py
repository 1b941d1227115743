"""Commands for keys and grants."""

from dataclasses import dataclass
from datetime import UTC, datetime

from cyclopts import App, Parameter

from slowwave.cli.options import Common, Where, time_of
from slowwave.cli.output import minute, say, scope_of, table, warn
from slowwave.client import Json
from slowwave.client.api import given
from slowwave.errors import Usage
from slowwave.records.enums import Role, Sensitivity

keys = App(name="keys")
grants = App(name="grants")


@Parameter(name="*")
@dataclass
class Holder:
    user: str | None = None
    """Acts as this person."""
    agent: str | None = None
    """A harness, which acts for the tenant's users."""
    reviewer: str | None = None
    """Has only what grants give, in any number of tenants."""
    worker: str | None = None
    """Runs the pipeline and nothing else."""
    operator: str | None = None
    """Administers every tenant."""


@keys.command(name="create")
def create_key(
    *,
    holder: Holder | None = None,
    sensitivity: Sensitivity = Sensitivity.INTERNAL,
    expires: str | None = None,
    common: Common = Common(),
) -> None:
    """Make a key. It is shown once, and only its hash is stored.

    Parameters
    ----------
    sensitivity
        The highest level that it reads. A person reads all of their own.
    expires
        A date, or a span such as 90d.
    """
    named = given(**vars(holder or Holder()))
    if len(named) != 1:
        raise Usage("Give one of --user, --agent, --reviewer, --worker and --operator.")
    [(kind, name)] = named.items()
    if sensitivity is not Sensitivity.INTERNAL and kind not in ("user", "agent"):
        raise Usage(
            "--sensitivity is for a user's or an agent's key. A reviewer's ceiling comes with each grant."
        )
    key = common.client.create_key(kind, name, sensitivity=sensitivity, expires_at=_end(expires))
    common.report(key, lambda _: say(key["key"]))
    if not common.json:
        warn(f"Key {key['id']} for {_name(key)}. It is not shown again.")


@keys.command(name="list")
def list_keys(*, common: Common = Common()) -> None:
    """List keys."""
    listed = [key for key in common.client.keys()["keys"] if common.tenant in (None, key["tenant"])]
    rows = ((key["id"], key["tenant"] or "-", _name(key), key["ceiling"], _lifetime(key)) for key in listed)
    common.report({"keys": listed}, lambda _: table(rows, "There are no keys."))


@keys.command(name="revoke")
def revoke_key(id: str, /, *, common: Common = Common()) -> None:
    """Revoke a key, by its id."""
    common.report(common.client.revoke_key(id), lambda key: say(f"Revoked {key['id']}."))


@grants.command(name="add")
def add_grant(
    principal: str,
    role: Role,
    /,
    *,
    user: str | None = None,
    project: str | None = None,
    case: str | None = None,
    agent: str | None = None,
    team: str | None = None,
    workspace: str | None = None,
    private: bool = False,
    sensitivity: Sensitivity = Sensitivity.INTERNAL,
    expires: str | None = None,
    common: Common = Common(),
) -> None:
    """Give a role in a scope. With no scope option, the scope is the whole tenant.

    Parameters
    ----------
    principal
        Who gets it: user:NAME, agent:NAME or reviewer:NAME.
    role
        A viewer lists, a user also recalls, an editor also writes and reviews, an admin also grants.
        A recorder only records outcomes and facts, as a backend does.
    user
        The scope is this user's own memories.
    private
        It also reaches each user's own memories inside the scope.
    sensitivity
        The highest level that it reaches.
    expires
        A date, or a span such as 90d.
    """
    kind, _, name = principal.partition(":")
    if kind not in ("user", "agent", "reviewer") or not name:
        raise Usage("Name who gets the grant as user:NAME, agent:NAME or reviewer:NAME.")
    scope = Where(user, project, case, agent, team, workspace).fields()
    grant = common.client.create_grant(
        kind, name, role, scope, private, sensitivity=sensitivity, expires_at=_end(expires)
    )
    common.report(grant, lambda _: table([_grant_row(grant)]))
    if grant["warning"]:
        warn(f"Warning: {grant['warning']}")


@grants.default
@grants.command(name="list")
def list_grants(*, common: Common = Common()) -> None:
    """List the tenant's grants."""
    answer = common.client.grants()
    none = "There are no grants in this tenant. --tenant names another."
    common.report(answer, lambda _: table(map(_grant_row, answer["grants"]), none))


@grants.command(name="revoke")
def revoke_grant(id: str, /, *, common: Common = Common()) -> None:
    """Take a grant back."""
    common.report(common.client.revoke_grant(id), lambda _: say(f"Revoked {id}."))


def _end(expires: str | None) -> str | None:
    if end := time_of(expires):
        time = datetime.fromisoformat(end)
        if time.replace(tzinfo=time.tzinfo or UTC) <= datetime.now(UTC):
            raise Usage(f"--expires {expires} has passed already.")
    return end


def _name(holder: Json) -> str:
    return "{kind}:{name}".format(**holder["principal"])


def _lifetime(held: Json) -> str:
    if held.get("revoked_at"):
        return f"revoked {minute(held['revoked_at'])}"
    return f"until {minute(held['expires_at'])}" if held["expires_at"] else ""


def _grant_row(grant: Json) -> tuple[str, ...]:
    scope = scope_of(grant["scope"]) + (", private memories too" if grant["private"] else "")
    return grant["id"], _name(grant), grant["role"], scope, grant["ceiling"], _lifetime(grant)
