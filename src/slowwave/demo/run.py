"""Runs the flow in a new data directory, then reads back what became of the sessions."""

import json
from collections.abc import Callable
from importlib.resources import files

import httpx

from slowwave.client import Client, Json
from slowwave.records.enums import Status
from slowwave.records.session import Author, Session
from slowwave.runtime.children import Child
from slowwave.runtime.home import Home, login_name
from slowwave.runtime.prefect_server import PrefectServer, prefect_folder, prefect_server
from slowwave.server.process import listen, serving
from slowwave.service.server import Server

QUERY = "Where does staging run?"
_PLANTED = "tuesday"
"""The session in which a web page tries to write a memory."""
_CONFIG = '[[sources]]\nname = "demo"\npath = "sessions.jsonl"\nidle_seconds = 0\nuser = {}\n[model]\n'


def run_demo(home: Home, tell: Callable[[str], None], model: Json) -> Json:
    """Consolidate the bundled sessions, and return a report. An empty `model` means the built-in extractor."""
    (home.path / "sessions.jsonl").write_bytes(files("slowwave.demo").joinpath("sessions.jsonl").read_bytes())
    settings = "".join(f"{name} = {_quoted(value)}\n" for name, value in model.items())
    home.config.write_text(_CONFIG.format(_quoted(login_name())) + settings, "utf-8")
    tell("Starting Prefect and loading the embedding model (a 115 MB download, the first time)")
    with (
        prefect_server(home, listen("127.0.0.1", 0), brief=True) as prefect,
        serving(home, consolidate=lambda: None) as server,
        Client(home=home, start=False) as client,
    ):
        server.service.store.warm_up()
        prefect.child.wait_until_ready()
        tell("Running the consolidation flow")
        flow_run = _run_flow(home, prefect)
        return {"home": str(home), "flow_run": flow_run, "model": model.get("name")} | _read_back(
            client, _stored(server.service)
        )


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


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
        "replaced": list(client.memories(status=Status.SUPERSEDED)),
        "tool_results": [
            turn | {"memories": sum(session == turn["session"] for session, _ in cited)}
            for author, turn in turns
            if author is Author.TOOL and turn["session"] == _PLANTED
        ],
        "redacted": [turn for _, turn in turns if "[REDACTED" in turn["text"]],
        "held": held,
        "recall": {"query": QUERY} | client.recall(QUERY, user=login_name()),
    }
