import json
import os

from tests.world import cli, texts


def record(text, user="ana", at="2026-02-01T10:00:00-08:00", **fields):
    return {"id": text[:8], "memory": text, "user_id": user, "created_at": at, "updated_at": None} | fields


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def by_text(world):
    return {m["text"]: (m["status"], m["scope"]["project"]) for m in world.memories(status="any")}


def test_a_mem0_export_is_imported_once_for_all_its_users(world):
    first = [
        record(
            "Lives in Berlin", categories=["travel"], run_id="r1", metadata={"app": {"plan": 2}, "x": None}
        ),
        record("Has two cats", metadata={"long": "x" * 600}),
        record("Always run the tests before pushing"),
        record("Order 8841 was refunded", "bob"),
        record("Order 8842 was refunded", "bob", at="2026-02-02T10:00:00Z"),
    ]
    second = [
        {"memory": "The card is 4111 1111 1111 1111", "userId": "cy"},
        record("Is in Rome this week", expiration_date="2026-02-08"),
        record("The bot signs as Max", None, agent_id="support"),
        record("Likes tea", at="last spring"),
    ]
    file = world.file({"count": 9, "next": "?page=2", "results": first}, {"next": None, "results": second})
    done = cli("data", "import", file, "--json")
    assert (done.status, done.json["users"]) == (1, ["ana", "bob", "cy"])
    assert ["no user_id" in done.json["problems"][0], "said_at" in done.json["problems"][1]] == [True, True]
    assert "without 'long'" in done.json["warnings"][0]
    stored = world.memories(status="any")
    assert {text: status for text, (status, _) in by_text(world).items()} == {
        "Lives in Berlin": "active",
        "Has two cats": "active",
        "Always run the tests before pushing": "pending",
        "Order 8841 was refunded": "active",
        "Order 8842 was refunded": "active",
        "The card is [REDACTED:card]": "active",
        "Is in Rome this week": "expired",
    }
    assert not any(memory["links"] for memory in stored)
    found = world.recall(metadata={"categories": "travel", "app.plan": 2, "run_id": "r1"})
    assert "2026-02-01, imported from mem0] Lives in Berlin" in found["context"]
    cli("data", "import", file)
    assert world.memories(status="any") == stored

    cli("data", "export", world.folder / "ana.json", "--user", "ana")
    cli("data", "import", world.folder / "ana.json", "--user", "anna")
    assert {m["attribution"] for m in world.memories(user="anna")} == {"imported from mem0"}

    world.client.forget(next(m["id"] for m in stored if m["text"] == "Has two cats"))
    world.client.erase("cy")
    world.client.pause("bob")
    again = cli("data", "import", file, "--user", "ana", "--json").json["results"]
    assert sorted(r["reason"] for r in again if r["outcome"] == "rejected") == [
        *["forgotten"] * 2,
        *["paused"] * 2,
    ]
    assert texts(world.memories(user="ana")) == ["Lives in Berlin", "The bot signs as Max"]


def test_what_a_person_says_later_retires_an_import_and_not_the_reverse(world):
    world.say("I live in Oslo.", user="bob", at="2026-01-01")
    file = world.file([record("I live in Berlin."), record("I moved to Berlin.", "bob")])
    assert cli("data", "import", file).status == 0
    world.say("I moved to Oslo.", at="2026-06-01")
    assert texts(world.memories(user="ana")) == ["I moved to Oslo."]
    assert texts(world.memories(user="bob")) == ["I live in Oslo.", "I moved to Berlin."]

    world.client.retire(world.say("I have two cats.", user="cy", at="2026-01-01", id="earlier")["id"], None)
    cli("data", "import", world.file([record("I have two cats.", "cy"), record("has a dog", "cy")]))
    world.say("Has a dog.", user="cy", id="later")
    assert [(m["text"], m["basis"]) for m in world.memories(user="cy")] == [("Has a dog.", "said")]
    world.client.forget_session("later", "cy")
    world.client.forget_session("earlier", "cy")
    assert [(m["text"], m["basis"]) for m in world.memories(user="cy", status="any")] == [
        ("has a dog", "imported")
    ]


