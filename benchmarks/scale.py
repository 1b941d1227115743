"""Recall, and every command, route and tool, on a small store and on a large one, under `slowwave serve`.

    python -m benchmarks.scale DATA FOLDER [--users 2000] [--large 50000] [--only recall routes commands]

Each user has 500 memories, and one more has `--large`. The store is built in FOLDER
unless it is there. Its texts are LoCoMo's observations (Maharana et al.), and its vectors are synthetic.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import numpy as np

from benchmarks import filler
from slowwave.client import Client
from slowwave.runtime.home import Home
from tests.world import candidate, chat

SLOWWAVE = [sys.executable, "-m", "slowwave"]
_numbers = count(int(time.time()))


def timed(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), 1000 * (time.perf_counter() - start)


@contextmanager
def served(home):
    with subprocess.Popen([*SLOWWAVE, "serve", "--port", "0"], stderr=subprocess.DEVNULL) as process:
        try:
            while not (address := home.address()):
                time.sleep(0.1)
            yield address
        finally:
            process.terminate()


def recall(operator, harness, questions, users):
    def report(label, asked):
        times = [timed(harness.post, "/recall", {"user": user, "query": query})[1] for user, query in asked]
        print("{:44} p50 {:7.1f} ms   p95 {:7.1f} ms".format(label, *np.percentile(times, [50, 95])))

    some = [f"u{number}" for number in range(0, users, max(1, users // 100))]
    report("Recall, a user's first query", zip(some, questions, strict=False))
    report("Recall, warm", [(some[number % len(some)], query) for number, query in enumerate(questions)])
    report("Recall, the large user's first query", [("large", questions[0])])
    report("Recall, the large user's next five", [("large", query) for query in questions[1:6]])
    time.sleep(10)  # The server loads a partition that is in demand.
    report("Recall, the large user, warm", [("large", query) for query in questions[6:206]])


def fresh(client):
    """A session, a memory and three proposals, for the operations that use them up."""
    number = next(_numbers)
    session = chat(f"My locker is number {number}.", id=f"s{number}", user="u1")
    rules = [
        f"Always run check {next(_numbers)} before a release of {name}." for name in ("api", "web", "docs")
    ]
    proposals = [client.post("/memories", {"text": rule, "user": "u1"})["id"] for rule in rules]
    memory = client.post("/memories", {"text": f"I own {number} stamps.", "user": "u1"})["id"]
    return session, memory, proposals


def routes(operator, harness, questions, users):
    session, memory, (first, second, third) = fresh(operator)
    person, reviewer = {"user": "u2"}, {"principal": {"kind": "reviewer", "name": "rui"}}
    calls = [
        ("POST", "/sessions", session),
        ("POST", "/candidates", {"candidates": [candidate(session)]}),
        ("POST", "/recall", {"user": "u1", "query": "locker", "history": True}),
        ("POST", "/memories", {"text": f"I have {next(_numbers)} books."} | person),
        *(("GET", f"/memories/{memory}{part}", None) for part in ("", "/why")),
        ("PATCH", f"/memories/{memory}", {"text": "I own many stamps."}),
        *(("POST", f"/memories/{memory}/{action}", None) for action in ("retire", "confirm")),
        ("DELETE", f"/memories/{memory}", None),
        ("GET", f"/proposals/{first}", None),
        *(
            ("POST", f"/proposals/{second}/{action}", {"reason": "No."})
            for action in ("defer", "reopen", "reject")
        ),
        *(("POST", f"/proposals/{id}/approve", None) for id in (first, third)),
        ("GET", f"/skills/{first}", None),
        ("POST", f"/skills/{first}/owner", {"owner": "rui"}),
        *(("POST", path, person) for path in ("/pause", "/resume", "/exports/render")),
        ("POST", "/sessions/forget", {"user": "u1", "session": session["id"]}),
        ("POST", "/keys", reviewer),
        ("POST", "/grants", reviewer | {"role": "viewer"}),
        *(
            ("POST", path, None)
            for path in ("/sessions/retry", "/pull", "/runs", "/review/link", "/maintenance")
        ),
    ]
    for method, path, body in calls:
        print(f"{method} {path:38} {timed(operator.request, method, path, body)[1]:9.1f} ms")
    lists = "memories rejections proposals proposals/groups conflicts nights exports settings backlog status"
    for path in (*lists.split(), "tenants", "keys", "grants", "audit", "audit/verify"):
        print(f"GET /{path:38} {timed(operator.get, f'/{path}')[1]:9.1f} ms")
    for path, query in (("/memories", person), ("/memories", {"search": "pottery"}), ("/data", person)):
        print(f"GET {f'{path} {query}':39} {timed(operator.get, path, **query)[1]:9.1f} ms")
    key = operator.post("/keys", {"principal": {"kind": "user", "name": "u1"}})["key"]
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    with httpx.Client(base_url=harness.url, headers=headers, trust_env=False) as http:
        tools = [("recall", {"query": questions[0]})] * 2 + [
            ("get_memory", {"id": first}),
            ("why", {"id": first}),
        ]
        for name, arguments in tools:
            call = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": name, "arguments": arguments},
            }
            answer, spent = timed(http.post, "/mcp", json=call)
            assert not answer.json()["result"].get("isError"), answer.text
            print(f"MCP {name:39} {spent:9.1f} ms")


def commands(operator, harness, questions, users):
    session, memory, (first, second, _) = fresh(operator)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trace.json").write_text(json.dumps(session))
        Path(folder, "found.json").write_text(json.dumps(candidate(session)))
        Path(folder, "notes.md").write_text("# Releases\n\nA release needs two approvals.\n")
        lines = f"""--help; status; inspect trace.json; ingest trace.json; propose found.json; consolidate trace.json
            recall pottery --user u3; list; list --user u3 --json; why {memory}; rejections; conflicts; runs
            remember Tea --user u3; edit {memory} --tier core; retire {memory}; confirm {memory}; forget {memory}
            review list; review show {first}; review approve {first}; review reject {second} --reason no
            review open; skills list; knowledge import notes.md; knowledge list; pause --user u3; resume --user u3
            export out --user u3; export out --remove; exports; data export data.json --user u3
            keys create --agent bot; keys list; grants; audit; audit verify; hooks codex; doctor; replay --user u1
            replay discard; maintain; backup backup.db; erase --user u4 --dry-run; erase --user u4 --yes
            restore backup.db --yes"""
        for line in lines.replace("\n", ";").split(";"):
            done, spent = timed(
                subprocess.run, [*SLOWWAVE, *line.split()], cwd=folder, capture_output=True, text=True
            )
            print(
                f"slowwave {line.strip():40} {spent:9.0f} ms", done.stderr[-200:] if done.returncode else ""
            )


def main():
    parts = {part.__name__: part for part in (recall, routes, commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--users", type=int, default=2000)
    parser.add_argument("--large", type=int, default=50_000)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    home = Home(options.folder)
    os.environ["SLOWWAVE_HOME"] = str(home)
    questions = filler.ensure(options.data, home, options.users, options.large)
    with served(home) as address, Client(home=home) as operator:
        operator.post("/maintenance")
        key = operator.post("/keys", {"principal": {"kind": "agent", "name": "bench"}})["key"]
        for name in options.only:
            parts[name](operator, Client(address.url, key), questions, options.users)


if __name__ == "__main__":
    main()
