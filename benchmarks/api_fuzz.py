"""Runs schemathesis on the REST API of a scratch server. From the checkout: python -m benchmarks.api_fuzz"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cyclopts import App

from slowwave.client import PREFIX
from slowwave.runtime.home import Home
from slowwave.server.process import serving
from tests.world import World, chat

WITH_PATHS = "POST /api/v1/(backup|restore|exports|exports/unregister)$"
"""Left out, so that no generated value names a file."""
DESTRUCTIVE = "DELETE |POST /api/v1/(erase|pause|sessions/forget)$"
"""These go last, since they can remove the key and the memories that the others need."""
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance,ignored_auth"
)
_SAID = {
    "I live in Oslo.": "fact",
    "I live in Lisbon.": "fact",
    "I prefer tables to charts.": "preference",
    "Always run the linter before you open a pull request.": "procedure",
    "Never deploy on a Friday without a rollback plan.": "procedure",
}
_CONFIG = """
headers = {{ Authorization = "Bearer {key}" }}
[dictionaries]
ids.values = {ids}
runs.values = ["{run}"]
users.values = ["ana", "ben"]
tenants.values = ["default"]
[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.8 }}
"path.run" = {{ dictionary = "runs", probability = 0.8 }}
"body.other" = {{ dictionary = "ids", probability = 0.8 }}
"body.user" = {{ dictionary = "users", probability = 0.7 }}
"query.user" = {{ dictionary = "users", probability = 0.7 }}
"query.tenant" = {{ dictionary = "tenants", probability = 0.9 }}
"""

app = App(result_action="return_none")


@app.default
def main(*kinds: str, examples: int = 30, seed: int = 1, phases: str = "coverage,fuzzing"):
    """No request may get a 5xx or an answer that the schema does not describe.

    Parameters
    ----------
    kinds
        The kinds of key. Default: operator, user and agent, each on a server of its own.
    """
    options = ["--max-examples", str(examples), "--seed", str(seed), "--phases", phases]
    options += ["--request-timeout", "120"]
    sys.exit(max(_fuzz(kind, options) for kind in kinds or ("operator", "user", "agent")))


def _fuzz(kind, options):
    with (
        TemporaryDirectory() as folder,
        serving(Home(f"{folder}/data"), consolidate=lambda: None) as server,
    ):
        Path(folder, "schemathesis.toml").write_text(_furnish(World(server, Path(folder)), kind))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}{PREFIX}/openapi.json"]
        command += [*options, "--checks", CHECKS, "--suppress-health-check", "all"]
        passes = (
            ["--exclude-name-regex", f"{WITH_PATHS}|{DESTRUCTIVE}"],
            ["--include-name-regex", DESTRUCTIVE],
        )
        print(f"With a key of the kind {kind}", flush=True)
        return max(
            subprocess.run([*command, *chosen], cwd=folder, check=False).returncode for chosen in passes
        )


def _furnish(world, kind):
    """Stores something of each kind, and returns a configuration that draws real ids most of the time."""
    ids = [world.say(text, kind=of, user=user)["id"] for user in ("ana", "ben") for text, of in _SAID.items()]
    world.client.post(f"/proposals/{ids[-1]}/approve")
    world.client.post(f"/proposals/{ids[4]}/approve")
    world.ingest(chat("I have two cats."))
    ids += [world.key("agent", "spare")["id"], world.grant("user", "ana", "editor", private=True)["id"]]
    run = world.client.post("/runs")["id"]
    return _CONFIG.format(key=world.key(kind, "ana")["key"], ids=json.dumps(ids), run=run)


if __name__ == "__main__":
    app()
