"""The command that turns sessions into memory."""

from contextlib import suppress
from pathlib import Path

from slowwave.cli.memories.reading import TENTATIVE
from slowwave.cli.options import Common, ModelOptions, Where
from slowwave.cli.output import progress, say, show_run, spend_of, warn
from slowwave.cli.traces.reading import finish, origins, pull_with_progress, show_pulled
from slowwave.client import Client, Json
from slowwave.errors import Denied
from slowwave.pipeline import job
from slowwave.pipeline.estimate import estimate
from slowwave.pipeline.own_sessions import notice, only_user
from slowwave.pipeline.pull import Pulled
from slowwave.records.extraction import Spend
from slowwave.records.work import Settings
from slowwave.runtime.launch import renew_keys
from slowwave.text.plural import plural


def consolidate(
    *paths: Path,
    where: Where = Where(),
    options: ModelOptions = ModelOptions(),
    dry_run: bool = False,
    common: Common = Common(),
) -> None:
    """Ingest traces, then turn all that waits into memory.

    Parameters
    ----------
    paths
        Trace files or folders. Default: the configured sources.
    dry_run
        Estimate the spend. Stores nothing and calls no model.
    """
    settings = options.over(common.client.work.settings())
    if (options.model or options.api_base) and (
        own := [t for t, each in settings.tenants.items() if each.own_endpoint]
    ):
        warn(f"Tenants with a model of their own in slowwave.toml keep it: {', '.join(own[:10])}.")
    if user := only_user(common.client, settings.model):
        warn(notice(user))
    if dry_run:
        return _dry_run(paths, where, common, settings)
    pulled = pull_with_progress(paths, where, common)
    with progress() as update:
        read = 0

        def advance(sessions: int) -> None:
            nonlocal read
            read += sessions
            update(f"Consolidating: {plural(read, 'session')} read")

        run = job.consolidate(common.client, settings=settings, overrides=options.over, advance=advance)
    report = run.model_dump(mode="json", exclude={"tenants"}) | {"read": pulled.model_dump(mode="json")}
    common.report(report | {"problems": report["read"].pop("problems")}, _show_job)
    if (
        user
        and not (run.stopped or settings.tenants)
        and (others := run.sessions.waiting - run.sessions.unowned)
    ):
        warn(f"Other users' sessions that wait for another model: {others:,}.")
    if not (paths or common.json or any(report["sessions"].values())) and pulled == Pulled():
        warn("Nothing was waiting. Name trace files or folders, or set sources with `slowwave init`.")
    if run.sessions.failed:
        _explain_failures(common.client)
    elif common.client.home and run.model.calls and not run.stopped:
        renew_keys(common.client.home)
    return finish(pulled, failed=bool(run.sessions.failed))


def _dry_run(paths: tuple[Path, ...], where: Where, common: Common, settings: Settings) -> None:
    pulled, sessions, spend = estimate(common.client, origins(paths, where, common), settings)
    report = {
        "dry_run": True,
        "sessions": {"done": 0, "empty": 0, "failed": 0, "waiting": sessions},
        "candidates": dict.fromkeys(("published", "merged", "queued", "rejected"), 0),
        "model": Spend().model_dump(),
        "estimate": spend.model_dump(),
        "problems": pulled.model_dump(mode="json")["problems"],
    }
    cost = f"for about {spend_of(spend.model_dump())}"
    line = (
        f"A run would read {plural(sessions, 'session')}, {cost if spend.calls else 'with no model calls'}."
    )
    common.report(report, lambda _: say(line, "Nothing was stored."))
    finish(pulled)


def _show_job(report: Json) -> None:
    if report["read"]["files"] or report["read"]["unchanged_files"] or report["read"]["stored"]:
        show_pulled(report["read"])
    show_run(report)
    if report["reasons"].get("not_yet_repeated"):
        say(TENTATIVE)
    if report["candidates"]["queued"]:
        say("See what waits for you with `slowwave review list`.")
    if report["unreadable"]:
        count = plural(report["unreadable"], "session")
        say(
            f"Only requests to remember were kept from {count} in another language. A model would read the rest."
        )
    if (
        (report["pin"] or "").startswith("builtin-")
        and report["sessions"]["done"] + report["sessions"]["empty"]
        and not report["model"]["calls"]
    ):
        say(_model_hint())


def _model_hint() -> str:
    from slowwave.extract.agent_cli import installed

    how = next(
        (f"add `--model {name}` to use the agent that you have installed" for name in installed()),
        "set a provider's key and add `--model PROVIDER/NAME`",
    )
    return f"A model would also keep decisions, corrections and lessons, in any language: {how}."


def _explain_failures(client: Client) -> None:
    with suppress(Denied):  # A worker's key cannot read the status.
        for failure in client.status()["failures"][:5]:
            warn(f"Error: session {failure['session']}: {failure['cause']}")
    warn("The next run tries failed sessions again. `slowwave status` lists them.")
