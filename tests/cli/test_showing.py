"""What the commands show of a memory's basis and category, and of what a person asked to forget."""

from slowwave import Slowwave
from tests.scripted_model import keep, memory
from tests.world import chat, cli, texts

HOME, JOB = "I live in Oslo.", "I work at Acme."


def configure(world, model):
    world.configure(
        f'[model]\nname = "{model.name}"\napi_base = "{model.url}"\ncategories = {{ home = "Where they live" }}'
    )


def test_a_category_is_shown_and_narrows_lists_and_recall(world, model):
    configure(world, model)
    model.extract = lambda lines: keep("Oslo", category="home")(lines) + keep("Acme")(lines)
    cli("consolidate", world.file(chat(HOME, JOB)))
    [found] = cli("list", "--category", "home", "--json").json["memories"]
    assert found["text"] == HOME and "fact, home" in cli("list").out and "home" in cli("why", found["id"]).out
    question = "Do I live in Oslo and work at Acme?"
    assert texts(cli("recall", question, "--user", "ana", "--json").json["memories"]) == [HOME, JOB]
    narrowed = cli("recall", question, "--user", "ana", "--category", "home", "--json").json
    assert texts(narrowed["memories"]) == [HOME]
    assert JOB not in Slowwave(timeout=60).recall(question, user="ana", category="home").context


def test_what_was_agreed_is_shown_so_with_the_assistant_as_an_author(world, model):
    model.extract = lambda lines: [
        memory("The cache is Redis.", *(n.number for n in lines[1:]), kind="decision")
    ]
    said = ("assistant", "Shall we use Redis for the cache?"), "Yes, let's do that."
    world.consolidate(chat("We need a cache.", *said), model=model)
    [found] = world.memories()
    why = cli("why", found["id"]).out
    assert "fact, agreed" in cli("list").out and "agreed" in why and "assistant in" in why


def test_a_run_tells_how_to_list_and_restore_what_it_hid(world, model):
    configure(world, model)
    id = world.say(HOME)["id"]
    model.extract, model.judge = keep(kind="forget"), lambda *_: "same"
    outcome = cli("consolidate", world.file(chat("Forget that I live in Oslo.", at="2026-04-01")))
    assert "1 memory hidden" in outcome.out and "list --status hidden" in outcome.out
    assert id in cli("list", "--status", "hidden").out and not world.memories()
    cli("confirm", id)
    assert texts(world.memories()) == [HOME]
