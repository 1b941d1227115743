"""With no key, whatever feeds a model reads with an agent's rights."""

import asyncio

import pytest

from slowwave import Slowwave
from slowwave.errors import Denied, Invalid
from tests.harnesses.test_hooks import fire
from tests.world import cli

DIAGNOSIS, QUESTION = "I have diabetes.", "Do I have diabetes?"


@pytest.fixture
def told(world):
    """Makes a confidential memory that ana told an agent, and returns its id."""

    def tell(agent):
        id = world.say(DIAGNOSIS, agent=agent)["id"]
        assert world.memory(id)["sensitivity"] == "confidential"
        assert DIAGNOSIS in cli("recall", QUESTION, "--user", "ana").out
        return id

    return tell


def test_a_hook_gets_what_its_own_tool_was_told_and_no_other_tools_secrets(told, tmp_path):
    told("codex")
    assert fire("claude-code", "UserPromptSubmit", tmp_path, prompt=QUESTION) is None
    assert DIAGNOSIS in fire("codex", "UserPromptSubmit", tmp_path, prompt=QUESTION, session_id="s2")
    cli("grants", "add", "agent:claude-code", "user", "--user", "ana", "--sensitivity", "confidential")
    assert DIAGNOSIS in fire("claude-code", "UserPromptSubmit", tmp_path, prompt=QUESTION)


@pytest.mark.parametrize(
    ("heard_by", "reader", "gets"),
    [("clinic", "clinic", True), ("clinic", "coder", False), ("clinic", None, False), (None, None, False)],
)
def test_every_read_of_the_python_client_has_the_ceiling(told, heard_by, reader, gets):
    id, memory, where = told(heard_by), Slowwave(timeout=60), {"user": "ana", "agent": reader}
    recalled = memory.recall(QUESTION, history=True, **where)
    assert (DIAGNOSIS in recalled.model_dump_json(), recalled.withheld) == (gets, 0 if gets else 1)
    assert (memory.get(id, **where) is not None) is gets
    assert (DIAGNOSIS in str(memory.files(**where))) is gets


@pytest.mark.parametrize(("agent", "gets"), [("clinic", True), (None, False)])
def test_every_mcp_tool_has_the_ceiling(told, monkeypatch, agent, gets):
    from mcp import Client
    from mcp.server.mcpserver import MCPServer

    id, servers = told("clinic"), []
    monkeypatch.setattr(MCPServer, "run", lambda server, _: servers.append(server))
    cli("mcp", "--user", "ana", *(["--agent", agent] if agent else []))

    async def call_each():
        calls = {"recall": {"query": QUESTION}, "get_memory": {"id": id}, "why": {"id": id}}
        async with Client(servers[0]) as client:
            return [DIAGNOSIS in str(await client.call_tool(*call)) for call in calls.items()]

    assert asyncio.run(call_each()) == [gets] * 3


def test_a_key_cannot_pass_for_another_agent(world):
    with pytest.raises(Denied):
        world.as_("agent", "coder").post("/recall", {"user": "ana"}, as_agent="clinic")


@pytest.mark.parametrize("key", ["", " \n"])
def test_an_empty_key_is_an_error(world, monkeypatch, tmp_path, key):
    world.say("I prefer tables to charts.", kind="preference")
    with pytest.raises(Invalid, match="empty"):
        Slowwave(key=key)
    monkeypatch.setenv("SLOWWAVE_KEY", key)
    with pytest.raises(Invalid, match="empty"):
        Slowwave()
    outcome = cli("list")
    assert (outcome.status, outcome.out) == (1, "") and "empty" in outcome.err
    assert fire("codex", "UserPromptSubmit", tmp_path, prompt="Tables or charts?") is None
