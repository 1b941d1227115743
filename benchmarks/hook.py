"""The hook's time with the server up, and the tokens that it injects over 20 prompts: python benchmarks/hook.py"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from slowwave.client import Client
from slowwave.runtime.home import Home
from slowwave.runtime.launch import stop_server
from slowwave.search.tokens import count_tokens

RUNS = 21
MEMORIES = [
    "Please use British spelling.",
    "Always run the linter before you open a pull request.",
    "Never edit the generated client by hand; run make client.",
    "The staging database is called orion.",
    "Invoices are stored in cents, as integers.",
    "Releases go out on Tuesdays.",
    "The payment provider's webhooks are retried for three days.",
    "Our fiscal year starts in February.",
]
PROMPTS = [
    "Add a column for the invoice's due date.",
    "Run the tests.",
    "Why is the total off by a factor of 100 on this invoice?",
    "Fix it.",
    "Apply the migration to the staging database.",
    "That failed, try again.",
    "Update the client for the new field.",
    "Looks good.",
    "The payment webhook arrived twice. Why?",
    "Make the webhook handler idempotent.",
    "Add a test for it.",
    "Rename the helper.",
    "Does the staging database have the new column?",
    "Write the changelog entry.",
    "When does the next release go out?",
    "Group the invoice report by fiscal year.",
    "Shorter, please.",
    "Commit that.",
    "Open a pull request.",
    "Thanks.",
]


def fire(home: Home, **event: str) -> tuple[str, float, float]:
    """Return the context that one hook process adds, and its wall and CPU milliseconds."""
    command = [sys.executable, "-P", "-m", "slowwave", "hook", "codex", "--user", "ana", "--home", str(home)]
    sent = json.dumps(event | {"cwd": str(home)})
    cpu, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    done = subprocess.run(command, input=sent, capture_output=True, text=True, check=True)
    wall = time.perf_counter() - start
    assert not done.stderr, done.stderr
    context = json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
    return context, 1000 * wall, 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu)


def report_time(home: Home) -> None:
    runs = [fire(home, hook_event_name="SessionStart", session_id=str(run)) for run in range(RUNS)]
    contexts, walls, cpus = zip(*runs, strict=True)
    assert all("British" in context for context in contexts)
    wall, cpu = statistics.median(walls), statistics.median(cpus)
    print(f"median of {RUNS}: {wall:.0f} ms wall, {cpu:.0f} ms CPU, at load {os.getloadavg()[0]:.1f}")


def report_tokens(home: Home, label: str, **conversation: str) -> None:
    events = [{"hook_event_name": "UserPromptSubmit", "prompt": prompt} for prompt in PROMPTS]
    blocks = [
        fire(home, **event, **conversation)[0] for event in [{"hook_event_name": "SessionStart"}, *events]
    ]
    lines = [line for block in blocks for line in block.splitlines()]
    injected, distinct = (count_tokens("\n".join(each)) for each in (lines, dict.fromkeys(lines)))
    blocks = sum(map(bool, blocks))
    print(
        f"{label}: {injected} tokens in {blocks} blocks, {injected / distinct:.2f} times the {distinct} distinct"
    )


if __name__ == "__main__":
    for name in ("SLOWWAVE_URL", "SLOWWAVE_KEY"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as folder, Client(home=(home := Home(folder))) as client:
        try:
            for text in MEMORIES:
                if (result := client.remember(text, user="ana"))["outcome"] == "queued":
                    client.approve(result["id"])
            client.recall("Load the index.", user="ana")
            report_time(home)
            report_tokens(home, "one conversation", session_id="one")
            report_tokens(home, "with no conversation id")
        finally:
            stop_server(home)
