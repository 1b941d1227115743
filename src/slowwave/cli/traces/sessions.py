"""Commands about stored sessions."""

from cyclopts import App

from slowwave.cli.options import Common, own_user
from slowwave.cli.output import say
from slowwave.text.plural import plural

app = App(name="sessions")


@app.command
def assign(*sessions: str, user: str, common: Common = Common()) -> None:
    """Give sessions that wait for an owner to a user. `slowwave status` lists them."""
    answer = common.client.assign_sessions(sessions, user)
    common.report(answer, lambda _: say(f"{plural(answer['stored'], 'session')} now wait for the next run."))


@app.command
def retry(*sessions: str, user: str | None = None, common: Common = Common()) -> None:
    """Let the next run try failed sessions again, those set aside too. Without ids, all of them."""
    answer = common.client.retry_sessions(sessions or None, user)
    common.report(answer, lambda _: say(f"{plural(answer['retried'], 'session')} now wait for the next run."))


@app.command
def forget(session: str, /, *, user: str | None = None, common: Common = Common()) -> None:
    """Delete a session's text, and every memory that rests on it alone."""
    answer = common.client.forget_session(session, own_user(user))
    forgotten = ", ".join(answer["forgotten"]) or "no memory rested on it alone"
    common.report(answer, lambda _: say(f"Forgotten: {forgotten}."))
