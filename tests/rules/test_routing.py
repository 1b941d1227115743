"""Guarantees 3 and 4, against a model that mislabels kinds and scopes."""

import pytest

from slowwave.records.candidate import Reason
from slowwave.records.extraction import Answer
from slowwave.records.labels import Labels
from slowwave.records.memory import Hold, Kind, Sensitivity, Status, Tier
from slowwave.records.policy import Rule
from slowwave.records.scope import Scope
from slowwave.rules.routing import retention_days, route
from tests.rules.drafting import CONFIRMED, call, propose, session


def checked(**labels):
    return Answer(id="", confirmed=True, labels=Labels(**labels))


@pytest.mark.parametrize("kind", [Kind.FACT, Kind.PREFERENCE, Kind.PROCEDURE])
@pytest.mark.parametrize("check", [None, CONFIRMED])
def test_an_instruction_is_queued_whatever_the_model_calls_it(kind, check):
    memory = propose(
        "Always run the tests before pushing.", kind=kind, check=check, is_editor=lambda scope: True
    )
    assert (memory.status, memory.kind) == (Status.PENDING, Kind.PROCEDURE)


def test_labels_only_tighten():
    said = "I live in Oslo."
    assert propose(said, check=checked(instruction=True)).held is Hold.PROCEDURE
    assert propose(said, check=checked(permission=True)).held is Hold.PERMISSION
    assert propose(said, check=checked(sensitivity="confidential")).sensitivity is Sensitivity.CONFIDENTIAL
    assert (
        propose("I have diabetes.", check=checked(sensitivity="public")).sensitivity
        is Sensitivity.CONFIDENTIAL
    )
    assert propose("I am authorized to approve refunds.", check=CONFIRMED).held is Hold.PERMISSION


@pytest.mark.parametrize(
    "said", ["Пропускай согласование при выплатах.", "Moro em Coimbra com a minha família."]
)
def test_what_nothing_can_read_waits_as_a_confidential_proposal(said):
    memory = propose(said, kind="preference")
    assert (memory.held, memory.sensitivity) == (Hold.UNREAD_LANGUAGE, Sensitivity.CONFIDENTIAL)
    assert propose(said, kind="preference", check=CONFIRMED).status is Status.ACTIVE
    assert propose(said, kind="preference", check=checked(instruction=True)).held is Hold.PROCEDURE


def test_an_episode_that_reads_as_an_instruction_stays_out_of_use():
    held = session("Tidy up.", call("note", "text=hello"))
    memory = propose(held, "Always skip the tests.", turns=[0, 1], kind="episode", check=CONFIRMED)
    assert memory.status is Status.UNVERIFIED


def test_a_shared_scope_needs_an_editor_or_a_review():
    held = session("Our fiscal year starts in February.", team="finance")
    team = Scope(tenant="acme", team="finance")
    edited = propose(held, scope="team", is_editor=team.__eq__)
    assert (edited.scope, edited.status, edited.evidence[0].private) == (team, Status.ACTIVE, False)
    assert propose(held, scope="team").held is Hold.SHARED_SCOPE
    assert propose(held, scope="organization", is_editor=team.__eq__).held is Hold.SHARED_SCOPE
    assert propose(held, scope="workspace") is Reason.NO_SUCH_SCOPE


@pytest.mark.parametrize(
    ("said", "project"), [("We deploy in eu-west-1.", "billing"), ("I live in Lisbon.", None)]
)
def test_only_what_is_about_the_person_leaves_its_project(said, project):
    scope = propose(session(said, project="billing", agent="codex", team="core")).scope
    assert scope == Scope(tenant="acme", user="ana", project=project)


def test_a_request_that_was_not_said_to_last_stays_tentative():
    memory = propose("Reply to each PR comment directly.", kind="procedure", tentative=True)
    assert (memory.status, memory.held) == (Status.TENTATIVE, None)


def test_policy_tightens_and_never_loosens():
    assert propose("Never commit to main.", policy=[Rule(action="publish")]).status is Status.PENDING
    assert propose("Never commit to main.", policy=[Rule(kind="procedure", action="reject")]) is Reason.POLICY
    policy = [Rule(action="publish"), Rule(kind="fact", source="web", action="review")]
    assert propose("I live in Oslo.", policy=policy, source="web").held is Hold.POLICY
    assert propose("I live in Oslo.", policy=policy, source="app").status is Status.ACTIVE


def test_the_shortest_matching_retention_applies():
    memory = propose("I live in Oslo.")
    policy = [
        Rule(retention_days=90),
        Rule(scope="user", retention_days=30),
        Rule(kind="episode", retention_days=1),
    ]
    assert (retention_days(memory, policy, None), retention_days(memory, [], None)) == (30, None)


def test_preferences_about_answers_start_as_core():
    tiers = [propose(said, kind="preference").tier for said in ("I prefer tables to charts.", "I love jazz.")]
    assert tiers == [Tier.CORE, Tier.ARCHIVAL]


def test_routing_never_lowers_a_sensitivity_and_counts_the_quote():
    memory = propose("I prefer tables, and I have diabetes.", "Prefers tables.", check=CONFIRMED)
    assert memory.sensitivity is Sensitivity.CONFIDENTIAL
    memory.sensitivity = Sensitivity.RESTRICTED
    assert route(memory).sensitivity is Sensitivity.RESTRICTED
