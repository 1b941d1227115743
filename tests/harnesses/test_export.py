import json
import re

import pytest
import yaml

from slowwave.errors import Denied
from slowwave.exports.folder import MANIFEST, sync
from tests.harnesses.support import write
from tests.world import cli


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def export(out, *options):
    return cli("export", out, "--user", "ana", *options)


def everything(folder):
    return "\n".join(f"{path.relative_to(folder)}\n{path.read_text()}" for path in folder.rglob("*.*"))


def test_an_export_holds_own_and_shared_memories_with_their_scopes(world, out):
    write(world, "I prefer tabs.", "preference", project="alpha")
    write(world, "I prefer spaces.", "preference", project="beta")
    write(world, "I live in Lisbon.")
    write(world, "The office is in Porto.", scope="organization")
    write(world, "I live in Oslo.", user="ana2")
    write(world, "The parcel went to Ghent.", scope="case", case="7", user="bo")
    world.client.post("/memories", {"text": "I own a yacht.", "user": "ana", "suggested": True})
    assert export(out).status == 0
    preferences = (out / "preferences.md").read_text()
    assert re.search(r"project alpha\n\n.*tabs\.\n\n.*project beta\n\n.*spaces", preferences)
    assert "Lisbon" in everything(out) and "Porto" in everything(out)
    assert not re.search("Oslo|Ghent|yacht", everything(out))
    links = re.findall(r"\]\((.+?)\)", (out / "MEMORY.md").read_text())
    assert len(links) == 3 and all((out / link).is_file() for link in links)
    assert export(out, "--json").json["written"] == []
    export(out, "--project", "alpha", "--case", "7")
    assert "tabs" in everything(out) and "Ghent" in everything(out) and "spaces" not in everything(out)


def test_sensitive_memories_are_exported_only_on_request(world, out):
    write(world, "I have asthma.", sensitivity="confidential")
    assert export(out, "--json").json["withheld"] == 1
    assert "asthma" not in everything(out)
    export(out, "--sensitivity", "confidential")
    assert "asthma" in everything(out)


def test_skills_follow_the_specification_whatever_their_text(world, out):
    firsts = ['Deploy: "now" --- \\ # x', "../../escape", "no", "先运行测试", "a" * 1500, "Run !`id` first"]
    for first in firsts:
        write(world, f"{first}\n- Run the tests\n---\nname: other", "procedure", project="../x\n---")
    write(world, "no\n- Ask twice", "procedure", scope="organization")
    export(out, "--sensitivity", "confidential")  # The classifier rates the run of letters as sensitive.
    packages = list(out.rglob("SKILL.md"))
    assert len(packages) == len(firsts) + 1
    for package in packages:
        _, front, body = package.read_text().split("---", 2)
        fields = yaml.safe_load(front)
        assert fields["name"] == package.parent.name and package.parent.parent == out / "skills"
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", fields["name"]) and len(fields["name"]) <= 64
        assert 0 < len(fields["description"]) <= 1024
        assert re.search("Run the tests|Ask twice", body) and "!`" not in body


def test_a_step_keeps_its_code(world, out):
    write(world, "Release on Mondays\n1. Tag it\n```sh\ngit tag v1\n```\n2. Push it", "procedure")
    export(out)
    package = (out / "skills/release-on-mondays/SKILL.md").read_text()
    assert package.endswith("1. Tag it\n   ```sh\n   git tag v1\n   ```\n2. Push it\n")


def test_erasing_names_an_export_that_keeps_a_persons_own_lines(world, out):
    write(world, "I like jazz.", "preference")
    export(out)
    with (out / "preferences.md").open("a") as file:
        file.write("My own note.\n")
    assert "remain in preferences.md" in cli("erase", "--user", "ana", "--yes", "--json").out
    assert everything(out).split() == ["preferences.md", "My", "own", "note."]


def test_the_index_stays_short(world, out):
    for number in range(45):
        write(world, f"The port is {number}.", project=f"p{number}")
    export(out)
    assert "5 more in topics/" in (out / "MEMORY.md").read_text()
    assert len(list((out / "topics").iterdir())) == 45


def test_a_refresh_removes_what_no_longer_holds_and_adds_what_is_new(world, out):
    skill = write(world, "Release on Mondays\n- Tag it", "procedure")
    export(out)
    world.client.post(f"/memories/{skill}/retire")
    write(world, "I live in Lisbon.")
    assert world.as_("worker", "night").refresh_exports()["removed"] == 1
    assert not (out / "skills").exists() and "onday" not in everything(out) and "Lisbon" in everything(out)


