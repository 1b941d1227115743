import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from slowwave.search.finder import Finder, best_first
from slowwave.search.relevance import NO_LENS
from slowwave.search.terms import Query, terms

WORDS = ["red", "green", "blue"]
AXES = np.eye(3, dtype=np.float32)


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.none() | st.integers(0, 2)), max_size=40))
def test_searches_see_exactly_what_was_last_put(steps):
    finder, held = Finder(), {}
    for id, axis in steps:
        if axis is None:
            finder.drop(id)
            held.pop(id, None)
        else:
            finder.put([id], [WORDS[axis]], AXES[[axis]])
            held[id] = axis
        red = {id for id in held if held[id] == 0}
        cosines = finder.subject_cosines(AXES[0], NO_LENS)
        assert {id for id, _ in finder.neighbours(AXES[0], 0.5)} == red
        assert {finder.ids[row] for row in finder.match("red")} == red
        assert {finder.ids[row] for row in np.flatnonzero(finder.live & (cosines > 0.5))} == red
        assert {finder.ids[row]: finder.vectors[row].argmax() for row in np.flatnonzero(finder.live)} == held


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


def test_expecting_vectors_changes_no_neighbour_while_rows_come_and_go():
    vectors = np.random.default_rng(1).standard_normal((200, 8), np.float32)
    plain, warned = Finder(), Finder()
    warned.expect(vectors)
    for number, vector in list(enumerate(vectors))[::2]:
        assert [id for id, _ in warned.neighbours(vector, 0)] == [id for id, _ in plain.neighbours(vector, 0)]
        for finder in (plain, warned):
            finder.put([str(number)], ["text"], vector[None])
            finder.drop(str(number // 3))
