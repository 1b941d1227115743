"""Scores the keyless path on sets that were written without sight of the code.

    python -m benchmarks.fresh [--only cases sensitivity passwords] [--show]

benchmarks/sets holds cases.jsonl (as tests/scenarios/cases.jsonl), sensitive.jsonl (`text`, `sensitive`) and
passwords.jsonl (`text`, `secrets`). Each goes through a real server.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.datasets import SETS, lines
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from tests.scenarios.test_cases import faults
from tests.world import World, chat


def cases(world):
    for case in lines(SETS / "cases.jsonl"):
        found = faults(world, case)
        yield "cases", not found, found


def sensitivity(world):
    for number, row in enumerate(lines(SETS / "sensitive.jsonl")):
        written = world.client.post("/memories", {"text": row["text"], "user": f"writer{number}"})
        raised = world.memory(written["id"])["sensitivity"] in ("confidential", "restricted")
        measure = "sensitive, and confidential" if row["sensitive"] else "ordinary, and left internal"
        yield measure, raised == row["sensitive"], row["text"]


def passwords(world):
    for number, row in enumerate(lines(SETS / "passwords.jsonl")):
        world.ingest(chat(row["text"], user=f"teller{number}"))
        stored = world.client.get("/data", user=f"teller{number}")["sessions"][0]["turns"][0]["text"]
        if row["secrets"]:
            yield "passwords redacted", not any(secret in stored for secret in row["secrets"]), stored
        else:
            yield "harmless, and left alone", stored == row["text"], stored


def main():
    parts = {part.__name__: part for part in (cases, sensitivity, passwords)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--show", action="store_true", help="print what came out wrong")
    options = parser.parse_args()
    right, total = Counter(), Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Home(Path(folder)), consolidate=lambda: None) as server,
    ):
        world = World(server, Path(folder))
        for name in options.only:
            for measure, is_right, detail in parts[name](world):
                right[measure] += is_right
                total[measure] += 1
                if options.show and not is_right:
                    print(f"not {measure}: {detail!r}")
    for measure, count in total.items():
        print(f"{measure}: {right[measure]} of {count}")


main()
