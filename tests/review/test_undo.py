import pytest

from slowwave.errors import Conflict
from tests.review.test_decisions import decide, propose
from tests.world import cli, texts

OLD, NEW = "Always keep the logs for 30 days.", "Always keep the logs for 7 days."
TEAM = {"scope": "team", "team": "ops"}


def skills(world):
    return [(memory["id"], memory["skill"]["name"]) for memory in world.memories()]


@pytest.mark.parametrize("retired", [False, True])
def test_reopening_takes_an_approval_back_and_puts_back_what_it_replaced(world, retired):
    old = decide(world.client, propose(world, OLD, at="2026-01-01"))["id"]
    before, new = skills(world), propose(world, NEW)
    decide(world.client, new, replaces=old)
    assert skills(world) == [(new, "always-keep-the-logs-for-7-days")]
    assert "later version" in cli("review", "reopen", old).err
    if retired:
        cli("retire", new)
        assert skills(world) == []
    decided = cli("review", "list", "--status", "decided", "--json").json["proposals"]
    assert [memory["id"] for memory in decided] == [new, old]
    assert cli("review", "reopen", new).status == 0
    assert skills(world) == before and texts(world.recall("logs")["memories"]) == [OLD]
    [proposal] = world.proposals()
    assert (proposal["id"], proposal["approved"], proposal["skill"], proposal["replaces"]) == (
        new,
        False,
        None,
        None,
    )


def test_an_edited_and_widened_proposal_returns_as_it_was_and_its_words_stay_private(world):
    id = propose(world, OLD, project="billing", team="ops")
    [before] = world.proposals()
    decide(world.client, id, text="Keep logs for a month.", place=TEAM)
    after = decide(world.client, id, "reopen")
    assert [after[field] for field in ("text", "scope", "evidence")] == [
        OLD,
        before["scope"],
        before["evidence"],
    ]
    assert world.recall("logs", user="rui", team="ops")["memories"] == []

    world.grant("reviewer", "vera", "editor", scope={"team": "sales"})
    decide(world.client, id, text="Keep logs for a month.", place={"scope": "team", "team": "sales"})
    vera = world.as_("reviewer", "vera")
    assert "30 days" not in str(
        [vera.get(f"/skills/{id}"), vera.get(f"/proposals/{id}"), decide(vera, id, "reopen")]
    )
    assert texts(world.proposals()) == [OLD]


def test_proposals_that_an_approval_merged_return_to_their_own_speakers(world):
    ids = {user: propose(world, OLD, user=user, team="ops") for user in ("ana", "rui", "mei")}
    assert cli("review", "approve", *ids.values(), "--scope", "team", "--team", "ops").status == 0
    decide(world.client, ids["mei"], "reopen")
    assert [memory["support"] for memory in world.memories()] == [2]
    decide(world.client, ids["ana"], "reopen")
    assert world.memories() == []
    assert {p["scope"]["user"]: (p["id"], [e["user"] for e in p["evidence"]]) for p in world.proposals()} == {
        user: (id, [user]) for user, id in ids.items()
    }


def test_an_approved_memory_is_moved_and_a_team_that_nobody_has_is_queried(world):
    id = decide(world.client, propose(world, OLD, team="billing"))["id"]
    refused = cli("review", "move", id, "--scope", "team", "--team", "biling")
    assert refused.status == 1 and "Did you mean 'billing'?" in refused.err
    assert cli("review", "move", id, "--scope", "team", "--team", "billing").status == 0
    assert texts(world.recall("logs", user="rui", team="billing")["memories"]) == [OLD]
    assert cli("review", "move", id, "--scope", "team", "--team", "sales", "--new-team").status == 0
    assert world.recall("logs", user="rui", team="billing")["memories"] == []
    with pytest.raises(Conflict, match="was approved in the queue"):
        world.client.move(propose(world, NEW), place={"scope": "organization"})
