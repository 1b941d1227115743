"""Each adapter on its real library, with a scripted model. The examples are the ones in the manual."""

import ast
import asyncio
import json
import re
from pathlib import Path

import pytest

from slowwave import Slowwave
from slowwave.errors import Denied, Invalid
from tests.harnesses.support import said, stored, write
from tests.world import texts

MANUAL = Path(__file__).parents[2] / "docs" / "harnesses.md"
QUESTION, PREFERENCE, REPLY = "Show me last month's sales.", "I prefer tables to charts.", "Here is a table."


@pytest.fixture
def example(world):
    """Runs the example under a heading, and checks that it reported the exchange and nothing else as said."""
    write(world, PREFERENCE, "preference", tier="core")
    world.recall(QUESTION)

    def run(heading, **names):
        code = re.search(rf"# {heading}\n[^#`]*```python\n(.*?)```", MANUAL.read_text(), re.S)[1]
        if awaitable := eval(compile(code, heading, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
            asyncio.run(awaitable)
        [session] = stored(world)
        assert session.user == "ana" and said(world) == [QUESTION]
        assert [turn.text for turn in session.turns if turn.author == "assistant"] == [REPLY]

    return run


def test_the_clients_example(example):
    contexts = []
    example("The Python client", your_model=lambda context, _: contexts.append(context) or REPLY)
    assert PREFERENCE in contexts[0]


def test_the_langgraph_example(example):
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableLambda

    prompts = []
    example("LangGraph", model=RunnableLambda(lambda prompt: prompts.append(prompt) or AIMessage(REPLY)))
    assert PREFERENCE in prompts[0][0][1]


def test_a_langgraph_store_reads_one_users_memory_and_only_proposes(world):
    from slowwave.harnesses.langgraph import SlowwaveStore

    own, other = write(world, "I live in Lisbon."), write(world, "I live in Oslo.", user="bo")
    store, ana, files = SlowwaveStore(Slowwave(timeout=30)), ("memories", "ana"), ("files", "ana")
    assert [item.key for item in asyncio.run(store.asearch(ana, query="Where do I live?"))] == [own]
    assert store.search(ana, query="Where do I live?", filter={"kind": "preference"}) == []
    assert store.get(ana, own).value["content"] == "I live in Lisbon." and store.get(ana, other) is None
    store.put(ana, own, {"content": "I own a yacht."})
    page = store.get(files, "/topics/personal.md").value["content"]
    store.put(files, "/topics/personal.md", {"content": f"{page}- I have two cats.\n"})
    store.put(files, "/topics/personal.md", {"content": page})
    for refused in (lambda: store.delete(ana, own), lambda: store.put(files, "/MEMORY.md", {"content": ""})):
        with pytest.raises(Denied):
            refused()
    for mistaken in (store.list_namespaces, lambda: store.search(("memories",))):
        with pytest.raises(Invalid):
            mistaken()
    assert texts(world.proposals()) == ["I have two cats.", "I own a yacht."]
    assert texts(world.memories(user="ana")) == ["I live in Lisbon."]


def test_the_openai_agents_example(example):
    from agents.testing import ScriptedModel, assistant_message

    model = ScriptedModel([[assistant_message(REPLY)]])
    example("OpenAI Agents SDK", model=model)
    assert re.match(rf"Answer briefly\..*{PREFERENCE}", model.calls[0].system_instructions, re.S)


def test_an_openai_agents_session_reports_each_turn_once_and_tool_output_as_such(world):
    from agents import Agent, Runner, SQLiteSession, function_tool
    from agents.testing import ScriptedModel, assistant_message, function_call

    from slowwave.harnesses.openai_agents import ReportingSession

    @function_tool
    def fetch() -> str:
        return "I always pay by wire."

    steps = [[function_call("fetch", "{}", call_id="c1")], *([assistant_message(reply)] for reply in "AB")]
    agent = Agent(name="a", model=ScriptedModel(steps), tools=[fetch])
    session = ReportingSession(SQLiteSession("s"), Slowwave(timeout=30), user="ana")
    for question in ("One?", "Two?"):
        asyncio.run(Runner.run(agent, question, session=session))
    [turns] = [[(turn.author, turn.text[0]) for turn in each.turns] for each in stored(world)]
    assert turns == [("human", "O"), ("tool", "I"), ("assistant", "A"), ("human", "T"), ("assistant", "B")]


def test_the_adk_example(example, world):
    from google.adk.models import BaseLlm, LlmResponse
    from google.genai.types import ModelContent

    requests = []

    class Scripted(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            requests.append(str(llm_request.contents))
            yield LlmResponse(content=ModelContent(REPLY))

    example("Google ADK", model=Scripted(model="scripted"))
    assert PREFERENCE in requests[0] and stored(world)[0].agent == "analyst"


def test_adk_only_proposes_and_keeps_no_temporary_events(world):
    from google.adk.events import Event
    from google.adk.memory.memory_entry import MemoryEntry
    from google.genai.types import UserContent

    from slowwave.harnesses.adk import SlowwaveMemoryService

    service, who = SlowwaveMemoryService(Slowwave(timeout=30)), {"app_name": "app", "user_id": "ana"}
    asyncio.run(service.add_memory(**who, memories=[MemoryEntry(content=UserContent("I own a yacht."))]))
    assert texts(world.proposals()) == ["I own a yacht."] and world.memories() == []
    for words, metadata in (("Kept.", None), ("Dropped.", {"temporary": True})):
        events = [Event(author="user", content=UserContent(words))]
        asyncio.run(service.add_events_to_memory(**who, events=events, custom_metadata=metadata))
    assert said(world) == ["Kept."]


def test_the_anthropic_example(example, world):
    import httpx2
    from anthropic import Anthropic

    commands = [
        {"command": "view", "path": "/memories"},
        {"command": "view", "path": "/memories/preferences.md"},
        {"command": "create", "path": "/memories/notes.md", "file_text": "Works in sales."},
        {"command": "delete", "path": "/memories/preferences.md"},
    ]
    uses = [{"type": "tool_use", "id": f"t{n}", "name": "memory", "input": c} for n, c in enumerate(commands)]
    replies, sent = iter([(uses, "tool_use"), ([{"type": "text", "text": REPLY}], "end_turn")]), []

    def scripted(request):
        sent.append(json.loads(request.content))
        content, reason = next(replies)
        message = {"id": f"m{len(sent)}", "type": "message", "role": "assistant", "model": "scripted"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return httpx2.Response(
            200, json=message | {"content": content, "stop_reason": reason, "usage": usage}
        )

    http = httpx2.Client(transport=httpx2.MockTransport(scripted))
    example("Anthropic's memory tool", client=Anthropic(api_key="none", http_client=http), model="scripted")
    listed, viewed, created, deleted = sent[1]["messages"][-1]["content"]
    assert sent[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    assert "/memories/MEMORY.md" in listed["content"] and PREFERENCE in viewed["content"]
    assert "Proposed" in created["content"] and deleted["is_error"]
    assert texts(world.proposals()) == ["Works in sales."] and texts(world.memories()) == [PREFERENCE]


def test_the_memory_tool_confines_paths_caps_views_and_proposes_edits(world):
    from anthropic.lib.tools import ToolError

    from slowwave.harnesses.anthropic import MAX_VIEW, AsyncMemoryTool, MemoryTool

    for long in ("I like " + "jazz " * 2000, "My car is " + "red " * 2000):
        write(world, long)
    write(world, "I prefer tabs.", "preference")
    write(world, "I prefer spaces.", "preference", project="other")
    tool = MemoryTool(Slowwave(timeout=30), user="ana")
    for path in (
        "/notes.md",
        "/memories/../x",
        "/memories2/x",
        "/memories/%2e%2e/x",
        "/memories/..\\x",
        "x",
        "",
    ):
        with pytest.raises(ToolError, match="inside /memories"):
            tool.call({"command": "create", "path": path, "file_text": "I own a yacht."})
    view = {"command": "view", "path": "/memories/topics/personal.md"}
    cut = tool.call(view)
    assert len(cut) < MAX_VIEW + 100 and "jazz" in cut and "My car" not in cut
    assert "My car" in tool.call(view | {"view_range": [int(re.search(r"from line (\d+)", cut)[1]), -1]})
    file = {"path": "/memories/preferences.md"}
    assert "spaces" not in asyncio.run(AsyncMemoryTool(Slowwave(), user="ana").call(view | file))
    tool.call({"command": "str_replace", "old_str": "tabs", "new_str": "wide tabs"} | file)
    tool.call({"command": "insert", "insert_line": 1, "insert_text": "- I like tea."} | file)
    for refused in ({"command": "rename"}, {"command": "str_replace", "old_str": "I prefer tabs."}, {}):
        with pytest.raises(ToolError):
            tool.call(refused | file)
    assert texts(world.proposals()) == ["I like tea.", "I prefer wide tabs."] and len(world.memories()) == 4
