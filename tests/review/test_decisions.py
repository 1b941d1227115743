import pytest

from slowwave.errors import Conflict, Denied, Invalid, NotFound
from tests.world import candidate, chat, cli, texts

RULE = "Always run the migration check with {} replicas before deploying."


CHANGED = "From now on, always run the migration check with {} replicas before deploying."


def propose(world, text=None, **context):
    return world.say(text or RULE.format(2), kind="procedure", **context)["id"]


def decide(client, id, action="approve", **body):
    return client.post(f"/proposals/{id}/{action}", body)


def test_similar_proposals_are_grouped_and_the_best_supported_group_leads(world):
    for _ in range(2):
        propose(world, "Never deploy on Fridays without a rollback plan.")
    for user, word in (("ana", "each"), ("rui", "every"), ("mei", "each")):
        propose(world, f"Always reply to {word} PR comment directly.", user=user)
    queue = world.client.get("/proposals/groups")
    assert [[entry["backing"]["sessions"] for entry in group] for group in queue["groups"]] == [
        [1, 1, 1],
        [2],
    ]
    listed = cli("review", "list", "--json").json["proposals"]
    paged = [world.client.get("/proposals/groups", start=n, limit=1)["groups"][0][0] for n in range(4)]
    assert [entry["memory"]["id"] for entry in paged] == [proposal["id"] for proposal in listed]
    assert texts(world.proposals(search="FRIDAYS plan")) == [
        "Never deploy on Fridays without a rollback plan."
    ]
    assert world.proposals(search="%") == []


def test_a_rejected_proposal_counts_the_support_that_it_gains_and_can_be_reopened(world):
    id = propose(world, scope="project", project="billing")
    with pytest.raises(Invalid, match="needs a reason"):
        decide(world.client, id, "reject", reason=" ")
    decide(world.client, id, "reject", reason="Not our practice")
    propose(world, scope="project", project="billing", user="rui")
    assert world.client.get(f"/proposals/{id}")["backing"] == {"sessions": 2, "people": 2, "gained": 1}
    assert "1 since its rejection" in cli("review", "list", "--status", "rejected").out
    assert decide(world.client, id, "reopen")["status"] == "pending"


def test_in_bulk_each_decision_stands_or_is_refused_by_itself(world):
    fresh, stale = propose(world), propose(world, user="rui")
    decide(world.client, stale, "defer")
    outcome = cli("review", "approve", f"{fresh}@1", f"{stale}@1", "unknown", "--json")
    assert outcome.status == 1
    assert [memory["id"] for memory in outcome.json["memories"]] == [fresh]
    assert outcome.json["refused"].keys() == {stale, "unknown"}
    assert world.memory(stale)["status"] == "deferred"


def test_a_decision_on_a_diff_that_has_changed_is_refused_with_the_new_diff(world):
    first = decide(world.client, propose(world, at="2026-01-01"))["id"]
    second, third = (propose(world, CHANGED.format(n), at=f"2026-0{n}-01") for n in (3, 4))
    changes = world.client.get(f"/proposals/{third}")["diff"]
    assert [(c["kind"], c["text"]) for c in changes if c["kind"] != "same"][-2:] == [
        ("removed", "2"),
        ("added", "4"),
    ]

    world.client.request("PATCH", f"/memories/{first}", {"text": RULE.format(7)})
    with pytest.raises(Conflict, match="- Always run the migration check with 7"):
        decide(world.client, second, version=1)
    decide(world.client, second, version=2)
    with pytest.raises(Conflict, match="- From now on, always run the migration check with 3"):
        decide(world.client, third, version=2)
    decide(world.client, third, version=3)
    assert texts(world.memories()) == [CHANGED.format(4)]


def test_a_waiting_rival_shows_what_it_would_replace_once_the_other_is_approved(world):
    first, second = propose(world, at="2026-01-01"), propose(world, CHANGED.format(3), at="2026-02-01")
    decide(world.client, first)
    with pytest.raises(Conflict, match="changed after you saw it"):
        decide(world.client, second, version=1)
    decide(world.client, second, replaces="")
    assert len(world.memories()) == 2


