"""What slow operations cost in a large store, and how long another tenant's recalls and writes wait meanwhile.

    python -m benchmarks.lifecycle DATA FOLDER [--users 2000]

The store is that of `benchmarks.scale`, and is built in FOLDER unless it is there. The other tenant has 20 users
with 500 memories each, who are asked in turn through the REST API.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks import filler
from slowwave.client import Client
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from slowwave.text.embedding import LocalEmbedder

SLOW = "This text takes three seconds to embed."


class SlowEmbedder(LocalEmbedder):
    def embed(self, texts):
        time.sleep(3 * any(text.startswith(SLOW) for text in texts))
        return super().embed(texts)


def measure(name, work, probes):
    """Runs `work`, and meanwhile calls each probe again and again from a thread of its own."""

    def waits(probe):
        times = []
        while not (running.done() and times):
            start = time.perf_counter()
            probe()
            times.append(1000 * (time.perf_counter() - start))
            time.sleep(0.02)
        return times

    start = time.perf_counter()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        found = dict(zip(probes, pool.map(waits, probes.values()), strict=True))
        running.result()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{name}: {time.perf_counter() - start:.1f} s, peak {peak} MB")
    for probe, times in found.items():
        p50, p99 = np.percentile(times, [50, 99])
        print(
            f"  {len(times)} {probe}: p50 {p50:.0f} ms, p99 {p99:.0f} ms, longest {max(times):.0f} ms",
            flush=True,
        )


def erase(operator, users):
    """Erases a user who has memories, and says how soon they were gone from recall. Then waits for the purge."""

    def recalled(user):
        return operator.post("/recall", {"user": user})["memories"]

    user = next(filter(recalled, (f"u{number}" for number in reversed(range(users)))))
    with ThreadPoolExecutor() as pool:
        start, erasing = time.perf_counter(), pool.submit(operator.post, "/erase", {"user": user})
        while recalled(user) and not erasing.done():
            time.sleep(0.1)
        print(f"{user} left recall {time.perf_counter() - start:.1f} s after the request to erase")
        erasing.result()
    assert not recalled(user)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--users", type=int, default=2000)
    names = ["nothing", "edit", "maintenance", "backup", "erase", "restore"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    home, questions = Home(options.folder), filler.ensure(options.data, Home(options.folder), options.users)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(home, consolidate=lambda: None, embedder=SlowEmbedder()) as server,
        Client(home=home) as operator,
    ):
        saved = {"path": f"{folder}/backup.duckdb"}
        key = operator.post("/keys", {"principal": {"kind": "operator", "name": "bench"}})["key"]
        reader, writer = Client(server.url, key), Client(server.url, key)
        asked = zip(cycle(range(filler.OTHERS)), cycle(questions))

        def recall():
            user, query = next(asked)
            reader.post("/recall", {"user": f"u{user}", "query": query}, tenant="other")

        probes = {
            "recalls": recall,
            "writes": lambda: writer.post("/marks", {"id": "probe"}),
        }
        for _ in range(filler.OTHERS):
            recall()
        edited = operator.get("/memories", user="u2", limit=1)["memories"][0]["id"]
        slow = {"text": f"{SLOW} {time.time()}"}
        for name, work in {
            "nothing": lambda: time.sleep(3),
            "edit with a slow embedder": lambda: operator.request("PATCH", f"/memories/{edited}", slow),
            "maintenance": lambda: operator.post("/maintenance"),
            "backup": lambda: operator.post("/backup", saved),
            "erase": lambda: erase(operator, options.users),
            "restore": lambda: operator.post("/restore", saved),
        }.items():
            if name.split()[0] in options.only:
                measure(name, work, probes)


if __name__ == "__main__":
    main()
