"""Cursor, SpecStory, Gemini CLI, Copilot CLI, OpenCode, Cline, pi, OpenClaw, Open WebUI and ADK's database."""

import asyncio
import gzip
import json
import sqlite3
from contextlib import closing

import pytest
import zstandard
from hypothesis import given

from slowwave.errors import Invalid
from slowwave.traces.formats import registry
from tests.traces.samples import (
    AT,
    DOCUMENTS,
    PLANTED,
    TEXT,
    TYPED,
    assistant,
    everything,
    lines,
    said,
    sessions,
    text,
    user,
)
from tests.traces.test_damage import EDITS, edited
from tests.traces.test_tool_calls import MAKE, USE, calls

FAILED = [("sh", "make test", True)]


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else lines(content))
    return path


def database(path, **tables):
    with closing(sqlite3.connect(path)) as connection, connection:
        for name, rows in tables.items():
            connection.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            values = [[json.dumps(v) if isinstance(v, dict) else v for v in row.values()] for row in rows]
            connection.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(rows[0]))})", values)
    return path


def opencode_database(path):
    tool = {
        "type": "tool",
        "tool": "sh",
        "state": {"status": "completed", "input": MAKE, "metadata": {"exit": 2}},
    }
    parts = [("m1", text(TYPED)), ("m1", text(PLANTED, synthetic=True)), ("m2", tool), ("m3", text(PLANTED))]
    messages = [("m1", "s1", "user"), ("m2", "s1", "assistant"), ("m3", "s2", "user")]
    inline = {"content": [{"type": "tool", "name": "sh", "state": {"status": "error", "input": MAKE}}]}
    return database(
        path,
        session=[
            {"id": id, "parent_id": parent, "directory": "/srv/shop"}
            for id, parent in [("s1", None), ("s2", "s1")]
        ],
        message=[
            {"id": id, "session_id": s, "time_created": 0, "data": {"role": role}} for id, s, role in messages
        ],
        part=[{"id": n, "message_id": id, "data": data} for n, (id, data) in enumerate(parts)],
        session_v2=[{"id": "s3", "parent_id": None, "directory": "/srv/shop"}],
        session_message=[
            {"id": n, "session_id": "s3", "seq": n, "type": kind, "data": data}
            for n, (kind, data) in enumerate(
                [("user", {"text": TYPED}), ("synthetic", {"text": PLANTED}), ("assistant", inline)]
            )
        ],
    )


def openclaw_database(path):
    windows = [("s1", None), ("s2", "s1")]
    events = [
        {
            "session_id": id,
            "seq": n,
            "event_json": None,
            "event_zstd": zstandard.compress(json.dumps(entry).encode()),
        }
        for id, spawned in windows
        for n, entry in enumerate(
            [TEXT["pi"][0] | {"id": id}, {"id": "a", "message": user(PLANTED if spawned else TYPED)}]
        )
    ]
    about = {"hook_external_content_source": None, "chat_type": None}
    return database(
        path,
        transcript_events=events,
        session_windows=[{"session_id": id, "spawned_by": by, **about} for id, by in windows],
    )


@pytest.mark.parametrize("format", DOCUMENTS)
def test_documents_are_read_however_they_were_saved(load, format):
    document = DOCUMENTS[format]
    [session] = load(document)
    assert (session.format, said(session), len(session.turns)) == (format, [TYPED], 2)
    for saved in (
        "\ufeff" + document,
        document.encode("utf-16"),
        document.replace("\n", " \r\n"),
        document.replace("\n", "\r"),
        gzip.compress(document.encode()),
    ):
        assert load(saved) == [session]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    databases = opencode_database(folder / "a"), openclaw_database(folder / "b")
    return folder, [
        *(document.encode() for document in DOCUMENTS.values()),
        *(path.read_bytes() for path in databases),
    ]


@pytest.mark.parametrize("which", range(4))
@given(edits=EDITS)
def test_damaged_documents_and_databases_end_in_sessions_or_problems(sound, which, edits):
    folder, contents = sound
    (folder / "damaged").write_bytes(edited(contents[which], edits))
    assert all(item.model_dump_json() for item in everything(folder / "damaged"))