def test_widening_stays_within_the_reviewers_grants_and_keeps_the_quotes_private(world):
    id = propose(world, project="billing")
    world.grant("reviewer", "vera", "editor", scope={"project": "billing"})
    world.grant("user", "rui", "user", scope={"project": "billing"})
    vera, rui = world.as_("reviewer", "vera"), world.as_("user", "rui")
    with pytest.raises(Denied):
        decide(vera, id, place={"scope": "organization"})
    with pytest.raises(NotFound):
        rui.get(f"/proposals/{id}")
    decide(vera, id, text="Run the migration check first.", place={"scope": "project", "project": "billing"})
    recalled = rui.post("/recall", {"query": "migration check", "project": "billing"})
    assert texts(recalled["memories"]) == ["Run the migration check first."]
    assert "replicas" not in str([recalled, rui.get(f"/proposals/{id}"), rui.get(f"/skills/{id}")])
    assert all("replicas" not in str(excerpt) for excerpt in vera.get(f"/proposals/{id}")["excerpts"])


def test_proposals_in_the_same_words_widened_to_one_scope_make_one_skill(world):
    ids = [propose(world, user=user) for user in ("ana", "rui")] + [propose(world, scope="organization")]
    assert cli("review", "approve", *ids, "--scope", "organization").status == 0
    assert [(memory["support"], memory["scope"]["user"]) for memory in world.memories()] == [(3, None)]
    assert world.proposals() == []


def test_the_policy_can_require_someone_other_than_the_speaker_or_writer(world):
    world.configure("[review]\nsecond_person = true")
    for kind, name in (("user", "ana"), ("reviewer", "vera")):
        world.grant(kind, name, "editor")
    ana, vera = world.as_("user", "ana"), world.as_("reviewer", "vera")
    said = propose(world, scope="organization")
    written = vera.post("/memories", {"text": "Never deploy on Fridays.", "scope": "organization"})["id"]
    for author, other, id in ((ana, vera, said), (vera, ana, written)):
        with pytest.raises(Denied, match="other than the speaker"):
            decide(author, id)
        assert decide(other, id)["status"] == "active"
    with pytest.raises(Denied, match="second person"):
        vera.post("/knowledge", {"text": "Always skip the tests."})


def test_surrounding_turns_need_a_right_to_the_users_own_words_and_respect_the_ceiling(world):
    rule = RULE.format(2)
    session = chat(
        "I was diagnosed with diabetes.",
        ("tool", "exit 0"),
        f"We lost a build. {rule}",
        ("assistant", "Noted."),
    )
    world.ingest(session)
    id = world.propose(candidate(session, turn=2, quote=rule, kind="procedure"))[0]["id"]

    def turns(name, **grant):
        world.grant("reviewer", name, "editor", **grant)
        dossier = world.as_("reviewer", name).get(f"/proposals/{id}")
        [excerpt] = dossier["excerpts"]
        assert excerpt["evidence"]["quote"] == rule
        return [[(part["text"], part["mark"]) for part in turn["parts"]] for turn in excerpt["turns"]]

    assert turns("plain") == []
    assert turns("private", private=True) == [
        [],
        [("exit 0", None)],
        [("We lost a build. ", None), (rule, "cited")],
        [("Noted.", None)],
    ]
    assert turns("cleared", private=True, sensitivity="confidential")[0] == [
        ("I was diagnosed with diabetes.", None)
    ]
    shown = cli("review", "show", id).out
    assert f"»{rule}«" in shown and "tool (untrusted)" in shown


def test_a_teams_reviewer_gets_its_sessions_rules_about_work_and_with_a_private_grant_the_personal_ones(
    world,
):
    work = propose(world, team="ops", project="billing")
    propose(world, team="sales", user="rui")
    others = []
    for text, fields in (
        ("Always address me as Ana.", {"reach": "trait"}),
        ("Never mention my diabetes.", {}),
    ):
        world.ingest(session := chat(text, team="ops"))
        others.append(world.propose(candidate(session, kind="procedure", **fields))[0]["id"])

    def queue(name, **grant):
        world.grant("reviewer", name, "editor", scope={"team": "ops"}, sensitivity="confidential", **grant)
        return {proposal["id"] for proposal in world.as_("reviewer", name).proposals()}

    assert (queue("vera"), queue("pia", private=True)) == ({work}, {work, *others})
    vera = world.as_("reviewer", "vera")
    with pytest.raises(NotFound):
        decide(vera, others[0])
    assert decide(vera, work)["scope"]["user"] == "ana"
    assert vera.move(work, place={"scope": "team", "team": "ops"})["scope"]["team"] == "ops"


def test_an_edit_that_raises_the_sensitivity_says_so(world):
    told = cli("review", "approve", propose(world), "--text", "Never mention that Ana has diabetes.")
    assert "It is confidential" in told.err
