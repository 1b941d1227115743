"""deployments/compose.yaml and its Dockerfile, as plain processes on a real PostgreSQL.

Commands, environments, mounts and health checks are read from those files. Only what a container engine would
provide is replaced: host names and ports by loopback, and the containers' folders by temporary ones.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml
from platformdirs import user_cache_path

from tests.flows.stack import DEPLOYMENTS, kill, until
from tests.world import chat, texts

SERVICES = yaml.safe_load((DEPLOYMENTS / "compose.yaml").read_text())["services"]
LAST_STAGE = (DEPLOYMENTS / "Dockerfile").read_text().replace("\\\n", " ").rpartition("\nFROM ")[2]
IMAGE = dict(re.findall(r"^([A-Z]+) (.*)", LAST_STAGE, re.M))


class Engine:
    """Runs services, one process for each."""

    def __init__(self, folder, stack, variables):
        self.folder, self.stack, self.variables, self.processes = folder, stack, variables, {}
        listeners = {
            port: socket.create_server(("127.0.0.1", 0)) for port in ("4200", "5432", "8750", "8751")
        }
        self.ports = {port: str(listener.getsockname()[1]) for port, listener in listeners.items()}
        for listener in listeners.values():
            listener.close()

    def local(self, service, text):
        text = re.sub(rf"(?<=[/@])({'|'.join(SERVICES)})(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: self.ports[port[0]], text)
        text = re.sub(r"(?<!\S)(?=/(data|etc|home)/)", str(self.folder / service), text)
        return re.sub(r"\$\{(\w+).*?\}", lambda name: self.variables.get(name[1], ""), text)

    def options(self, service):
        given = (
            dict(pair.split("=", 1) for pair in shlex.split(IMAGE["ENV"])) | SERVICES[service]["environment"]
        )
        home = Path(self.local(service, IMAGE["WORKDIR"]))
        home.mkdir(parents=True, exist_ok=True)
        provided = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "XDG_CACHE_HOME": str(user_cache_path()),  # The image has the embedding model too.
        }
        return {
            "cwd": home,
            "env": {name: self.local(service, value) for name, value in given.items()} | provided,
        }

    def exec(self, service, *command):
        words = [self.local(service, word) for word in command]
        return subprocess.run(words, capture_output=True, text=True, **self.options(service))

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()

    def up(self, service):
        """Start a service after those that it depends on, and wait until it is healthy or has done its job."""
        if service in self.processes:
            return
        spec = SERVICES[service]
        for other in spec.get("depends_on", ()):
            self.up(other)
        for source, target, *_ in (volume.split(":") for volume in spec.get("volumes", ())):
            if source.startswith("./"):
                (mounted := Path(self.local(service, target))).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(DEPLOYMENTS / source, mounted)
        options = self.options(service)
        command = [self.local(service, word) for word in spec["command"]] if "build" in spec else None
        with (self.folder / f"{service}.log").open("w") as log:
            process = self.processes[service] = (
                subprocess.Popen(command, stdout=log, stderr=log, **options)
                if command
                else self._postgres(options["env"], log)
            )
        self.stack.callback(kill, process)
        check = spec.get("healthcheck") or {
            "test": ["CMD", *json.loads(IMAGE["HEALTHCHECK"].split(" CMD ")[1])]
        }
        if check.get("disable"):
            assert process.wait(240) == 0, self.log(service)
        else:
            until(
                lambda: process.poll() is not None or not self.exec(service, *check["test"][1:]).returncode,
                pause=2,
            )
            assert process.poll() is None, self.log(service)

    def _postgres(self, environment, log):
        """Do what the official image's entry point does. PostgreSQL refuses to run as root."""
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        options = {"cwd": folder, "env": environment, "stdout": log, "stderr": log}
        if os.getuid() == 0:
            shutil.chown(folder, options.setdefault("user", "nobody"))
        (folder / "password").write_text(environment["POSTGRES_PASSWORD"])
        (folder / "password").chmod(0o644)
        create = [
            "initdb",
            "data",
            "--auth=scram-sha-256",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run([*create, "--username", environment["POSTGRES_USER"]], check=True, **options)
        statement = f"CREATE DATABASE {environment['POSTGRES_DB']}\n".encode()
        subprocess.run(
            ["postgres", "--single", "-D", "data", "postgres"], input=statement, check=True, **options
        )
        return subprocess.Popen(
            ["postgres", "-D", "data", "-h", "127.0.0.1", "-k", "", "-p", self.ports["5432"]], **options
        )

    def stop(self, service):
        self.processes[service].terminate()
        return self.processes[service].wait(60)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("initdb"), reason="PostgreSQL's initdb is not on the path")
