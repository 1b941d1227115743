"""The daily cap and the settings by tenant. Calls are counted at the model's endpoint."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from slowwave.errors import Denied, Invalid, ModelUnusable
from slowwave.pipeline.job import consolidate
from slowwave.records.base import now
from slowwave.records.work import RunRequest
from slowwave.runtime.config import load_config
from slowwave.service import leases
from slowwave.service.admin import retention
from slowwave.service.ingest import budget
from slowwave.service.ingest.runs import posted_work_waits
from slowwave.store import SpendLedger, spend
from tests.scripted_model import KEY, NAME, SERVER_ERROR, WRONG_KEY, ScriptedModel, keep
from tests.world import candidate, chat, cli, texts

PRICE = f'[prices]\n"{NAME}" = {{ input = 1000, output = 1000 }}\n'


@pytest.fixture
def other():
    with ScriptedModel() as other:
        yield other


def table(model, name="model", more=""):
    return f'[{name}]\nname = "{NAME}"\napi_base = "{model.url}"\n{more}\n'


def crowd(world, count, tenant="default", said="I live in Oslo."):
    path = world.file(*(chat(said, user=f"u{n}", tenant=tenant) for n in range(count)))
    assert cli("ingest", path).status == 0


def usage(world):
    return {row["tenant"]: row for row in world.client.status()["usage"]["tenants"]}


def reserve(world, id, tenant="default", run="r", **call):
    body = {"id": id, "run": run, "call": {"model": NAME} | call}
    return world.client.post("/spend/reserve", body, tenant=tenant)


def tokens_at(model):
    return sum(len(request.prompt) // 4 for request in model.requests)


def test_two_workers_never_pass_the_cap_and_what_waits_is_read_the_next_day(world, model, monkeypatch):
    model.delay, model.faults = 0.02, [SERVER_ERROR]
    world.configure(table(model, more='checker = "openai/checker"') + "[budget]\nmax_calls = 9")
    crowd(world, 7)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: consolidate(world.client), range(2)))
    assert len(model.requests) == sum(run.model.calls for run in runs) == 9
    assert "daily budget" in cli("consolidate", "--max-calls", 100).out and len(model.requests) == 9
    assert "the daily budget is spent" in cli("status").out and not posted_work_waits(world.service)
    assert world.sql("SELECT count(*) FROM sessions WHERE body NOT LIKE '%\"attempts\":0%'") == [(0,)]

    monkeypatch.setattr(budget, "now", lambda: now() + timedelta(days=1))
    assert posted_work_waits(world.service)
    consolidate(world.client, RunRequest(posted_only=True))
    assert (world.client.status()["sessions"]["done"], len(model.extractions)) == (7, 8)
    assert not world.service.spend.refusals


def test_a_cap_in_money_holds_over_runs(world, model):
    world.configure(table(model) + PRICE + "[budget]\nmax_cost = 9.0")
    crowd(world, 9)
    consolidate(world.client), consolidate(world.client)
    row = usage(world)["default"]
    spent = row["today"]["prompt_tokens"] + row["today"]["completion_tokens"]
    assert 4500 < tokens_at(model) <= spent <= 9000 and row["today"]["cost"] == pytest.approx(spent / 1000)
    assert (row["failed"], row["waits_because"]) == (0, "the daily budget is spent")


def test_a_reply_that_the_cap_cuts_off_uses_no_attempt(world, model):
    model.extract = lambda lines: {"memories": [], "secrets": ["x" * 8000]}
    world.configure(table(model, more="retries = 0") + "[budget]\nmax_tokens = 3000")
    run = world.consolidate(chat("I live in Oslo."))
    assert (len(model.requests), run.sessions.failed, run.sessions.waiting) == (1, 0, 1)


def test_replay_propose_doctor_and_eval_stop_at_the_cap(world, model):
    world.consolidate(session := chat("I live in Oslo."))
    world.configure(table(model) + "[budget]\nmax_calls = 1")
    assert cli("doctor").status == 0 and "was not tried" in cli("doctor").out
    proposal = world.file(candidate(session, "Lives in Oslo."))
    for command in (["replay"], ["propose", proposal], ["eval", "--only", "isolation"]):
        outcome = cli(*command)
        assert outcome.status == 1 and "budget" in outcome.err
    assert len(model.requests) == 1


def test_doctor_and_eval_stop_at_the_default_tenants_own_cap(world, model):
    world.configure(table(model) + "[tenants.default.budget]\nmax_calls = 0")
    assert "was not tried" in cli("doctor").out
    assert "budget" in cli("eval", "--only", "isolation").err
    assert model.requests == []


def test_a_tenants_address_gets_no_shared_key_through_its_checker(tmp_path):
    own = 'api_base = "http://own"\nchecker = "anthropic/c"\nchecker_api_base = "http://own"'
    (path := tmp_path / "slowwave.toml").write_text(
        f'[model]\nname = "openai/a"\n[tenants.acme.model]\n{own}'
    )
    assert load_config(path).model_of("acme").checking.api_key_env == ""


def test_a_reservation_outlasts_its_worker_and_the_server_and_counts_for_its_own_day(world, monkeypatch):
    world.configure('[budget]\nmax_tokens = 1000\n[schedule]\ntimezone = "Pacific/Kiritimati"')
    monkeypatch.setattr(spend, "_LINES_BEFORE_COMPACTION", 0)
    evening = now().replace(hour=9, minute=59)
    monkeypatch.setattr(budget, "now", lambda: evening)
    for _ in range(2):
        assert reserve(world, "a", prompt_tokens=500, longest_reply=450)["reply_tokens"] == 450
    assert reserve(world, "b", run="second")["wait"]
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0)
    world.service.spend = SpendLedger(world.home.spend)
    assert reserve(world, "b", run="second")["refused"]

    monkeypatch.setattr(budget, "now", lambda: evening + timedelta(minutes=1))
    assert reserve(world, "b", longest_reply=2000)["reply_tokens"] == 1000
    for _ in range(2):
        world.client.post("/spend/settle", {"id": "a", "used": {"calls": 1, "prompt_tokens": 7}})
    assert reserve(world, "c")["refused"]
    [total] = SpendLedger(world.home.spend).spent(evening.date(), evening.date()).values()
    assert (total.calls, total.prompt_tokens) == (1, 7)


def test_a_money_cap_is_refused_for_any_model_without_a_price(world, model, other):
    own = table(other, "tenants.acme.model", 'checker = "openai/private"')
    world.configure(table(model) + own + PRICE + "[budget]\nmax_cost = 100.0")
    crowd(world, 1), crowd(world, 1, "acme")
    for command in (
        ["consolidate", "--dry-run"],
        ["consolidate"],
        ["doctor"],
        ["replay", "--tenant", "acme"],
    ):
        outcome = cli(*command)
        assert outcome.status == 1 and "price of openai/private" in outcome.out + outcome.err
    assert not other.requests and texts(world.memories()) == ["I live in Oslo."]
    with pytest.raises(Invalid, match="not known"):
        reserve(world, "a")


def test_a_tenants_text_goes_only_to_its_own_model_with_its_own_key(world, model, other, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "acme-key")
    model.extract = other.extract = keep(kind="rule")
    world.configure(
        table(model, more='checker = "openai/checker"\ninstructions = "Keep rules."')
        + table(other, "tenants.acme.model", 'api_key_env = "ACME_API_KEY"')
        + table(other, "tenants.bare.model", 'instructions = "Keep little."')
        + '[tenants.plain.model]\nname = "builtin"'
    )
    said = {
        t: chat(f"Always ask {t}.", f"Never bill {t}.", tenant=t) for t in ("acme", "bare", "plain", "zeta")
    }
    for tenant, session in said.items():
        world.client.post("/sessions", session, tenant=tenant)
    assert cli("consolidate", "--dry-run", "--json").json["estimate"]["calls"] == 9
    assert cli("consolidate", "--model", NAME, "--api-base", model.url).status == 0
    proposed = [candidate(session, f"Asks {tenant} first.") for tenant, session in said.items()]
    assert len(cli("propose", world.file(*proposed), "--json").json["results"]) == 4
    assert cli("replay", "--tenant", "acme").status == 0

    def seen(endpoint):
        found = ((t, request) for request in endpoint.requests for t in said if f" {t}." in request.prompt)
        return {(tenant, request.key) for tenant, request in found}

    assert (seen(model), seen(other)) == ({("zeta", KEY)}, {("acme", "acme-key"), ("bare", "none")})
    assert any(request.proposals for request in model.requests) and any(r.proposals for r in other.requests)
    assert {"Keep rules." in r.prompt for r in other.extractions if " acme." in r.prompt} == {True}
    assert {"Keep rules." in r.prompt for r in other.extractions if " bare." in r.prompt} == {False}
    assert len(world.client.status()["pins"]) == 4


def test_a_tenant_that_is_added_during_a_run_gets_its_own_model(world, model, other):
    def add_tenant(lines):
        world.configure(table(model) + table(other, "tenants.acme.model"))
        world.client.post("/sessions", chat("I live in Rome."), tenant="acme")
        return []

    model.extract = add_tenant
    world.configure(table(model))
    world.consolidate(chat("I live in Oslo."))
    assert len(model.requests) == len(other.extractions) == 1


def test_a_broken_or_slow_model_holds_up_no_other_tenant(world, model, other):
    released = threading.Event()
    other.fault = lambda request: released.wait(20) and WRONG_KEY
    world.configure(table(model) + table(other, "tenants.acme.model"))
    crowd(world, 3, "acme")
    model.check = lambda claim: released.set() or "yes"
    with pytest.raises(ModelUnusable, match=r"Tenant 'acme'.*authentication"):
        world.consolidate(chat("I live in Rome."))
    assert (texts(world.memories()), len(other.requests)) == (["I live in Rome."], 1)
    assert usage(world)["acme"]["waiting"] == 3 and "authentication" in usage(world)["acme"]["waits_because"]


def test_a_model_that_is_down_does_not_spend_the_shared_cap(world, model, other):
    other.fault = SERVER_ERROR
    own = table(other, "tenants.acme.model", "retries = 0\nconcurrency = 1")
    world.configure(table(model) + own + "[budget]\nmax_calls = 1000")
    crowd(world, 10, "acme")
    assert consolidate(world.client).sessions.failed == len(other.requests) == 8
    assert consolidate(world.client).sessions.failed == 1
    world.client.post("/sessions", chat("I live in Rome."), tenant="acme")
    assert not posted_work_waits(world.service) and "HTTP 500" in usage(world)["acme"]["waits_because"]


def test_a_session_posted_during_a_backlog_takes_the_next_turn(world, model):
    def post_once(lines):
        if len(model.requests) == 1:
            world.client.post("/sessions", chat("I live in Rome."), tenant="small")
        return []

    model.extract = post_once
    world.configure(table(model, more="concurrency = 1"))
    crowd(world, 14, "big")
    consolidate(world.client)
    assert ["Rome" in request.prompt for request in model.requests].index(True) < 14


def test_tenants_share_the_cap_and_see_only_their_own_spend(world, model):
    model.extract = lambda lines: []
    world.configure(table(model) + "[budget]\nmax_calls = 14\n[tenants.capped.budget]\nmax_calls = 1")
    for tenant, count in {"big": 8, "large": 8, "capped": 3, "small": 1}.items():
        crowd(world, count, tenant)
    consolidate(world.client)
    rows = usage(world)
    assert {t: row["today"]["calls"] for t, row in rows.items()} == {
        "big": 6,
        "capped": 1,
        "large": 6,
        "small": 1,
    }
    assert "tenant's daily budget" in rows["capped"]["waits_because"] and len(model.requests) == 14

    seen = world.as_("agent", "bot", "capped").get("/spend")
    assert (seen["tenants"], seen["today"], seen["budget"]) == ([rows["capped"]], None, None)
    world.grant("reviewer", "rita", "editor", "big")
    assert world.as_("reviewer", "rita").get("/nights")["usage"]["tenants"] == [rows["big"]]
    for client, path in (
        (world.as_("user", "u1", "big"), "/spend"),
        (world.as_("reviewer", "rita"), "/spend"),
    ):
        with pytest.raises(Denied):
            client.get(path, tenant="large")


def test_a_run_ends_when_all_that_is_left_is_kept_for_others(world, model):
    model.extract = lambda lines: []
    world.configure(table(model) + "[budget]\nmax_calls = 16\n[tenants.capped.budget]\nmax_calls = 0")
    for tenant, count in {"big": 16, "capped": 1, "small": 1}.items():
        crowd(world, count, tenant)
    assert consolidate(world.client).stopped and len(model.requests) == 15
    assert "kept for other tenants" in usage(world)["big"]["waits_because"]


def test_a_part_of_the_cap_is_kept_for_a_tenant_that_posts_later(world):
    world.client.post("/sessions", chat("Hello."), tenant="late")
    world.consolidate()
    world.configure(f'[model]\nname = "{NAME}"\n[budget]\nmax_calls = 16')
    refusals = [reserve(world, f"early{n}", "early")["refused"] for n in range(15)]
    assert refusals == [None] * 14 + ["the rest of the daily budget is kept for other tenants"]
    assert [bool(reserve(world, f"late{n}", "late")["refused"]) for n in range(3)] == [False, False, True]


def test_policy_and_retention_are_the_tenants_own(world, monkeypatch):
    world.configure(
        "[retention]\nstale_days = 5\n[tenants.brief.retention]\nsession_days = 2\n"
        '[[tenants.strict.policy]]\nkind = "fact"\naction = "review"'
    )
    for tenant in ("brief", "strict", "default"):
        world.client.post("/sessions", chat("I live in Oslo."), tenant=tenant)
    world.consolidate()
    assert [len(world.memories(tenant=tenant)) for tenant in ("brief", "strict", "default")] == [1, 0, 1]
    monkeypatch.setattr(retention, "now", lambda: now() + timedelta(days=10))
    assert world.client.maintain()["stale"] == 2
    assert world.sql("SELECT tenant FROM transcripts ORDER BY 1") == [("default",), ("strict",)]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("concurrency = 2", ("openai/a", "http://shared", "SHARED", "openai/c")),
        ('name = "openai/b"', ("openai/b", "http://shared", "SHARED", None)),
        ('name = "anthropic/b"', ("anthropic/b", None, None, None)),
        ('api_base = "http://own"', ("openai/a", "http://own", "", None)),
        ('api_base = ""', ("openai/a", None, None, None)),
        ('api_key_env = "OWN"', ("openai/a", "http://shared", "OWN", "openai/c")),
    ],
)
def test_an_address_stays_with_its_provider_and_a_key_with_its_address(tmp_path, own, expected):
    shared = 'name = "openai/a"\napi_base = "http://shared"\napi_key_env = "SHARED"\nchecker = "openai/c"'
    (path := tmp_path / "slowwave.toml").write_text(f"[model]\n{shared}\n[tenants.acme.model]\n{own}")
    model = load_config(path).model_of("acme")
    assert (model.name, model.api_base, model.api_key_env, model.checker) == expected


@pytest.mark.parametrize(
    ("toml", "error"),
    [
        ("[tenants.acme.budget]\nmax_call = 1", "Known here: max_calls"),
        ("[tenants.acme]\nname = 1", "Known here: model, budget"),
        ('[tenants.acme.model]\napi_base = "http://own"', "tenants.acme.model: `api_base` needs a `name`"),
        ('[tenants.acme.model]\napi_key_env = "sk-123"', "not the key itself"),
        ('[tenants.acme.policy]\nkind = "fact"', r"\[\[tenants.acme.policy\]\]"),
        ("[prices.m]\ninput = 1\nout = 1", "Known here: input, output"),
    ],
)
def test_a_mistake_in_a_tenants_settings_is_named(tmp_path, toml, error):
    (path := tmp_path / "slowwave.toml").write_text(toml)
    with pytest.raises(Invalid, match=error):
        load_config(path)
