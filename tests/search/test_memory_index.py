import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from slowwave.search.memory_index import MemoryIndex, best_first
from slowwave.search.terms import Query, terms

WORDS = ["red", "green", "blue"]
AXES = np.eye(3, dtype=np.float32)


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from("abcde"), st.none() | st.integers(0, 2)), max_size=40
    )
)
def test_every_version_sees_exactly_what_was_put_in_it(steps):
    versions = [(MemoryIndex(), {})]
    for back, id, axis in steps:
        index, held = versions[max(-len(versions), -1 - back // 3)]
        rows = {} if axis is None else {id: (WORDS[axis], AXES[axis])}
        versions.append((index.changed(rows, [id]), held | {id: axis}))
    for index, held in versions:
        red = {id for id in held if held[id] == 0}
        assert {id for id, cosine in index.nearest(index.cosines(AXES[0])) if cosine > 0.5} == red
        assert {index.ids[row] for row in index.match("red")} == red
        assert index.size == sum(axis is not None for axis in held.values())


def test_rows_come_best_first_however_many_are_read():
    scores = np.random.default_rng(0).integers(0, 50, 2000).astype(np.float32)
    expected = sorted(np.flatnonzero(scores > 5), key=lambda row: -scores[row])
    assert list(best_first(scores, scores > 5)) == expected


def test_an_identifier_counts_whole_and_by_its_parts():
    assert set(terms("user name")) < set(terms("call getUserName()"))
    assert Query("what does getUserName do?").telling == set(terms("GETUSERNAME"))
    assert len({terms(name)[0] for name in ("C", "C++", "C#")}) == 3


@given(st.text())
def test_a_query_looks_for_terms_that_its_own_text_holds(text):
    query = Query(text)
    assert query.telling <= set(query.terms)
    assert query.englishness < 0 or set(query.terms) == set(terms(text))
