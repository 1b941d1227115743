"""Keys and grants, checked over REST against a plain restatement of the rules."""

import re
from contextlib import suppress
from datetime import timedelta
from itertools import count, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slowwave.client import Client
from slowwave.errors import Denied, Invalid, NotFound, SlowwaveError, Unauthenticated
from slowwave.records.base import now
from slowwave.server.routes import ROUTES
from tests.world import candidate, chat, cli

LEVELS = ["public", "internal", "confidential", "restricted"]
ROLES = ["viewer", "user", "editor", "admin"]
SCOPES = [
    {},
    {"project": "api"},
    {"team": "ops"},
    {"agent": "bot"},
    {"user": "ana"},
    {"user": "ben", "project": "api"},
]
GRANTS = st.fixed_dictionaries(
    {
        "tenant": st.sampled_from(["acme", "acme", "zeta"]),
        "scope": st.sampled_from(SCOPES),
        "role": st.sampled_from(ROLES),
        "sensitivity": st.sampled_from(LEVELS),
        "private": st.booleans(),
        "expired": st.sampled_from([False, False, True]),
    }
)


def permitted(kind, name, ceiling, grants, memory, role):
    """Whether a principal of tenant acme has at least this role's rights on a memory."""
    scope = {field: value for field, value in memory["scope"].items() if value and field != "tenant"}
    level = LEVELS.index(memory["sensitivity"])
    if memory["scope"]["tenant"] != "acme" and kind != "reviewer":
        return False
    reads = role != "editor" and level <= LEVELS.index(ceiling)
    if kind == "user" and (scope.get("user") == name or (reads and not scope)):
        return True
    if kind == "agent" and reads and scope.get("agent", name) == name:
        return True
    return memory["scope"]["tenant"] == "acme" and any(
        grant["tenant"] == "acme"
        and not grant["expired"]
        and ROLES.index(grant["role"]) >= ROLES.index(role)
        and grant["scope"].items() <= scope.items()
        and ("user" not in scope or "user" in grant["scope"] or grant["private"])
        and level <= LEVELS.index(grant["sensitivity"])
        for grant in grants
    )


def attempt(client, method, path, body=None):
    try:
        return client.request(method, path, body, {"tenant": "acme"})
    except (Denied, NotFound):
        return None


def fill(world):
    numbers = count(100)
    for tenant, scope, level in product(["acme", "zeta"], SCOPES, ["internal", "restricted"]):
        note = {"text": f"The locker marker{next(numbers)} is blue.", "sensitivity": level, "tier": "core"}
        world.client.post(
            "/memories", note | scope | {"scope": next(iter(scope), "organization")}, tenant=tenant
        )
    return world.memories(tenant="acme") + world.memories(tenant="zeta")


def test_no_route_reads_or_writes_what_the_rules_deny(world):
    memories = fill(world)
    assert len(memories) == 24
    by_marker = {re.search(r"marker\d+", memory["text"])[0]: memory for memory in memories}
    readers = [path for routes in ROUTES.values() for method, path, _ in routes if method == "GET"]

    @settings(max_examples=20)
    @given(
        st.sampled_from(
            [("user", "ana"), ("user", "eve"), ("agent", "bot"), ("agent", "other"), ("reviewer", "rui")]
        ),
        st.sampled_from(LEVELS),
        st.lists(GRANTS, max_size=3),
        st.lists(st.sampled_from(memories), min_size=4, max_size=4),
    )
    def check(principal, ceiling, grants, probed):
        def may(memory, role):
            return permitted(*principal, ceiling, grants, memory, role)

        client = world.as_(*principal, "acme", sensitivity=ceiling)
        made = [give(world, principal, grant) for grant in grants]
        try:
            listed = attempt(client, "GET", "/memories") or {"memories": []}
            assert {m["id"] for m in listed["memories"]} == {m["id"] for m in memories if may(m, "viewer")}
            for scope in SCOPES:
                answer = str(attempt(client, "POST", "/recall", scope | {"query": "locker"}))
                assert all(may(by_marker[marker], "user") for marker in re.findall(r"marker\d+", answer))
            for memory, path in [*product(probed[:1], readers), *product(probed, ["/memories/{id}/why"])]:
                with suppress(Invalid):
                    answer = str(attempt(client, "GET", path.replace("{id}", memory["id"])))
                    assert all(
                        may(by_marker[marker], "viewer") for marker in re.findall(r"marker\d+", answer)
                    )
            for memory in probed:
                path = f"/memories/{memory['id']}"
                assert bool(attempt(client, "GET", path)) == may(memory, "viewer")
                assert bool(attempt(client, "PATCH", path, {"tier": "core"})) == may(memory, "editor")
                if not may(memory, "editor"):
                    writes = [("DELETE", path), ("POST", f"{path}/retire"), ("POST", f"{path}/confirm")]
                    assert not any(attempt(client, *write) for write in writes)
        finally:
            for grant in made:
                world.client.request("DELETE", f"/grants/{grant['id']}")

    check()


