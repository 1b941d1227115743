"""What an operator is told after an ordinary slip."""

import socket

import pytest

from slowwave.errors import Unavailable
from slowwave.server.stack import running
from tests.world import cli

SOURCE = '[[sources]]\nname = "logs"\n'


@pytest.mark.parametrize(
    ("toml", "advice"),
    [
        ("[budget]\nmax_call = 1", "Known here: max_calls, max_tokens, max_cost"),
        ('name = "openai/m"', "the [table] above it. Known here: model, embedder"),
        (SOURCE + 'live = { service = "langfuse", tag = [] }', "Known here: service"),
        ('[[policy]]\nkinds = "fact"', "Known here: kind"),
        ('[sources]\nname = "logs"', "[[sources]]"),
        (
            SOURCE + 'path = "x"\nuser = { metdata = "id" }',
            "sources.0.user: give a fixed value in quotes, or",
        ),
        ('[schedule]\ntimezone = "Lisbon"', "schedule.timezone: 'Lisbon' is no"),
        ('[model]\nname = "openai/m"\napi_base = "127.0.0.1:1/v1"', "model: `api_base` must start with http"),
        ('[model]\napi_base = "http://127.0.0.1:1/v1"', "model: `api_base` needs a `name`"),
    ],
)
def test_a_slip_in_the_configuration_is_told_in_the_files_terms(home, toml, advice):
    home.create()
    home.config.write_text(toml)
    outcome = cli("sources", "test")
    assert outcome.status == 1 and advice in outcome.err


def test_a_budget_in_dollars_that_cannot_apply_is_refused(world, model):
    outcome = cli("consolidate", "--model", model.name, "--api-base", model.url, "--max-cost", 1)
    assert outcome.status == 1 and "max_cost cannot be enforced" in outcome.err


@pytest.mark.parametrize("command", ["keys create --agent bot", "grants add reviewer:rita editor"])
def test_nothing_is_made_that_has_expired_already(world, command):
    outcome = cli(*command.split(), "--expires", "2020-01-01")
    assert outcome.status == 2 and "has passed" in outcome.err
    assert (world.client.get("/keys")["keys"], world.client.get("/grants")["grants"]) == ([], [])
    assert cli(*command.split(), "--expires", "1d").status == 0


def test_a_head_without_its_number_is_explained(world):
    cli("status")
    head = cli("audit", "verify", "--json").json["head"]
    assert cli("audit", "verify", "--head", head).status == 0
    outcome = cli("audit", "verify", "--head", head.partition(":")[2])
    assert outcome.status == 2 and "a number, a colon and a hash" in outcome.err


def test_a_taken_prefect_port_names_its_option_and_frees_the_directory(home):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(Unavailable, match="--prefect-port"),
        running(home, "127.0.0.1", 0, taken.getsockname()[1], work_pool=False),
    ):
        pass
    assert not home.is_served()
