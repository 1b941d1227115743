"""init, sources test and doctor, and the mapping of sources."""

import os
import re
import tomllib
from pathlib import Path

import pytest

from slowwave.errors import Unavailable
from slowwave.runtime.config import Config, load_config
from slowwave.text.embedding import LocalEmbedder
from slowwave.traces import files
from tests.scripted_model import KEY, WRONG_KEY
from tests.world import chat, cli, texts

MANUAL = Path(__file__).parents[2] / "docs" / "configuration.md"
SHARED = """
[[sources]]
name = "support"
path = "{path}"
tenant = {{ metadata = "org" }}
user = {{ metadata = "{user}" }}
idle_seconds = 0
"""


def logged(sentence, **metadata):
    return chat(sentence, user=None, metadata=metadata)


def settings_in(schema, definitions=None, prefix=""):
    """The dotted name of every setting."""
    definitions = definitions or schema["$defs"]
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    inner = [(prefix, each) for each in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")]))]
    inner += [(f"{prefix}.{name}".lstrip("."), each) for name, each in schema.get("properties", {}).items()]
    names = {name for path, each in inner for name in settings_in(each, definitions, path)} or {prefix}
    return {name.removesuffix(".metadata") for name in names if not name.endswith(".live")}


def has(value, path):
    if isinstance(value, list) and path:
        return any(has(item, path) for item in value)
    return not path or (path[0] in value and has(value[path[0]], path[1:]))


def test_init_writes_an_example_that_changes_nothing_and_never_overwrites(home):
    assert cli("init", "--json").json == {"path": str(home.config), "created": True}
    assert load_config(home.config) == Config()
    home.config.write_text("# mine")
    assert not cli("init", "--json").json["created"]
    assert home.config.read_text() == "# mine"


def test_every_setting_is_in_the_example_and_in_the_manual(home):
    cli("init")
    example = tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", home.config.read_text()))
    Config.model_validate(example)
    settings = settings_in(Config.model_json_schema())
    assert {"model.name", "sources.live.service", "policy.action", "projects"} <= settings
    assert {name for name in settings if not has(example, name.split("."))} == set()
    assert {name for name in settings if f"`{name}`" not in MANUAL.read_text()} == set()


@pytest.mark.parametrize("cron", ["0 25 * * *", "nightly", "0 2 * *", "0 0 2 * * *", "0 2 30 2 *", ""])
def test_a_mistyped_cron_is_an_error_that_names_it(home, cron):
    home.create()
    home.config.write_text(f'[schedule]\ncron = "{cron}"')
    outcome = cli("doctor")
    assert outcome.status == 1 and "schedule.cron" in outcome.out and repr(cron) in outcome.out


def test_forty_tenants_share_one_source_and_nothing_crosses(world):
    owned = [logged(f"I live in flat {number}.", org=f"org{number}", person="ana") for number in range(40)]
    path = world.file(*owned, logged("I live in Oslo.", person="ana"), logged("I live in Rome.", org="org1"))
    world.configure(SHARED.format(path=path, user="person"))

    [source] = cli("sources", "test", "--json").json["sources"]
    assert source["tenants"] == {f"org{number}": {"ana": 1} for number in range(40)}
    assert (source["sessions"], source["unowned"], source["metadata"]) == (42, 2, {"org": 41, "person": 41})
    assert not any(world.client.get("/status")["sessions"].values())

    assert cli("consolidate", "--json").json["sessions"]["unowned"] == 2
    for number in range(40):
        assert texts(world.memories(tenant=f"org{number}")) == [f"I live in flat {number}."]
    assert world.memories() == []


def test_a_mended_tenant_mapping_leaves_no_copy_in_the_default_tenant(world):
    path = world.file(logged("I live in Oslo.", org="acme", person="ana"))
    for key, counts in (("orgid", (0, 1)), ("org", (1, 0))):
        world.configure(SHARED.format(path=path, user="person").replace('"org"', f'"{key}"'))
        cli("ingest")
        sessions = world.client.get("/status")["sessions"]
        assert (sessions["waiting"], sessions["unowned"]) == counts


def test_sources_test_names_a_metadata_key_that_no_session_has(world):
    world.configure(SHARED.format(path=world.file(logged("Hello.", org="a", person="ana")), user="persn"))
    outcome = cli("sources", "test")
    assert (
        outcome.status == 1 and "'persn', which no session has" in outcome.out and "person (1)" in outcome.out
    )
    assert "It has: support" in cli("sources", "test", "other").err


def test_the_proposals_of_customers_stay_out_of_the_staffs_queue(world):
    path = world.file(logged("Always run the tests before you commit.", org="default", person="ana"))
    world.configure(SHARED.format(path=path, user="person") + "customers = true")
    cli("consolidate")
    assert (len(world.proposals()), len(world.proposals(customers=True))) == (0, 1)


def test_unchanged_files_are_not_opened_until_they_or_the_mapping_change(world, monkeypatch):
    paths = [world.file(logged("Hello.", org="a", person=name), name=f"logs/{name}.jsonl") for name in "xy"]
    world.configure(SHARED.format(path=paths[0].parent, user="person"))
    opened, read = [], files.read
    monkeypatch.setattr(files, "read", lambda file, aliases: opened.append(file.path) or read(file, aliases))

    def ingest():
        opened.clear()
        cli("ingest")
        return opened

    assert ingest() == paths
    assert ingest() == []
    os.utime(paths[1], (1, 1))
    assert ingest() == paths[1:]
    world.configure(SHARED.format(path=paths[0].parent, user="org"))
    assert ingest() == paths


def states(outcome):
    return {(finding["check"], finding["state"]) for finding in outcome.json["checks"]}


def test_doctor_passes_a_new_installation(world):
    outcome = cli("doctor", "--json")
    checks = ("configuration", "model", "embedder", "sources", "store", "schedule")
    assert outcome.status == 0 and states(outcome) == {(check, "ok") for check in checks}


def test_doctor_finds_each_fault_and_says_how_to_mend_it(world, model):
    model.fault = WRONG_KEY
    settings = f'[model]\nname = "{model.name}"\napi_base = "{model.url}"'
    world.configure(settings + SHARED.format(path="missing", user="person"))
    world.ingest(chat("Hello."))
    world.sql("UPDATE audit SET action = 'recall'")
    outcome = cli("doctor", "--json")
    faults = {("model", "failed"), ("sources", "failed"), ("store", "failed"), ("schedule", "warning")}
    assert outcome.status == 1 and faults <= states(outcome) and KEY not in outcome.out
    assert all(finding["mend"] for finding in outcome.json["checks"] if finding["state"] != "ok")


def test_doctor_needs_the_local_model_beside_a_hosted_embedder(world, model, monkeypatch):
    def offline(*_):
        raise Unavailable("Cannot download the embedding model")

    world.configure(f"[embedder]\nname = 'openai/scripted'\napi_base = '{model.url}'\n")
    assert ("embedder", "ok") in states(cli("doctor", "--json"))
    monkeypatch.setattr(LocalEmbedder, "embed_query", offline)
    outcome = cli("doctor", "--json")
    assert outcome.status == 1 and ("embedder", "failed") in states(outcome)


def test_doctor_on_a_worker_checks_its_key(world, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_URL", world.server.url)
    for kind, status in (("worker", 0), ("user", 1)):
        monkeypatch.setenv("SLOWWAVE_KEY", world.key(kind, "one")["key"])
        assert cli("doctor").status == status
