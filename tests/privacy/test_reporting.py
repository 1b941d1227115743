"""Harnesses trim, summarise and repeat what they report. Each turn is stored once, and none returns."""

from datetime import timedelta

import pytest

from slowwave.records.access import operator
from slowwave.records.base import now
from slowwave.service.ingest import merge
from tests.lifecycle.traces import just_now, tables_with
from tests.world import candidate, chat, cli, texts

ILL = "I have diabetes."
TALK = ["hello", ("assistant", "hi"), ILL, ("assistant", "Diabetes, noted.")]
MORE = ["I have two cats.", ("assistant", "Lovely.")]


def report(world, *said, id="talk", at=None, **context):
    world.ingest(session := chat(*said, id=id, at=at, **context))
    return session


def stored(world):
    sessions = world.as_("user", "ana").get("/data")["sessions"]
    return [turn["text"].strip() for session in sessions for turn in session["turns"] if turn["text"].strip()]


def words(*said):
    return [each if isinstance(each, str) else each[1] for each in said]


def remove(world, how):
    [session] = world.client.get("/data", user="ana")["sessions"]
    if how == "erase":
        world.client.post("/erase", {"user": "ana"})
    elif how == "session":
        world.client.post("/sessions/forget", {"user": "ana", "session": session["id"]})
    else:
        [result] = world.propose(candidate(chat(*TALK, id=session["id"]), turn=2))
        world.client.request("DELETE", f"/memories/{result['id']}")


def as_format_1(world):
    """Cuts every mark down to what that format kept."""
    with world.service.write(operator(), "test") as uow:
        for state in uow.sessions.all():
            state.seen = [mark.partition(".")[0] for mark in state.seen]
            uow.sessions.save(state)


@pytest.mark.parametrize("how", ["erase", "session", "memory"])
@pytest.mark.parametrize("id", ["talk", None])
def test_no_trimmed_or_grown_copy_brings_words_back(world, how, id):
    report(world, *TALK, id=id)
    remove(world, how)
    for copy in (
        TALK[2:],
        TALK[3:],
        TALK + MORE,
        TALK[2:] + MORE,
        [("system", "Be brief."), *TALK[1:], *MORE],
    ):
        for at in (None, just_now()):
            report(world, *copy, id=id, at=at if id or len(copy) > 1 else None)
            assert not tables_with(world, "diabetes"), copy
    assert stored(world).count(MORE[0]) == 1
    report(world, *TALK, *MORE, ILL, id=id)
    assert stored(world).count(ILL) == 1


@pytest.mark.parametrize("how", ["erase", "memory", None])
def test_marks_of_format_1_survive_trimming(world, how):
    report(world, *TALK)
    as_format_1(world)
    if how:
        remove(world, how)
    for copy in (TALK, TALK[2:], TALK[2:] + MORE, TALK + MORE, MORE):
        report(world, *copy)
    assert stored(world) == words(*{"erase": [], "memory": TALK[:2], None: TALK}[how], *MORE)


@pytest.mark.parametrize("id", ["talk", None])
@pytest.mark.parametrize("backed_up", [0, 2])
def test_what_a_restore_lost_does_not_come_back_as_new(world, id, backed_up):
    report(
        world,
        *TALK[:backed_up] or ["Good morning."],
        id=id if backed_up else "other",
        user="ana" if backed_up else "bob",
    )
    backup = world.client.post("/backup")["path"]
    report(world, *TALK, id=id)
    remove(world, "memory")
    world.client.post("/restore", {"path": backup})
    report(world, *TALK, *MORE, id=id)
    assert stored(world) == words(*TALK[:2], *MORE)


def test_a_session_of_format_1_with_no_id_grows(world):
    report(world, *TALK, id=None)
    as_format_1(world)
    report(world, *TALK, *MORE, id=None)
    assert stored(world) == words(*TALK, *MORE)


