"""Measures the speed and memory of reading traces, on large inputs made by repeating sample files.

    python benchmarks/reading.py TRACES [--scale 1.0]

TRACES holds `claude-code/*.jsonl` and `chatgpt-export/*.json`. At scale 1, 2 GB of scratch space is needed.
"""

import argparse
import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from slowwave.records.session import Session
from slowwave.traces.files import TraceFile, read, walk


def make_folder(traces: Path, folder: Path, scale: float) -> None:
    samples = [path.read_bytes() for path in sorted(traces.glob("claude-code/*.jsonl"))]
    for copy in range(max(1, round(2e9 * scale / sum(map(len, samples))))):
        for n, sample in enumerate(samples):
            (folder / f"{copy}-{n}.jsonl").write_bytes(sample)


def make_export(traces: Path, folder: Path, scale: float) -> None:
    files = sorted(traces.glob("chatgpt-export/*.json"))
    samples = [conversation for path in files for conversation in json.loads(path.read_bytes())]
    block = ",".join(json.dumps(sample, ensure_ascii=False) for sample in samples).encode()
    with (folder / "conversations.json").open("wb") as export:
        export.write(b"[" + block)
        for _ in range(round(1e9 * scale / len(block))):
            export.write(b"," + block)
        export.write(b"]")


def make_small_files(traces: Path, folder: Path, scale: float) -> None:
    for n in range(round(50_000 * scale)):
        (folder / str(n % 500)).mkdir(exist_ok=True)
        (folder / str(n % 500) / f"{n}.jsonl").write_text("{}")


def read_all(folder: Path) -> str:
    files = [file for file in walk(folder) if isinstance(file, TraceFile)]
    started = time.process_time()
    sessions = sum(isinstance(found, Session) for file in files for found in read(file, {}))
    seconds = time.process_time() - started
    size = sum(file.path.stat().st_size for file in files) / 1e6
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{size:.0f} MB, {sessions} sessions, {size / seconds:.0f} MB per CPU second, peak {peak:.0f} MB"


def walk_again(folder: Path) -> str:
    known = {file.stamp for file in walk(folder) if isinstance(file, TraceFile)}
    started = time.process_time()
    unchanged = sum(isinstance(file, TraceFile) and file.stamp in known for file in walk(folder))
    return f"{unchanged} unchanged files in {time.process_time() - started:.2f} CPU seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path)
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    for name, make, measure in (
        ("Claude Code folder", make_folder, read_all),
        ("conversations.json", make_export, read_all),
        ("Second walk", make_small_files, walk_again),
    ):
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            make(arguments.traces, Path(folder), arguments.scale)
            print(f"{name}: {fresh.submit(measure, Path(folder)).result()}", flush=True)


if __name__ == "__main__":
    main()
