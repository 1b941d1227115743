import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave.errors import Conflict, Denied
from slowwave.rules.passages import passages
from tests.world import cli, texts

PLAYBOOK = """\
---
title: Playbook
---
# AGENTS.md
<!-- a note to editors -->
## Git
- Never squash commits
  when merging.
- Always run the linter before opening a pull request.

## Releasing
To cut a release:

1. Update the changelog.
2. Publish:
   ```
   # not a heading
   make publish
   ```

## Refunds
Refunds are paid within 5 days.
"""


def imported(world, text, *options):
    path = world.folder / "AGENTS.md"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return cli("knowledge", "import", path, "--json", *options)


def counts(outcome):
    return {name: len(ids) for name, ids in outcome.json.items() if ids}


@pytest.mark.parametrize(
    "text", [PLAYBOOK, "\ufeff" + PLAYBOOK.replace("\n", "\r\n"), PLAYBOOK.replace("\n- ", "\n*\xa0")]
)
def test_each_passage_carries_its_heading(text):
    assert [passage.text for passage in passages(text)] == [
        "Git: Never squash commits when merging.",
        "Git: Always run the linter before opening a pull request.",
        "Releasing: To cut a release:\n1. Update the changelog.\n"
        "2. Publish:\n   ```\n   # not a heading\n   make publish\n   ```",
        "Refunds: Refunds are paid within 5 days.",
    ]


def test_bullets_keep_the_line_that_introduces_them():
    found = passages("**Never:**\n- force push\n- edit old migrations")
    assert [passage.text for passage in found] == ["Never: force push", "Never: edit old migrations"]


@given(
    st.lists(
        st.sampled_from(
            ["#", "# H\n", "- ", "1. ", "\n", "\n\n", "```", "> ", "    ", "|a|\n|-|\n", "Do:", "===", "<b>"]
        )
    )
)
def test_any_markup_is_read_to_its_end(pieces):
    found = passages("".join(pieces) + "\n\nlast word")
    assert any("last word" in passage.text for passage in found)


def test_an_import_follows_its_file(world):
    assert counts(imported(world, PLAYBOOK)) == {"added": 4}
    assert counts(imported(world, PLAYBOOK)) == {"unchanged": 4}
    assert [skill["skill"]["steps"][0] for skill in world.memories(only="skill")] == ["Update the changelog."]
    linter = "- Always run the linter before opening a pull request.\n"
    changed = PLAYBOOK.replace("5 days", "3 days").replace(linter, "")
    assert counts(imported(world, changed)) == {"changed": 1, "unchanged": 2, "retired": 1}
    context = world.recall("How soon are refunds paid?")["context"]
    assert "3 days" in context and "5 days" not in context
    assert counts(imported(world, PLAYBOOK)) == {"changed": 2, "unchanged": 2}
    assert len(world.memories(only="canonical")) == 4


def test_a_file_that_cannot_be_read_retires_nothing(world):
    imported(world, PLAYBOOK)
    for content, cause in [
        ("# Only a heading", "no passage"),
        (PLAYBOOK.encode("utf-16"), "UTF-8"),
        ("".join(f"- {n}\n" for n in range(1001)), "1,000 is the most"),
    ]:
        outcome = imported(world, content)
        assert outcome.status == 1 and cause in outcome.err
    assert len(world.memories()) == 4


def test_knowledge_is_redacted_and_needs_an_editor_of_its_scope(world):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    world.grant("reviewer", "vera", "editor", scope={"project": "billing"})
    vera, text = world.as_("reviewer", "vera"), f"The deploy token is {secret} for now."
    for client, place in (
        (vera, {}),
        (world.as_("user", "ana"), {"scope": "user"}),
        (world.as_("agent", "bot"), {}),
    ):
        with pytest.raises(Denied):
            client.post("/knowledge", {"text": text} | place)
    vera.post("/knowledge", {"text": text, "scope": "project", "project": "billing"})
    [stored] = world.memories()
    assert "[REDACTED" in stored["text"] and secret not in str(stored)


def test_a_proposal_shows_the_passage_that_covers_or_contradicts_it_and_never_changes_it(world):
    imported(world, PLAYBOOK)
    before = texts(world.memories(only="canonical"))
    for text, relation, passage in [
        ("Always squash commits when merging.", "may_contradict", "Git: Never squash"),
        ("Always run the linter before opening a pull request.", "covers", "Git: Always run"),
    ]:
        id = world.say(text, kind="procedure", scope="organization", at=None)["id"]
        found = world.client.get(f"/proposals/{id}")["rivals"][0]
        assert found["relation"] == relation and found["canonical"] and found["text"].startswith(passage)
        world.client.post(f"/proposals/{id}/approve")
    assert texts(world.memories(only="canonical")) == before


def test_a_sentence_under_a_documents_name_retires_nothing_unasked_and_passages_list_in_order(world):
    def listed():
        return [m["text"].split(":")[0] for m in cli("knowledge", "list", "--json").json["memories"]]

    imported(world, PLAYBOOK)
    imported(world, PLAYBOOK.replace("## Git", "## Hours\nWe open at nine.\n## Git"))
    with pytest.raises(Conflict, match="5 passages, and this would retire 5"):
        world.client.write_knowledge("Lunch: at noon.", name="AGENTS.md")
    world.client.write_knowledge("Lunch: at noon.", name="AGENTS.md", replace=False)
    assert listed() == ["Hours", "Git", "Git", "Releasing", "Refunds", "Lunch"]
    world.client.write_knowledge("Lunch: at noon.", name="AGENTS.md", replace=True)
    assert listed() == ["Lunch"]
