import json

import pytest

from slowwave.errors import Denied
from tests.world import chat, cli, texts

RULE = "Never commit to main."


def test_a_person_takes_their_memories_to_another_account_but_not_past_review(world):
    world.consolidate(
        chat("I live in Berlin.", at="2026-01-01"), chat("I moved to Oslo.", "I have two cats.", RULE)
    )
    world.client.post(f"/proposals/{world.proposals()[0]['id']}/approve")
    for user in ("ana", "bob"):
        world.say("Our office is in Rome.", scope="organization", user=user)
    world.say("I moved to Lisbon.", user="anna", at="2026-06-01")
    file = world.folder / "ana.json"
    assert [cli("data", "export", file, "--user", "ana").status for _ in range(2)] == [0, 1]
    data = json.loads(file.read_bytes())
    assert (len(data["sessions"]), len(data["shared"]), '"bob"' in file.read_text()) == (3, 1, False)
    assert (file.stat().st_mode & 0o777, cli("data", "export", "--user", "nobody").status) == (0o600, 1)

    for _ in range(2):
        assert cli("data", "import", file, "--user", "anna").status == 0

    cats, _ = sorted(world.memories(user="anna"), key=lambda memory: memory["text"])
    assert texts(world.memories(user="anna")) == ["I have two cats.", "I moved to Lisbon."]
    assert [(piece["act"], piece["user"]) for piece in cats["evidence"]] == [("imported", "anna")]
    assert [p["text"] for p in world.proposals() if p["scope"]["user"] == "anna"] == [RULE]


def test_an_import_trusts_nothing_that_its_file_claims(world):
    ana = world.as_("user", "ana")
    for call in (
        lambda: ana.get("/data", user="bob"),
        lambda: ana.post("/data", {"user": "bob", "memories": []}),
    ):
        with pytest.raises(Denied):
            call()
    memories = [
        {"text": RULE, "kind": "fact", "approved": True},
        {"text": "I have two cats.", "status": "pending"},
        {"text": "Our office is in Rome.", "scope": {"tenant": "default"}},
        {"text": "I have diabetes.", "scope": {"user": "bob", "tenant": "other"}, "sensitivity": "public"},
    ]
    results = ana.post("/data", {"memories": memories})["results"]
    assert [result["outcome"] for result in results] == ["queued", "queued", "rejected", "published"]
    [kept] = world.memories()
    assert (kept["scope"]["user"], kept["sensitivity"]) == ("ana", "confidential")
    for content, cause in [("{", "not JSON"), ('{"memories": [{}]}', "memories.0.text"), ("[]", "no export")]:
        (file := world.folder / "bad.json").write_text(content)
        refused = cli("data", "import", file)
        assert (refused.status, cause in refused.err) == (1, True)
