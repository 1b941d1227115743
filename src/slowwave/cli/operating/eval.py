"""The command that scores a pin."""

import sys
from dataclasses import replace
from json import dumps
from pathlib import Path
from textwrap import shorten
from typing import Annotated

from cyclopts import Parameter, validators

from slowwave.cli.options import Common, ModelOptions
from slowwave.cli.output import progress, say, spend_of, table, warn
from slowwave.client import Client, Json
from slowwave.errors import Usage
from slowwave.evals.cases import Case, Score
from slowwave.evals.reader import BUNDLED, read_cases
from slowwave.evals.results import compare, read_result, shared_cases
from slowwave.records.scope import DEFAULT_TENANT
from slowwave.runtime.config import Config, load_config
from slowwave.runtime.launch import on_stop_signals
from slowwave.text.plural import plural

_TITLES = {
    Score.PRECISION: ("Extraction precision", "memories worth keeping"),
    Score.RECALL: ("Extraction recall", "statements kept"),
    Score.RETRIEVAL: ("Retrieval relevance", "queries"),
    Score.FALSE_MEMORIES: ("No false memories", "cases"),
    Score.ISOLATION: ("Scope isolation", "cases"),
    Score.CONFLICTS: ("Conflict handling", "cases"),
    Score.DELETION: ("Deletion and expiry", "cases"),
    Score.PROCEDURES: ("Procedural safety", "cases"),
    Score.OUTCOME: ("Outcome with memory", "questions"),
    Score.NO_MEMORY: ("Outcome without", "questions"),
}
_BY_CONTEXT = "With no model to answer, the outcome counts the questions whose answer a model would be given."


def evaluate(
    *files: Path,
    options: ModelOptions = ModelOptions(),
    no_bundled: bool = False,
    only: list[str] | None = None,
    output: Path | None = None,
    baseline: Path | None = None,
    against: str | None = None,
    against_api_base: str | None = None,
    tolerance: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=1))] = 0,
    json: bool = False,
) -> None:
    """Score a pin on labelled cases, in a temporary directory. Exits 1 on a regression.

    Parameters
    ----------
    files
        YAML files of your own cases, run beside the bundled ones.
    no_bundled
        Run your own cases alone.
    only
        Run the case of this name, or the cases of this score. Can be repeated.
    output
        Write the result to this file, as JSON.
    baseline
        Compare with a result that --output wrote.
    against
        Also run this model, or `builtin`, and compare with it.
    against_api_base
        The address of that model's endpoint.
    tolerance
        How far precision, recall, retrieval and outcome may fall, such as 0.02.
    json
        Print one JSON object.
    """
    from slowwave.evals import run
    from slowwave.service.server import make_embedder

    _check_usage(output, baseline, against, against_api_base)
    cases = _chosen(read_cases([*([] if no_bundled else BUNDLED), *files]), only)
    before = read_result(baseline) if baseline else None
    if before:
        shared_cases(before, run.fingerprints(cases))
    client = Client()
    config = load_config(client.home.config) if client.home else None  # This starts no local server.
    settings = config.for_workers() if config else client.work.settings()
    shared = settings.of(None)
    shared.sources, shared.revision, shared.daily = {}, None, settings.of(DEFAULT_TENANT).daily
    embedder = make_embedder((config or Config()).embedder)
    charged = client if shared.daily.limits else None
    with on_stop_signals(), progress() as update:
        result = run.evaluate(cases, options.over(shared), embedder, update, charged)
        report = result.model_dump(mode="json")
        if against:
            rival = replace(options, model=against, api_base=against_api_base).over(shared)
            before = run.evaluate(cases, rival, embedder, update, charged)
    comparison = before and compare(before, result, tolerance)
    report["comparison"] = comparison and comparison.model_dump(mode="json")
    if output:
        output.write_text(dumps(report, indent=1) + "\n")
    Common(json=json).report(report, _show)
    unread = result.unread + (before.unread if before and against else 0)
    if unread:
        warn(f"Error: the extractor failed on {plural(unread, 'session')}, which lowers its scores.")
    if unread or (comparison and comparison.regressions):
        sys.exit(1)


def _check_usage(
    output: Path | None, baseline: Path | None, against: str | None, api_base: str | None
) -> None:
    if baseline and against:
        raise Usage("Compare with --baseline or with --against, not both.")
    if api_base and against in (None, "builtin"):
        raise Usage("--against-api-base needs a model in --against.")
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise Usage(f"--output needs a file in a folder that exists, which {output} is not.")
    if output and baseline and output.resolve() == baseline.resolve():
        raise Usage("--output would overwrite the baseline, and a regression would pass the next time.")


def _chosen(cases: list[Case], only: list[str] | None) -> list[Case]:
    if not cases:
        raise Usage("--no-bundled needs a file of your own cases.")
    labels = [{case.name, *case.scores} for case in cases]
    if unknown := set(only or ()).difference(*labels):
        raise Usage(f"No case has the name or score {min(unknown)!r}. The scores are {', '.join(Score)}.")
    return [case for case, own in zip(cases, labels, strict=True) if not only or own.intersection(only)]


def _show(report: Json) -> None:
    comparison = report["comparison"]
    ran = f"{plural(len(report['cases']), 'case')}, {spend_of(report['model'])}"
    say(f"{report['extractor']} (pin {report['pin']}): {ran}")
    if comparison:
        shared = plural(comparison["shared_cases"], "shared case")
        say(f"Compared with {comparison['extractor']} (pin {comparison['pin']}) on {shared}")
    say("")
    table(_row(score, figure, comparison) for score, figure in report["scores"].items())
    if report["outcome_by"] == "context" and Score.OUTCOME in report["scores"]:
        say("", _BY_CONTEXT)
    for score in Score:
        failed = [c for c in report["checks"] if c["score"] == score and c["failure"]]
        if failed and score is not Score.NO_MEMORY:
            say("", f"Failing: {_TITLES[score][0].lower()}")
            table(((check["case"], check["failure"]) for check in failed), indent="  ")
    if comparison:
        say("", "Regressions" if comparison["regressions"] else "No regression.")
        newly = {score: comparison["changes"][score]["newly_failing"] for score in comparison["regressions"]}
        table(
            ((_TITLES[score][0], shorten(", ".join(names), 200)) for score, names in newly.items()),
            indent="  ",
        )


def _row(score: str, figure: Json, comparison: Json | None) -> list[str]:
    title, unit = _TITLES[Score(score)]
    row = [title, f"{figure['value']:.1%}", f"{figure['passed']} of {figure['total']} {unit}"]
    if comparison is None:
        return row
    change = comparison["changes"].get(score)
    return [*row, f"{change['before']:.1%} -> {change['after']:.1%}" if change else "not compared"]
