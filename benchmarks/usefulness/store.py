"""A fresh data directory behind the real commands, with a model whose replies are files."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.usefulness.relay import relay

KEPT = ("active", "pending", "unverified")
SETTINGS = '[model]\nname = "openai/{name}"\napi_base = "{url}"\ntimeout_seconds = 7200\nconcurrency = 32\n'


@cache
def tokenizer():
    return Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")


class Store:
    """`replies` is the relay's folder, or None for the built-in extractor."""

    def __init__(self, options, replies):
        self._options, self.replies, self._exit = options, replies, ExitStack()

    def __enter__(self):
        self.folder = Path(self._exit.enter_context(tempfile.TemporaryDirectory()))
        self._environment = os.environ | {"SLOWWAVE_HOME": str(self.folder), "OPENAI_API_KEY": "unused"}
        self._started = time.time()
        if self.replies:
            url = self._exit.enter_context(relay(self._options, self.replies))
            (self.folder / "slowwave.toml").write_text(SETTINGS.format(name="relay", url=url))
        self._exit.callback(self.run, "stop")
        return self

    def __exit__(self, *_):
        self._exit.close()

    def run(self, *arguments):
        command = [sys.executable, "-m", "slowwave", *map(str, arguments), "--json"]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True, check=False)
        if done.returncode:
            print(done.stderr, file=sys.stderr)
        return json.loads(done.stdout) if done.stdout else sys.exit(f"slowwave {arguments[0]} failed.")

    def consolidate(self, path, sessions, *arguments):
        """Run the job on a file of this many sessions, and print its counts and tokens."""
        run = self.run("consolidate", path, *arguments)
        print(" ", *(json.dumps(run[part]) for part in ("sessions", "candidates", "reasons")))
        print(f"  {run['consolidated']} proposals fewer after merging", run["stopped"] or "")
        if self.replies:
            tokens = {task: round(count / sessions) for task, count in self.prompt_tokens().items()}
            print(
                f"  {run['model']['calls']} calls; prompt tokens a session: {sum(tokens.values())} {tokens}"
            )

    def file(self, records):
        path = self.folder / f"input-{time.monotonic_ns()}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def memories(self, *statuses, tenants=("default",)):
        listed = (
            self.run("list", "--tenant", tenant, "--status", status)
            for tenant in tenants
            for status in statuses
        )
        return [memory for page in listed for memory in page["memories"]]

    def prompt_tokens(self):
        """Return the tokens of this run's requests, schemas included, by the first word of the reply's schema."""
        counts = {}
        for path in self.replies.glob("*.request"):
            if path.stat().st_mtime >= self._started:
                messages, _, wanted = path.read_text("utf-8").rpartition("===== reply format")
                task = (json.loads(wanted) or {}).get("json_schema", {})
                text = messages + json.dumps(task.get("schema"), separators=(",", ":"))
                counts[task.get("name")] = counts.get(task.get("name"), 0) + len(tokenizer().encode(text))
        return counts
