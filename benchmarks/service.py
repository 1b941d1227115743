"""Times the service through real processes. Run it on an idle machine, from the checkout.

python -m benchmarks.service latency     from a posted session to its recall, under `serve` and `up`
python -m benchmarks.service nightly     a run that the clock starts, beside commands and recalls
python -m benchmarks.service workers     one worker of a work pool against two, with a slow model
python -m benchmarks.service recalls DATA    the recalls a second that one server holds
"""

import asyncio
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from cyclopts import App

from benchmarks import filler
from slowwave.runtime.home import Home
from tests.flows.stack import Service, configure_model, store_sessions, until
from tests.scripted_model import ScriptedModel
from tests.world import chat

_USERS = 50

app = App(result_action="return_none")


@app.command
def latency(posts: int = 10):
    for command in ("serve", "up"):
        with tempfile.TemporaryDirectory() as folder, Service(Home(f"{folder}/data"), command) as service:
            _, *times = (_post_to_recall(service, number) for number in range(posts + 1))
        print(
            f"{command}: median {statistics.median(times):.2f} s, worst {max(times):.2f} s of {posts} posts"
        )


def _post_to_recall(service, number):
    client, user, start = service.client, f"user{number}", time.monotonic()
    client.post("/sessions", chat("I prefer tables to charts.", user=user))
    until(lambda: client.post("/recall", {"query": "charts", "user": user})["memories"], pause=0.05)
    seconds = time.monotonic() - start
    if hasattr(service, "api"):
        until(lambda: len(service.ended("post-session")) > number)
    return seconds


@app.command
def nightly(sessions: int = 2000):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(f"{folder}/data")
        with Service(home, "serve") as serve:
            store_sessions(serve.client, Path(folder, "sessions.jsonl"), sessions, each=4)
        due = datetime.now(UTC) + timedelta(minutes=2.5)  # At least 90 s, in which `up` has to start.
        home.config.write_text(f'[schedule]\ncron = "{due.minute} {due.hour} * * *"')
        with Service(home, "up") as up:
            until(lambda: up.client.get("/status")["last_run"], pause=1)
            recalls, commands = _use_meanwhile(up)
            [run], published = up.ended("nightly"), up.client.get("/status")["memories"]["active"]
    late, took = run["estimated_start_time_delta"], run["total_run_time"]
    print(f"{run['state_name']}: began {late:.1f} s after its time, published {published} in {took:.1f} s")
    print(f"meanwhile {commands} commands and {len(recalls)} recalls, none refused")
    print(f"recall: median {statistics.median(recalls):.0f} ms, worst {max(recalls):.0f} ms")


def _use_meanwhile(up):
    recalls, commands = [], 0
    while not up.ended("nightly"):
        command = [sys.executable, "-m", "slowwave", "list", "--user", "user0"]
        subprocess.run(
            command, env=os.environ | {"SLOWWAVE_HOME": str(up.home)}, capture_output=True, check=True
        )
        commands += 1
        for number in range(10):
            start = time.monotonic()
            up.client.post("/recall", {"query": "Where do I live?", "user": f"user{number}"})
            recalls.append(1000 * (time.monotonic() - start))
    return recalls, commands


@app.command
def workers(sessions: int = 1000, delay: float = 2):
    """Time a run from its request to its end, with one worker and with two. A model call takes `delay` s."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(ScriptedModel(delay=delay))
        up = stack.enter_context(Service(Home(folder / "data"), "up", "--work-pool"))
        configure_model(up.home, model)
        up.deploy(folder)
        times = []
        for count in (1, 2):
            stack.enter_context(up.worker(folder, f"worker{count}"))
            store_sessions(up.client, folder / "sessions.jsonl", sessions, prefix=f"round{count}-")
            until(lambda: "started!" in (folder / f"worker{count}.log").read_text())  # noqa: B023
            times.append(_night(up, count))
            assert up.client.get("/status")["memories"]["active"] == count * sessions
            print(f"{count} worker(s): {times[-1]:.1f} s, at most {model.most_in_flight} calls in flight")
    print(f"two are {times[0] / times[1]:.2f} times as fast")


def _night(up, count):
    start = time.monotonic()
    up.start_run("nightly", workers=count)
    until(lambda: len(up.ended("nightly")) == count, seconds=3600, pause=1)
    return time.monotonic() - start


@app.command
def recalls(data: Path, clients: int = 8, seconds: float = 35, rules: int = 0, store: Path | None = None):
    """Clients ask without a pause, for 50 users with 500 memories each. No query is asked twice.

    Parameters
    ----------
    data
        The folder with `locomo.json`.
    seconds
        The default takes in the server's recording of used memories, which comes every 30 seconds.
    rules
        How many approved rules apply to every recall.
    store
        Where to keep the store for the next run.
    """
    with tempfile.TemporaryDirectory() as folder:
        home = Home(store or f"{folder}/data")
        questions = filler.ensure(data, home, _USERS, large=0)
        filler.add_rules(home, rules)
        queries = (f"{each} {turn or ''}" for turn in itertools.count() for each in dict.fromkeys(questions))
        chance, project = random.Random(0), f"rules{rules}"
        bodies = ({"user": f"u{chance.randrange(_USERS)}", "query": q, "project": project} for q in queries)
        with Service(home, "serve") as serve:
            serve.client.post("/maintenance")
            key = serve.client.post("/keys", {"principal": {"kind": "agent", "name": "bench"}})["key"]
            asyncio.run(_ask(serve.url, key, itertools.islice(bodies, 6 * _USERS), clients, 60))
            processes, entries = (psutil.Process(serve.process.pid), psutil.Process()), _audited(serve)
            before, start = [sum(each.cpu_times()[:2]) for each in processes], time.monotonic()
            answers = asyncio.run(_ask(serve.url, key, bodies, clients, seconds))
            took, total = time.monotonic() - start, len(answers)
            cpu = [
                1000 * (sum(p.cpu_times()[:2]) - b) / total for p, b in zip(processes, before, strict=True)
            ]
            assert _audited(serve) - entries >= total, "The audit log lacks recalls."
    times, memories = zip(*answers, strict=True)
    cuts = statistics.quantiles(times, n=100)
    print(f"{total / took:.0f} recalls a second from {clients} clients: {total} in {took:.0f} s, all audited")
    print(f"p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms, {statistics.mean(memories):.1f} memories an answer")
    print(f"CPU a recall: {cpu[0]:.2f} ms in the server, {cpu[1]:.2f} ms in the clients")


def _audited(serve):
    verified = serve.client.get("/audit/verify")
    assert verified["ok"]
    return verified["entries"]


async def _ask(url, key, bodies, clients, seconds):
    """Returns each answer's milliseconds and memories. It speaks bare HTTP, as it shares the server's cores."""
    host, port = url.removeprefix("http://").split(":")
    head = f"POST /api/v1/recall HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\n"
    answers, end = [], time.monotonic() + seconds

    async def client():
        reader, writer = await asyncio.open_connection(host, port)
        while (start := time.monotonic()) < end and (body := next(bodies, None)):
            content = json.dumps(body)
            writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n{content}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            assert headers.startswith(b"HTTP/1.1 200"), answer
            answers.append((1000 * (time.monotonic() - start), answer.count(b'"evidence":')))
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers


if __name__ == "__main__":
    app()
