"""Keeps a model that runs under a person's own login, such as `claude-code`, to that person's sessions."""

from slowwave.client import Client
from slowwave.errors import Denied
from slowwave.extract.agent_cli import sole_user
from slowwave.records.extraction import ModelSettings

RULE = "Claude Code and Codex run under your own login, and so read only your own sessions"


def only_user(client: Client, model: ModelSettings) -> str | None:
    """Return the one user, in the default tenant, whose sessions a run may read. None means everyone's."""
    user = sole_user(model)
    if user and not client.is_local_operator:
        raise Denied(
            f"{RULE}, on the server's machine with no SLOWWAVE_URL or SLOWWAVE_KEY. Name another model."
        )
    return user


def notice(user: str) -> str:
    """Return what a person is told about such a run."""
    return f"{RULE} (user {user!r}). Your plan's terms and limits apply."
