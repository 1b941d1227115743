"""The fault run in short, and proof that each of its checks can fail."""

import random
import shutil
import sys

import duckdb
import lancedb
import pytest

from benchmarks.faults import checks
from benchmarks.faults.run import disturb, rehearse, theatre
from benchmarks.faults.story import story
from slowwave.runtime.home import Home

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="It limits and watches processes as Linux does."
)

PLAN = [
    ("ingest", "kill command"),
    ("consolidate", "model talks nonsense"),
    ("review approve", "full disk"),
    ("post", "kill worker"),
    ("maintain", "damaged index"),
    ("forget", "moved clock"),
    ("erase", "kill server"),
]


@pytest.fixture(scope="module")
def played():
    """The trials, the undisturbed ending, and the stopped data directory of the disturbed run."""
    with theatre() as (folder, new_stage):
        first = {step.name: step for step in reversed(story(1, folder))}
        with new_stage() as stage:
            references = list(rehearse(stage, [first[name] for name, _ in PLAN]))
        with new_stage() as stage:
            chance = random.Random(1)
            trials = [
                disturb(stage, each, fault, chance) for each, (_, fault) in zip(references, PLAN, strict=True)
            ]
        yield trials, references[-1].after, stage


def test_faults_change_nothing_in_the_end(played):
    trials, ending, _ = played
    assert [trial for trial in trials if trial.problems] == []
    assert sum(trial.landed for trial in trials) >= 4
    assert {"active", "pending", "superseded"} <= {memory.status for memory in ending.memories}


def in_record(statement):
    def harm(home):
        with duckdb.connect(home.record) as record:
            record.execute(statement)

    return harm


def in_index(change):
    return lambda home: change(lancedb.connect(home.index).open_table(next(home.index.iterdir()).stem))


HARM = [
    (set(), lambda home: None),
    ({"lost"}, in_record("DELETE FROM sessions WHERE id = (SELECT min(id) FROM sessions)")),
    # The index has a row for each memory, so it lacks one for the copy.
    (
        {"twice", "index"},
        in_record("INSERT INTO memories SELECT * REPLACE ('x' AS id) FROM memories LIMIT 1"),
    ),
    ({"lost", "differs"}, in_record("UPDATE memories SET body = replace(body, 'superseded', 'active')")),
    ({"audit"}, in_record("UPDATE audit SET action = 'list' WHERE seq = 3")),
    ({"audit"}, in_record("DELETE FROM audit WHERE seq > 3")),
    ({"index"}, in_index(lambda table: table.add(table.head(1)))),
    ({"index"}, in_index(lambda table: table.delete("true"))),
    ({"index"}, in_index(lambda table: table.update(values={"vector": [0.0] * 384}))),
    ({"lost"}, lambda home: home.ledger.unlink()),
    ({"erasure"}, lambda home: home.log.write_text(checks.ERASED)),
]


def test_each_check_can_fail(played, tmp_path):
    _, ending, stage = played
    failed = []
    for number, (_, harm) in enumerate(HARM):
        harm(home := Home(shutil.copytree(stage.home.path, tmp_path / str(number))))
        seen = checks.read_record(home, tmp_path / "copy", stage.seen.head)
        found = (
            seen.problems
            + checks.read_index(home, seen)
            + checks.compare(seen, ending)
            + checks.remains(home)
        )
        failed.append({problem.partition(":")[0] for problem in found})
    assert failed == [expected for expected, _ in HARM]
