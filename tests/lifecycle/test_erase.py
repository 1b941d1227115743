import pytest

from slowwave.client import Client
from slowwave.errors import Denied, Invalid, Unauthenticated, Unavailable
from slowwave.harnesses.spool import Spool
from slowwave.server.process import serving
from slowwave.store import files
from slowwave.store.vector_index import text_key
from slowwave.traces.formats.chat import read_session
from tests.lifecycle.traces import files_with, just_now, recalled, tables_with
from tests.world import World, candidate, chat, cli, texts

NAME, PLACE = "quillon", "zorblat"
HOME = "I live in Zorblat."
RULE = "Always run the zorblat check before a release."


def erase(world, user="ana", **request):
    return world.client.post("/erase", {"user": user} | request)


def approved(world, sentence, user="ana", text=None, **approval):
    session = chat(sentence, user=user)
    world.ingest(session)
    [result] = world.propose(candidate(session, text, scope="organization"))
    return world.client.post(f"/proposals/{result['id']}/approve", approval)


def vector_on_disk(world, vector):
    return any(
        vector.tobytes() in path.read_bytes() for path in world.home.index.rglob("*") if path.is_file()
    )


def test_a_marker_is_found_in_each_layer_and_then_in_none(world, model):
    aside = "The weather in Zorblat was dreadful, was it not?"
    session = chat(HOME, aside, RULE, user=NAME)
    world.consolidate(session, *(chat(f"I own {n} parrots.", user=f"u{n}") for n in range(2, 22)))
    world.propose(candidate(session, "Owns 7 zorblat mines."))
    approved(world, "Our office is at Zorblat Square.", NAME)
    person = world.as_("user", NAME)
    world.grant("user", NAME, "editor")
    assert cli("replay", "--user", NAME, "--model", "openai/scripted", "--api-base", model.url).status == 0
    assert cli("export", world.folder / "export", "--user", NAME).status == 0
    assert aside in recalled(world, "weather in Zorblat", NAME)
    world.index()
    world.home.log.write_text(f"A library complained of {HOME}\n")
    Spool(world.home.spool / "local", "").add(read_session(session))
    vectors = world.store._vectors.embed([HOME, aside])
    world.store._database.checkpoint()
    assert tables_with(world, PLACE) == {"transcripts", "memories", "evidence", "rejections", "replayed"}
    assert tables_with(world, NAME) >= {"sessions", "keys", "grants"}
    assert files_with(world.home.path, PLACE) > {"record.duckdb", "owner.log"}
    assert files_with(world.folder, PLACE)
    assert all(vector_on_disk(world, vector) for vector in vectors.values())
    assert all(world.store._vectors.index.rows([partition]) for partition in partitions(world, NAME))

    receipt = person.post("/erase")

    assert receipt["source_sessions"].count(session["id"]) == 1
    for needle in (PLACE, NAME, text_key(HOME)):
        assert not tables_with(world, needle) | files_with(world.home.path, needle)
    assert not files_with(world.folder, PLACE)
    assert not any(vector_on_disk(world, vector) for vector in vectors.values())
    assert not world.store._vectors.index.rows(partitions(world, NAME))
    assert HOME not in world.store._vectors._recent
    assert (
        PLACE
        not in repr(
            [
                vars(value)
                for values in world.store._cache._sources.values()
                for value in values.values()
                if hasattr(value, "rows")
            ]
        ).lower()
    )
    with pytest.raises(Unauthenticated):
        person.get("/memories")
    assert texts(world.recall("parrots", "u7")["memories"]) == ["I own 7 parrots."]
    assert world.client.get("/audit/verify")["ok"]


def partitions(world, user):
    partition = world.service.ids.partition("default", user)
    return [partition, f"{partition}:history"]


def test_an_erased_person_stays_gone_through_the_same_traces_and_a_restore(world, extractor):
    sessions = [chat(HOME), chat("I work at Zorblat.", at=None), chat("I study in Zorblat.", at="2999-01-01")]
    world.consolidate(*sessions, model=extractor)
    backup = world.client.post("/backup")["path"]
    assert HOME in recalled(world, "where I live")
    erase(world)
    for bring_back in (lambda: None, lambda: world.client.post("/restore", {"path": backup})):
        bring_back()
        ownerless = [session | {"user": None} for session in sessions]
        world.consolidate(*sessions, *ownerless, chat(HOME), model=extractor)
        assert not recalled(world, "Zorblat")
        assert not files_with(world.home.path, PLACE)
    world.consolidate(chat(HOME, at=just_now()), chat("I work at Acme.", at=None), model=extractor)
    assert texts(world.memories()) == [HOME, "I work at Acme."]


def test_a_mistyped_user_is_an_error_and_a_dry_run_removes_nothing(world):
    world.say(HOME)
    world.key("user", "ana")
    mistyped = cli("erase", "--user", "anna", "--yes")
    assert (mistyped.status, "'anna'" in mistyped.err) == (1, True)
    for unclear in (["--user", "ana"], ["--yes"], ["--user", "", "--yes"], ["--whole-tenant", "--yes"]):
        assert cli("erase", *unclear).status == 2
    rehearsal = cli("erase", "--user", "ana", "--dry-run", "--json").json
    assert texts(world.recall("where I live")["memories"]) == [HOME]
    assert cli("erase", "--user", "ana", "--yes", "--json").json["removed"] == rehearsal["removed"]
    assert [rehearsal["removed"][layer] for layer in ("sessions", "memories", "keys")] == [1, 1, 1]


