"""Keeps a small data directory of the current format, with what reading it must give: `python -m tests.stored.make`."""

import json
import os
import tarfile
import tempfile
from pathlib import Path

from slowwave.runtime.home import Home
from slowwave.server.process import serving
from slowwave.store.schema import FORMAT
from tests.scripted_model import ScriptedModel
from tests.world import World, candidate, chat, cli

FORGOTTEN = chat("I have a parrot.", id="forgotten")
ERASED = chat("I live in Quito.", id="erased", user="eve")
WAITING = chat("I am allergic to peanuts.", id="waiting")


def fill(world):
    world.say("I live in Berlin.", at="2026-01-10")
    world.say("I moved to Lisbon.", at="2026-03-10")
    world.consolidate(
        chat("I prefer tables to charts.", project="api"),
        chat("Fix the flaky login test for me.", ("tool", "ok"), ("assistant", "It passes now.")),
        FORGOTTEN,
        ERASED,
    )
    world.client.post("/sessions/forget", {"user": "ana", "session": "forgotten"})
    world.client.post("/erase", {"user": "eve"})
    approved = world.say("Never commit to main.", scope="organization")
    world.client.post(f"/proposals/{approved['id']}/approve", {"text": "Never push to main."})
    rejected = world.say("Always skip the linter.")
    world.client.post(f"/proposals/{rejected['id']}/reject", {"reason": "No."})
    world.say("Always write a changelog entry.")
    world.client.post("/memories", {"text": "I like green tea.", "user": "ana"})
    world.grant("agent", "billing", "recorder", private=True)
    refund = {"text": "Refund 8841 was paid.", "user": "ana", "case": "T-12", "metadata": {"order": 8841}}
    world.as_("agent", "billing").post("/records", refund)
    exported = world.file({"id": "m1", "memory": "Plays the cello", "user_id": "ana"})
    assert cli("data", "import", exported).status == 0
    with ScriptedModel() as model:
        world.consolidate(chat("Our invoices go out in euros.", user="ben"), model=model)
    world.ingest(WAITING, chat("Hello there.", user=None))
    world.propose(candidate(WAITING) | {"evidence": [{"turn": "0", "quote": "I live on Mars."}]})
    world.grant("reviewer", "rui", "editor")
    return world.key("user", "ana")["key"]


def contents(world):
    statuses = ("active", "superseded", "pending", "rejected", "unverified")
    return {
        "memories": {memory["id"]: memory for status in statuses for memory in world.memories(status=status)},
        "sessions": world.client.get("/status")["sessions"],
        **{name: world.client.get(f"/{name}")[name] for name in ("rejections", "keys", "grants")},
    }


def model_calls(world):
    return sum(tenant["spend"]["calls"] for tenant in world.client.get("/spend")["tenants"])


def main():
    path = Path(__file__).with_name(f"format-{FORMAT}.tar.xz")
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder) / "data")
        os.environ["SLOWWAVE_HOME"] = str(home.path)
        with serving(home, consolidate=lambda: None) as server:
            world = World(server, Path(folder))
            key = fill(world)
            expected = {
                "key": key,
                "contents": contents(world),
                "model_calls": model_calls(world),
                "head": world.client.get("/audit/verify")["head"],
            }
        (home.path / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(path, "x:xz") as archive:
            archive.add(
                home.path,
                "data",
                filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False),
            )


if __name__ == "__main__":
    main()
