"""Fifty clients on `slowwave up` during nightly runs, on Linux. From the checkout: python -m benchmarks.soak

Five tenants have the same user names. Every sentence holds its tenant's own word, which no answer to another
tenant and no prompt with another's word may hold. Clients also ask for the ids that other tenants have seen.
"""

import json
import random
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from cyclopts import App

from slowwave.client import Client
from slowwave.errors import SlowwaveError
from slowwave.runtime.home import Home
from tests.flows.stack import Service, until
from tests.scripted_model import ScriptedModel, memory
from tests.world import chat

WORDS = {
    "acme": "Quillon",
    "globex": "Marrowby",
    "hooli": "Tessaly",
    "initech": "Vondrake",
    "wonka": "Zephrin",
}
USERS = [f"user{number}" for number in range(6)]
KEYS = [*(("user", name) for name in USERS), *((kind, n) for kind in ("agent", "reviewer") for n in "ab")]
ACTS = {
    "user": {"recall": 7, "post": 1, "pry": 1},
    "agent": {"recall": 6, "post": 2, "pry": 1},
    "reviewer": {"review": 3, "pry": 1},
}
SENTENCES = [
    "I work on floor {n} of the {word} building.",
    "I keep {n} notebooks about {word}.",
    "I prefer {word} reports with {n} rows.",
    "Always check the {word} ledger {n} before you send a refund.",
]
SAMPLES, WARMING = 100, 20
LEVEL_MB = 25
"""The most that a line through the server's memory may rise, after the samples in which it warms up."""

app = App(result_action="return_none")


def session(chance, tenant, user):
    said = [
        text.format(word=WORDS[tenant], n=chance.randrange(2, 40)) for text in chance.sample(SENTENCES, 2)
    ]
    return chat(
        *said, user=user, tenant=tenant, at=f"2026-{chance.randint(1, 9):02}-{chance.randint(1, 28):02}"
    )


def extract(lines):
    return [memory(line.text, line.number) for line in lines if line.human]


def tenants_in(text):
    return {tenant for tenant, word in WORDS.items() if word in text}


class Tally:
    def __init__(self):
        self.statuses, self.times, self.crossings = [], defaultdict(list), []
        self.posted, self.runs, self.own_words = [], [], []
        self.seen = deque(maxlen=200)
        """Recent ids, each with its tenant."""


class Visitor:
    def __init__(self, client, tenant, kind, name, tally):
        self._client, self._tenant, self._tally, self._acts = client, tenant, tally, ACTS[kind]
        self._chance, self._users = (
            random.Random(f"{tenant}{kind}{name}"),
            [name] if kind == "user" else USERS,
        )

    def visit(self, over, pause):
        while not over.wait(self._chance.uniform(0, 2 * pause)):
            [act] = self._chance.choices(list(self._acts), list(self._acts.values()))
            start = time.monotonic()
            getattr(self, act)()
            self._tally.times[act].append(1000 * (time.monotonic() - start))

    def recall(self):
        query = self._chance.choice(SENTENCES).format(word=self._chance.choice([*WORDS.values()]), n=3)
        request = {"query": query, "user": self._chance.choice(self._users)}
        found = self._send("POST", "/recall", request | {"history": self._chance.random() < 0.1})
        self._tally.seen.extend((self._tenant, each["id"]) for each in found.get("memories", [])[:1])

    def post(self):
        posted = session(self._chance, self._tenant, self._chance.choice(self._users))
        self._tally.posted.append(self._send("POST", "/sessions", posted).get("stored", 0))

    def review(self):
        if proposals := self._send("GET", "/proposals", None, {"limit": 5}).get("proposals"):
            id, decision = self._chance.choice(proposals)["id"], self._chance.choice(["approve", "reject"])
            self._send("POST", f"/proposals/{id}/{decision}", {"reason": "Checked."})

    def pry(self):
        if others := [id for tenant, id in self._tally.seen.copy() if tenant != self._tenant]:
            self._send("GET", f"/memories/{self._chance.choice(others)}")

    def _send(self, method, path, body=None, query=None):
        try:
            answer, status = self._client.request(method, path, body, query), 200
        except SlowwaveError as error:
            answer, status = {"detail": str(error)}, error.http_status
        named = tenants_in(json.dumps(answer))
        self._tally.statuses.append(status)
        self._tally.own_words.append(self._tenant in named)
        self._tally.crossings += [path] * bool(named - {self._tenant})
        return answer


def visitors(service, tally):
    for tenant in WORDS:
        for kind, name in KEYS:
            principal = {"principal": {"kind": kind, "name": name + tenant * (kind == "reviewer")}}
            if kind == "reviewer":
                service.client.post("/grants", principal | {"role": "editor", "private": True}, tenant=tenant)
            key = service.client.post("/keys", principal, tenant=tenant)["key"]
            yield Visitor(Client(service.url, key, patience=0), tenant, kind, name, tally)


