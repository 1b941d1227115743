"""One data directory, and the processes that play the story on it."""

import signal
import subprocess
import time
from dataclasses import replace

from benchmarks.faults import checks
from benchmarks.faults.nursery import Child
from benchmarks.faults.story import PEOPLE
from benchmarks.faults.watcher import FOLDER, Orders
from slowwave.client import Client
from slowwave.errors import Unreachable
from slowwave.runtime.home import Home

PATIENCE = 90
"""Seconds after which a process or a backlog counts as stuck. A run that a wrong key stopped is retried after 60."""


class Stuck(Exception):
    pass


def until(condition, what, pause=0.1):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Stuck(f"stuck: waiting for {what}")
        time.sleep(pause)
    return found


class Stage:
    def __init__(self, folder, env, model):
        self.folder, self.model, self.home = folder, model, Home(folder / "data")
        self.home.create()
        self.configure()
        self._env = env | {"SLOWWAVE_HOME": str(self.home), FOLDER: str(folder)}
        self._client = Client(home=self.home, start=False, patience=0, timeout=PATIENCE)
        self.orders, self.seen, self.output = Orders(), checks.Snapshot(), ""
        self.order()

    def __enter__(self):
        self.ask("/status")
        return self

    def __exit__(self, *_):
        self._client.close()
        self.order()
        self.run("stop")

    def configure(self, timeout=30):
        settings = f'name = "{self.model.name}"\napi_base = "{self.model.url}"\ntimeout_seconds = {timeout}'
        (self.folder / "settings").write_text(f"[model]\n{settings}\nretries = 1\n")
        (self.folder / "settings").replace(self.home.config)

    def order(self, **fields):
        """The clock stays as it was, unless it is named."""
        self.orders = replace(Orders(self.orders.serial + 1, self.orders.clock), **fields)
        self.orders.publish(self.folder)
        time.sleep(0.05)
        return self.orders

    def play(self, step):
        """Runs a step's command, and returns its exit status."""
        return self.run(*(self._id(part) if isinstance(part, dict) else part for part in step.command))

    def _id(self, wanted):
        described = (
            {"tenant": m.scope.tenant, "user": m.scope.user, "text": m.text} for m in self.seen.memories
        )
        return self.seen.memories[list(described).index(wanted)].id

    def run(self, *command):
        module = ["benchmarks.faults.post"] if command[0] == "post" else ["slowwave", command[0]]
        log = self.folder / "command.log"
        with log.open("w") as out:
            child = Child(
                ["-m", *module, *command[1:]], env=self._env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )
        try:
            if command[0] == "serve":
                until(lambda: child.poll() is not None or "Serving" in log.read_text(), "serve to start")
                child.send_signal(signal.SIGTERM)
            until(lambda: child.wait(0.1) is not None, f"`{command[0]}` to end", 0)
        finally:
            child.kill()
            self.output = log.read_text()
        return child.returncode

    def ask(self, path, body=None, **query):
        """When no server answers, a command starts one."""

        def answer():
            try:
                return self._client.request("POST" if body else "GET", path, body, query)
            except Unreachable:
                self.run("status")
                return None

        return until(answer, "a server")

    def rest(self, posted=False, given_up=lambda: False):
        """Waits until the server has nothing left to do, and returns its status."""

        def done():
            status = self.ask("/status")
            working = posted and status["sessions"]["waiting"] and not given_up()
            return not (working or status["unindexed"]) and status

        return until(done, "the backlog", 0.25)

    def read(self):
        return checks.read_record(self.home, self.folder / "copy", self.seen.head)

    def look(self):
        """The record and the index at rest, and what each person recalls."""
        recalled = {person: self._recall(*person) for person in PEOPLE}
        self.rest()
        self.seen = seen = until(
            lambda: not (read := self.read()).purging and read, "an erasure to finish", 1
        )
        seen.problems += checks.read_index(self.home, seen)
        seen.recalled = recalled
        return seen

    def _recall(self, tenant, user):
        request = {"query": "Where do I live and work?", "user": user, "preview": True}
        return sorted(memory["text"] for memory in self.ask("/recall", request, tenant=tenant)["memories"])
