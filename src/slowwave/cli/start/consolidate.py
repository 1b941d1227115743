"""The command that turns sessions into memory."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from slowwave.cli.memories.reading import TENTATIVE
from slowwave.cli.options import Common, Count, Where, given
from slowwave.cli.output import plural, progress, say, show_run, spend_of, warn
from slowwave.cli.traces.reading import finish, origins, pull_with_progress, show_pulled
from slowwave.client import Client, Json
from slowwave.errors import Denied, Usage
from slowwave.pipeline import job
from slowwave.pipeline.estimate import estimate
from slowwave.pipeline.pull import Pulled
from slowwave.records.extraction import Spend
from slowwave.records.work import Settings


@Parameter(name="*")
@dataclass
class ModelOptions:
    model: str | None = None
    """A LiteLLM model such as openai/gpt-4.1-mini, or `builtin`. Default: the configured one, else builtin."""
    api_base: str | None = None
    """The address of the model's endpoint."""
    concurrency: Count | None = None
    """How many model calls may be in flight."""
    max_calls: Count | None = None
    """Stop after this many model calls."""
    max_tokens: Count | None = None
    """Stop after this many tokens."""
    max_cost: float | None = None
    """Stop after this many US dollars, where the model's price is known."""

    def settings(self, client: Client) -> Settings:
        """The owner's settings, with these options laid over them."""
        return self.over(client.get("/settings"))

    def over(self, stored: Json) -> Settings:
        if self.model and self.model != stored["model"]["name"]:
            # The configured endpoint belongs to the configured model, and must not get another one's key.
            stored["model"] |= {"name": None if self.model == "builtin" else self.model, "api_base": None}
        stored["model"] |= given(api_base=self.api_base, concurrency=self.concurrency or None)
        stored["budget"] |= given(
            max_calls=self.max_calls, max_tokens=self.max_tokens, max_cost=self.max_cost
        )
        if (self.api_base and not stored["model"]["name"]) or (self.max_cost or 0) < 0:
            raise Usage("--api-base needs --model, and --max-cost cannot be negative.")
        return Settings.model_validate(stored)


def consolidate(
    *paths: Path,
    where: Where | None = None,
    options: ModelOptions | None = None,
    dry_run: bool = False,
    common: Common | None = None,
) -> None:
    """Ingest traces, then turn all that waits into memory.

    Parameters
    ----------
    paths
        Trace files or folders. Default: the configured sources.
    dry_run
        Estimate the spend. Stores nothing and calls no model.
    """
    common = common or Common()
    settings = (options or ModelOptions()).settings(common.client)
    if dry_run:
        return _dry_run(paths, where, common, settings)
    pulled = pull_with_progress(paths, where, common)
    with progress() as update:
        read = 0

        def advance(sessions: int) -> None:
            nonlocal read
            read += sessions
            update(f"Consolidating: {plural(read, 'session')} read")

        run = job.consolidate(common.client, settings=settings, advance=advance)
    report = run.model_dump(mode="json", exclude={"tenants"}) | {"read": pulled.model_dump(mode="json")}
    common.report(report | {"problems": report["read"].pop("problems")}, _show_job)
    if not (paths or common.json or any(report["sessions"].values())) and pulled == Pulled():
        warn("Nothing was waiting. Name trace files or folders, or set sources with `slowwave init`.")
    if run.sessions.failed:
        _explain_failures(common.client)
    return finish(pulled, failed=bool(run.sessions.failed))


def _dry_run(paths: tuple[Path, ...], where: Where | None, common: Common, settings: Settings) -> None:
    pulled, sessions, spend = estimate(common.client, origins(paths, where, common), settings)
    report = {
        "dry_run": True,
        "sessions": {"done": 0, "empty": 0, "failed": 0, "waiting": sessions},
        "candidates": dict.fromkeys(("published", "merged", "queued", "rejected"), 0),
        "model": Spend().model_dump(),
        "estimate": spend.model_dump(),
        "problems": pulled.model_dump(mode="json")["problems"],
    }
    cost = f"for about {spend_of(spend.model_dump())}. Judging conflicts adds a little"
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


def _explain_failures(client: Client) -> None:
    with suppress(Denied):  # A worker's key cannot read the status.
        for failure in client.get("/status")["failures"][:5]:
            warn(f"Error: session {failure['session']}: {failure['cause']}")
    warn("The next run tries failed sessions again. `slowwave status` lists them.")
