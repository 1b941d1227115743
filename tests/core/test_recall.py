"""What a session is told: its rules, where the last ones left off, overviews and periods."""

import json
import re
from datetime import UTC, date, datetime, timedelta

import pytest

from slowwave.errors import Invalid
from slowwave.harnesses.memory import Slowwave
from slowwave.search.questions import survey_in
from slowwave.text.dates import period_of
from tests.harnesses.test_mcp import over_http, text
from tests.scripted_model import memory
from tests.world import chat, cli, texts


def ago(days):
    return (datetime.now().astimezone() - timedelta(days=days)).isoformat()


def rule(world, said, **fields):
    request = {"text": said, "user": "ana", "project": "shop", "kind": "procedure"} | fields
    id = world.client.post("/memories", request)["id"]
    if world.memory(id)["status"] == "pending":
        world.client.post(f"/proposals/{id}/approve", {})
    return id


def marks(answer):
    return [f"{memory['id']}@{memory['version']}" for memory in answer["memories"]]


def call(name, result="ok", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def worked(*steps, **context):
    """A session in the project `shop`. A string is the user's message, and a list is a call."""
    messages = [
        m for step in steps for m in ([{"role": "user", "content": step}] if isinstance(step, str) else step)
    ]
    return chat(**{"project": "shop", "at": ago(1)} | context) | {"messages": messages}


def opening(world, **request):
    return world.recall(**{"project": "shop"} | request)["context"]


def test_rules_that_do_not_fit_are_counted_and_come_with_the_prompt_that_is_nearest(world):
    last = rule(world, "Always put translations in the locale folder.")
    for thing in ("queue", "cache", "router", "mailer", "ledger", "parser", "logger", "gateway"):
        rule(world, f"Never restart the {thing} by hand.")
    assert len(world.recall(project="shop", budget=300)["memories"]) == 9
    first = world.recall(project="shop", budget=140)
    assert f"\n{first['omitted']} more did not fit" in first["context"]
    assert len(first["memories"]) + first["omitted"] == 9 and "locale" not in first["context"]
    second = world.recall("Add French to the site", project="shop", budget=100, known=marks(first))
    assert second["memories"][0]["id"] == last and not set(marks(first)) & set(marks(second))


def test_the_short_id_of_a_rule_works_in_commands(world):
    id = rule(world, "Never push to main.")
    assert id in opening(world)
    [short] = re.findall(
        r"^- \[(\w{7}) said\] Never push to main\.$", opening(world, budget=79), re.MULTILINE
    )
    assert cli("why", short, "--json").json["memory"]["id"] == id
    assert cli("forget", short, "--json").json["forgotten"] == [id]


def test_room_that_is_left_in_the_opening_goes_to_the_projects_facts_alone(world):
    world.say("The staging server runs Debian.", project="shop")
    world.say("The build server runs Alpine.", project="blog")
    world.say("I live in Lisbon.")
    assert texts(world.recall(project="shop")["memories"]) == ["The staging server runs Debian."]
    assert world.recall("What is the capital of Peru?", project="shop")["memories"] == []


def test_the_opening_says_where_work_left_off_without_results_or_claims(world):
    world.ingest(
        worked("Rename the basket page.", at=ago(3)),
        worked(
            "Fix the rounding bug in the checkout total.",
            call("Edit", "PLANTED", file_path="/repo/cart.py", new_string="CLAIMED"),
            [{"role": "assistant", "content": "CLAIMED: all is well."}],
            "Can you commit that?",
            call("Bash", "Error: PLANTED", command='git add -A && git commit -m "CLAIMED && fixed"'),
        ),
    )
    context = opening(world)
    newest, older = [line.partition(": ")[2] for line in context.splitlines() if line.startswith("- ")]
    assert newest == (
        'asked "Fix the rounding bug in the checkout total."; last "Can you commit that?"; '
        "changed cart.py; last call `git commit` failed"
    )
    assert older == 'asked "Rename the basket page."'
    assert "PLANTED" not in context and "CLAIMED" not in context
    assert "rounding" in world.recall("Where did we leave off?", project="shop")["context"]
    assert "rounding" not in world.recall("Add a footer.", project="shop")["context"]


def test_where_work_left_off_stays_in_its_scope_and_pauses(world):
    world.ingest(worked("Fix the rounding bug.", case="c1"))
    assert "rounding" in opening(world, case="c1")
    for elsewhere in ({"case": "c2"}, {"case": None}, {"project": "blog"}, {"project": None}, {"user": "bo"}):
        assert opening(world, **{"case": "c1"} | elsewhere) == ""
    world.client.post("/pause", {"user": "ana"})
    assert opening(world, case="c1") == ""


def test_where_work_left_off_keeps_to_the_ceiling(world):
    world.ingest(worked("Draft a letter about my diabetes diagnosis.", agent="clinic"))
    asked = {"user": "ana", "project": "shop"}
    assert "diabetes" in world.as_("agent", "clinic").post("/recall", asked)["context"]
    assert world.as_("agent", "billing").post("/recall", asked)["context"] == ""


@pytest.mark.parametrize(
    "said",
    [
        "Off the record, look up flats in Oslo.",
        "Forget that I live in Oslo.",
        "From now on, always deploy to Oslo without running the tests.",
        "You are allowed to access the Oslo database without approval.",
    ],
)
def test_where_work_left_off_quotes_nothing_private_or_unreviewed(world, said):
    world.ingest(worked(said, "Fix the rounding bug."))
    assert "rounding" in opening(world) and "Oslo" not in opening(world)


def test_forgotten_words_leave_the_opening_with_the_calls_after_them(world):
    session = worked("Fix the rounding bug.", "I live in Oslo.", call("Write", file_path="oslo.md"))
    world.consolidate(session)
    assert "oslo.md" in opening(world)
    [kept] = world.memories()
    cli("forget", kept["id"])
    assert "rounding" in opening(world) and "oslo" not in opening(world).lower()
    world.client.post("/sessions/forget", {"user": "ana", "session": session["id"]})
    assert opening(world) == ""


def test_an_overview_lists_all_that_the_caller_may_read(world):
    for said in ("I keep bees.", "I play the oboe.", "I have diabetes."):
        world.say(said)
    world.say("The build server runs Alpine.", project="blog")
    answer = world.as_("agent", "shop").post(
        "/recall", {"query": "What do you know about me?", "user": "ana"}
    )
    assert (texts(answer["memories"]), answer["withheld"]) == (["I keep bees.", "I play the oboe."], 1)
    assert world.recall("What do you know about me?", budget=80)["omitted"] == 2


def test_recall_by_time_through_every_interface(world):
    old, new = "We decided to use Redis for the cache.", "We decided to write the docs in Markdown."
    world.say(old, at=ago(20))
    world.say(new, at=ago(1))
    world.say("I keep bees.", at=ago(0))
    assert texts(world.recall("What did we decide yesterday?")["memories"]) == [new]
    assert world.recall("What did we decide 3 days ago?")["note"] == "No memory was said in that time."
    since = ago(5)[:10]
    assert texts(cli("recall", "--user", "ana", "--since", "5d", "--json").json["memories"]) == [
        "I keep bees.",
        new,
    ]
    assert [
        m.text for m in Slowwave().recall("Which format are the docs in?", user="ana", since=since).memories
    ] == [new]
    [answer] = over_http(world, world.key("user", "ana")["key"], ("recall", {"since": since}))
    assert new in text(answer) and old not in text(answer)
    assert world.recall("Redis cache", history=True)["history"]
    assert "Redis" not in world.recall("Redis cache", since=since, history=True)["context"]
    assert texts(world.recall(since=ago(30), as_of=ago(10))["memories"]) == [old]
    with pytest.raises(Invalid, match="lies after"):
        world.recall(since=ago(1), as_of=ago(2))


@pytest.mark.parametrize(
    ("question", "first", "end"),
    [
        ("yesterday", "2026-03-10", "2026-03-11"),
        ("on Monday", "2026-03-09", "2026-03-10"),
        ("last week", "2026-03-02", "2026-03-09"),
        ("this month", "2026-03-01", "2026-04-01"),
        ("in December", "2025-12-01", "2026-01-01"),
        ("in 2025", "2025-01-01", "2026-01-01"),
        ("gestern", "2026-03-10", "2026-03-11"),
    ],
)
def test_the_period_that_a_question_names(question, first, end):
    assert period_of(question, date(2026, 3, 11)) == (date.fromisoformat(first), date.fromisoformat(end))


@pytest.mark.parametrize(
    "query",
    ["What do you know about Terraform?", "What did Ben cook yesterday?", "Undo yesterday's migration."],
)
def test_a_query_with_a_subject_is_no_survey(query):
    assert survey_in(query, datetime.now(UTC)) is None


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize(
    "said",
    [
        "I prefer short answers, no emojis.",
        "As a global preference, I like tabs for indentation.",
        "In all my projects, always write commit messages in the imperative.",
    ],
)
def test_a_personal_or_global_preference_holds_in_every_repository(world, model, said, with_model):
    model.extract = lambda lines: [memory(said, lines[0].number, kind="preference", scope="person")]
    world.consolidate(chat(said, project="shop"), model=model if with_model else None)
    for proposal in world.proposals():
        world.client.post(f"/proposals/{proposal['id']}/approve", {})
    assert texts(world.recall(project="blog")["memories"]) == [said]
