"""Single sign-on: who an authenticating proxy, such as oauth2-proxy, says has sent a request."""

import os
from base64 import b64decode
from contextlib import suppress
from secrets import compare_digest

from starlette.datastructures import Headers

from slowwave.errors import Denied, Unauthenticated
from slowwave.records.access import Grant, Principal, PrincipalKind
from slowwave.records.scope import FIELDS, Scope
from slowwave.runtime.config import Config, GroupGrant

SECRET = "SLOWWAVE_SSO_SECRET"
SECRET_HEADER = "X-Slowwave-SSO-Secret"
_SHORTEST_SECRET = 16


def grants_from_proxy(headers: Headers, config: Config) -> list[Grant]:
    """Return the grants of the person whom the proxy names. There are none if it names no one, or this is off."""
    settings = config.sso
    names = _values(headers, settings.user_header)
    if not (settings.grants and any(names)):
        return []
    _require_secret(headers)
    # A proxy that adds to a header, and does not replace it, passes on the visitor's own value too.
    if len(names) > 1 or "," in names[0] or len(names[0]) > 1024:
        raise Denied(f"The proxy must send one name in {settings.user_header}, of at most 1,024 characters.")
    person = Principal(kind=PrincipalKind.REVIEWER, name=names[0])
    groups = {each.strip() for value in _values(headers, settings.groups_header) for each in value.split(",")}
    if grants := [_grant(person, row, config) for row in settings.grants if row.group in groups]:
        return grants
    raise Denied(f"You are signed in as {person.name}, but none of your groups has a role in Slowwave.")


def _require_secret(headers: Headers) -> None:
    """Check the secret's own header, and the Basic password, which is where oauth2-proxy can put it."""
    secret = os.fsencode(os.environ.get(SECRET, "").strip())
    if len(secret) < _SHORTEST_SECRET:
        raise Unauthenticated(
            f"Single sign-on needs a secret of {_SHORTEST_SECRET} or more characters in the server's {SECRET}."
        )
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    basic = b""
    if scheme.lower() == "basic":
        with suppress(ValueError):
            basic = b64decode(credentials)[-len(secret) - 1 :]  # The name before it may hold a colon too.
    in_header = compare_digest(headers.get(SECRET_HEADER, "").encode("latin-1"), secret)
    if not (compare_digest(basic, b":" + secret) or in_header):
        raise Unauthenticated("Single sign-on failed: the proxy's secret is missing or wrong.")


def _values(headers: Headers, name: str) -> list[str]:
    """Return a header's values. Proxies send UTF-8, which Starlette would read as Latin-1."""
    sent = (value for key, value in headers.raw if key == name.lower().encode())
    try:
        return [value.decode().strip() for value in sent]
    except UnicodeDecodeError:
        raise Denied(f"The proxy's {name} is not UTF-8.") from None


def _grant(person: Principal, row: GroupGrant, config: Config) -> Grant:
    fields = row.model_dump(include={"tenant", *FIELDS})
    fields["project"] = config.projects.get(row.project or "", row.project)
    return Grant(
        id=row.group,
        principal=person,
        scope=Scope(**fields),
        role=row.role,
        ceiling=row.sensitivity,
        private=row.private,
    )