def test_a_posted_session_is_recalled_after_a_worker_has_run_it(tmp_path):
    assert IMAGE["USER"] not in ("0", "root")
    variables = {"POSTGRES_PASSWORD": "for-postgres", "PREFECT_PASSWORD": "for-prefect"}
    with ExitStack() as stack:
        engine = Engine(tmp_path, stack, variables)

        def key(*holder):
            made = engine.exec("server", "slowwave", "keys", "create", *holder)
            assert made.returncode == 0, made.stderr
            return made.stdout.strip()

        def client(url, **options):
            return stack.enter_context(
                httpx.Client(base_url=engine.local("", url), trust_env=False, **options)
            )

        engine.up("server")
        assert "Set SLOWWAVE_KEY" in engine.exec("worker", *SERVICES["worker"]["command"]).stderr
        variables["WORKER_KEY"] = key("--worker", "pool")
        server = client("http://server:8750", headers={"Authorization": f"Bearer {key('--operator', 'ops')}"})
        prefect = client("http://prefect:4200")

        def recalled():
            return texts(
                server.post("/api/v1/recall", json={"user": "zanzibar", "query": "home"}).json()["memories"]
            )

        def completed():
            runs = prefect.post("/api/flow_runs/filter", json={}, auth=("slowwave", "for-prefect")).json()
            return [run for run in runs if run["state_type"] == "COMPLETED"]

        posted = server.post("/api/v1/sessions", json=chat("I live in Ouagadougou.", user="zanzibar"))
        assert posted.status_code == 202
        assert 'slowwave_backlog_sessions{tenant="default"} 1.0' in server.get("/metrics").text
        engine.up("worker")
        assert until(completed, pause=2)[0]["work_pool_name"] == "slowwave"
        assert recalled() == ["I live in Ouagadougou."]
        assert 'slowwave_runs_last_day{outcome="completed"} 1.0' in server.get("/metrics").text
        assert prefect.post("/api/flow_runs/filter", json={}).status_code == 401
        assert prefect.get("/", follow_redirects=True).status_code == 200

        database = engine.options("prefect")["env"]["PREFECT_SERVER_DATABASE_CONNECTION_URL"]
        dump = subprocess.check_output(["pg_dump", database.replace("+asyncpg", "")], text=True)
        assert "post-session" in dump and not re.search(
            f"Ouagadougou|zanzibar|{variables['WORKER_KEY']}", dump
        )
        assert engine.exec("deploy", *SERVICES["deploy"]["command"]).returncode == 0  # Each `up` repeats it.
        assert engine.exec("server", "slowwave", "backup").returncode == 0
        assert list(Path(engine.local("server", SERVICES["server"]["volumes"][1].split(":")[1])).iterdir())

        for service in ("worker", "server"):
            assert engine.stop(service) == 0
            assert all(json.loads(line)["level"] for line in engine.log(service).splitlines())
            assert not re.search("Ouagadougou|zanzibar", engine.log(service))
        assert "Finished in state Completed" in engine.log("worker")
        engine.stop("prefect")
        engine.stop("postgres")
        assert engine.processes.keys() == SERVICES.keys()
