"""A field of a posted session that means something is honoured or refused."""

import pytest

from slowwave import Slowwave
from slowwave.errors import Denied, Invalid
from tests.world import candidate, chat, cli

RULE = "Always run the linter before opening a pull request."


def queues(world, session):
    """Proposes the rule, and returns the sizes of the staff's queue and of the customers'."""
    world.propose(candidate(session, turn=len(session["messages"]) - 1, kind="procedure"))
    return len(world.proposals()), len(world.proposals(customers=True))


@pytest.mark.parametrize("way", ["rest", "python", "file", "later turns"])
def test_a_customers_proposal_stays_out_of_the_staffs_queue(world, way):
    session = chat("Hello.", RULE, customers=True)
    if way == "later turns":
        world.ingest(chat("Hello.", id=session["id"]))
    if way == "python":
        Slowwave(timeout=60).report(session)
    elif way == "file":
        cli("ingest", world.file(session))
    else:
        world.as_("agent", "bot").post("/sessions", session)
    assert queues(world, session) == (0, 1)


def test_a_configured_source_is_honoured_for_an_operator_and_refused_for_an_agent(world):
    world.configure('[[sources]]\nname = "support"\npath = "x"\ncustomers = true')
    session = chat(RULE, source="support")
    with pytest.raises(Denied, match="source"):
        world.as_("agent", "bot").post("/sessions", session)
    world.ingest(session)
    assert queues(world, session) == (0, 1)


def test_a_setting_of_memories_is_refused_by_name(world):
    fields = {
        "sensitivity": "restricted",
        "scope": "team",
        "tier": "core",
        "kind": "fact",
        "customers": "yes",
    }
    for name, value in (
        fields | {"expires_at": "2030-01-01", "retention_days": 7, "from_customer": True}
    ).items():
        with pytest.raises(Invalid, match=name):
            world.ingest(chat(RULE, **{name: value}))
    assert not any(world.client.status()["sessions"].values())


def test_a_harnesss_own_labels_pass(world):
    session = chat(RULE, source="web", tier="gold", scope="read:all", kind="chat", customers=False)
    world.as_("agent", "bot").post("/sessions", session)
    assert queues(world, session) == (1, 0)