@pytest.mark.parametrize("id", ["talk", None])
def test_a_sliding_window_stores_each_turn_once_and_every_yes(world, id):
    said = ["yes", "Use tabs.", "yes", "yes", "Use spaces.", "yes"]
    talk = [turn for n, text in enumerate(said) for turn in (text, ("assistant", f"Step {n}."))]
    for end in range(1, len(talk) + 1):
        report(world, *talk[max(0, end - 4) : end], id=id)
    assert stored(world) == words(*talk)


def test_a_trimmed_window_does_not_make_an_old_statement_the_newest(world):
    talk = ["hello", "I live in Berlin.", "I have two cats."]
    world.consolidate(chat(*talk, id="talk", at=None))
    world.consolidate(chat("I moved to Lisbon.", at=None))
    for copy in (talk[1:], ["Hello again! I live in Berlin.", *talk[1:]]):
        world.consolidate(chat(*copy, id="talk", at=None), chat(*copy, id="talk", at=just_now()))
        assert texts(world.memories()) == ["I have two cats.", "I moved to Lisbon."]


def test_a_report_of_only_new_turns_keeps_its_stock_phrases(world):
    first, second = (
        ["ok", "I like tea.", ("assistant", "Noted.")],
        ["I like jam.", ("assistant", "Noted."), "ok"],
    )
    report(world, *first)
    report(world, *second)
    assert stored(world) == words(*first, *second)


def test_ids_and_times_tell_a_repeat_from_a_copy_and_may_come_and_go(world):
    def message(id, text, **more):
        return {"id": id, "role": "user", "content": text, **more}

    report(world, "yes")
    report(world, messages=[message("m1", "yes")])
    assert stored(world) == ["yes"]
    report(world, messages=[message("m1", "yes"), message("m2", "no")])
    report(world, messages=[message("m3", "no")])
    report(world, "yes", "no", "no")
    report(world, messages=[message("7", "yes", timestamp=just_now())])
    assert stored(world) == ["yes", "no", "no", "yes"]


def test_conversations_with_no_id_that_only_open_alike_stay_apart(world):
    report(world, *TALK, id=None)
    report(world, *TALK[:2], *MORE, id=None)
    report(world, *TALK, "thanks", id=None, project="other")
    report(world, *TALK, "thanks", id=None, user="bob")
    for day in ("2026-03-01", "2026-04-01"):
        report(world, "I like tea.", ("assistant", "Noted."), id=None, at=day)
    assert len(world.client.get("/data", user="ana")["sessions"]) == 5


@pytest.mark.parametrize("at", [None, "now"])
def test_a_turn_that_may_have_fallen_in_a_pause_is_not_stored(world, monkeypatch, at):
    def post(*said, id):
        report(world, *said, id=id, at=at and just_now())

    post(*TALK[:2], id="resumed")
    world.client.post("/pause", {"user": "ana"})
    world.client.post("/resume", {"user": "ana"})
    post(*TALK, id="resumed")
    post(*TALK, "bye", id="fresh")
    assert not tables_with(world, "diabetes")
    undated = cli("ingest", world.file(chat(*TALK, at=None)))
    assert "4 turns were not stored" in undated.err
    post(*TALK, *MORE, id="resumed")
    assert (MORE[0] in stored(world), tables_with(world, "diabetes")) == (True, set())
    monkeypatch.setattr(merge, "LONGEST_SESSION", timedelta(0))
    post(ILL, "bye", id="next day")
    assert ILL in stored(world)


def test_a_posted_session_with_no_date_is_dated_at_receipt(world):
    world.consolidate(chat("I live in Berlin.", at="2026-01-10"))
    world.consolidate(chat("I moved to Lisbon.", at=None))
    [memory] = world.memories()
    assert (memory["text"], memory["said_at"][:10]) == ("I moved to Lisbon.", str(now().date()))


def test_a_session_id_used_again_elsewhere_files_its_new_turns_there(world, model):
    first, second = "The build needs Java 8.", "The build needs Go."
    world.consolidate(chat(first, id="main", project="shop"), model=model)
    world.consolidate(chat(second, id="main", project="blog"), model=model)
    for project, text in (("shop", first), ("blog", second)):
        answer = world.recall("What does the build need?", project=project, history=True)
        assert {each["text"] for each in answer["memories"] + answer["history"]} == {text}
