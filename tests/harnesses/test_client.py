import asyncio
import re
import socket
import subprocess
import sys

import pytest

from slowwave import Slowwave
from slowwave.errors import Invalid, Unauthenticated
from slowwave.server.process import serving
from tests.harnesses.support import said, stored, write
from tests.world import World, chat, cli, texts

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3


def spooled(folder):
    return [path for path in folder.rglob("*") if path.suffix in (".json", ".refused")]


def test_a_billing_agent_recalls_what_a_support_agent_heard_unless_memory_is_off(world):
    support, billing = (world.key("agent", name)["key"] for name in ("support", "billing"))
    messages = [{"role": "user", "content": "We are on the Growth plan. Our renewal date is 14 March 2028."}]
    assert Slowwave(world.server.url, support).report(messages, user="ana")
    world.consolidate()
    question = "Which plan is this customer on, and when is the renewal?"
    recalled = asyncio.run(Slowwave(world.server.url, billing).arecall(question, user="ana"))
    assert "Growth" in recalled.context and "14 March" in str(recalled)
    assert recalled.memories[0].evidence[0].agent == "support"
    assert Slowwave(world.server.url, billing).recall(question, user="bo").context == ""
    off = Slowwave(world.server.url, billing, enabled=False)
    assert off.recall(question, user="ana").context == ""
    assert not off.report(chat("I live in Oslo.")) and len(stored(world)) == 1


def test_with_the_server_down_the_turn_goes_on_and_the_session_is_delivered_later_once(
    home, tmp_path, caplog
):
    memory = Slowwave(start=False)
    assert memory.recall("tables", user="ana").context == ""
    assert "without memory" in caplog.text and memory.get("abc") is None and memory.files(user="ana") == {}
    session = chat("I prefer tables to charts.")
    assert not memory.report(session) and not asyncio.run(memory.areport(session))
    assert memory.flush() == 1
    with serving(home, consolidate=lambda: None) as server:
        world = World(server, tmp_path)
        with Slowwave(start=False) as restarted:
            restarted.recall(user="ana")
        assert spooled(home.spool) == []
        assert memory.report(session)
        assert said(world) == ["I prefer tables to charts."]


def test_a_server_that_never_answers_counts_as_down(home):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        memory = Slowwave(f"http://127.0.0.1:{silent.getsockname()[1]}", "key", timeout=0.1)
        assert "in time" in memory.recall("tables", user="ana").note
        assert not memory.report(chat("I live in Oslo.")) and len(spooled(home.spool)) == 1


def test_the_spool_is_private_and_holds_no_secret_and_no_temporary_session(home, down):
    memory = Slowwave(down, "key")
    memory.report(chat("I live in Oslo.", temporary=True))
    memory.report(chat("I live in Oslo.", metadata={"do_not_remember": True}))
    memory.report(chat(f"My token is {SECRET}", ("tool", SECRET), metadata={"token": SECRET}))
    [path] = spooled(home.spool)
    assert "My token is" in path.read_text() and SECRET not in path.read_text()
    assert [each.stat().st_mode & 0o777 for each in (path, path.parent, home.path)] == [0o600, 0o700, 0o700]


def test_a_refused_or_damaged_session_does_not_block_the_spool(world, down, tmp_path):
    world.configure("[limits]\nbody_megabytes = 1")
    spool = tmp_path / "spool"
    offline = Slowwave(down, "key", spool=spool)
    offline.report(chat("I am somebody else.", user="bo"))
    offline.report(chat("word " * 300_000))
    (spool / "damaged.json").write_text("{")
    offline.report(chat("I live in Oslo."))
    assert Slowwave(world.server.url, "wrong", spool=spool).flush() == 4
    assert Slowwave(world.server.url, world.key("user", "ana")["key"], spool=spool).flush() == 0
    assert said(world) == ["I live in Oslo."] and len(list(spool.glob("*.refused"))) == 3


def test_one_keys_spool_is_never_delivered_under_another(down):
    Slowwave(down, "acme's").report(chat("I live in Oslo."))
    assert (Slowwave(down, "acme's").flush(), Slowwave(down, "globex's").flush()) == (1, 0)


def test_erasing_a_person_clears_their_sessions_from_the_local_spool(world, home, down):
    write(world, "I live in Lisbon.")
    for user in ("ana", "bo"):
        Slowwave(down, "key").report(chat(f"I am {user}.", user=user))
    assert cli("erase", "--user", "ana", "--yes").status == 0
    assert ["I am bo." in path.read_text() for path in spooled(home.spool)] == [True]


def test_mistakes_raise_and_are_not_taken_for_an_outage(world, home):
    with pytest.raises(Unauthenticated):
        Slowwave(world.server.url, "wrong").recall(user="ana")
    with pytest.raises(Invalid, match="usr"):
        Slowwave().report(chat("Hello."), usr="ana")
    with pytest.raises(Invalid):
        Slowwave().report("Hello.", user="ana")
    assert spooled(home.spool) == []


def test_a_suggestion_is_never_published_even_by_the_operator(world):
    assert Slowwave().suggest("I live in Oslo.", user="ana").outcome == "queued"
    assert world.memories() == [] and texts(world.proposals()) == ["I live in Oslo."]


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("slowwave.cli, slowwave.harnesses.hooks", "pydantic cyclopts"), ("slowwave.server.process", "mcp")],
)
def test_start_up_leaves_heavy_libraries_out(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "slowwave.client" in loaded.split() and not set(heavy.split()) & set(loaded.split())


@pytest.mark.parametrize(
    ("whom", "left"),
    [
        (["--user", "ana"], ["acme bo", "default ana", "zeta ana"]),
        (["--user", "bo"], ["acme ana", "acme ana by her key", "default ana", "zeta ana"]),
        (["--whole-tenant"], ["default ana", "zeta ana"]),
    ],
)
def test_erasing_clears_the_spool_when_the_key_supplied_the_tenant_or_user(world, home, down, whom, left):
    for tenant, user in (("acme", "ana"), ("acme", "bo"), ("zeta", "ana"), ("default", "ana")):
        Slowwave(down, world.key("agent", "bot", tenant)["key"]).report(chat(f"{tenant} {user}", user=user))
    Slowwave(down, world.key("user", "ana", "acme")["key"]).report(chat("acme ana by her key", user=None))
    for path in spooled(home.spool):  # What a crash in the middle of a write leaves.
        path.with_name(f".{path.name}.0.new").write_bytes(path.read_bytes()[:-20])
    assert cli("erase", "--tenant", "acme", *whom, "--dry-run").status == 0 and len(spooled(home.spool)) == 5
    receipt = cli("erase", "--tenant", "acme", *whom, "--yes", "--json").json
    files = [path.read_text() for path in home.spool.rglob("*") if path.is_file()]
    assert sorted(re.search('"text":"(.*?)"', text)[1] for text in files) == sorted(left * 2)
    assert receipt["removed"]["spooled"] == 10 - len(files)
