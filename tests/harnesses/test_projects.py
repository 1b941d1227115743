"""A project keeps its memory when its remote or folder changes, and only then."""

import shutil
import subprocess

import pytest

from slowwave import Slowwave
from tests.harnesses.support import said, stored
from tests.traces.samples import claude, lines, user
from tests.world import chat, cli, texts

FACT, QUESTION = "The staging database is called orion.", "What is the staging database called?"
REMOTE = "https://git.example/acme/{}.git"


def git(folder, command):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *command.split()], check=True, capture_output=True)


@pytest.fixture
def shop(tmp_path):
    git(tmp_path, "init shop")
    git(tmp_path / "shop", "commit --allow-empty --no-gpg-sign -m a")
    return tmp_path / "shop"


def remember(folder, name="ana"):
    assert cli("remember", FACT, "--user", name, "--project", folder).status == 0


def recalls(folder, name="ana"):
    return FACT in cli("recall", QUESTION, "--user", name, "--project", folder).out


def test_memory_follows_a_move_a_new_remote_and_a_changed_one(world, shop, tmp_path):
    remember(shop)
    shop = shop.rename(tmp_path / "moved")
    assert recalls(shop)
    git(shop, f"remote add origin {REMOTE.format('shop')}")
    assert recalls(shop)
    git(shop, f"remote set-url origin {REMOTE.format('store')}")
    assert FACT in Slowwave(timeout=60).recall(QUESTION, user="ana", project=str(shop)).context
    assert [memory["scope"]["project"] for memory in world.memories()] == ["git.example/acme/store"]


def test_a_session_in_a_removed_worktree_belongs_to_its_repository(world, shop, tmp_path):
    git(shop, "worktree add ../tree")
    recalls(tree := tmp_path / "tree")
    git(shop, "worktree remove ../tree")
    (transcript := tmp_path / "s.jsonl").write_text(
        lines(claude((user("Hello."), {"cwd": str(tree / "src")})))
    )
    cli("ingest", transcript)
    assert stored(world)[0].project == str(shop)


def test_copies_forks_and_later_clones_of_a_template_stay_apart(world, shop, tmp_path):
    remember(shop)
    assert not recalls(shutil.copytree(shop, tmp_path / "copy"))
    git(shop, f"remote add origin {REMOTE.format('template')}")
    assert recalls(shop)

    def clone(name):
        git(tmp_path, f"clone shop {name}")
        git(tmp_path / name, f"remote set-url origin {REMOTE.format('template')}")
        return tmp_path / name

    fork = clone("fork")
    assert recalls(fork)
    git(fork, f"remote set-url origin {REMOTE.format('fork')}")
    assert not recalls(fork) and recalls(shop)
    git(shop, f"remote set-url origin {REMOTE.format('shop')}")
    assert recalls(shop) and not recalls(clone("later"))


def test_one_persons_changed_remote_moves_nobody_elses_memory(world, shop):
    git(shop, f"remote add origin {REMOTE.format('shop')}")
    for name in ("ana", "bo"):
        remember(shop, name)
    cli("remember", "Releases are on Tuesdays.", "--scope", "project", "--project", shop)
    git(shop, f"remote set-url origin {REMOTE.format('mine')}")
    assert recalls(shop)
    assert texts(world.memories(project="git.example/acme/shop")) == ["Releases are on Tuesdays.", FACT]


def test_an_alias_joins_what_is_stored_and_compares_the_two_sides(world):
    later = world.say("The staging database is called vega.", project="billing", at="2026-04-01")["id"]
    earlier = world.say(FACT, project="/old/api")["id"]
    world.configure('[projects]\n"/old" = "billing"')
    moved = world.memory(earlier)
    assert moved["scope"]["project"] == "billing" and [link["id"] for link in moved["links"]] == [later]
    assert {session.project for session in stored(world)} == {"billing"}


def test_an_alias_also_moves_a_session_that_has_not_been_read_yet(world):
    world.ingest(chat(FACT, project="api"))
    world.configure('[projects]\napi = "billing"')
    world.memories()
    assert [session.project for session in stored(world)] == ["billing"]


def test_nothing_is_stored_or_recalled_in_a_project_that_is_left_out(world, shop, down):
    git(shop, f"remote add origin {REMOTE.format('shop')}")
    cli("remember", FACT, "--user", "ana")
    world.configure(f'[projects]\n"{shop}" = false\nsecret = false')
    assert recalls("other") and not recalls(shop) and not recalls("secret")
    world.ingest(chat("One.", project="secret"), chat("Two.", project=str(shop / "src")), chat("Three."))
    cli("ingest", world.file(chat("Four.", project=str(shop))))
    assert not Slowwave(down, "key").report(chat("Five."), project=str(shop))
    assert said(world) == ["Three."] and not world.home.spool.exists()
    assert "leaves this project out" in cli("remember", FACT, "--project", shop).err
