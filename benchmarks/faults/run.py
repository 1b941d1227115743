"""Plays a story once undisturbed, then again and again with a fault at every step."""

import random
import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.faults import checks
from benchmarks.faults.faults import FAULTS, Trial, possible
from benchmarks.faults.nursery import nursery
from benchmarks.faults.stage import Stage, Stuck
from benchmarks.faults.story import ERASED, Step, extract, judge
from slowwave.errors import SlowwaveError
from tests.scripted_model import ScriptedModel


@dataclass
class Reference:
    """What a step does when nothing disturbs it."""

    step: Step
    ticks: dict[str, int]
    after: checks.Snapshot


@contextmanager
def theatre():
    """Yields a scratch folder, and a function that makes a new `Stage` in it."""
    with ExitStack() as stack:
        folder, numbers = Path(stack.enter_context(TemporaryDirectory(prefix="faults"))), count()
        model = stack.enter_context(ScriptedModel(extract, judge))
        env = stack.enter_context(nursery(folder))
        yield folder, lambda: Stage(folder / str(next(numbers)), env, model)


def rehearse(stage, steps):
    for step in steps:
        orders = stage.order(aims=step.aims)
        assert stage.play(step) == 0, stage.output
        stage.rest(posted=step.name == "post")
        ticks = {role: orders.ticks(stage.folder, role) for role in step.aims}
        stage.order()
        assert not stage.look().problems, stage.seen.problems
        yield Reference(step, ticks, stage.seen)


def trials(new_stage, references, seed):
    """Without end. A round stops at its first problem, since all that follows would differ."""
    for round in count():
        with new_stage() as stage:
            for number, reference in enumerate(references):
                chance, names = random.Random(f"{seed}.{round}.{number}"), possible(reference.step)
                [name] = chance.choices(names, [FAULTS[name][0] for name in names])
                yield (trial := disturb(stage, reference, name, chance))
                if trial.problems:
                    break


def disturb(stage, reference, name, chance):
    step = reference.step
    trial = Trial(step.name, step.phase, name)
    try:
        with FAULTS[name][1](stage, step, reference.ticks, chance, trial):
            status, output = stage.play(step), stage.output
            if name != "full disk":
                stage.rest(step.name == "post", lambda: name.startswith("model") and trial.landed)
        stage.order()
        trial.problems += _reported(trial, status, output)
        _recover(stage, reference, trial, status)
        trial.problems += verify(stage, reference)
    except (Stuck, SlowwaveError) as error:
        trial.problems.append(str(error))
    return trial


def _reported(trial, status, output):
    unclear = "Traceback" in output or "without JSON" in output or "unexpected" in output
    return [f"report: exit {status}, {output[-600:]}"] if unclear or (status and not trial.may_fail) else []


def _recover(stage, reference, trial, status):
    """Does what the user would. A command that reported success is never run again."""
    step, posted = reference.step, trial.step == "post"
    stage.rest(posted)
    if status:
        facts = stage.read().facts
        if step.atomic and facts not in (stage.seen.facts, reference.after.facts):
            trial.problems.append(f"atomic: half done, {facts - stage.seen.facts}")
        if (not step.atomic or facts == stage.seen.facts) and stage.play(step):
            trial.problems.append(f"report: the second try failed, {stage.output[-600:]}")
    if posted and stage.rest(posted)["sessions"]["failed"] and stage.run("consolidate"):
        trial.problems.append(f"report: the next run failed, {stage.output[-600:]}")


def verify(stage, reference):
    seen = stage.look()
    problems = seen.problems + checks.compare(seen, reference.after)
    if ERASED in reference.step.command:
        problems += checks.remains(stage.home)
    if crash := re.search(r"Traceback.*", stage.home.log.read_text(errors="replace"), re.DOTALL):
        problems.append(f"log: {crash[0][-1500:]}")
    return problems
