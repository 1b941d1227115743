"""Commands that try another model or prompt on the stored sessions."""

import sys

from cyclopts import App

from slowwave.cli.options import Common
from slowwave.cli.output import plural, progress, say, scope_of, spend_of, table, warn
from slowwave.cli.start.consolidate import ModelOptions
from slowwave.client import Json
from slowwave.errors import NotFound, Unavailable
from slowwave.pipeline.replay import replay

app = App(name="replay")


@app.default
def run(
    *, user: str | None = None, options: ModelOptions | None = None, common: Common | None = None
) -> None:
    """Read the stored sessions with another model or prompt, and show what that would change.

    Live memory stays as it is until `slowwave replay apply`. Running it again goes on where it stopped.

    Parameters
    ----------
    user
        Only this person's sessions.
    """
    common = common or Common()
    settings = (options or ModelOptions()).settings(common.client)
    with progress() as update:
        reread = replay(common.client, settings, user, lambda read: update(f"Replaying: {read:,} read"))
    try:
        comparison = common.client.get("/replay")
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
def show(*, common: Common | None = None) -> None:
    """Show what the pending replay would add, lose and change."""
    common = common or Common()
    common.report(common.client.get("/replay"), _show)


@app.command
def apply(*, common: Common | None = None) -> None:
    """Make the pending replay live. No model is called."""
    common = common or Common()
    common.report(common.client.post("/replay/apply"), _show)


@app.command
def discard(*, common: Common | None = None) -> None:
    """Drop the pending replay."""
    common = common or Common()
    answer = common.client.request("DELETE", "/replay")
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
