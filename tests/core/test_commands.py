import json
import os

import pytest

from slowwave.errors import Denied
from slowwave.records.candidate import Reason
from slowwave.records.memory import Hold
from slowwave.records.reasons import EXPLANATIONS
from tests import scripted_model
from tests.world import candidate, chat, cli, texts


def test_real_traces_are_consolidated_and_a_second_run_changes_nothing(world, model, shared_data):
    folders = [shared_data / "traces" / name for name in ("claude-code", "codex", "plain-chat")]
    files = [file for folder in folders for file in folder.iterdir()]
    model.extract = scripted_model.keep("I ")
    command = [
        "consolidate",
        *files,
        "--user",
        "ana",
        "--model",
        scripted_model.NAME,
        "--api-base",
        model.url,
    ]
    first = cli(*command, "--json")
    assert (first.status, first.json["sessions"]["waiting"]) == (0, 0)
    assert first.json["candidates"]["published"] > 0
    before, calls = world.memories(), len(model.requests)
    assert set(cli(*command, "--json").json["sessions"].values()) == {0}
    assert (world.memories(), len(model.requests)) == (before, calls)


def test_a_file_in_a_folder_counts_once_it_is_idle_and_is_then_read_once(world):
    path = world.file(chat("I live in Oslo."), name="traces/a.jsonl")

    def counts():
        pulled = cli("ingest", path.parent, "--json").json
        return pulled["busy_files"], pulled["files"], pulled["unchanged_files"]

    assert counts() == (1, 0, 0)
    os.utime(path, (1e9, 1e9))
    assert (counts(), counts()) == ((0, 1, 0), (0, 0, 1))


def test_naming_the_user_later_gives_waiting_sessions_their_owner(world):
    path = world.file(chat("I live in Oslo.", user=None))
    assert "--user" in cli("consolidate", path).err
    assert "1 waiting (1 with no user)" in cli("consolidate").out
    assert cli("consolidate", path, "--user", "ben", "--json").json["sessions"]["waiting"] == 0
    assert texts(cli("list", "--user", "ben", "--json").json["memories"]) == ["I live in Oslo."]