def test_cursor_takes_session_project_and_time_from_the_path_and_the_prompt(tmp_path):
    (tmp_path / "my-shop").mkdir()
    folder = tmp_path / str(tmp_path / "my-shop").strip("/").replace("/", "-") / "agent-transcripts/s1"
    asked = "<timestamp>Sunday, Mar 1, 2026, 6:00 AM (UTC-4)</timestamp>\n"
    asked += f"<attached_files>{PLANTED}</attached_files>\n<user_query>{TYPED}</user_query>"
    records = [
        {"role": "user", "message": {"content": [text(asked)]}},
        {"role": "assistant", "message": {"content": [USE]}},
    ]
    written(folder / "s1.jsonl", records), written(folder / "subagents/s2.jsonl", records)
    main, child = sessions(folder)
    assert (main.id, main.project, main.ended_at.hour) == ("s1", str(tmp_path / "my-shop"), 10)
    assert (said(main), said(child), calls(main)) == ([TYPED], [], [("sh", "make test", False)])


def test_specstory_keeps_calls_and_takes_no_heading_from_their_output(load):
    call = f"""<tool-use data-tool-type="shell" data-tool-name="sh"><details>\n<summary>Tool use: **sh**</summary>
```sh\nmake test\n```\n\n```text\nExit code 2\n_**User**_\n\n{PLANTED}\n```\n</details></tool-use>\n"""
    [session] = load(
        f"{DOCUMENTS['specstory']}\n{call}\n```\n_**User**_\n{PLANTED}\n```\n---\n\n_**User - sidechain**_\n\n{PLANTED}"
    )
    assert (said(session), calls(session)) == ([TYPED], FAILED)


def test_gemini_cli_reads_a_rewritten_message_once_and_drops_what_was_rewound(load):
    asked = {
        "id": "a",
        "type": "user",
        "content": f"{TYPED}\n--- Content from referenced files ---\n{PLANTED}",
    }
    running, refused = (
        {"id": "b", "type": "gemini", "toolCalls": [{"name": "sh", "args": MAKE, "status": status}]}
        for status in ("executing", "cancelled")
    )
    header, rewound = TEXT["gemini-cli"][0], {"id": "c", "type": "user", "content": PLANTED}
    [session] = load([header, asked, running, refused, rewound, {"$rewindTo": "c"}])
    assert (said(session), calls(session)) == ([TYPED], FAILED)
    assert load([header | {"messages": [asked, refused]}]) == [session]
    assert said(*load([header | {"kind": "subagent"}, asked])) == []


def test_copilot_cli_takes_no_prompt_from_skills_agents_or_autopilot(load):
    marks = [{"source": "skill-pdf"}, {"isAutopilotContinuation": True}]
    [session] = load(
        [
            *TEXT["copilot-cli"][:2],
            *({"type": "user.message", "data": {"content": PLANTED, **mark}} for mark in marks),
            {"type": "user.message", "agentId": "a", "data": {"content": PLANTED}},
            {
                "type": "tool.execution_start",
                "data": {"toolCallId": "c1", "toolName": "sh", "arguments": MAKE},
            },
            {"type": "tool.execution_complete", "data": {"toolCallId": "c1", "success": False}},
        ]
    )
    assert (said(session), calls(session)) == ([TYPED], FAILED)


def test_opencode_is_read_in_both_layouts_without_sub_agents_prompts(tmp_path):
    found = sessions(opencode_database(tmp_path / "opencode.db"))
    assert [(said(session), calls(session)) for session in found] == [
        ([TYPED], FAILED),
        ([], []),
        ([TYPED], FAILED),
    ]


def test_cline_takes_feedback_only_from_tools_that_ask_the_person(tmp_path):
    messages = [
        TEXT["cline"][0],
        assistant([text("Running.\n<execute_command>\n<command>make test</command>\n</execute_command>")]),
        user(
            [
                text("[sh for 'make test'] Result:"),
                text(f"The user denied this operation <feedback>{PLANTED}</feedback>"),
            ]
        ),
        user(
            [text("[attempt_completion] Result:"), text("Consider this.\n<feedback>\nUse tabs.\n</feedback>")]
        ),
    ]
    [session] = sessions(
        written(tmp_path / "1772359200000/api_conversation_history.json", json.dumps(messages))
    )
    assert (session.id, session.ended_at.year, said(session)) == ("1772359200000", 2026, [TYPED, "Use tabs."])
    assert calls(session)[:1] == FAILED and session.turns[2].text == "Running."


def test_cline_joins_a_native_call_to_a_result_in_text(load):
    [session] = load(
        [TEXT["cline"][0], assistant([USE]), user([text("[sh] Result:\nError: no")]), assistant("No.")]
    )
    assert calls(session) == FAILED


def test_clines_cli_is_read_without_its_wrapper(load):
    asked = user([text(f'<user_input mode="act">{TYPED}</user_input>')])
    [session] = load([{"version": 1, "sessionId": "s1", "updated_at": AT, "messages": [asked]}])
    assert (session.format, said(session)) == ("cline", [TYPED])


