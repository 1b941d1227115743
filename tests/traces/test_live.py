from datetime import UTC, date, datetime
from types import SimpleNamespace
from uuid import UUID

import pytest
from pydantic import ValidationError

from slowwave.errors import Invalid, Unavailable
from slowwave.records.live import LiveSettings
from slowwave.traces.live import api
from slowwave.traces.live import pull as live
from slowwave.traces.live.services import connect
from tests.traces.samples import PLANTED, TYPED, assistant, observation, run, said, user
from tests.traces.services import Service

both = pytest.mark.parametrize("name", ["langfuse", "langsmith"])


def hour(n):
    return datetime(2026, 3, 1, n, tzinfo=UTC)


def row(name, id, at, *messages, parent=None, environment="prod", tags=()):
    own = {"trace": f"t-{parent or id}", "at": hour(at).isoformat(), "tags": list(tags)}
    if name == "langfuse":
        context = {"sessionId": "s1", "userId": "ana", "environment": environment}
        return observation(id, parent, "SPAN", messages, **own, **context)
    metadata = {"thread_id": "s1", "user_id": "ana", "environment": environment}
    return run(id, parent, "CHAIN", {"messages": messages}, **own, extra={"metadata": metadata})


@pytest.fixture
def waits(monkeypatch):
    """A clock that moves only by sleeping."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept), time=hour(0).timestamp)
    monkeypatch.setattr(api, "time", clock)
    return slept


@pytest.fixture
def service(monkeypatch, waits):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "public")
    monkeypatch.setenv("SHOP_KEY", "secret")
    with Service() as service:
        yield service
        service.shutdown()


@pytest.fixture
def pull(service):
    def pull(name, since=None, until=23, **more):
        own = {"url": service.url, "key_env": "SHOP_KEY", "project": "shop" if name == "langsmith" else None}
        return list(live.fetch(LiveSettings(service=name, **own | more), since and hour(since), hour(until)))

    return pull


@both
def test_every_page_is_read_within_the_rate(service, pull, waits, name):
    service.rows = [row(name, f"r{n}", n, user(f"Note {n}")) for n in range(5)]
    [session] = pull(name, requests_per_minute=20)
    assert (session.id, session.user, session.format) == ("s1", "ana", name)
    assert said(session) == [f"Note {n}" for n in range(5)]
    assert waits == [0] + [3] * (len(service.requests) - 1)


@both
def test_windows_overlap_and_give_a_turn_the_same_id(service, pull, name):
    history = [user("One."), assistant("A."), user("Late."), assistant("B."), user("Three.")]
    service.rows = [row(name, f"r{n}", at, *history[:n]) for n, at in ((1, 2), (3, 9), (5, 12))]
    [whole], [later] = pull(name), pull(name, since=10)
    assert said(later) == ["Late.", "Three."]
    assert all(turn in whole.turns for turn in later.turns if turn.author == "human")


@both
def test_start_date_environment_and_tags_filter(service, pull, name):
    service.rows = [
        row(name, "early", 1, user("Early."), tags=["chat"]),
        row(name, "staging", 5, user("Staging."), tags=["chat"], environment="staging"),
        row(name, "untagged", 6, user("Untagged.")),
        row(name, "wanted", 7, user(TYPED), tags=["chat", "eu"]),
    ]
    assert said(*pull(name, since=2, start=hour(2), environments=["prod"], tags=["chat"])) == [TYPED]


@both
def test_a_trace_cut_by_the_window_or_by_a_batch_is_read_whole(service, pull, name, monkeypatch):
    service.rows = [row(name, "root", 1, user(TYPED)), row(name, "sub", 12, user(PLANTED), parent="root")]
    assert said(*pull(name, since=10)) == [TYPED]
    monkeypatch.setattr(live, "BATCH", 1)
    assert set(said(*pull(name))) == {TYPED}


def test_a_trace_whose_root_has_not_arrived_waits(service, pull):
    service.rows = [row("langfuse", "sub", 22, user(PLANTED), parent="root")]
    assert pull("langfuse") == []


@pytest.mark.parametrize("header", ["7", "Sun, 01 Mar 2026 00:00:07 GMT"])
def test_retry_after_is_honoured(service, pull, waits, header):
    service.rows, service.faults = (
        [row("langfuse", "r", 1, user(TYPED))],
        {1: (429, {"Retry-After": header}, {})},
    )
    assert (said(*pull("langfuse")), waits) == ([TYPED], [0, 7])


def test_a_page_that_is_too_large_is_asked_for_in_smaller_ones(service, pull):
    service.rows, service.faults = [row("langfuse", "r", 1, user(TYPED))], {1: (413, {}, {})}
    assert said(*pull("langfuse")) == [TYPED]
    assert [request["limit"] for request in service.requests] == ["100", "25"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((503, {}, PLANTED), "503, after 5 attempts"),
        ((429, {"Retry-After": "86400"}, {}), "wait of 86400"),
        ((200, {}, PLANTED), "not answer in JSON"),
        ((200, {}, {"error": PLANTED}), "no `data`"),
        ((200, {}, {"data": [], "meta": {"cursor": "2"}}), "same cursor"),
    ],
)
def test_a_failure_midway_is_raised_and_quotes_nothing(service, pull, fault, cause):
    service.rows = [row("langfuse", f"r{n}", n, user(TYPED)) for n in range(3)]
    service.faults = dict.fromkeys(range(2, 20), fault)
    with pytest.raises(Unavailable, match=cause) as error:
        pull("langfuse")
    assert PLANTED not in str(error.value)


@both
def test_a_wrong_or_missing_key_stops_at_once(service, pull, name, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "wrong")
    with pytest.raises(Invalid, match="refused the key"):
        pull(name)
    monkeypatch.delenv("SHOP_KEY")
    with pytest.raises(Invalid, match="SHOP_KEY"):
        pull(name)
    assert len(service.requests) == 1


def test_an_unknown_project_is_an_error(pull):
    with pytest.raises(Invalid, match="no project named 'shpo'"):
        pull("langsmith", project="shpo")


def test_older_installs_are_read_through_their_older_endpoints(service, pull):
    service.old = True
    service.rows = [row("langsmith", f"r{n}", n, user(f"Note {n}")) for n in range(4)]
    assert said(*pull("langsmith", until=3)) == ["Note 0", "Note 1", "Note 2"]
    service.rows = [{"id": f"t{n}", "timestamp": hour(n).isoformat(), "input": f"Note {n}"} for n in range(3)]
    service.rows[1] |= {
        "input": None,
        "observations": [observation("o", None, "SPAN", TYPED, at=hour(1).isoformat())],
    }
    assert said(*pull("langfuse")) == ["Note 0", TYPED, "Note 2"]


def test_settings_take_a_date_and_refuse_what_cannot_work():
    assert LiveSettings(service="langfuse", start=date(2026, 3, 1)).start == hour(0)
    for wrong in (
        {"service": "langsmith"},
        {"url": "https://a:b@example.com"},
        {"key_env": "sk-lf-1"},
        {"tag": "a"},
    ):
        with pytest.raises(ValidationError):
            LiveSettings(**{"service": "langfuse"} | wrong)


@pytest.mark.parametrize(
    ("name", "variable"), [("langfuse", "LANGFUSE_BASE_URL"), ("langsmith", "LANGSMITH_ENDPOINT")]
)
def test_the_key_goes_where_the_services_own_variable_points(service, monkeypatch, name, variable):
    settings = LiveSettings(service=name, key_env="SHOP_KEY", project="shop" if name == "langsmith" else None)
    monkeypatch.setenv(variable, service.url)
    with connect(settings) as client:
        assert client.base_url == service.url
    monkeypatch.setenv(variable, "traces.example.com")
    with pytest.raises(Invalid, match=variable):
        connect(settings)


def test_an_organizations_key_is_sent_with_its_workspace(service, monkeypatch):
    own = {"service": "langsmith", "url": service.url, "key_env": "SHOP_KEY", "project": "shop"}
    monkeypatch.setenv("LANGSMITH_WORKSPACE_ID", "from-the-environment")
    for more, sent in [({}, "from-the-environment"), ({"workspace_id": UUID(int=1)}, str(UUID(int=1)))]:
        with connect(LiveSettings(**own, **more)) as client:
            assert client.headers["X-Tenant-Id"] == sent
