import subprocess
import sys

import pytest

from slowwave.traces.projects import resolve_project
from tests.traces.samples import sessions, user

REMOTE = "example.com/acme/shop"


def git(folder, *arguments):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def places(tmp_path):
    (tmp_path / "shop/src").mkdir(parents=True)
    git(tmp_path / "shop", "init")
    git(tmp_path / "shop", "commit", "--allow-empty", "-m", "Start")
    git(tmp_path / "shop", "worktree", "add", "../fix")
    return [str(tmp_path.resolve() / name) for name in ("shop", "shop/src", "fix", "fix/deleted")]


def test_worktrees_and_subfolders_are_one_project(places):
    assert {resolve_project(place, {}) for place in places} == {places[0]}
    git(places[0], "remote", "add", "fork", "git@example.com:ana/shop.git")
    git(places[0], "remote", "add", "origin", "git@example.com:acme/shop.git")
    assert {resolve_project(place, {}) for place in places} == {REMOTE}


def test_an_alias_of_the_folder_or_of_the_remote_wins(places):
    git(places[0], "remote", "add", "origin", "git@example.com:acme/shop.git")
    for key in (places[0] + "/", REMOTE, "https://example.com/acme/shop.git"):
        assert {resolve_project(place, {key: "store"}) for place in places} == {"store"}
    assert resolve_project(places[0], {places[0][:-1]: "store"}) == REMOTE


@pytest.mark.parametrize(
    "remote",
    [
        "git@example.com:acme/shop.git",
        "https://ana:p@ss/word@Example.com/Acme/shop/",
        "ssh://git@example.com:2222/acme/shop",
    ],
)
def test_a_remote_is_normalised_and_loses_its_credentials(remote):
    assert resolve_project("/no/such/folder", {}, remote) == resolve_project(remote, {}) == REMOTE


@pytest.mark.parametrize("name", ["billing", "src", "Team: Billing", "acme:shop", REMOTE, "/no/such/folder"])
def test_a_plain_name_or_a_path_outside_any_repository_stays(name):
    assert resolve_project(name, {}) == name


def test_a_sessions_project_is_resolved_as_it_is_read(save):
    [session] = sessions(
        save([{"project": "/srv/shop/api", "messages": [user("Hi.")]}]), {"/srv/shop": "store"}
    )
    assert session.project == "store"


def test_the_resolver_imports_only_the_standard_library():
    code = "import sys, slowwave.traces.projects; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