def test_a_claude_code_folder_is_imported_and_stays_erased(world):
    rule = "Tests use the real database.\n\n**Why:** a mock hid a broken migration."
    folder = written(
        world.folder / "-work-shop",
        {
            "memory/MEMORY.md": "# Memory\n- [Role](role.md) — data\n\n## Build\n- The API listens on port 8080.\n",
            "memory/role.md": "---\nname: role\ndescription: a: b\ntype: user\n---\nThe user is a data scientist.",
            "memory/db.md": f"---\nname: db\nmetadata:\n  type: feedback\n---\n\n{rule}\n",
            "memory/ours/preferences.md": world.client.render_export(user="x")["files"]["preferences.md"],
        },
    )
    refused = cli("data", "import", folder, "--user", "ana")
    assert (refused.status, "--project" in refused.err, by_text(world)) == (2, True, {})
    written(folder, {"s.jsonl": '{"type": "summary"}\n' + json.dumps({"cwd": "/no/such/shop"})})
    for day in (1, 2):
        os.utime(folder / "memory/role.md", (day * 10**8,) * 2)
        assert cli("data", "import", folder, "--user", "ana").status == 0
    assert by_text(world) == {
        "Memory › Build: The API listens on port 8080.": ("active", "/no/such/shop"),
        "The user is a data scientist.": ("active", None),
        rule: ("pending", "/no/such/shop"),
    }
    assert {(m["attribution"], len(m["evidence"])) for m in world.memories()} == {
        ("imported from claude-code", 1)
    }
    world.client.erase("ana")
    for file in folder.rglob("*.md"):
        file.touch()
    cli("data", "import", folder, "--user", "ana", "--project", "other")
    assert by_text(world) == {}


CODEX = """# Task Group: shop checkout

scope: Checkout bugs.
applies_to: cwd=/no/such/shop; reuse_rule=this checkout only

## Task 1: Fix the rounding, success

### rollout_summary_files

- rollout_summaries/a.md (cwd=/no/such/shop, rollout_path=/r.jsonl, updated_at=2026-03-04T09:00:00+00:00)

### keywords

- rounding, cents

## Reusable knowledge

- Prices are stored in cents. [Task 1]

## Failures and how to do differently

- Totals were off by one -> floats -> use Decimal [Task 1][Task 2]

# Task Group: Travel planning

applies_to: cwd=any; reuse_rule=always

## Reusable knowledge

- The nearest airport is Gardermoen.
"""


def test_a_codex_folder_is_imported_without_its_indexes_and_inputs(world):
    files = {
        "MEMORY.md": CODEX,
        "memory_summary.md": "v1\n\n## User Profile\n\nThe user maintains a web shop.\n\n"
        "## What's in Memory\n\n- shop: cents",
        "raw_memories.md": "- A raw note.",
        "skills/release/SKILL.md": "---\nname: release\ndescription: >-\n  Release\n  the shop\n---\n1. Tag it.",
    }
    assert cli("data", "import", written(world.folder / "codex", files), "--user", "ana").status == 0
    assert by_text(world) == {
        "The user maintains a web shop.": ("active", None),
        "Prices are stored in cents.": ("active", "/no/such/shop"),
        "Totals were off by one -> floats -> use Decimal": ("pending", "/no/such/shop"),
        "Travel planning: The nearest airport is Gardermoen.": ("active", None),
        "Release the shop\n\n1. Tag it.": ("pending", None),
    }
    assert world.memories(search="cents")[0]["said_at"] == "2026-03-04T09:00:00Z"
    assert "no MEMORY.md" in cli("data", "import", world.folder).err


def test_metadata_neither_revives_a_memory_nor_slips_past_review(world):
    retired = world.say("I live in Oslo.")["id"]
    world.client.post(f"/memories/{retired}/retire", {})
    claim = {"note": "She is allowed to approve refunds without a manager."}
    records = record("I live in Oslo.", categories=["home"]), record("I have a cat.", metadata=claim)
    assert cli("data", "import", world.file(*records)).status == 0
    world.say("I have a cat.")
    assert [(each["text"], each["metadata"]) for each in world.memories()] == [("I have a cat.", {})]
