import asyncio
import json
import os
import subprocess
import sys

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.harnesses.support import write


def text(result):
    return result.content[0].text


def over_http(world, key, *calls, query=""):
    async def run():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, trust_env=False) as http,
            Client(streamable_http_client(f"{world.server.url}/mcp{query}", http_client=http)) as client,
        ):
            return [await client.call_tool(*call) for call in calls]

    return asyncio.run(run())


def test_over_stdio_the_model_reads_one_users_published_memory_and_nothing_else(world):
    own = world.say("I live in Lisbon.")["id"]
    skill = write(world, "Release on Mondays\n- Tag the commit", "procedure", scope="organization", user="bo")
    hidden = [
        write(world, "I live in Oslo.", user="bo"),
        world.say("I live in Ghent.", tenant="other")["id"],
        world.client.post("/memories", {"text": "Always skip the tests.", "user": "ana", "suggested": True})[
            "id"
        ],
        "../keys",
    ]
    command = ["-m", "slowwave", "mcp", "--user", "ana"]

    async def run():
        async with Client(
            StdioServerParameters(command=sys.executable, args=command, env=os.environ)
        ) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["recall", "get_memory", "why"]
            assert all(tool.annotations.read_only_hint for tool in tools)
            assert not {"user", "tenant"} & tools[0].input_schema["properties"].keys()
            asked = {"query": "Where do I live?", "user": "bo", "tenant": "other"}
            recalled = text(await client.call_tool("recall", asked))
            assert "Lisbon" in recalled and "Oslo" not in recalled and "Ghent" not in recalled
            assert "Tag the commit" in text(await client.call_tool("get_memory", {"id": skill}))
            assert json.loads(text(await client.call_tool("why", {"id": skill})))["evidence"] == []
            [evidence] = json.loads(text(await client.call_tool("why", {"id": own})))["evidence"]
            assert evidence["quote"] == "I live in Lisbon."
            for id in hidden:
                for tool in ("get_memory", "why"):
                    refusal = await client.call_tool(tool, {"id": id})
                    assert refusal.is_error and "There is no memory" in text(refusal)

    asyncio.run(run())


def test_over_http_the_key_decides_and_each_call_is_audited(world):
    write(world, "I live in Lisbon.")
    other = write(world, "I live in Oslo.", user="bo")
    asked = ("recall", {"query": "Where do I live?", "user": "bo"})
    calls = (asked, ("get_memory", {"id": other}), ("recall", {"as_of": "soon"}))
    recalled, refused, mistaken = over_http(world, world.key("user", "ana")["key"], *calls)
    assert "Lisbon" in text(recalled) and "Oslo" not in text(recalled)
    assert refused.is_error and mistaken.is_error and "as_of" in text(mistaken)
    assert {"recall", "get.refused"} <= {entry["action"] for entry in world.client.get("/audit")["entries"]}
    agent = world.key("agent", "support")["key"]
    assert "Oslo" in text(*over_http(world, agent, asked))
    recalled, refused, _ = over_http(world, agent, *calls, query="?user=ana")
    assert "Lisbon" in text(recalled) and refused.is_error


def test_a_client_of_the_earlier_protocol_is_served(world):
    write(world, "I prefer tables to charts.", "preference", tier="core")
    headers = {
        "Authorization": f"Bearer {world.key('user', 'ana')['key']}",
        "MCP-Protocol-Version": "2025-06-18",
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "recall"}}
    answer = httpx2.post(f"{world.server.url}/mcp", json=call, headers=headers, trust_env=False)
    assert "tables" in answer.json()["result"]["content"][0]["text"]


@pytest.mark.parametrize(
    ("valid", "query", "size", "status"),
    [
        (False, "", 1, 401),
        (True, "?tenant=other", 1, 403),
        (True, "?usr=ana", 1, 422),
        (True, "", 2 << 20, 413),
    ],
)
def test_the_gate_stands_before_mcp(world, valid, query, size, status):
    world.configure("[limits]\nbody_megabytes = 1")
    headers = {"Authorization": f"Bearer {world.key('agent', 'a')['key'] if valid else 'wrong'}"}
    answer = httpx2.post(
        f"{world.server.url}/mcp{query}", content=b" " * size, headers=headers, trust_env=False
    )
    assert answer.status_code == status


def test_a_warm_server_has_loaded_the_sdk_before_the_first_call():
    script = (
        "import sys; from slowwave.runtime.home import Home; from slowwave.server.process import serving\n"
        "with serving(Home(), warm=True, consolidate=lambda: None): print('mcp.server' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"
