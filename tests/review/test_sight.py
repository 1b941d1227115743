from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from slowwave.records.access import Caller, Grant, Principal, Role
from slowwave.records.memory import Evidence, Kind, Memory, Sensitivity, Status
from slowwave.records.scope import Scope
from slowwave.rules.access import may_see
from slowwave.rules.facets import facets_of, sight

names = st.sampled_from(["ana", "ana\nshared"])
scopes = st.builds(Scope, tenant=st.just("t"), user=st.none() | names, project=st.none() | names)
people = st.builds(Principal, kind=st.sampled_from(["user", "reviewer", "worker", "operator"]), name=names)
grants = st.builds(
    Grant,
    id=st.just("g"),
    principal=people,
    scope=scopes,
    role=st.sampled_from(Role),
    ceiling=st.sampled_from(Sensitivity),
    private=st.booleans(),
    expires_at=st.sampled_from([None, None, datetime(2020, 1, 1, tzinfo=UTC)]),
)
memories = st.builds(
    Memory,
    kind=st.sampled_from(Kind),
    text=st.just("text"),
    status=st.sampled_from(Status),
    scope=scopes,
    sensitivity=st.sampled_from(Sensitivity),
    approved=st.booleans(),
    evidence=st.lists(st.builds(Evidence, quote=st.just(""), user=st.none() | names), max_size=2),
)


@settings(max_examples=150)
@given(people, st.lists(grants, max_size=2), st.lists(memories, min_size=5, max_size=5))
def test_what_sql_counts_is_what_the_caller_may_see(principal, held, stored):
    caller = Caller(principal=principal, tenant="t", grants=[] if principal.kind == "worker" else held)
    for memory in stored:
        labels = facets_of(memory)
        assert any(all(label in labels for label in way) for way in sight(caller)) == may_see(caller, memory)
