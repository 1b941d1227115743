"""Commands that try another model or prompt on the stored sessions."""

import sys

from cyclopts import App

from slowwave.cli.options import Common, ModelOptions
from slowwave.cli.output import progress, say, scope_of, spend_of, table, warn
from slowwave.client import Json
from slowwave.errors import NotFound, Unavailable
from slowwave.pipeline.own_sessions import notice, only_user
from slowwave.pipeline.replay import replay
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.text.plural import plural

app = App(name="replay")


@app.default
def run(
    *, user: str | None = None, options: ModelOptions = ModelOptions(), common: Common = Common()
) -> None:
    """Read the stored sessions with another model or prompt, and show what that would change.

    Live memory stays as it is until `slowwave replay apply`. Running it again goes on where it stopped.

    Parameters
    ----------
    user
        Only this person's sessions.
    """
    settings = options.over(common.client.work.settings().of(common.tenant or DEFAULT_TENANT))
    if own := only_user(common.client, settings.model):
        warn(notice(own))
    with progress() as update:
        reread = replay(common.client, settings, user, lambda read: update(f"Replaying: {read:,} read"))
    try:
        comparison = common.client.pending_replay()
    except NotFound:
        if cause := next(iter(reread.failures), reread.stopped):
            raise Unavailable(f"No session was read: {cause}") from None
        whose = f" of user {user!r}" if user else ""
        raise NotFound(
            f"This tenant has no consolidated session{whose} whose text is still stored. --tenant names another."
        ) from None
    common.report(comparison | reread.model_dump(), _show)
    for failure in reread.failures[:5]:
        warn(f"Error: {failure} Run the replay again to retry the session.")
    if reread.failures:
        sys.exit(1)


@app.command
def show(*, common: Common = Common()) -> None:
    """Show what the pending replay would add, lose and change."""
    common.report(common.client.pending_replay(), _show)


@app.command
def apply(*, common: Common = Common()) -> None:
    """Make the pending replay live. No model is called."""
    common.report(common.client.apply_replay(), _show)


@app.command
def discard(*, common: Common = Common()) -> None:
    """Drop the pending replay."""
    answer = common.client.discard_replay()
    common.report(answer, lambda _: say(f"Discarded the replay of {plural(answer['sessions'], 'session')}."))


def _show(report: Json) -> None:
    rows = [_row(name, version) for name in ("added", "lost") for version in report[name]]
    for change in report["changed"]:
        rows += [_row("changed", change["before"]), _row("  to", change["after"])]
    table(rows)
    counts = ", ".join(f"{len(report[name]):,} {name}" for name in ("added", "lost", "changed"))
    say(f"{plural(report['sessions'], 'session')} replayed: {counts}.")
    if report["unfinished"]:
        say(f"{plural(report['unfinished'], 'session')} read only in part, and left as before.")
    if "model" in report:
        say(f"Model: {spend_of(report['model'])}. {report['stopped'] or ''}".rstrip())
    if not report["applied"]:
        say("Live memory is unchanged. Go on with `slowwave replay apply` or `slowwave replay discard`.")


def _row(label: str, version: Json) -> tuple[str, ...]:
    return label, version["kind"], version["status"], scope_of(version["scope"]), version["text"]
