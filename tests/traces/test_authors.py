"""What a harness wrote is not the person's, and what the person typed inside its wrappers is."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from slowwave.pipeline.mapping import Origin
from slowwave.runtime.config import Source
from slowwave.traces.builder import SessionBuilder
from slowwave.traces.formats.chat import read_session
from tests.traces.samples import (
    PLANTED,
    TEXT,
    TYPED,
    claude,
    codex,
    graph_database,
    prompt,
    said,
    sessions,
    stored,
    text,
    user,
)
from tests.traces.test_files import zipped
from tests.world import chat, cli


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ([text("[read_file for 'a.txt'] Result:"), text(PLANTED)], []),
        ([text("[read_file for 2 files] Result:"), text(f"<feedback>{PLANTED}</feedback>")], []),
        (
            [text("[ask_followup_question for 'Which?'] Result:"), text(f"<answer>\n{TYPED}\n</answer>")],
            [TYPED],
        ),
        (f"<task>\n{TYPED}\n</task>\n\n<file_content>{PLANTED}</file_content>", [TYPED]),
        (f"<user_query>{TYPED}</user_query>", [TYPED]),
        ("<task-notification>done</task-notification>\nRead the output file to retrieve the result: /a", []),
        ("Generate a file named AGENTS.md that serves as a contributor guide for this repository.", []),
        ("Review the code changes against the base branch 'main'. Provide findings.", []),
        (f"[Telegram Ana (@ana) id:1 +2m 2026-03-01 10:00 UTC] {TYPED}", [TYPED]),
        (
            f'Sender (untrusted metadata):\n```json\n{{"name": "Ana"}}\n```\n\n[Sun 2026-03-01 10:00 UTC] {TYPED}',
            [TYPED],
        ),
        ("[Slack integration] is what we call it.", ["[Slack integration] is what we call it."]),
        ("Rename the <task> element.", ["Rename the <task> element."]),
    ],
)
def test_only_typed_words_are_human(content, typed):
    assert said(read_session([user(content)])) == typed


@pytest.mark.parametrize(
    ("records", "is_typed"),
    [
        (claude((user(TYPED), {"promptSource": "sdk", "entrypoint": "sdk-cli"})), False),
        (claude((user(TYPED), {"entrypoint": "sdk-py"})), False),
        (claude((user(TYPED), {"promptSource": "sdk", "entrypoint": "claude-vscode"})), True),
        (claude((user(TYPED), {"entrypoint": "sdk-ts", "origin": {"kind": "human"}})), True),
        (codex(*prompt(TYPED), source="exec"), False),
        (codex(*prompt(TYPED), source="vscode"), True),
    ],
)
def test_a_scripts_prompt_is_the_persons_only_where_the_source_says_so(load, records, is_typed):
    found = load(records)
    assert said(*found) == [TYPED] * is_typed
    trusting = Origin(Source(name="jobs", path="/srv/jobs", trust_scripts=True), {})
    assert said(*trusting.mapped(found)) == [TYPED]


def test_a_slash_commands_arguments_are_the_persons(load):
    command = user(f"<command-name>/plan</command-name>\n<command-args>{TYPED}</command-args>")
    output = user(f"<local-command-stdout><command-args>{PLANTED}</command-args></local-command-stdout>")
    assert said(*load(claude(command, output, (command, {"isMeta": True})))) == [TYPED]


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_session_that_was_stored_under_the_old_reading_gains_nothing(world, monkeypatch, forgotten):
    typed = "I live in Lisbon."
    command = f"<command-name>/plan</command-name><command-args>{typed}</command-args>"
    path = world.file(
        *claude(user(f"[Telegram Ana id:1] {typed}"), user(command), (user(typed), {"entrypoint": "sdk-cli"}))
    )
    with monkeypatch.context() as old:
        old.setattr(SessionBuilder, "correct", lambda *_: None)
        assert cli("ingest", path, "--user", "ana", "--json").json["stored"] == 1
    if forgotten:
        world.consolidate()
        for memory in (memories := world.memories()):
            assert cli("forget", memory["id"]).status == 0
        assert memories
    assert cli("ingest", path, "--user", "ana", "--json").json["stored"] == 0


def test_the_old_reading_is_not_stored(world):
    world.ingest(chat(f"<task>{TYPED}</task>{PLANTED}"))
    [(transcript,)] = world.sql("SELECT transcripts::VARCHAR FROM transcripts")
    assert TYPED in transcript and PLANTED not in transcript


def with_metadata(path, *metadata):

    with closing(sqlite3.connect(path)) as database, database:
        for id, own in enumerate(metadata, 1):
            database.execute(
                "UPDATE checkpoints SET metadata = ? WHERE checkpoint_id = ?", [json.dumps(own), str(id)]
            )
    return path


def test_langgraph_runs_that_saved_only_their_end_keep_their_input(tmp_path):
    first = [stored("human", TYPED, "1"), stored("human", PLANTED, "2"), stored("ai", "Noted.", "3")]
    second = [*first, stored("human", TYPED, "4"), stored("human", f"{PLANTED}!", "5")]
    steps = [("1", None, "", {"messages": first}, []), ("2", "1", "", {"messages": second}, [])]
    path = graph_database(tmp_path / "a", steps)
    assert (
        said(*sessions(with_metadata(path, *({"source": "loop", "step": n} for n in (1, 4))))) == [TYPED] * 2
    )
    assert said(*sessions(with_metadata(path, *({"source": "loop", "step": n} for n in (1, 2))))) == [TYPED]
    assert len(said(*sessions(with_metadata(path, *({"source": "update", "step": n} for n in (0, 1)))))) == 4


@pytest.mark.parametrize("answer", [TYPED, {"decisions": [{"type": "reject", "message": TYPED}]}])
def test_langgraph_answers_are_the_persons(tmp_path, answer):

    path = graph_database(tmp_path / "a", [("1", None, "loop", {}, answer)])
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE writes SET channel = '__resume__'")
    assert said(*sessions(path)) == [TYPED]


def test_the_privacy_portals_export_is_read_without_its_uploaded_files(load):

    with zipfile.ZipFile(outer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "User Online Activity/Conversations_1-chatgpt-0001.zip",
            zipped(conversations=json.dumps(TEXT["chatgpt-export"])),
        )
        archive.writestr(
            "User Online Activity/Files_1-files-0001.zip", zipped(upload=json.dumps([user(PLANTED)]))
        )
    assert said(*load(outer.getvalue())) == [TYPED]
