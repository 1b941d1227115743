"""The built-in extractor's pace and memory, through the command line and a background server.

    python -m benchmarks.throughput DATA [--sessions 10000] [--turns 20000] [--repeats 200]
        [--only many one long repeated alternating turns]

`many` gives each user ten sessions, `one` gives one user all of them, and `long` is a single session.
`repeated`, `alternating` and `turns` compare the CPU time of `--repeats` runs with that of ten times as many: one
preference said in every session, two values in turn, and one chat of which each new exchange is reported.
DATA holds locomo.json (Maharana et al.), msc.jsonl (Xu, Szlam and Weston) and prefeval.jsonl (Zhao et al.).
No sentence is said twice: one that comes up again has some of its words swapped for others.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.datasets import lines, locomo
from slowwave.client import Client
from slowwave.pipeline.job import consolidate
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from slowwave.text.memo import clear_memos
from slowwave.text.sentences import own_sentences

TURNS_A_SESSION = 12
"""The person's and the assistant's, in turn."""
_LONG_WORD = re.compile(r"(?<= )[a-z]{5,}\b")


class Sample(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    sessions: int
    server_megabytes: float


def fresh_turns(data):
    turns = [turn["text"] for dialogue in lines(data / "msc.jsonl") for turn in dialogue["turns"]]
    turns += [text for _, (texts, _) in locomo(data) for text in texts]
    turns += [row["preference"].strip('"') for row in lines(data / "prefeval.jsonl")]
    words, said, chance = sorted(set(_LONG_WORD.findall(" ".join(turns)))), set(), random.Random(1)

    def fresh(sentence):
        while sentence in said:
            spans = [word.span() for word in _LONG_WORD.finditer(sentence)] or [(len(sentence) - 1,) * 2]
            start, end = chance.choice(spans)
            sentence = f"{sentence[:start].rstrip()} {chance.choice(words)}{sentence[end:]}"
        said.add(sentence)
        return sentence

    # Using each turn once beforehand makes the first sessions as artificial as the last.
    split = [[sentence.text for sentence in own_sentences(turn)] for turn in turns]
    said.update(*split)
    while True:
        yield " ".join(map(fresh, chance.choice(split)))


def write_sessions(path, data, count, turns, users):
    """Returns how many sentences the people say."""
    texts, sentences = fresh_turns(data), 0
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            said = list(islice(texts, turns))
            sentences += sum(len(own_sentences(text)) for text in said[::2])
            messages = [
                {"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)
            ]
            ended = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=number)
            session = {"id": f"s{number}", "user": f"u{number % users}", "ended_at": ended.isoformat()}
            print(json.dumps(session | {"messages": messages}), file=file)
    return sentences


def watch(home, path):
    """Samples of the command and the server, until the index has caught up, and the last status."""
    command = [sys.executable, "-m", "slowwave"]
    environment = os.environ | {"SLOWWAVE_HOME": str(home.path)}
    client, samples, cpu, start = Client(home=home), [], {}, time.monotonic()
    try:
        server = psutil.Process(client.get("/status")["owner"]["pid"])
        with psutil.Popen([*command, "consolidate", path], env=environment, stdout=subprocess.DEVNULL) as job:
            while (running := job.poll() is None) | bool((status := client.get("/status"))["unindexed"]):
                resident = 0
                for process in [server, *server.children(), *[job] * running]:
                    with suppress(psutil.NoSuchProcess):
                        cpu[process.pid] = sum(process.cpu_times()[:2])
                        resident += process.memory_info().rss
                done = status["sessions"]["done"] + status["sessions"]["empty"]
                samples.append(
                    Sample(
                        time.monotonic() - start,
                        sum(cpu.values()),
                        resident / 2**20,
                        done,
                        server.memory_info().rss / 2**20,
                    )
                )
                time.sleep(1)
        if job.returncode:
            sys.exit("slowwave consolidate failed.")
        return samples, status
    finally:
        subprocess.run([*command, "stop"], env=environment, stdout=subprocess.DEVNULL, check=True)


def measure(label, data, count, turns, users):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sessions.jsonl"
        sentences = write_sessions(path, data, count, turns, users)
        samples, status = watch(Home(Path(folder) / "home"), path)
    last, candidates = samples[-1], sum(status["last_run"]["candidates"].values())
    print(f"{label}: {count:,} sessions, {sentences:,} human sentences, {candidates:,} candidates")
    print(
        f"  {sentences / last.seconds:,.0f} sentences a second, {sentences / last.cpu:,.0f} a second of CPU"
    )
    print(f"  {last.seconds:.0f} s, at most {max(sample.megabytes for sample in samples):,.0f} MB")
    if count > 1:
        sizes = [
            part[-1] for part in np.array_split([one.server_megabytes for one in samples], 10) if len(part)
        ]
        print("  by tenths of the time, the server's MB:", " ".join(f"{size:,.0f}" for size in sizes))
        print("  by tenths, a second:", _by_tenths(samples, "seconds", sentences))
        print("  by tenths, a second of CPU:", _by_tenths(samples, "cpu", sentences))


def _by_tenths(samples, clock, sentences):
    """From the first published batch on, which leaves out reading the file and loading models."""
    reached = {one.sessions: getattr(one, clock) for one in reversed(samples) if one.sessions}
    done, times = zip(*sorted(reached.items()), strict=True)
    spent = np.diff(np.interp(np.linspace(done[0], done[-1], 11), done, times))
    tenth = sentences * (1 - done[0] / done[-1]) / 10
    return " ".join(f"{tenth / seconds:,.0f}" for seconds in spent if seconds)


def grown(name, count, data):
    """Yields `count` reports, each of which is consolidated by a run of its own."""
    texts = fresh_turns(data) if name == "turns" else None
    for number in range(count):
        at = (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat()
        said = {
            "repeated": "I prefer tables to charts.",
            "alternating": f"I moved to {('Oslo', 'Lisbon')[number % 2]}.",
        }
        messages = [
            {"id": f"{number}.{role}", "role": role, "content": next(texts) if texts else said[name]}
            for role in (("user", "assistant") if texts else ("user",))
        ]
        yield {"id": "chat" if texts else f"s{number}", "user": "ana", "ended_at": at, "messages": messages}


def growth(name, count, data):
    """The server and the worker share this process, so its CPU time is all of theirs."""
    spent = []
    for size in (3, count, 10 * count):  # The first loads the models.
        reports = list(grown(name, size, data))
        with (
            tempfile.TemporaryDirectory() as folder,
            serving(Home(folder), consolidate=lambda: None),
            Client(home=Home(folder)) as client,
        ):
            clear_memos()
            start = time.process_time()
            for report in reports:
                client.post("/sessions", report)
                consolidate(client)
            spent.append(time.process_time() - start)
            reply = client.post("/recall", {"user": "ana", "query": reports[-1]["messages"][0]["content"]})
    print(f"{name}: {spent[1]:.1f} CPU s for {count:,} runs and {spent[2]:.1f} for {10 * count:,}", end="")
    print(f", which is {spent[2] / spent[1]:.1f} times; a recall reply has {len(json.dumps(reply)):,} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=200)
    names = ["many", "one", "long", "repeated", "alternating", "turns"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    shapes = {
        "many": (options.sessions, TURNS_A_SESSION, max(1, options.sessions // 10)),
        "one": (options.sessions, TURNS_A_SESSION, 1),
        "long": (1, options.turns, 1),
    }
    for name in options.only:
        if name in shapes:
            measure(name, options.data, *shapes[name])
        else:
            growth(name, options.repeats, options.data)


if __name__ == "__main__":
    main()
