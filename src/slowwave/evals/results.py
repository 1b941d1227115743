"""What a run of the suite found, and how it compares with another."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError, computed_field

from slowwave.errors import Invalid
from slowwave.evals.cases import GUARDS, Score
from slowwave.records.base import Record, explain
from slowwave.records.extraction import Spend


class Check(Record):
    case: str
    score: Score
    failure: str | None = None


class Figure(Record):
    value: float | None
    """None where there was nothing to count."""
    passed: int
    total: int


class EvalResult(Record):
    version: str
    extractor: str
    pin: str
    embedder: str
    outcome_by: Literal["answers", "context"]
    """A model answered the questions, or the answer was looked for in what a model would be given."""
    model: Spend
    unread: int
    """How many sessions the extractor failed on."""
    cases: dict[str, str]
    """A hash of each case, by name."""
    checks: list[Check]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scores(self) -> dict[Score, Figure]:
        counted = {check.score for check in self.checks}
        return {score: self.figure(score, self.cases) for score in Score if score in counted}

    def figure(self, score: Score, cases: Collection[str]) -> Figure:
        checks = [check for check in self.checks if check.score is score and check.case in cases]
        passed = sum(check.failure is None for check in checks)
        return Figure(value=passed / len(checks) if checks else None, passed=passed, total=len(checks))

    def failing(self, score: Score) -> set[str]:
        return {check.case for check in self.checks if check.score is score and check.failure}


class ScoreChange(Record):
    before: float
    after: float
    newly_failing: list[str]
    regressed: bool


class Comparison(Record):
    extractor: str
    pin: str
    shared_cases: int
    changes: dict[Score, ScoreChange] = Field(default_factory=dict)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def regressions(self) -> list[Score]:
        return [score for score, change in self.changes.items() if change.regressed]


def shared_cases(baseline: EvalResult, cases: dict[str, str]) -> set[str]:
    """Return the cases that both runs hold unchanged, so that a new or edited one is never a regression."""
    if shared := {name for name, _ in baseline.cases.items() & cases.items()}:
        return shared
    raise Invalid("The baseline holds none of these cases as they are now, so nothing can be compared.")


def compare(baseline: EvalResult, result: EvalResult, tolerance: float = 0) -> Comparison:
    shared = shared_cases(baseline, result.cases)
    comparison = Comparison(extractor=baseline.extractor, pin=baseline.pin, shared_cases=len(shared))
    for score in Score:
        before, after = (each.figure(score, shared).value for each in (baseline, result))
        unlike = score in (Score.OUTCOME, Score.NO_MEMORY) and baseline.outcome_by != result.outcome_by
        if before is None or after is None or unlike:
            continue
        newly = sorted((result.failing(score) - baseline.failing(score)) & shared)
        fell = round(before - after, 9) > tolerance and score is not Score.NO_MEMORY
        # One guard that gives way is not made up for by another that now holds.
        regressed = bool(newly) if score in GUARDS else fell
        comparison.changes[score] = ScoreChange(
            before=before, after=after, newly_failing=newly, regressed=regressed
        )
    return comparison


def read_result(path: Path) -> EvalResult:
    try:
        return EvalResult.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise Invalid(f"{path} is not a result of `slowwave eval`: {explain(error.errors()[:1])}.") from None
