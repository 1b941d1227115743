"""Logs in which several conversations, or a tool's output, lie side by side."""

from tests.world import chat, cli, texts


def turns(*paths):
    sessions = cli("inspect", *paths, "--json").json["sessions"]
    return {
        session["id"]: [(turn["author"], turn["text"]) for turn in session["turns"]] for session in sessions
    }


def test_traces_of_two_tenants_with_one_user_and_session_id_stay_apart(world):
    def trace(number, said, **metadata):
        ids = {
            "id": f"t{number}",
            "userId": "ana",
            "sessionId": "1",
            "timestamp": f"2026-03-0{number}T10:00:00Z",
        }
        return ids | {
            "name": "chat",
            "input": said,
            "output": "Noted.",
            "metadata": metadata,
            "observations": [],
        }

    said = trace(1, "I live in Oslo.", org="acme"), trace(2, "I have two cats.", org="globex")
    path = world.file(*said, trace(3, "I am vegan."))
    world.configure(
        f"[[sources]]\nname = 's'\npath = '{path}'\nidle_seconds = 0\ntenant = {{metadata = 'org'}}"
    )
    assert cli("consolidate", "--json").json["sessions"]["unowned"] == 1
    assert texts(world.memories(tenant="acme")) == ["I live in Oslo."]
    assert texts(world.memories(tenant="globex")) == ["I have two cats."]


def test_interleaved_messages_make_whole_sessions_and_heed_do_not_remember(world):
    lines = [
        {"session_id": id, "role": role, "content": f"{id} {n}"}
        for n, role in enumerate(["user", "assistant"] * 2)
        for id in "ab"
    ]
    lines[1]["do_not_remember"] = True
    assert turns(world.file(*lines)) == {
        "a": [("human", "a 0"), ("assistant", "a 1"), ("human", "a 2"), ("assistant", "a 3")]
    }


def test_saved_tool_output_is_not_read_as_a_chat(world):
    world.file(chat("I am vegan.", id="printed"), name="logs/s/tool-results/a.txt")
    world.file(chat("I live in Oslo.", id="real"), name="logs/b.jsonl")
    assert list(turns(world.folder / "logs")) == ["real"]


def test_a_commands_output_is_a_tools_in_sharegpt_too(world):
    said = [
        "Fix it",
        "```bash\nls\n```",
        "Observation: a.txt",
        "```bash\ncat a.txt\n```",
        "I deploy on Fridays.",
    ]
    talk = [{"from": ("human", "gpt")[n % 2], "value": text} for n, text in enumerate(said)]
    assert turns(world.file({"id": "s", "conversations": talk}))["s"][-1] == ("tool", said[-1])
