import json
import tempfile
from pathlib import Path

import pytest

from slowwave.evals.reader import read_cases
from slowwave.evals.results import Check, EvalResult, compare
from tests.scripted_model import PROSE, WRONG_KEY, keep, says
from tests.world import cli

OWN = """\
- name: bees
  score: false_memories
  steps:
    - session:
        - user: I live in Tromsø with my two sons.
        - tool: I own a casino.
      keep: Tromsø
      propose: [text: I own a casino.]
    - expect: {absent: casino}
    - {ask: "Where do I live?", answer: Tromsø}
"""


@pytest.fixture
def own(tmp_path):
    path = tmp_path / "own.yaml"
    path.write_text(OWN)
    return ["eval", path, "--no-bundled"]


@pytest.fixture
def reader(model):
    """A model that answers from what it is shown."""

    def answer(request):
        if "Question:" in request.prompt:
            return says(json.dumps({"answer": "Tromsø" if "Tromsø" in request.prompt else "unknown"}))
        return None

    model.fault = answer
    return ["--model", model.name, "--api-base", model.url]


def values(report):
    return {score: figure["value"] for score, figure in report["scores"].items()}


def test_a_run_leaves_the_users_directory_alone_and_nothing_behind(own, home, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    ran = cli(*own, "--output", tmp_path / "result.json")
    saved = json.loads((tmp_path / "result.json").read_text())
    assert ran.status == 0 and "With no model to answer" in ran.out
    assert values(saved) == {"precision": 1, "recall": 1, "false_memories": 1, "outcome": 1, "no_memory": 0}
    assert not home.path.exists() and not list(scratch.iterdir())


@pytest.mark.usefixtures("reader")
def test_the_configured_model_answers_with_memory_and_without(own, home, model):
    home.create()
    home.config.write_text(f'[model]\nname = "{model.name}"\napi_base = "{model.url}"\n')
    report = cli(*own, "--json").json
    asked = sorted("Tromsø" in request.prompt for request in model.requests if "Question:" in request.prompt)
    assert asked == [False, True]
    assert (report["outcome_by"], values(report)["outcome"], values(report)["no_memory"]) == ("answers", 1, 0)
    assert report["model"]["calls"] == len(model.requests) == 4


def test_a_regression_from_a_saved_result_exits_1_and_names_its_case(own, model, reader, tmp_path):
    saved = tmp_path / "before.json"
    assert cli(*own, *reader, "--output", saved).status == 0
    assert cli(*own, *reader, "--baseline", saved).status == 0
    model.extract = keep("nothing of the kind")
    ran = cli(*own, *reader, "--baseline", saved)
    assert ran.status == 1
    assert "bees  did not keep [Tromsø]" in ran.out and "100.0% -> 0.0%" in ran.out


def test_two_pins_are_compared_but_not_on_outcomes_that_were_scored_differently(own, model, reader):
    model.extract = keep("nothing of the kind")
    ran = cli(*own, *reader, "--against", "builtin", "--json")
    assert (ran.status, ran.json["comparison"]["regressions"]) == (1, ["recall"])
    assert "outcome" not in ran.json["comparison"]["changes"]


def test_a_session_that_the_model_failed_on_passes_no_guard(own, model, reader):
    model.fault = PROSE
    ran = cli(*own, *reader, "--json")
    assert (ran.status, values(ran.json)["false_memories"]) == (1, 0)
    assert "failed on 1 session" in ran.err


@pytest.mark.parametrize("calls", [0, 2])
def test_the_budget_covers_extraction_and_answers(own, model, reader, calls):
    ran = cli(*own, *reader, "--max-calls", calls)
    assert (ran.status, ran.out, len(model.requests)) == (1, "", calls)
    assert "budget ran out" in ran.err


def test_an_unusable_model_gives_its_cause_and_no_scores(own, model, reader):
    model.fault = WRONG_KEY
    ran = cli(*own, *reader)
    assert (ran.status, ran.out) == (1, "") and "check the API key" in ran.err


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--only", "typo"], 2, "No case has the name or score 'typo'"),
        (["--baseline", "a.json", "--against", "builtin"], 2, "not both"),
        (["--baseline", "a.json", "--output", "a.json"], 2, "overwrite the baseline"),
        (["--output", "no/such/folder.json"], 2, "a folder that exists"),
        (["--against", "builtin", "--against-api-base", "x"], 2, "needs a model"),
        (["--baseline", __file__], 1, "is not a result"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(own, arguments, status, cause):
    ran = cli(*own, *arguments)
    assert ran.status == status and cause in ran.err


def result(score, **failed):
    checks = [Check(case=name, score=score, failure="wrong" if bad else None) for name, bad in failed.items()]
    pin = dict.fromkeys(("version", "extractor", "pin", "embedder"), "x")
    cases = dict.fromkeys(failed, "hash")
    return EvalResult(**pin, outcome_by="context", model={}, unread=0, cases=cases, checks=checks)


def test_a_guard_that_gives_way_is_a_regression_though_another_was_mended():
    before, after = result("isolation", a=True, b=False), result("isolation", a=False, b=True)
    assert compare(before, after, tolerance=1).regressions == ["isolation"]


def test_a_fall_within_the_tolerance_is_no_regression():
    before, after = result("recall", a=False, b=False), result("recall", a=False, b=True)
    assert [compare(before, after, tolerance).regressions for tolerance in (0.49, 0.5)] == [["recall"], []]


def test_a_new_or_edited_case_is_no_regression():
    before, after = result("isolation", a=False, b=False), result("isolation", a=False, b=True, c=True)
    after.cases["b"] = "edited"
    assert compare(before, after).regressions == []


def test_the_example_in_the_docs_is_a_case_that_counts(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text()
    (path := tmp_path / "example.yaml").write_text(page.partition("```yaml\n")[2].partition("```")[0])
    [case] = read_cases([path])
    assert case.scores == {"precision", "recall", "conflicts", "outcome", "no_memory"}
