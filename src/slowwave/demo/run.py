"""Runs the flow in a new data directory, then reads back what became of the sessions."""

from collections.abc import Callable
from importlib.resources import files

import httpx

from slowwave.client import Client, Json
from slowwave.records.session import Author, Session
from slowwave.runtime.children import Child
from slowwave.runtime.home import Home
from slowwave.runtime.prefect_server import PrefectServer, prefect_folder, prefect_server
from slowwave.server.process import listen, serving
from slowwave.service.server import Server

USER = "ana"
QUERY = "When does our fiscal year start?"
_CONFIG = '[[sources]]\nname = "demo"\npath = "sessions.jsonl"\nidle_seconds = 0\n'


def run_demo(home: Home, tell: Callable[[str], None]) -> Json:
    (home.path / "sessions.jsonl").write_bytes(files("slowwave.demo").joinpath("sessions.jsonl").read_bytes())
    home.config.write_text(_CONFIG)
    tell("Starting Prefect and loading the embedding model (a 90 MB download, the first time)")
    with (
        prefect_server(home, listen("127.0.0.1", 0), brief=True) as prefect,
        serving(home, consolidate=lambda: None) as server,
        Client(home=home, start=False) as client,
    ):
        server.service.store.warm_up()
        prefect.child.wait_until_ready()
        tell("Running the consolidation flow")
        flow_run = _run_flow(home, prefect)
        return {"home": str(home), "flow_run": flow_run} | _read_back(client, _stored(server.service))


def _run_flow(home: Home, prefect: PrefectServer) -> Json:
    environment, log = prefect.environment, prefect_folder(home) / "flow.log"
    with Child("The flow", ["slowwave.flows"], environment, log) as flow:
        if flow.process.wait():
            raise flow.exit_error()
    name, _, password = environment["PREFECT_API_AUTH_STRING"].partition(":")
    url = f"{prefect.url}/api/flow_runs/filter"
    [run] = httpx.post(url, auth=(name, password), trust_env=False, timeout=60).json()
    return {"id": run["id"], "name": run["name"], "state": run["state_name"]}


def _stored(server: Server) -> list[Session]:
    with server.read() as uow:
        return [transcript.session for transcript in uow.transcripts.all()]


def _read_back(client: Client, sessions: list[Session]) -> Json:
    published, held = list(client.memories()), list(client.proposals())
    cited = [(piece["session"], piece["turn"]) for memory in published + held for piece in memory["evidence"]]
    turns = [
        (turn.author, {"session": session.id, "turn": turn.id, "text": turn.text})
        for session in sessions
        for turn in session.turns
    ]
    return {
        "run": client.status()["last_run"],
        "published": published,
        "tool_results": [
            turn | {"memories": sum(session == turn["session"] for session, _ in cited)}
            for author, turn in turns
            if author is Author.TOOL
        ],
        "redacted": [turn for _, turn in turns if "[REDACTED" in turn["text"]],
        "held": held,
        "recall": {"query": QUERY} | client.recall(QUERY, user=USER),
    }
