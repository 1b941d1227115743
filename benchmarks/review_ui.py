"""How long each review page takes with a long queue.

python benchmarks/review_ui.py [--proposals 10000]
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from datetime import timedelta
from statistics import median

import httpx

from slowwave.client import Client
from slowwave.records.access import operator
from slowwave.records.base import now
from slowwave.records.memory import Evidence, Hold, Kind, Memory, Relation, Skill, Status
from slowwave.records.scope import Scope
from slowwave.records.session import Author, Session, Turn
from slowwave.records.work import Run, Tally, Transcript
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from slowwave.service.links import connect

VERBS = ["run", "check", "update", "review", "rebuild", "tag", "archive", "export", "lint", "validate"]
THINGS = ["schema", "changelog", "dashboard", "invoice", "migration", "backup", "lockfile", "ledger", "cache"]
EVENTS = ["deploying", "merging", "a release", "the audit", "month end", "a refund", "the stand-up"]
FEW = 5
"""How many proposals the narrow reviewer may see. They are the least supported."""


def sentence(rng):
    things = " and the ".join(f"{thing} of service{rng.randrange(300)}" for thing in rng.sample(THINGS, 2))
    return f"Always {rng.choice(VERBS)} the {things} before {rng.choice(EVENTS)}."


def memory(uow, rng, number, scope, sessions, **fields):
    text, user, evidence = sentence(rng), scope.user or f"user{number % 500}", []
    for id in (f"s{number}-{index}" for index in range(sessions)):
        turns = [
            Turn(id=str(n), author=[Author.HUMAN, Author.ASSISTANT][n % 2], text=sentence(rng))
            for n in range(8)
        ]
        turns[4].text = text
        stored = Transcript(
            id=uow.ids.session(scope.tenant, user, id),
            partition=uow.ids.partition(scope.tenant, user),
            session=Session(id=id, tenant=scope.tenant, user=user, project=scope.project, turns=turns),
        )
        uow.transcripts.save(stored)
        evidence.append(Evidence(user=user, session=id, turn="4", quote=text, wording=text, said_at=now()))
    made = Memory(kind=Kind.PROCEDURE, text=text, scope=scope, evidence=evidence, **fields)
    uow.memories.save(made)
    return made


def fill(service, count):
    """A queue, as many memories in use (among them skills, passages, conflicts), and 1,000 runs."""
    rng = random.Random(0)
    with service.write(operator(), "fill") as uow:
        for number in range(count):
            few = number < FEW
            user = f"user{number % 500}"
            scope = Scope(tenant="default", user=user, project="rare" if few else f"project{number % 40}")
            memory(
                uow,
                rng,
                number,
                scope,
                1 if few else rng.choice([2, 2, 3]),
                status=Status.PENDING,
                held=Hold.PROCEDURE,
            )
        for number in range(count, 2 * count, 2):
            own = Scope(tenant="default", user=f"user{number % 500}")
            pair = [memory(uow, rng, number + n, own, 1, stale=number % 20 == 0) for n in (0, 1)]
            if number % 10 == 0:
                connect(*pair, Relation.POSSIBLE_CONFLICT)
        for number in range(2 * count, 2 * count + 600):
            skill = Skill(name=f"skill-{number}", description=sentence(rng)) if number % 2 else None
            memory(
                uow, rng, number, Scope(tenant="default"), 1, approved=True, skill=skill, canonical=not skill
            )
        for number in range(1000):
            share = {
                uow.ids.tenant("default"): Tally(candidates=Counter(queued=10), reasons=Counter(one_off=3))
            }
            started = now() - timedelta(hours=2 * number)
            uow.runs.save(Run(id=str(number), trigger="posted", started_at=started, tenants=share))


def callers(client, url):
    yield "operator", client
    for name, scope in (("reviewer", {}), ("narrow reviewer", {"project": "rare"})):
        principal = {"kind": "reviewer", "name": name}
        client.post("/grants", {"principal": principal, "role": "editor", "scope": scope})
        yield name, Client(url, client.post("/keys", {"principal": principal})["key"])


def pages(client, browser):
    proposal = client.get("/proposals", limit=1)["proposals"][0]["id"]
    yield from [
        "queue",
        f"queue/{proposal}",
        "queue?search=ledger+release",
        "queue?start=5000",
        "queue?status=rejected",
    ]
    yield from ["skills", "knowledge", "memories", "memories?search=ledger+release", "conflicts", "stale"]
    for listing in ("skills", "memories"):
        yield from re.findall(f'href="/review/({listing}/\\w+)"', browser.get(listing).text)[:1]
    yield from ["ask?asked=1&user=user8&query=schema+before+deploying", "runs?days=90", "audit", "tenants"]


def measure(browser, page):
    walls, cpus = [], []
    for _ in range(6):
        wall, cpu = time.perf_counter(), time.process_time()
        status = browser.get(page).status_code
        walls.append(1000 * (time.perf_counter() - wall))
        cpus.append(1000 * (time.process_time() - cpu))
    figures = walls[0], cpus[0], median(walls[1:]), median(cpus[1:]), max(walls[1:])
    return f"{status}" + "".join(f"{figure:8.0f}" for figure in figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=10_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Home(folder), warm=True, consolidate=lambda: None) as server,
    ):
        fill(server.service, options.proposals)
        print(f"{'milliseconds':48}      first     CPU  median     CPU   worst")
        # Indexing the new memories would compete for the processor, so it waits.
        with server.service.store._files:
            for name, client in callers(Client(home=server.service.home), server.url):
                with httpx.Client(base_url=f"{server.url}/review/", timeout=300, trust_env=False) as browser:
                    browser.get(server.url + client.post("/review/link")["path"])
                    for page in pages(client, browser):
                        print(f"{name:16}{page[:31]:32}{measure(browser, page)}", flush=True)


if __name__ == "__main__":
    main()
