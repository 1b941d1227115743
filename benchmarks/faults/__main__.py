"""The fault run, for Linux. From the checkout: python -m benchmarks.faults --count 300 --seed 1"""

import sys
from collections import Counter
from contextlib import closing

from cyclopts import App

from benchmarks.faults.run import rehearse, theatre, trials
from benchmarks.faults.story import story

app = App(result_action="return_none")


@app.default
def main(count: int = 300, seed: int = 1):
    """Kill processes, fill the disk, damage the index, move the clock and break the model.

    After each fault the record, the index, the audit chain and recall are checked against an undisturbed
    run. The seed fixes the story, each fault and how far into its operation a kill comes.

    Parameters
    ----------
    count
        How many faults must land. A kill that comes after its operation is checked too, but does not count.
    """
    done = []
    with theatre() as (folder, new_stage):
        with new_stage() as stage:
            references = list(rehearse(stage, story(seed, folder)))
        with closing(trials(new_stage, references, seed)) as endless:
            while sum(trial.landed or bool(trial.problems) for trial in done) < count:
                done.append(trial := next(endless))
                line = f"{len(done):3} {trial.step}: {trial.fault} ({trial.detail})"
                print(line, *trial.problems, sep="\n    FAILED ", file=sys.stderr, flush=True)
    _report("Fault", [(trial.fault, trial) for trial in done])
    _report("Kills in", [(trial.phase, trial) for trial in done if trial.fault.startswith("kill")])
    failed = sum(bool(trial.problems) for trial in done)
    print(f"{len(done) - failed} of {len(done)} faults passed; {sum(t.landed for t in done)} landed")
    sys.exit(bool(failed))


def _report(title, named):
    total, landed = Counter(name for name, _ in named), Counter(name for name, t in named if t.landed)
    failed = Counter(name for name, trial in named if trial.problems)
    print(f"| {title} | Count | Landed | Failed |\n|---|---|---|---|")
    print(
        *(f"| {name} | {total[name]} | {landed[name]} | {failed[name]} |" for name in sorted(total)),
        "",
        sep="\n",
    )


if __name__ == "__main__":
    app()
