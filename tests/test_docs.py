"""The manual stays true. Its Python examples are run by tests/harnesses/test_adapters.py."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from docs import generate
from slowwave.cli.commands import app
from slowwave.runtime.config import Config
from tests.world import cli

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(block):
    for line in re.findall(r"^(?:\$ |\w+=\$\(|(?:\w+=\S+ )*)slowwave (.*)", block.replace("\\\n", " "), re.M):
        yield shlex.split(re.split(r" [|>&]|\)$", line)[0], comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_settings_load_and_links_lead_somewhere(page):
    for words in (words for block in blocks(page, "sh", "console") for words in commands(block)):
        app.parse_args(words, exit_on_error=False)
    for block in blocks(page, "toml"):
        settings = tomllib.loads(block)
        if not {"mcp_servers", "project"} & settings.keys():  # Those are other programs' files.
            named = {rule["source"] for rule in settings.get("policy", []) if "source" in rule}
            Config.model_validate({"sources": [{"name": name, "path": "."} for name in named]} | settings)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        assert not anchor or re.search(
            rf"^#+ {anchor.replace('-', '.{1,2}')}$", linked.read_text("utf-8"), re.I | re.M
        )


def test_the_readme_gets_a_user_to_a_recalled_rule(world, tmp_path):
    _, first, second = blocks(ROOT / "README.md", "sh")
    (trace := tmp_path / "chat.json").write_text(re.search(r"^{.*}$", first, re.M)[0])
    (consolidate, _, *options), listing = commands(first)
    assert cli(consolidate, trace, *options).status == 0
    id = cli(*listing).out.split()[0]
    approve, recall = commands(second.replace("ID", id))
    assert "linter" not in cli(*recall).out
    assert cli(*approve).status == 0
    [shown] = [block for block in blocks(ROOT / "README.md", "text") if "linter" in block]
    assert cli(*recall).out == re.sub(r"\b[0-9a-f]{12}\b", id, shown)


def test_the_reference_is_what_the_code_gives():
    assert generate.PATH.read_text("utf-8") == generate.render(), "Run python docs/generate.py"