def give(world, principal, grant):
    fields = {name: value for name, value in grant.items() if name != "expired"}
    return world.grant(
        *principal, expires_at=now() + timedelta(hours=-1 if grant["expired"] else 1), **fields
    )


def every_route():
    return [
        (method, re.sub(r"{\w+}", "0a", path)) for routes in ROUTES.values() for method, path, _ in routes
    ]


def test_every_route_needs_a_key(world):
    with Client(world.server.url, "slowwave_made-up") as stranger:
        for method, path in every_route():
            with pytest.raises(Unauthenticated):
                stranger.request(method, path)


def test_a_workers_key_runs_the_pipeline_and_nothing_else(world):
    worker = world.as_("worker", "w1")
    answered = set()
    for method, path in every_route():
        with suppress(SlowwaveError):
            worker.request(method, path)
            answered.add(path)
    pipeline = {
        "/settings",
        "/backlog",
        "/pull",
        "/runs",
        "/runs/0a/heartbeat",
        "/maintenance",
        "/exports/refresh",
    }
    assert answered - {"/tenants"} == pipeline


def test_a_harness_key_cannot_review_or_grant_whatever_it_was_granted(world):
    id = world.say("Never commit to main.")["id"]
    harness = world.as_("agent", "bot")
    world.grant("agent", "bot", "admin", private=True)
    grant = {"principal": {"kind": "user", "name": "eve"}, "role": "viewer"}
    for path, body in [
        (f"/proposals/{id}/approve", None),
        ("/grants", grant),
        ("/keys", {"principal": grant["principal"]}),
    ]:
        with pytest.raises((Denied, NotFound)):
            harness.post(path, body)
    assert (len(world.proposals()), len(world.client.get("/grants")["grants"])) == (1, 1)


def test_the_key_fixes_the_tenant_and_the_user(world):
    ana = world.as_("user", "ana", "acme")
    for session in (chat("Hello", user="ben"), chat("Hello", tenant="zeta")):
        with pytest.raises(Denied):
            ana.post("/sessions", session)
    with pytest.raises(Denied):
        ana.post("/recall", {"query": "anything", "user": "ben"})
    bens = chat("I live in Oslo.", user="ben", tenant="acme")
    world.ingest(bens)
    assert (
        ana.post("/candidates", {"candidates": [candidate(bens)]})["results"][0]["reason"]
        == "unknown_session"
    )


def test_an_expired_or_revoked_key_is_refused_and_no_key_is_stored(world):
    with pytest.raises(Unauthenticated, match="expired"):
        world.as_("user", "ana", expires_at=now()).get("/memories")
    key = cli("keys", "create", "--agent", "bot", "--json").json
    with Client(world.server.url, key["key"]) as harness:
        assert harness.get("/memories")["memories"] == []
        assert cli("keys", "revoke", key["id"]).status == 0
        with pytest.raises(Unauthenticated, match="revoked"):
            harness.get("/memories")
    assert key["key"] not in str(world.sql("SELECT * FROM keys"))


def test_an_admin_gives_no_more_than_they_hold_and_a_raised_ceiling_is_warned_of(world):
    assert (
        "raises the ceiling"
        in cli("grants", "add", "user:eve", "admin", "--team", "ops", "--sensitivity", "confidential").err
    )
    eve = world.as_("user", "eve")
    grant = {"principal": {"kind": "user", "name": "ben"}, "role": "editor", "scope": {"team": "ops"}}
    assert eve.post("/grants", grant)["warning"] is None
    for more in ({"scope": {}}, {"sensitivity": "restricted"}, {"private": True}):
        with pytest.raises(Denied):
            eve.post("/grants", grant | more)


def test_a_reviewer_can_hold_grants_in_several_tenants(world):
    for tenant in ("acme", "zeta", "other"):
        world.say("Never commit to main.", tenant=tenant)
    for tenant in ("acme", "zeta"):
        world.grant("reviewer", "rui", "editor", tenant)
    rui = world.as_("reviewer", "rui")
    assert [len(rui.get("/proposals", tenant=tenant)["proposals"]) for tenant in ("acme", "zeta")] == [1, 1]
    with pytest.raises(Denied):
        rui.get("/proposals", tenant="other")
