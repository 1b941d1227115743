"""The built-in judge and code's checks, with the real embedder, on the statements of wordings.txt."""

from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.judging import EFFECTS, WORDINGS, cosine, memories, outcome, read_wordings
from slowwave.extract.builtin_judge import judge
from slowwave.records.extraction import Verdict
from slowwave.rules.supersession import may_merge, may_retire, worth_judging


def groups(relation):
    return [statements for kind, statements in read_wordings(WORDINGS) if kind == relation]


def pairs(relation):
    pairing = pairwise if relation == "replace" else lambda group: combinations(group, 2)
    return [pair for group in groups(relation) for pair in pairing(group)]


@pytest.mark.parametrize("group", groups("same")[:5], ids=lambda group: group[0])
def test_a_preference_in_five_wordings_is_one_memory_whichever_comes_first(group):
    assert [len(memories(group[at:] + group[:at])) for at in range(5)] == [1] * 5


def test_most_paraphrases_merge_and_none_retires_another():
    split = [left for group in groups("same") if len(left := memories(group)) > 1]
    assert len(split) <= 11, split
    assert [pair for pair in pairs("same") if outcome(*pair) == "retired"] == []


def test_most_updates_retire_the_old_value_and_none_merges_with_it():
    missed = {pair: result for pair in pairs("replace") if (result := outcome(*pair)) != "retired"}
    assert len(missed) <= 8 and "merged" not in missed.values(), missed


def test_statements_that_can_both_hold_both_stay():
    assert [pair for pair in pairs("keep") if outcome(*pair) in EFFECTS] == []


def test_the_order_of_a_pair_means_nothing():
    for first, second in (*pairs("same"), *pairs("replace"), *pairs("keep")):
        assert outcome(first, second) == outcome(second, first), (first, second)


@pytest.mark.parametrize(
    "pair",
    [
        ("I'm allergic to peanuts.", "I'm allergic to cats."),
        ("Is allergic to peanuts.", "Is now also allergic to cats."),
        ("I work at Acme.", "I run Acme's GitHub organization."),
        ("I live in Berlin.", "My sister lives in Lisbon."),
        ("The staging server has 4 cores.", "The production server has 16 cores."),
        ("I use tabs in Go.", "I use spaces in Python."),
        ("I like tea.", "I don't like tea with milk."),
    ],
)
def test_no_verdict_retires_without_a_shared_attribute_or_a_retraction(pair):
    assert not may_retire(*pair)


@pytest.mark.parametrize(
    "pair",
    [
        ("I have two kids.", "I have three kids."),
        ("I like coffee.", "I don't like coffee."),
        ("I live in Berlin.", "I live in Lisbon."),
        ("I prefer tea to coffee.", "I prefer coffee to tea."),
        ("I am vegan.", "My sister is vegan."),
        ("I am allergic to peanuts.", "I am allergic to cats."),
        ("I prefer charts to tables.", "I like charts less than tables."),
        ("Run lint before tests.", "Run tests before lint."),
    ],
)
def test_no_verdict_merges_across_a_number_name_negation_subject_or_order(pair):
    assert not may_merge(*pair)


def test_a_true_verdict_of_a_model_can_take_effect():
    blocked = [pair for pair in pairs("replace") if outcome(*pair, Verdict.CONFLICT) != "retired"]
    split = [left for group in groups("same") if len(left := memories(group, Verdict.SAME)) > 1]
    assert len(blocked) <= 2 and len(split) <= 6, (blocked, split)


def test_a_doubtful_update_is_linked():
    assert outcome("I work at Acme.", "I joined Globex last month.") == "linked"


def test_statements_that_only_share_a_theme_cost_no_call():
    pair = (
        "Melanie took her kids to a park and enjoyed seeing them have fun.",
        "Melanie loves spending time with her kids and teaching them about nature.",
    )
    assert cosine(*pair) > 0.6 and not worth_judging(*pair, cosine(*pair))


@given(st.text(max_size=80), st.text(max_size=80))
def test_any_text_gets_the_same_verdict_in_either_order(first, second):
    assert judge(first, second, 0.8) is judge(second, first, 0.8)
