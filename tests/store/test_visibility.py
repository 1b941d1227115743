from contextlib import closing
from datetime import UTC, datetime
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slowwave.records.access import Caller, Grant, Principal, PrincipalKind, Role
from slowwave.records.memory import Evidence, Kind, Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.rules.access import may_see
from slowwave.runtime.home import Home
from slowwave.store import MemoryFilter, Store
from tests.store.support import save

NAMES = ["ana", "b' OR '1'='1"]
names = st.sampled_from(NAMES)
principals = st.builds(Principal, kind=st.sampled_from(PrincipalKind), name=names)
grants = st.builds(
    Grant,
    id=st.just("g"),
    principal=principals,
    scope=st.builds(
        Scope, tenant=st.just("t"), **{f: st.none() | names for f in ("user", "project", "agent", "team")}
    ),
    role=st.sampled_from(Role),
    ceiling=st.sampled_from(Sensitivity),
    private=st.booleans(),
    expires_at=st.sampled_from([None, None, datetime(2020, 1, 1, tzinfo=UTC)]),
)
callers = st.builds(
    Caller,
    principal=principals,
    tenant=st.just("t"),
    ceiling=st.sampled_from(Sensitivity),
    grants=st.lists(grants, max_size=2),
)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A memory of each status in each scope, with the other fields drawn at random."""
    pick, values = Random(0).choice, [None, *NAMES]
    memories = [
        Memory(
            kind=Kind.FACT,
            text="text",
            status=status,
            scope=Scope(tenant=tenant, user=user, project=project, agent=agent, team=pick(values)),
            session_team=pick(values),
            about_person=pick([True, False]),
            sensitivity=pick(list(Sensitivity)),
            approved=pick([True, False]),
            rated=pick([True, True, False]),
            evidence=[Evidence(quote="", user=pick(values), agent=pick(values))],
        )
        for status, tenant, user, project, agent in product(Status, "ttu", values, values, values)
    ]
    with closing(Store(Home(tmp_path_factory.mktemp("store")))) as store:
        save(store, *memories)
        yield store, [memory for memory in memories if memory.scope.tenant == "t"]


@settings(max_examples=150)
@given(caller=callers)
def test_the_filter_selects_exactly_what_the_caller_may_see(stored, caller):
    store, memories = stored
    with store.read() as uow:
        selected = {id for id, *_ in uow.memories.texts(MemoryFilter(caller), "newest", 10_000)}
    assert selected == {memory.id for memory in memories if may_see(caller, memory)}
