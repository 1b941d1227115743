"""Exports and databases, which hold whole sessions."""

import json
import sqlite3
import sys
from contextlib import closing

import msgpack
import pytest

from tests.traces.samples import (
    PLANTED,
    TEXT,
    TYPED,
    agents_database,
    entering,
    event,
    everything,
    graph_database,
    node,
    said,
    sessions,
    stored,
    user,
)


@pytest.mark.parametrize("leaf", ["new", None])
def test_chatgpt_follows_the_current_branch_and_distrusts_hidden_messages(load, leaf):
    hidden = node(None, "user", PLANTED, metadata={"is_visually_hidden_from_conversation": True})
    mapping = {
        "root": hidden,
        "new": node("root", "user", TYPED, create_time=2e9),
        "old": node("root", "user", "Oops.", create_time=1e9),
    }
    assert said(*load([{"id": "s1", "current_node": leaf, "mapping": mapping}])) == [TYPED]


def test_chatgpts_do_not_remember_is_honoured(load):
    assert load([TEXT["chatgpt-export"][0] | {"is_do_not_remember": True}]) == []


def test_claude_ai_follows_the_current_branch(load):
    steps = [("a", None, "One."), ("b", "a", "Two."), ("c", "a", "Oops.")]
    messages = [
        {"uuid": id, "parent_message_uuid": up, "sender": "human", "text": text} for id, up, text in steps
    ]
    assert said(*load([{"uuid": "s1", "current_leaf_message_uuid": "b", "chat_messages": messages}])) == [
        "One.",
        "Two.",
    ]


def test_adk_applies_rewinds_and_skips_summaries_and_agents(load):
    events = [
        event("e1", "user", {"text": TYPED}),
        event("e2", "user", {"text": "Oops."}),
        {"author": "user", "actions": {"rewindBeforeInvocationId": "e2"}},
        event("e3", "user", {"text": PLANTED}, actions={"compaction": {"startTimestamp": 1}}),
        event("e4", "helper", {"text": PLANTED}),
    ]
    [session] = load([{"id": "s1", "appName": "shop", "userId": "ana", "events": events}])
    assert (session.user, said(session)) == ("ana", [TYPED])


def test_a_database_is_read_while_its_application_writes(tmp_path):
    path = agents_database(tmp_path / "a b?#.db", [user(TYPED)], table="own_name")
    insert = "INSERT INTO own_name VALUES (NULL, 's1', ?, NULL)"
    with closing(sqlite3.connect(path)) as application:
        application.execute("PRAGMA journal_mode = WAL")
        application.execute(insert, [json.dumps(user("In the log."))])
        application.commit()
        application.execute(insert, [json.dumps(user("Not committed."))])
        before = path.read_bytes()
        assert said(*sessions(tmp_path)) == [TYPED, "In the log."]
        assert path.read_bytes() == before


def test_agents_turn_ids_survive_compaction_and_only_the_last_branch_is_read(tmp_path):
    path = agents_database(tmp_path / "a.db", [user(TYPED), user("Oops."), user("Two.")])
    [before] = sessions(path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE TABLE message_structure (id, session_id, message_id, branch_id, sequence_number);"
            "INSERT INTO message_structure VALUES (1, 's1', 1, 'main', 1), (2, 's1', 2, 'main', 2),"
            " (3, 's1', 1, 'edit', 3), (4, 's1', 3, 'edit', 4)"
        )
    assert sessions(path)[0].turns == before.turns[::2]


def test_an_encrypted_session_is_reported(tmp_path):
    [problem] = everything(agents_database(tmp_path / "a.db", [{"__enc__": 1, "payload": "x"}]))
    assert "encrypted" in problem.message


def test_langgraph_trusts_only_input_on_the_branch_that_was_kept(tmp_path):
    state = {"messages": [stored("human", TYPED, "m1")]}
    steps = [
        entering("1", None, TYPED),
        ("2", "1", "loop", state, [stored("remove", "", "m1"), stored("human", PLANTED, "summary")]),
        entering("3", "2", "Oops."),
        entering("4", "2", TYPED),
    ]
    [session] = sessions(graph_database(tmp_path / "a.db", steps))
    assert (session.user, [turn.author for turn in session.turns]) == ("ana", ["human", "injected", "human"])
    assert said(session) == [TYPED, TYPED]


def test_nothing_in_a_checkpoint_is_imported_or_unpickled(tmp_path):
    step = (
        "1",
        None,
        "input",
        {"__start__": {"messages": [stored("human", TYPED, "m1", module="this")]}},
        [],
    )
    assert said(*sessions(graph_database(tmp_path / "a.db", [step]))) == [TYPED]
    assert "this" not in sys.modules
    [problem] = everything(graph_database(tmp_path / "b.db", [step], kind="pickle"))
    assert "pickled" in problem.message


def test_objects_nested_without_end_are_refused(tmp_path):
    value = None
    for _ in range(2000):
        value = msgpack.ExtType(7, msgpack.packb(value))
    [problem] = everything(graph_database(tmp_path / "a.db", [("1", None, "loop", {}, value)]))
    assert "damaged" in problem.message
