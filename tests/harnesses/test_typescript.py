"""Compiles examples/slowwave.ts, strictly, and runs it with Node against a real server."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "slowwave.ts"
COMPILE = "npx --yes --prefer-offline --package typescript@7.1.2 tsc --strict --skipLibCheck --target es2022"
HARNESS = """
import { Slowwave } from "./slowwave.mjs";
const { URL, KEY, DOWN, SILENT } = process.env;
const session = { id: "s1", user: "ana", messages: [{ role: "user", content: "I live in Tromsø." }] };
const turn = async (memory) => [await memory.report(session), await memory.recall("Where do I live?", { user: "ana" })];
const clients = [[URL + "/", KEY, 30000], [URL, "wrong"], [DOWN, KEY], [SILENT, KEY, 50]];
console.log(JSON.stringify(await Promise.all(clients.map((client) => turn(new Slowwave(...client))))));
"""


@pytest.mark.skipif(not shutil.which("npx"), reason="Node.js is not installed")
def test_the_example_reports_recalls_and_fails_open(world, down, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "slowwave.mts")
    subprocess.run([*COMPILE.split(), "slowwave.mts"], cwd=tmp_path, check=True, timeout=120)
    (tmp_path / "harness.mjs").write_text(HARNESS, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = os.environ | {"URL": world.server.url, "KEY": world.key("agent", "web")["key"]}
        environment |= {"DOWN": down, "SILENT": f"http://127.0.0.1:{silent.getsockname()[1]}"}

        def run():
            return subprocess.run(
                ["node", "harness.mjs"],
                cwd=tmp_path,
                env=environment,
                capture_output=True,
                check=True,
                timeout=60,
            )

        assert json.loads(run().stdout)[0] == [True, ""]
        world.consolidate()
        second = run()
    (stored, context), *failed = json.loads(second.stdout)
    assert (stored, context.count("said] I live in Tromsø."), failed) == (True, 1, [[False, ""]] * 3)
    assert (b"401" in second.stderr, b"TimeoutError" in second.stderr) == (True, True)