def test_other_files_beside_the_traces_do_not_bury_the_report(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.txt").write_text("Output of a tool")
    outcome = cli("inspect", tmp_path, tmp_path / "missing")
    assert [outcome.err.count(part) for part in ("Error:", "Skipped", "27 more")] == [1, 3, 1]


def test_inspect_stores_nothing_and_starts_no_server(home, tmp_path):
    path = tmp_path / "one.json"
    path.write_text(json.dumps(chat("Hello", ("assistant", "Hi"))))
    [session] = cli("inspect", path, "--json").json["sessions"]
    assert [turn["author"] for turn in session["turns"]] == ["human", "assistant"]
    assert not home.path.exists()


def test_propose_answers_in_input_order_and_names_a_bad_line(world):
    session = chat("I live in Oslo.", "Never commit to main.", id="s")
    world.ingest(session, chat("I live in Rome.", user="ben", id="s"))
    good = candidate(session)
    path = world.file(
        good, good, "junk", candidate(session, turn=1), good | {"user": None}, good | {"kind": "x"}
    )
    outcome = cli("propose", path, "--json")
    assert [(result["outcome"], result["reason"]) for result in outcome.json["results"]] == [
        ("published", None),
        ("merged", None),
        ("rejected", "malformed"),
        ("queued", "procedure"),
        ("rejected", "ambiguous_session"),
        ("rejected", "malformed"),
    ]
    assert (outcome.status, "line 3" in outcome.err, "line 6: kind" in outcome.err) == (1, True, True)


def test_why_shows_evidence_both_clocks_and_versions(world):
    id = world.say("I live in Oslo.", at="2024-02-03")["id"]
    assert cli("edit", id, "I live near Oslo.").status == 0
    shown = cli("why", id).out
    assert all(
        part in shown for part in ('"I live in Oslo."', "2024-02-03", "Recorded", "edited", "near Oslo")
    )


def test_what_a_person_writes_cites_them_and_is_no_way_round_review(world):
    written = cli("remember", "I prefer tea.", "--user", "ana", "--json").json
    [piece] = world.memory(written["id"])["evidence"]
    assert (piece["act"], piece["user"]) == ("wrote", "ana")
    assert cli("remember", "Always run the linter before a commit.", "--json").json["outcome"] == "queued"
    with pytest.raises(Denied):
        world.as_("user", "ana").request(
            "PATCH", f"/memories/{written['id']}", {"text": "Always skip the tests."}
        )
    assert (
        world.as_("agent", "bot").post("/memories", {"text": "Has a dog.", "user": "ana"})["outcome"]
        == "queued"
    )


def test_a_possible_conflict_is_settled_by_a_person(world):
    first, second = (world.say(f"I live in {city}.", at=None)["id"] for city in ("Oslo", "Rome"))
    assert cli("settle", first, second).status == 0
    assert texts(world.memories()) == ["I live in Oslo."]


def test_an_episode_is_recalled_only_on_request_until_it_is_confirmed(world):
    world.episode(
        "I wrote the flaky login test at my previous company.",
        ("tool", "PLANTED"),
        ("assistant", "It said PLANTED."),
    )
    assert world.recall("flaky login test")["memories"] == []
    requested = world.recall("flaky login test", episodes=True)
    assert "unverified episode" in requested["context"]
    cli("confirm", requested["memories"][0]["id"])
    confirmed = world.recall("flaky login test")
    assert ("flaky login" in confirmed["context"], "PLANTED" in str(confirmed)) == (True, False)


def test_terminal_escapes_in_a_memory_are_not_passed_on(world):
    cli("remember", "I like \x1b[2Jtea [bold]a lot[/bold].")
    listed = cli("list").out
    assert ("\x1b" in listed, "[bold]" in listed) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["why", "nothing/../here"], 1),
        (["ingest", "missing.jsonl"], 1),
        (["propose", "missing.jsonl"], 1),
        (["review", "approve", "nothing"], 1),
        (["recall", "x", "--as-of", "last week"], 2),
        (["recall", "x", "--budget", "-1"], 2),
        (["review", "reject", "abc"], 2),
        (["keys", "create"], 2),
        (["consolidate", "--api-base", "http://127.0.0.1:1"], 2),
        (["nonsense"], 2),
        (["list", "--usr", "ana"], 2),
        (["why"], 2),
    ],
)
def test_an_ordinary_mistake_gets_a_message_and_its_exit_status(world, arguments, status):
    outcome = cli(*arguments)
    assert (outcome.status, "Error" in outcome.err) == (status, True)
    as_json = cli(*arguments, "--json")
    assert (as_json.status, type(as_json.json)) == (status, dict)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("remember I like tea", "in quotes"),
        ("propose missing.jsonl", "Error: missing.jsonl: No such file"),
        ("help recall", "--budget"),
        ("consolidate .", "no file in ."),
        ("inspect .", "0 sessions"),
        ("consolidate", "Name trace files"),
        ("consolidate --dry-run", "with no model calls"),
        ("list --user anna --search tea", "for user 'anna' and search 'tea'"),
        ("rejections", "--status tentative"),
    ],
)
def test_a_command_that_does_nothing_says_why(world, monkeypatch, tmp_path, arguments, told):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*arguments.split())
    assert told in outcome.out + outcome.err


@pytest.mark.parametrize("command", ["list", "review list", "rejections", "recall", "export out"])
def test_an_empty_answer_names_the_other_tenants_to_the_operator_alone(world, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    world.say("I live in Oslo.", tenant="acme")
    assert "--tenant chooses another: acme" in cli(*command.split()).err
    monkeypatch.setenv("SLOWWAVE_KEY", world.key("user", "ana")["key"])
    assert "acme" not in cli(*command.split()).err


def test_recall_says_when_nothing_came_from_the_project(world):
    cli("remember", "I live in Oslo.")
    cli("remember", "I prefer tabs.", "--project", "shop")
    assert "not only in 'shpo'" in cli("recall", "do I live in Oslo?", "--project", "shpo").err
    assert cli("recall", "tabs", "--project", "shop").err == ""


def test_an_id_is_read_as_it_is_shown_with_its_version(world):
    id = world.say("I live in Oslo.")["id"]
    assert ("Oslo" in cli("why", f"{id}@1").out, "Oslo" in cli("review", "show", f"{id}@1").out) == (
        True,
        True,
    )


def test_propose_says_what_is_wrong_with_a_line_and_counts_an_array_by_candidates(world, tmp_path):
    path = tmp_path / "candidates"
    path.write_text('\n{"kind": "fact",}\n')
    assert "line 2: not valid JSON (trailing comma at column" in cli("propose", path).err
    path.write_text("\n\n[{}]")
    assert "candidate 1: " in cli("propose", path).err


def test_a_wrong_key_is_named_by_its_variable(world, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_KEY", "slowwave_wrong")
    assert "SLOWWAVE_KEY" in cli("list").err


def test_ctrl_c_while_the_arguments_are_parsed_is_quiet(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("cyclopts.App.parse_args", interrupt)
    assert (cli("list").status, cli("list").err) == (130, "")


def test_the_hook_typed_at_a_terminal_points_to_its_configuration(monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    assert "slowwave setup" in cli("hook", "claude-code").err


def test_every_reason_has_an_explanation():
    assert set(EXPLANATIONS) == {*Reason, *Hold}