def nights(service, tally, over, sessions):
    """Stores a day's sessions and has Prefect run the nightly flow, night after night."""
    chance, client = random.Random(0), service.client
    while not over.is_set():
        for _ in range(sessions):
            night = session(chance, chance.choice(list(WORDS)), f"user{chance.randrange(40)}")
            turns = [
                {"id": n, "author": "human", "text": m["content"]}
                for n, m in enumerate(night.pop("messages"))
            ]
            tally.posted.append(client.post("/intake", {"sessions": [night | {"turns": turns}]})["stored"])
        run_night(service, tally)


def run_night(service, tally):
    service.start_run("nightly")
    ended = until(lambda: service.ended("nightly")[len(tally.runs) :], seconds=1800, pause=1)
    tally.runs += [run["state_name"] for run in ended]


@app.default
def main(seconds: int = 600, pause: float = 3, night: int = 100):
    """Fails on a 5xx, a crossing between tenants, a lost session or growing memory.

    Parameters
    ----------
    pause
        A client's mean wait between two acts.
    night
        The sessions of one nightly run.
    """
    with TemporaryDirectory() as folder, ScriptedModel(extract, delay=2) as model:
        home, tally = Home(Path(folder, "data")), Tally()
        home.create()
        home.config.write_text(f'[model]\nname = "{model.name}"\napi_base = "{model.url}"\nconcurrency = 4\n')
        with Service(home, "up") as service:
            sizes = _soak(service, tally, seconds, pause, night)
            run_night(service, tally)
            with suppress(
                AssertionError
            ):  # A run of posted sessions may still hold some. The verdict counts them.
                until(lambda: service.client.get("/status")["sessions"]["done"] == sum(tally.posted), pause=1)
            status, audit = service.client.get("/status"), service.client.get("/audit/verify")
        tally.crossings += ["a prompt" for request in model.requests if len(tenants_in(request.prompt)) > 1]
        print(service.log.read_text(), end="")
    print(f"{len(tally.runs)} nights, {len(model.requests)} model calls, memories: {status['memories']}")
    sys.exit(_judge(tally, sizes, status["sessions"]["done"], audit["ok"]))


def _soak(service, tally, seconds, pause, night):
    """Returns the server's memory, at even steps over the run."""
    server, over, sizes = psutil.Process(service.process.pid), threading.Event(), []
    everyone, before = list(visitors(service, tally)), sum(server.cpu_times()[:2])
    with ThreadPoolExecutor(len(everyone) + 1) as pool:
        work = [pool.submit(visitor.visit, over, pause) for visitor in everyone]
        work.append(pool.submit(nights, service, tally, over, night))
        try:
            while len(sizes) < SAMPLES and not any(each.done() for each in work):
                time.sleep(seconds / SAMPLES)
                sizes.append(server.memory_info())
        finally:
            over.set()
        print(
            f"{len(everyone)} clients; the server used {(sum(server.cpu_times()[:2]) - before) / seconds:.2f} cores"
        )
    for each in work:
        each.result()
    return sizes


def _judge(tally, sizes, done, audit_holds):
    # Libraries' code is paged in on first use, as by the first compaction, and the system can take it back.
    own = [(size.rss - size.shared) >> 20 for size in sizes]
    warm = own[WARMING:]
    rise = statistics.linear_regression(range(len(warm)), warm).slope * len(warm)
    print(
        f"answers by status: {dict(Counter(tally.statuses))}; {sum(tally.own_words)} held their tenant's word"
    )
    for act, times in sorted(tally.times.items()):
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        print(f"{act}: {len(times)} times, median {cuts[49]:.0f} ms, 99th percentile {cuts[98]:.0f} ms")
    print(f"server's resident MB at each tenth of the run: {[size.rss >> 20 for size in sizes[9::10]]}")
    print(f"without mapped files, which is what must be level: {own[9::10]}")
    checks = {
        "no 5xx": max(tally.statuses) < 500,
        f"no crossing ({len(tally.crossings)})": not tally.crossings and any(tally.own_words),
        f"every session consolidated ({done} of {sum(tally.posted)})": done == sum(tally.posted),
        "the audit chain verifies": audit_holds,
        f"every night completed ({dict(Counter(tally.runs))})": set(tally.runs) == {"Completed"},
        f"level memory ({rise:+.0f} MB after the first fifth, of {LEVEL_MB} allowed)": rise <= LEVEL_MB,
    }
    print(*(f"{'ok  ' if holds else 'FAIL'} {name}" for name, holds in checks.items()), sep="\n")
    return not all(checks.values())


if __name__ == "__main__":
    app()
