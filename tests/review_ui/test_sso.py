"""Single sign-on. The visitor sends the headers that oauth2-proxy does."""

import re
from base64 import b64encode

import pytest

from tests.world import cli

SECRET = "only the proxy: 0123456789"
RULE = "Always run the linter before opening a pull request."
NAME = "zoë@example.com"
GRANTS = """
[[sso.grants]]
group = "leads"
tenant = "acme"
role = "editor"

[[sso.grants]]
group = "auditors"
tenant = "globex"
role = "viewer"
"""


def from_proxy(groups="staff,leads", secret=SECRET, name=NAME):
    basic = b64encode(f"oidc:17:{secret}".encode())
    return {
        "X-Forwarded-Email": name.encode(),
        "X-Forwarded-Groups": groups,
        "Authorization": b"Basic " + basic,
    }


def csrf_of(page):
    return re.search(r'name="csrf" value="(.*?)"', page.text)[1]


@pytest.fixture
def proposal(world, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_SSO_SECRET", SECRET)
    world.configure(GRANTS)
    return world.say(RULE, kind="procedure", tenant="acme")["id"]


def test_the_headers_count_only_on_the_pages_when_it_is_on_and_with_the_secret(
    world, proposal, visit, monkeypatch
):
    visitor = visit()

    def status(headers, path="queue"):
        page = visitor.get(path, headers=headers)
        assert (RULE in page.text) == (page.status_code == 200)
        return page.status_code

    bare = from_proxy() | {"Authorization": "Basic ???"}
    assert status(from_proxy()) == status(bare | {"X-Slowwave-SSO-Secret": SECRET}) == 200
    refused = [
        {},
        bare,
        *(from_proxy(secret=s) for s in ("", SECRET[:-1], f"x{SECRET}")),
        from_proxy(name=""),
    ]
    assert {status(headers) for headers in refused} == {401}
    twice = [("X-Forwarded-Email", "boss@example.com"), *from_proxy().items()]
    denied = [twice, from_proxy("staff,lead"), from_proxy(name="a,b"), from_proxy(name="a" * 1025)]
    assert {status(headers) for headers in denied} == {403}
    both = from_proxy() | {"X-Slowwave-SSO-Secret": SECRET}
    for path in ("/api/v1/proposals?tenant=acme", "/metrics", "/mcp"):
        assert status(both, world.server.url + path) == 401
        assert status(both | {"Authorization": f"Bearer {SECRET}"}, world.server.url + path) == 401

    world.configure("")
    assert status(from_proxy()) == 401
    world.configure(GRANTS)
    for weak in ("", "short"):
        monkeypatch.setenv("SLOWWAVE_SSO_SECRET", weak)
        assert "SLOWWAVE_SSO_SECRET" in visitor.get("queue", headers=from_proxy(secret=weak)).text


def test_a_grant_lasts_as_long_as_its_group_and_a_decision_has_the_persons_name(world, proposal, visit):
    visitor, both = visit(), from_proxy("leads, auditors")

    def approve(headers, **fields):
        visitor.post(f"queue/{proposal}", headers=headers, data={"tenant": "acme"} | fields)
        return world.memory(proposal)["status"] == "active"

    csrf = csrf_of(visitor.get("queue", headers=both))
    assert re.findall(r'name="to" value="(.*?)"', visitor.get("tenants", headers=both).text) == [
        "acme",
        "globex",
    ]
    assert not approve(both)
    assert not approve(both | {"Origin": "https://elsewhere.test"}, csrf=csrf)
    assert not approve(from_proxy("leads,auditors", name="rita@example.com"), csrf=csrf)
    assert not approve({}, csrf=csrf)

    lesser = from_proxy("auditors")
    assert RULE not in visitor.get(f"queue/{proposal}", headers=lesser).text
    assert not approve(lesser, csrf=csrf)
    assert not approve(lesser, csrf=csrf_of(visitor.get("tenants", headers=lesser)))
    world.configure(GRANTS.replace('"leads"', '"others"'))
    assert not approve(both, csrf=csrf)
    world.configure(GRANTS)

    assert approve(both, csrf=csrf)
    assert world.memory(proposal)["events"][-1]["actor"] == f"reviewer:{NAME}"
    assert re.search(rf"reviewer:{NAME} +\S*approve +{proposal}", cli("audit", "--tenant", "acme").out)
    assert cli("keys", "list", "--json").json == {"keys": []}
    assert cli("erase", "--tenant", "acme", "--user", NAME, "--yes").status == 0
    assert [key.tenant for key in world.service.keyring.keys.values()] == ["globex"]


def test_a_key_still_signs_in_behind_the_proxy_until_it_is_revoked(world, proposal, visit):
    visitor = visit("operator", "ops")
    assert "operator:ops" in visitor.get("queue", headers=from_proxy()).text
    world.client.revoke_key(visitor.key["id"])
    page = visitor.get("queue", headers=from_proxy()).text
    assert f"reviewer:{NAME}" in page and 'href="/oauth2/sign_out"' in page
