"""Each tool call is one turn, with its name, its arguments and whether it failed."""

import json

import pytest

from slowwave.traces.formats.chat import read_session
from slowwave.traces.tools import arguments_line, reports_failure
from tests.traces.samples import (
    AT,
    TYPED,
    assistant,
    chat_call,
    claude,
    codex,
    event,
    lines,
    node,
    observation,
    otlp,
    prompt,
    run,
    sessions,
    span,
    tool_result,
    user,
)

MAKE = {"command": "make test"}
USE = {"type": "tool_use", "id": "c1", "name": "sh", "input": MAKE}
TOOL_SPAN = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "sh",
    "gen_ai.tool.call.arguments": json.dumps(MAKE),
}


def calling(*calls):
    listed = [
        {"id": id, "function": {"name": name, "arguments": json.dumps(args)}} for id, name, args in calls
    ]
    return assistant(None, tool_calls=listed)


def answer(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def calls(session):
    return [(turn.name, turn.arguments, turn.failed) for turn in session.turns if turn.author == "tool"]


@pytest.fixture
def read(tmp_path):
    def read(records):
        (tmp_path / "trace").write_text(lines(records))
        return sessions(tmp_path / "trace")[0]

    return read


FAILING = {
    "openai": [{"messages": [user(TYPED), calling(("c1", "sh", MAKE)), answer("c1", "Error: no rule")]}],
    "claude-code": claude(user(TYPED), assistant([USE]), tool_result("no rule", is_error=True)),
    "codex": codex(
        *prompt(TYPED),
        {"type": "function_call", "call_id": "c1", "name": "sh", "arguments": json.dumps(MAKE)},
        {"type": "exec_command_end", "call_id": "c1", "exit_code": 2},
        {"type": "function_call_output", "call_id": "c1", "output": "no rule"},
    ),
    "codex, refused": codex(
        *prompt(TYPED),
        {"type": "function_call", "call_id": "c1", "name": "sh", "arguments": json.dumps(MAKE)},
        {"type": "function_call_output", "call_id": "c1", "output": "exec command rejected by user"},
    ),
    "otel": otlp(
        span("a", "", 0, chat_call(user(TYPED))), span("b", "a", 1, TOOL_SPAN) | {"status": {"code": 2}}
    ),
    "otel, result in the next request": otlp(
        span("a", "", 0, chat_call(user(TYPED))),
        span("b", "a", 1, TOOL_SPAN | {"gen_ai.tool.call.id": "c1", "error.type": "Timeout"}),
        span("c", "a", 2, chat_call(user(TYPED), calling(("c1", "sh", MAKE)), answer("c1", "no rule"))),
    ),
    "langfuse": [
        observation("a", None, "SPAN", {"question": TYPED}, endTime=AT),
        observation("b", "a", "TOOL", MAKE, name="sh", level="ERROR"),
    ],
    "langsmith": [
        run("a", None, "chain", {"messages": [["user", TYPED]]}, end_time=AT),
        run("b", "a", "tool", {"input": str(MAKE)}, name="sh", error="ValueError()"),
    ],
    "adk": [
        {
            "id": "s1",
            "app_name": "shop",
            "events": [
                event("e1", "shop", {"function_call": {"name": "sh", "args": MAKE}}, role="model"),
                event("e2", "shop", {"function_response": {"name": "sh", "response": {"error": "no rule"}}}),
            ],
        }
    ],
    "chatgpt": [
        {
            "id": "s1",
            "current_node": "b",
            "mapping": {
                "a": node(None, "assistant", "make test", recipient="sh"),
                "b": node(
                    "a", "tool", "", metadata={"aggregate_result": {"status": "failed_with_exception"}}
                ),
            },
        }
    ],
    "claude.ai": [
        {
            "uuid": "s1",
            "chat_messages": [
                {"sender": "assistant", "content": [USE, {"type": "tool_result", "is_error": True}]}
            ],
        }
    ],
}


@pytest.mark.parametrize("records", FAILING.values(), ids=FAILING)
def test_a_failed_call_keeps_its_name_and_arguments(read, records):
    assert calls(read(records)) == [("sh", "make test", True)]


def test_output_that_opens_with_an_error_is_no_failure_where_the_format_marks_failures(read):
    records = claude(user(TYPED), assistant([USE]), tool_result("Error: a line of the log"))
    assert calls(read(records)) == [("sh", "make test", False)]


def test_results_find_their_calls_by_id_or_else_by_order():
    both = calling(("c1", "a", {"n": 1}), ("c2", "b", {"n": 2}))
    by_id = read_session([user(TYPED), both, answer("c2", "Error"), answer("c1", "ok")])
    by_order = read_session([user(TYPED), both, answer(None, "ok"), answer(None, "Error")])
    assert calls(by_id)[::-1] == calls(by_order) == [("a", "n=1", False), ("b", "n=2", True)]


def test_a_call_with_no_result_is_kept_once_the_conversation_has_moved_on():
    asked = [user(TYPED), calling(("c1", "sh", MAKE))]
    assert calls(read_session(asked)) == []
    assert calls(read_session([*asked, assistant("Done.")])) == [("sh", "make test", False)]
    assert calls(read_session([*asked, user("Stop."), assistant("Stopped.")])) == [("sh", "make test", True)]


@pytest.mark.parametrize("between", [[], [assistant("Running.")], [user("Hurry."), assistant("Waiting.")]])
def test_a_trace_read_at_every_length_gives_the_call_once_with_its_failure(read, between):
    records = claude(user(TYPED), assistant([USE]), *between, tool_result("no rule", is_error=True))
    stored = {}
    for length in range(1, len(records) + 1):
        stored = {turn.id: turn for turn in read(records[:length]).turns} | stored
    assert [turn.failed for turn in stored.values() if turn.arguments] == [True]


def test_a_chat_with_no_id_keeps_the_id_that_format_1_gave_it():
    both = calling(("c1", "a", MAKE), ("c2", "b", MAKE), ("c3", "c", MAKE))
    session = read_session([user(TYPED), both, answer(None, "Error"), answer("c2", "ok"), assistant("Done.")])
    assert session.id == "d58f0d926566b155daca5e41449fb503"
    assert [turn.id for turn in session.turns] == ["0", "1#call-2", "2", "3", "4"]


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ({"command": "ls\n  -l", "description": "List"}, "ls -l"),
        ({"command": ["bash", "-lc", "git status"]}, "git status"),
        ({"file_path": "a.py", "old_string": "x", "new_string": "y"}, "file_path=a.py"),
        ("*** Begin Patch\n*** Update File: a.py\n+x\n*** End Patch", "Update File: a.py"),
        ('{"city": "New York", "days": [1, 2], "note": null}', 'city="New York" days=[1,2]'),
        ({"user": "ana", "password": "two words"}, 'user=ana password="[REDACTED:password]"'),
        ({}, None),
    ],
)
def test_arguments_are_the_telling_values(arguments, line):
    assert arguments_line(arguments) == line


def test_no_cut_leaves_part_of_a_secret():
    for padding in range(240, 300):
        line = arguments_line({"command": f"echo {'x' * padding} https://ana:Plum7tree@example.com/a"})
        assert len(line) <= 300 and ":P" not in line and line.count("[") == line.count("]")


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:", True),
        ('{"output": "Error: in the log", "metadata": {"exit_code": 0}}', False),
        ({"exit_code": "2"}, True),
        ({"exit_code": 2.0}, True),
        ("<returncode>2</returncode>", True),
        ('{"error": null, "rows": 3}', False),
        ("error.log\nmain.py", False),
        ("KeyError: 'id'", True),
    ],
)
def test_a_result_tells_of_its_failure(result, failed):
    assert reports_failure(result) is failed
