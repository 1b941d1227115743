"""The nightly stage that merges proposals."""

from datetime import timedelta

import pytest

from slowwave.pipeline import job
from slowwave.records.base import now
from slowwave.records.extraction import Budget
from slowwave.records.work import RunRequest, Settings
from tests.scripted_model import DECOYS, PROSE, keep
from tests.world import chat, cli, texts

RULES = ["Always run the linter before a commit.", "Always update the changelog before a commit."]
OTHER = "Never force-push."
SKILL = "Before a commit:\n- Run the linter.\n- Update the changelog."


@pytest.fixture
def model(model):
    """It takes every sentence for a rule, and merges those about commits."""
    model.extract = keep(kind="rule")
    model.merge = lambda proposals: [([n for n, text in proposals.items() if "commit" in text], SKILL)]
    return model


def merges(model):
    return [request for request in model.requests if request.proposals]


def test_related_rules_become_one_skill_with_all_their_evidence_and_head_the_queue(world, model):
    run = world.consolidate(*map(chat, [OTHER, *RULES]), model=model)
    skill, other = world.proposals()
    assert (skill["text"], other["text"], run.consolidated) == (SKILL, OTHER, 1)
    assert sorted(piece["quote"] for piece in skill["evidence"]) == RULES
    approved = world.client.post(f"/proposals/{skill['id']}/approve")
    assert approved["skill"]["steps"] == ["Run the linter.", "Update the changelog."]


def test_it_is_free_when_nothing_changed_and_no_part_of_a_posted_run(world, model):
    world.ingest(*map(chat, [OTHER, *RULES]))
    settings = Settings(model=model.settings(), budget=Budget())
    job.consolidate(world.client, RunRequest(posted_only=True), settings=settings)
    assert merges(model) == []
    assert [world.consolidate(model=model).model.calls for _ in range(2)] == [2, 0]


@pytest.mark.parametrize(
    ("text", "refused"),
    [(SKILL, "Before a commit"), (SKILL, "changelog before"), (f"{SKILL}\n- Push with --force.", "nothing")],
    ids=["adds something", "loses a proposal", "adds a flag"],
)
def test_a_merge_that_adds_or_loses_anything_is_dropped(world, model, text, refused):
    model.merge = lambda proposals: [(list(proposals), text)]
    model.check = lambda claim: "no" if merges(model) and refused in claim.text else "yes"
    world.consolidate(*map(chat, RULES), model=model)
    assert texts(world.proposals()) == RULES


def test_a_failure_or_a_spent_budget_leaves_the_work_to_the_next_run(world, model):
    model.fault = lambda request: PROSE if request.proposals else None
    assert "not merged" in world.consolidate(*map(chat, RULES), model=model).stopped
    model.fault = None
    assert "budget" in world.consolidate(model=model, max_calls=1).stopped
    assert texts(world.proposals()) == RULES
    assert world.consolidate(model=model).consolidated == 1


def test_proposals_of_other_people_projects_or_a_reviewers_hand_stay_apart(world, model):
    deferred = world.say("Always sign a commit.")["id"]
    world.client.post(f"/proposals/{deferred}/defer")
    world.consolidate(chat(RULES[0]), chat(RULES[1], user="ben"), chat(RULES[1], project="web"), model=model)
    assert (merges(model), len(world.proposals())) == ([], 3)


def test_a_decision_made_while_the_model_merges_stands(world, model):
    merge = model.merge

    def reject_meanwhile(proposals):
        world.client.post(f"/proposals/{world.proposals()[0]['id']}/reject", {"reason": "No."})
        return merge(proposals)

    model.merge = reject_meanwhile
    world.consolidate(*map(chat, RULES), model=model)
    assert texts(world.proposals() + world.proposals(status="rejected")) == RULES


def test_an_approved_rule_that_is_corrected_again_says_so_and_keeps_its_text(world, model):
    world.consolidate(*map(chat, RULES), model=model)
    id = world.client.post(f"/proposals/{world.proposals()[0]['id']}/approve")["id"]
    again = "I told you to lint before you commit!"
    world.consolidate(chat(again, at=(now() + timedelta(seconds=1)).isoformat()), model=model)
    rule = world.memory(id)
    assert (rule["text"], rule["repeats_since_approval"], world.proposals()) == (SKILL, 1, [])
    assert [claim.text for claim in model.checks[-1].claims if claim.text not in DECOYS] == [again]
    assert "still corrected in 1 session" in cli("why", id).out


def test_forgetting_a_session_takes_only_its_part_out_of_a_merged_proposal(world, model):
    sessions = [chat(rule) for rule in [*RULES, "Always sign a commit."]]
    world.consolidate(*sessions, model=model)
    world.client.post("/sessions/forget", {"user": "ana", "session": sessions[0]["id"]})
    [left] = world.proposals()
    assert ("linter" in str(left), sorted(left["text"].splitlines())) == (
        False,
        ["Always sign a commit.", RULES[1]],
    )


@pytest.mark.parametrize("verdict", ["unrelated", "unsure"])
def test_review_shows_the_models_doubts_and_adds_none_of_the_built_in_judges(world, model, verdict):
    rules = ["Always edit files in the session repo.", "Always run tests in the session repo."]
    model.judge, model.merge = lambda *_: verdict, lambda _: []
    for rule in rules:
        world.consolidate(chat(rule), model=model)
    doubted = verdict == "unsure"
    for proposal in world.proposals():
        rivals = world.client.get(f"/proposals/{proposal['id']}")["rivals"]
        assert [rival["relation"] for rival in rivals] == ["may_contradict" if doubted else "related"]
        world.client.post(f"/proposals/{proposal['id']}/approve")
    context = world.client.post("/recall", {"user": "ana", "query": "the session repo"})["context"]
    assert (all(rule in context for rule in rules), "possible conflict" in context) == (True, doubted)
