"""Real processes as an operator starts them: `slowwave up`, and the workers of a Prefect work pool."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from slowwave.client import Client
from slowwave.pipeline.pull import origins_of, pull
from slowwave.runtime.config import Config
from tests.world import chat

DEPLOYMENTS = Path(__file__).parents[2] / "deployments"
FACTS = ["I live in Oslo.", "I am allergic to cats.", "I work at Acme.", "I drive a Volvo."]


def until(condition, seconds=240, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(pause)
    return result


def descendants(pid):
    parents = _processes()
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def alive(pids):
    return set(pids) & _processes().keys()


def _processes():
    rows = map(str.split, subprocess.check_output(["ps", "-Ao", "pid=,ppid=,stat="], text=True).splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def kill(process):
    """As a machine dies: the process and all that it started."""
    if process.poll() is None:
        for pid in [process.pid, *descendants(process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    process.wait()


def configure_model(home, model):
    home.config.write_text(f'[model]\nname = "{model.name}"\napi_base = "{model.url}"\n')


def store_sessions(client, file, count, prefix="user", each=1):
    """Sessions that wait, with one fact in each. A user has `each` of them, which share a model call."""
    sessions = (chat(FACTS[number % each], user=f"{prefix}{number // each}") for number in range(count))
    file.write_text("".join(json.dumps(session) + "\n" for session in sessions))
    assert pull(client, origins_of(Config(), [file])).stored == count


class Service:
    """`slowwave up` or `slowwave serve`, ready for requests."""

    def __init__(self, home, *command, **environment):
        home.create()
        self.home, self.log = home, home.path.parent / f"{home.path.name}.log"
        self.client = Client(home=home, start=False)
        ports = ["--port", "0", *["--prefect-port", "0"] * (command[0] == "up")]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "slowwave", *command, *ports],
                env=os.environ | {"SLOWWAVE_HOME": str(home.path)} | environment,
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        try:
            until(lambda: re.search("Ready|Serving", self.log.read_text()) or self.process.poll() is not None)
            assert self.process.poll() is None, self.log.read_text()
        except BaseException:
            kill(self.process)
            raise
        self.url, *others = re.findall(r"http://[\d.:]+", self.log.read_text())
        if others:
            self.api, self.password = f"{others[0]}/api", (self.home.path / "prefect/password").read_text()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        kill(self.process)

    def prefect(self, path, **body):
        answer = httpx.post(self.api + path, json=body, auth=tuple(self.password.split(":")), timeout=60)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def deployment(self, name):
        return self.prefect("/deployments/filter", deployments={"name": {"any_": [name]}})[0]

    def ended(self, deployment):
        """The deployment's runs that have ended, oldest first."""
        return self.prefect(
            "/flow_runs/filter",
            deployments={"name": {"any_": [deployment]}},
            flow_runs={"state": {"type": {"any_": ["COMPLETED", "FAILED", "CANCELLED", "CRASHED"]}}},
            sort="EXPECTED_START_TIME_ASC",
        )

    def start_run(self, deployment, **parameters):
        path = f"/deployments/{self.deployment(deployment)['id']}/create_flow_run"
        return self.prefect(path, parameters=parameters)

    def summaries(self, key):
        return [
            each["data"] for each in self.prefect("/artifacts/filter", artifacts={"key": {"any_": [key]}})
        ]

    def environment(self, folder):
        """What another machine knows of Prefect."""
        return {
            "PREFECT_API_URL": self.api,
            "PREFECT_API_AUTH_STRING": self.password,
            "PREFECT_HOME": str(folder),
        }

    def _on_other_machine(self, folder):
        inherited = {name: value for name, value in os.environ.items() if name != "SLOWWAVE_HOME"}
        return inherited | self.environment(folder) | {"PREFECT_WORKER_QUERY_SECONDS": "1"}

    def deploy(self, folder):
        self.prefect("/work_pools/", name="slowwave", type="process")
        file = DEPLOYMENTS / "prefect.yaml"
        command = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all", "--prefect-file", file]
        done = subprocess.run(command, env=self._on_other_machine(folder), cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

    @contextmanager
    def worker(self, folder, name):
        """It is given the server's URL and a worker's key, and no data directory."""
        self.key = self.client.post("/keys", {"principal": {"kind": "worker", "name": name}})["key"]
        environment = self._on_other_machine(folder) | {"SLOWWAVE_URL": self.url, "SLOWWAVE_KEY": self.key}
        command = [sys.executable, "-m", "prefect", "worker", "start", "--pool", "slowwave", "--limit", "1"]
        with (folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
        try:
            yield process
        finally:
            kill(process)
