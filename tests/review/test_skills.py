import pytest

from slowwave.errors import Denied
from slowwave.rules.skills import as_skill
from tests.world import cli, texts

RULE = "Always run the migration check with {} replicas before deploying."


def approved(world, text, *options, **context):
    id = world.say(text, kind="procedure", **context)["id"]
    assert cli("review", "approve", id, *options).status == 0
    return id


def test_a_skill_keeps_its_name_and_history_through_versions_and_a_rollback(world):
    first = approved(world, RULE.format(2), "--name", "migrations", at="2026-01-01")
    id = approved(world, RULE.format(3), "--replaces", first, at="2026-02-01")
    cli("edit", id, "Check the schema.\n1. Dump it.\n2. Compare it.")
    assert cli("skills", "show", "migrations", "--json").json["skill"]["steps"] == ["Dump it.", "Compare it."]
    assert len(cli("skills", "list", "--json").json["skills"]) == 1

    assert cli("skills", "rollback", "migrations").status == 0
    assert texts(world.memories()) == [RULE.format(3)]
    assert cli("skills", "rollback", "migrations", "--to", 1).status == 0
    assert texts(world.recall("migration check")["memories"]) == [RULE.format(2)]
    history = cli("skills", "history", "migrations", "--json").json["revisions"]
    assert [revision["action"].split()[0] for revision in history] == [
        "approved",
        "approved",
        "edited",
        "rolled",
        "rolled",
    ]
    assert "no revision 9" in cli("skills", "rollback", "migrations", "--to", 9).err


def test_a_rollback_never_publishes_what_was_edited_out_unless_it_is_named(world):
    id = approved(world, RULE.format(2), "--text", "Run the migration check.")
    assert "name revision 1" in cli("skills", "rollback", id).err
    with pytest.raises(Denied):
        world.as_("user", "ana").post(f"/skills/{id}/rollback", {"to": 1})
    assert texts(world.memories()) == ["Run the migration check."]
    cli("skills", "rollback", id, "--to", 1)
    assert texts(world.memories()) == [RULE.format(2)]


def test_a_reviewer_can_make_a_proposal_the_next_version_whatever_its_words_and_date(world):
    first = approved(world, RULE.format(2), "--name", "deploys", at="2026-06-01")
    approved(world, "Always tag the commit and update the changelog.", "--replaces", first, at="2026-01-01")
    [skill] = cli("skills", "list", "--json").json["skills"]
    assert (skill["skill"]["name"], skill["text"]) == (
        "deploys",
        "Always tag the commit and update the changelog.",
    )


def test_a_retired_skill_leaves_recall_and_returns_under_a_free_name(world):
    id = approved(world, RULE.format(2), "--name", "deploys")
    assert cli("skills", "owner", "deploys", "vera", "--json").json["skill"]["owner"] == "vera"
    cli("skills", "retire", "deploys")
    assert world.recall("migration check")["memories"] == []
    approved(world, "Always tag the commit and update the changelog.", "--name", "deploys")
    cli("confirm", id)
    assert sorted(memory["skill"]["name"] for memory in world.memories()) == ["deploys", "deploys-2"]


def test_code_and_indented_lines_stay_with_their_step():
    skill = as_skill("Release.\n1. Build:\n```\nmake\n\nmake test\n```\n2. Tag\n   - signed", ())
    assert skill.steps == ["Build:\n```\nmake\n\nmake test\n```", "Tag\n   - signed"]
    assert as_skill("1. Build\n2. Tag", ()).steps == ["Build", "Tag"]


def test_a_name_follows_the_text_until_a_person_chooses_one(world):
    def names():
        return sorted(memory["skill"]["name"] for memory in world.memories())

    id = approved(world, "Always deploy on Fridays.", at="2026-01-01")
    id = approved(world, "Never deploy on Fridays.", "--replaces", id)
    approved(world, "Always sign the tags.")
    assert names() == ["always-sign-the-tags", "never-deploy-on-fridays"]
    assert "Another skill" in cli("skills", "rename", id, "Always sign the tags").err
    assert cli("skills", "rename", "never-deploy-on-fridays", "Release days").status == 0
    cli("edit", id, "Never deploy on Mondays.")
    assert names() == ["always-sign-the-tags", "release-days"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (RULE.format(2), "always-run-the-migration-check-with-2-replicas"),
        (
            "When a build fails, read its log, and only afterwards ask a colleague to help.",
            "when-a-build-fails-read-its-log",
        ),
        ("Всегда запускай тесты.", "vsegda-zapuskay-testy"),
        ("x" * 99, "x" * 58),
        ("...", "procedure"),
    ],
)
def test_a_name_is_made_of_whole_phrases_in_any_script(text, name):
    assert as_skill(text, ()).name == name