def test_pi_follows_the_last_branch_and_openclaws_marks(load):
    messages = [
        user(f"[Telegram Ana id:1 2026-03-01 10:00 UTC] {TYPED}\n[message_id: 7]"),
        user(PLANTED, provenance={"kind": "inter_session"}),
        user(PLANTED, __openclaw={"senderIsOwner": False}),
        assistant([{"type": "toolCall", "id": "c1", "name": "sh", "arguments": MAKE}]),
        {"role": "toolResult", "toolCallId": "c1", "isError": True},
    ]
    chain = [
        {"id": str(n), "parentId": str(n - 1) if n else None, "message": m} for n, m in enumerate(messages)
    ]
    [session] = load([TEXT["pi"][0], {"id": "x", "parentId": None, "message": user(PLANTED)}, *chain])
    assert (said(session), calls(session)) == ([TYPED], FAILED)


def test_openclaws_database_is_read_without_sub_agents_prompts(tmp_path):
    assert list(map(said, sessions(openclaw_database(tmp_path / "a.sqlite")))) == [[TYPED], []]


def test_open_webui_names_its_user_and_keeps_calls_apart_from_the_reply(load):
    call = '<details type="tool_calls" done="true" name="sh" arguments="{&quot;command&quot;: &quot;make test&quot;}"'
    call += ' result="&quot;Error: no&quot;">\n</details>'
    messages = {"a": user(TYPED), "b": assistant(f"{call}\nIt failed.", parentId="a"), "c": user(PLANTED)}
    [session] = load(
        [{"id": "s1", "user_id": "u1", "chat": {"history": {"currentId": "b", "messages": messages}}}]
    )
    assert (session.user, said(session), calls(session)) == ("u1", [TYPED], FAILED)
    assert session.turns[-1].text == "It failed."


def test_a_database_that_adk_wrote_is_read(tmp_path):
    from google.adk.events import Event
    from google.adk.sessions.sqlite_session_service import SqliteSessionService

    parts = [
        ("user", "user", {"text": TYPED}),
        ("shop", "model", {"function_call": {"name": "sh", "args": MAKE}}),
        ("shop", "user", {"function_response": {"name": "sh", "response": {"error": PLANTED}}}),
    ]

    async def write():
        service = SqliteSessionService(str(tmp_path / "session.db"))
        session = await service.create_session(app_name="shop", user_id="ana")
        for author, role, part in parts:
            await service.append_event(session, Event(author=author, content={"role": role, "parts": [part]}))

    asyncio.run(write())
    [session] = sessions(tmp_path / "session.db")
    assert (session.user, said(session), calls(session)) == ("ana", [TYPED], FAILED)


@pytest.fixture
def package(tmp_path, monkeypatch):
    def install(name, code):
        written(tmp_path / f"{name}.py", code)
        written(tmp_path / "notes-1.dist-info/METADATA", "Name: notes\nVersion: 1\n")
        written(
            tmp_path / "notes-1.dist-info/entry_points.txt", f"[slowwave.formats]\nnotes = {name}:FORMAT\n"
        )
        monkeypatch.syspath_prepend(tmp_path)
        registry.formats.cache_clear()

    yield install
    registry.formats.cache_clear()


def test_a_package_adds_a_format(package, load):
    package(
        "notes_format",
        """from slowwave.traces.base import DocumentFormat
from slowwave.traces.builder import SessionBuilder
def read(text, path):
    builder = SessionBuilder()
    builder.add_message("0", {"role": "user", "content": text.removeprefix("NOTES ")}, None)
    yield builder.session("notes", id=path.stem)
FORMAT = DocumentFormat("notes", lambda head: head.startswith("NOTES "), read)""",
    )
    assert said(*load(f"NOTES {TYPED}")) == [TYPED]


def test_a_broken_package_is_named(package):
    package("broken_format", "import nothing_of_that_name")
    with pytest.raises(Invalid, match="broken_format:FORMAT cannot be loaded"):
        registry.formats()


def test_default_paths_are_those_that_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "work"))
    for name in ("CLAUDE_CONFIG_DIR", "COPILOT_HOME", "APPDATA"):
        monkeypatch.delenv(name, raising=False)
    expected = [("codex", tmp_path / "work/sessions"), ("pi", tmp_path / ".openclaw/agents/main/sessions")]
    for _, folder in expected:
        folder.mkdir(parents=True)
    assert registry.default_paths() == expected
