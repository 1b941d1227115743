import pytest

from slowwave.errors import Conflict
from tests.review.test_decisions import decide, propose
from tests.review.test_undo import NEW, OLD, TEAM
from tests.world import cli, texts

ALWAYS, NEVER = "Always squash commits when merging.", "Never squash commits when merging."


def marks(world):
    listed = cli("review", "list", "--json").json["proposals"]
    return {p["text"]: [(rival["relation"], rival["text"]) for rival in p["rivals"]] for p in listed}


@pytest.mark.parametrize("text", [NEW, "From now on, always keep the logs for 7 days instead."])
def test_widening_replaces_or_contradicts_nothing_until_the_reviewer_has_seen_it(world, text):
    old = decide(world.client, propose(world, OLD, user="rui", team="ops", at="2026-01-01"), place=TEAM)["id"]
    new = propose(world, text, team="ops")
    with pytest.raises(Conflict, match=f"(?s){old}.*- {OLD}.*7 days"):
        decide(world.client, new, place=TEAM)
    assert texts(world.memories()) == [OLD] and world.memory(new)["scope"]["user"] == "ana"
    decide(world.client, new, place=TEAM, replaces=old)
    assert texts(world.memories()) == [text]
    decide(world.client, new, "reopen")
    decide(world.client, new, place=TEAM, replaces="")
    assert len(world.memories()) == 2 and world.client.conflicts(5)["total"] == 0


@pytest.mark.parametrize("user", ["ana", "rui"])
def test_of_two_opposite_rules_widened_in_bulk_the_second_is_held_back(world, user):
    first, second = propose(world, ALWAYS, team="ops"), propose(world, NEVER, user=user)
    outcome = cli("review", "approve", first, second, "--scope", "team", "--team", "ops", "--json")
    assert ALWAYS in outcome.json["refused"][second]
    assert (texts(world.memories()), texts(world.proposals())) == ([ALWAYS], [NEVER])


def test_rows_are_marked_and_bulk_approval_holds_back_what_contradicts_canonical_knowledge(world):
    world.client.write_knowledge(NEVER)
    ids = [propose(world, text) for text in (ALWAYS, OLD, NEW)]
    assert marks(world) == {
        ALWAYS: [("may_contradict", NEVER)],
        OLD: [("may_contradict", NEW)],
        NEW: [("may_contradict", OLD)],
    }
    assert "may contradict canonical" in cli("review", "list").out
    assert list(cli("review", "approve", *ids[:2], "--json").json["refused"]) == ids[:1]
    assert f"May contradict memory  {ids[1]}" in cli("review", "show", ids[2]).out


def test_an_earlier_rule_says_that_a_later_one_would_replace_it(world):
    later = "From now on, never squash commits when merging."
    old, new = propose(world, ALWAYS, at="2026-01-01"), propose(world, later)
    assert marks(world)[ALWAYS] == [("contradicts", later)]
    assert list(cli("review", "approve", new, old, "--json").json["refused"]) == [old]
    assert marks(world) == {ALWAYS: [("outdated", later)]}


def test_a_rival_above_the_reviewers_ceiling_is_neither_shown_nor_replaced(world):
    place = {"scope": "organization"}
    decide(world.client, propose(world, ALWAYS, at="2026-01-01"), place=place, sensitivity="restricted")
    id = propose(world, "From now on, never squash commits when merging.", user="rui")
    world.grant("reviewer", "vera", "editor")
    vera = world.as_("reviewer", "vera")
    assert ALWAYS not in str([vera.get(f"/proposals/{id}"), decide(vera, id, place=place)])
    assert len(world.memories()) == 2