def test_only_the_person_or_who_administers_them_may_erase(world):
    world.say(HOME)
    world.grant("user", "bob", "editor", private=True, sensitivity="restricted")
    for client in (world.as_("user", "bob"), world.as_("agent", "bot"), world.as_("worker", "w")):
        for request in ({"user": "ana"}, {"whole_tenant": True}):
            with pytest.raises(Denied):
                client.post("/erase", request)
    for request in ({}, {"user": "ana", "whole_tenant": True}):
        with pytest.raises(Invalid):
            world.client.post("/erase", request)
    assert len(world.memories()) == 1


def test_what_others_approved_returns_to_review_without_the_persons_words(world):
    verbatim = approved(world, RULE, reason=f"She said: {RULE}")
    edited = approved(world, "Our office is at Zorblat Square.", text=None)
    world.client.request("PATCH", f"/memories/{edited['id']}", {"text": "Visitors report to reception."})
    both = approved(world, "Our fiscal year starts in February.")
    world.say("Our fiscal year starts in February.", scope="organization", user="bob")
    world.say("Our mascot is a zorblat.", scope="organization")

    receipt = erase(world)

    queue = {each["id"]: (each["text"], each["held"]) for each in world.proposals()}
    assert queue == {
        verbatim["id"]: ("[erased]", "evidence_erased"),
        edited["id"]: ("Visitors report to reception.", "evidence_erased"),
        both["id"]: ("Our fiscal year starts in February.", "evidence_erased"),
    }
    assert set(receipt["returned_to_review"]) == set(queue)
    assert not tables_with(world, PLACE) | tables_with(world, '"ana"')
    assert all(cli("review", "show", id).status == 0 for id in queue)
    with pytest.raises(Invalid, match="new text"):
        world.client.post(f"/proposals/{verbatim['id']}/approve")
    world.client.post(
        f"/proposals/{verbatim['id']}/approve", {"text": "Always run the tests before a release."}
    )
    assert texts(world.memories()) == ["Always run the tests before a release."]


def test_a_person_leaves_the_records_and_sessions_of_others(world):
    world.grant("user", NAME, "editor")
    rule = world.say("Never commit to main.", scope="organization", user="bob")
    world.as_("user", NAME).post(f"/proposals/{rule['id']}/approve", {"reason": "Zorblat taught us."})
    group = chat("I live in Oslo.", HOME, user="bob")
    group["messages"][0]["name"], group["messages"][1]["name"] = "bob", NAME
    world.consolidate(group)
    assert tables_with(world, NAME) >= {"transcripts", "memories"}
    erase(world, NAME)
    world.consolidate(group)
    assert not tables_with(world, NAME) | tables_with(world, PLACE)
    assert texts(world.memories()) == ["I live in Oslo.", "Never commit to main."]


def test_a_tenant_goes_whole_and_alone(world):
    sessions = [chat(HOME, tenant=NAME, at=None), chat(HOME, tenant=NAME, user=None, at=None)]
    world.consolidate(*sessions, chat("I live in Oslo."))
    world.key("agent", "bot", NAME)
    world.client.post(
        "/memories", {"text": "Our office is in Zorblat.", "scope": "organization"}, tenant=NAME
    )
    assert cli("export", world.folder / "export", "--user", "ana", "--tenant", NAME).status == 0
    backup = world.client.post("/backup")["path"]
    assert cli("erase", "--tenant", NAME, "--whole-tenant", "--yes").status == 0
    world.client.post("/restore", {"path": backup})
    world.consolidate(*sessions)
    assert not files_with(world.home.path, PLACE) | files_with(world.home.path, NAME)
    assert not files_with(world.folder, PLACE)
    assert texts(world.memories()) == ["I live in Oslo."]


def test_a_late_worker_cannot_bring_text_back(world):
    session = chat(HOME, at=None)
    world.ingest(session)
    run = world.client.post("/runs")["id"]
    claim = world.client.post(f"/runs/{run}/claim")
    erase(world)
    world.ingest(chat("I live in Oslo.", at=None) | {"id": session["id"]})
    found = {"key": claim["sessions"][0]["key"], "start": 0, "end": 1, "candidates": [candidate(session)]}
    world.client.post(f"/runs/{run}/submit", {"lease": claim["lease"], "extractions": [found]})
    world.propose(candidate(session))
    assert not tables_with(world, PLACE)


def test_an_erasure_cut_short_is_finished_at_the_next_start(home, tmp_path, monkeypatch):
    def cut_short(new, record):
        raise OSError("the power went")

    with serving(home, consolidate=lambda: None) as server, monkeypatch.context() as patch:
        world = World(server, tmp_path)
        world.say(HOME)
        world.store._database.checkpoint()
        patch.setattr(files, "put_in_place", cut_short)
        with world.client, pytest.raises(Unavailable):
            erase(world)
    assert files_with(home.path, PLACE)
    with serving(home, consolidate=lambda: None), Client(home=home) as client:
        assert not files_with(home.path, PLACE)
        assert client.get("/audit/verify")["ok"]


def test_a_repeated_erasure_says_when_the_first_was(world):
    world.say("I live in Oslo.")
    first, second = (world.client.post("/erase", {"user": "ana"}) for _ in range(2))
    assert (first["erased_before"], second["erased_before"]) == (None, first["at"])