def test_an_erased_users_export_is_emptied_and_unregistered(world, out):
    write(world, "I live in Lisbon.")
    export(out)
    world.say("I live in Oslo.", tenant="other")
    assert cli("erase", "--user", "ana", "--tenant", "other", "--yes").status == 0
    assert "Lisbon" in everything(out)
    assert cli("erase", "--user", "ana", "--yes").status == 0
    assert list(out.iterdir()) == [] and json.loads(world.home.exports.read_text()) == []


def test_a_memory_that_is_forgotten_over_rest_leaves_the_export_at_once(world, out):
    id = write(world, "I live in Lisbon.")
    export(out)
    assert "Lisbon" in everything(out)
    world.as_("user", "ana").request("DELETE", f"/memories/{id}")
    assert "Lisbon" not in everything(out) and id not in everything(out)


def test_files_that_we_did_not_write_are_never_touched(world, out, tmp_path):
    write(world, "I live in Lisbon.")
    out.mkdir(), (tmp_path / "elsewhere").mkdir()
    (out / "MEMORY.md").write_text("mine")
    (out / "topics").symlink_to(tmp_path / "elsewhere")
    result = export(out, "--force")
    assert result.status == 1 and "MEMORY.md was left alone" in result.err
    assert (out / "preferences.md").exists() and list((tmp_path / "elsewhere").iterdir()) == []
    assert export(out, "--remove").status == 0
    assert (out / "MEMORY.md").read_text() == "mine" and not (out / "preferences.md").exists()


def test_an_edited_file_keeps_the_edit_and_loses_what_was_forgotten(world, out):
    gone = [write(world, text, "preference") for text in ("I like jazz.", "I prefer window seats.")]
    write(world, "I prefer tables to charts.", "preference")
    export(out)
    file = out / "preferences.md"
    file.write_text(file.read_text().replace("jazz", "cool jazz") + "My own note.\n")
    for id in gone:
        world.client.request("DELETE", f"/memories/{id}")
    assert "preferences.md was edited" in export(out).err
    assert "My own note." in file.read_text() and "tables" in file.read_text()
    assert not re.search("jazz|window", everything(out))
    export(out, "--force")
    assert "My own note." not in file.read_text()


def test_a_manifest_cannot_point_outside_the_folder(world, out, tmp_path):
    out.mkdir()
    (tmp_path / "precious.md").write_text("mine")
    (out / MANIFEST).write_text('{"../precious.md": []}')
    assert "damaged" in export(out, "--force").err
    assert (tmp_path / "precious.md").read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_an_error_and_is_not_registered(world, out):
    out.write_text("a file")
    result = export(out)
    assert result.status == 1 and "Cannot export" in result.err
    assert cli("exports", "--json").json == {"exports": []}


def test_a_key_exports_to_its_own_machine_and_registers_nothing(world, out, monkeypatch):
    write(world, "I live in Lisbon.")
    for kind in ("operator", "user", "agent"):
        with pytest.raises(Denied):
            world.as_(kind, "ana").post("/exports", {"folder": str(out), "selection": {"user": "ana"}})
    monkeypatch.setenv("SLOWWAVE_URL", world.server.url)
    monkeypatch.setenv("SLOWWAVE_KEY", world.key("user", "ana")["key"])
    assert cli("export", out, "--json").json["managed"] is False
    assert "Lisbon" in everything(out) and world.client.get("/exports") == {"exports": []}
    assert cli("export", out, "--user", "bo").status == 1


def test_an_edited_file_keeps_a_line_whose_date_changed_and_stays_ours_when_it_empties(tmp_path):
    def listing(day):
        return {"preferences.md": f"- [0123456789ab {day}] I like jazz.\n", "MEMORY.md": "Index\n"}

    sync(tmp_path, listing("2026-03-01"))
    file = tmp_path / "preferences.md"
    file.write_text(file.read_text() + "My own note.\n")
    sync(tmp_path, listing("2026-03-02"))
    assert "jazz" in file.read_text()
    sync(tmp_path, {"MEMORY.md": "Index\n"})
    assert file.read_text() == "My own note.\n"
    assert sync(tmp_path, listing("2026-03-03"), force=True).written == ["preferences.md"]
