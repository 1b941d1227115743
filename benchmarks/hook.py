"""How long the start-of-session hook takes with the server up: python benchmarks/hook.py"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from slowwave.client import Client
from slowwave.runtime.home import Home
from slowwave.runtime.launch import stop_server

RUNS = 21


def once(home: Home) -> tuple[float, float]:
    """Wall and CPU milliseconds of one hook process."""
    command = [sys.executable, "-P", "-m", "slowwave", "hook", "codex", "--user", "ana", "--home", str(home)]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(home)})
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(command, input=event, capture_output=True, text=True, check=True)
    wall = time.perf_counter() - start
    assert "British" in done.stdout, done.stderr
    return 1000 * wall, 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu)


if __name__ == "__main__":
    for name in ("SLOWWAVE_URL", "SLOWWAVE_KEY"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder, Client(home=(home := Home(folder))) as client:
        try:
            client.post("/memories", {"text": "Please use British spelling.", "user": "ana"})
            wall, cpu = map(statistics.median, zip(*(once(home) for _ in range(RUNS)), strict=True))
        finally:
            stop_server(home)
    print(f"median of {RUNS}: {wall:.0f} ms wall, {cpu:.0f} ms CPU, at load {os.getloadavg()[0]:.1f}")
