"""Commands about stored sessions."""

from cyclopts import App

from slowwave.cli.memories.writing import show_forgotten
from slowwave.cli.options import Common, given, own_user
from slowwave.cli.output import plural, say

app = App(name="sessions")


@app.command
def assign(*sessions: str, user: str, common: Common | None = None) -> None:
    """Give sessions that wait for an owner to a user. `slowwave status` lists them."""
    common = common or Common()
    answer = common.client.post("/sessions/assign", {"user": user, "sessions": sessions})
    common.report(answer, lambda _: say(f"{plural(answer['stored'], 'session')} now wait for the next run."))


@app.command
def retry(*sessions: str, common: Common | None = None) -> None:
    """Let the next run try failed sessions again, those set aside too. Without ids, all of them."""
    common = common or Common()
    answer = common.client.post("/sessions/retry", given(sessions=sessions or None))
    common.report(answer, lambda _: say(f"{plural(answer['retried'], 'session')} now wait for the next run."))


@app.command
def forget(session: str, /, *, user: str | None = None, common: Common | None = None) -> None:
    """Delete a session's text, and every memory that rests on it alone."""
    common = common or Common()
    common.report(
        common.client.post("/sessions/forget", given(session=session, user=own_user(user))), show_forgotten
    )
