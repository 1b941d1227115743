"""The built-in judge, with the real embedder. In a row, each statement was said after the one before it."""

from itertools import combinations, pairwise, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.judging import EFFECTS, WORDINGS, cosine, memories, outcome, read_wordings
from slowwave.extract.builtin_judge import is_about, judge
from slowwave.records.extraction import Verdict
from tests.world import texts


def rows(table):
    return pytest.mark.parametrize(
        "row", [line.strip().split(" | ") for line in table.strip().splitlines()], ids=lambda row: row[-1]
    )


@rows("""
    I prefer concise answers. | Keep your replies short. | I like brief responses. | Please be concise.
    My favourite colour is teal. | Teal is my favourite colour. | I like teal best of all colours.
    My favourite colour is teal. | My preferred colour is teal.
    I prefer tables to charts. | I like tables better than charts. | Please give me tables rather than graphs.
    I live in Lisbon. | I'm based in Lisbon. | The user lives in Lisbon.
    I'm allergic to peanuts. | Is allergic to peanuts. | I have a peanut allergy.
    We chose Vue for the admin panel. | We use Vue for the admin panel.
    I love kayaking. | I really enjoy kayaking. | Likes kayaking.
    Ich mag Lakritz. | Ich liebe Lakritz.
    我喜欢滑雪。 | 我很喜欢滑雪。
""")
def test_one_thing_in_other_words_is_one_memory_whichever_comes_first(row):
    assert [len(memories(row[at:] + row[:at])) for at in range(len(row))] == [1] * len(row)


@rows("""
    I have two kids. | I have three kids. | I have 4 kids.
    I like coffee. | I don't like coffee. | I like iced coffee.
    I eat meat. | I never eat meat.
    I prefer tabs. | I prefer wide tabs.
    I smoke. | I quit smoking. | I used to smoke.
    I prefer tea to coffee. | I prefer coffee to tea.
    I prefer short answers. | I prefer long answers. | I prefer short commit messages. | I don't like short answers.
    I am vegan. | My sister is vegan. | She is vegan. | I might go vegan.
    I am a therapist. | I have a therapist.
    I work for Priya. | I work with Priya.
    I take my tea with sugar. | I take my tea without sugar.
    Run lint before tests. | Run tests before lint. | Run lint after tests.
    We use C. | We use C++. | We use C#.
    The limit is $500. | The limit is €500. | The limit is $5,000.
    我喜欢喝乌龙茶。 | 我喜欢喝茉莉花茶。 | 我不喜欢喝乌龙茶。
    Ich esse Fisch. | Ich esse keinen Fisch.
    Je mange du porc. | Je ne mange pas de porc.
    猫が好きです。 | 猫が嫌いです。 | 犬が好きです。
""")
def test_another_number_name_negation_subject_or_order_never_merges(row):
    assert [pair for pair in permutations(row, 2) if outcome(*pair) == "merged"] == []


@rows("""
    I live in Berlin. | I moved to Lisbon. | I live in Tartu now.
    I live in Ghent. | I no longer live in Ghent.
    I live in Ghent. | That's wrong, I never lived in Ghent.
    I work at Acme. | I now work at Globex. | I left Globex.
    I prefer tabs. | I switched to spaces. | I prefer tabs again.
    We're on the Starter plan. | We upgraded to the Team plan. | We're on the Scale plan now.
    Our staging database is on port 5432. | Our staging database is now on port 6543.
    Our cluster runs in eu-west-1. | We moved our cluster to us-east-2.
    Our CI runs on Jenkins. | Our CI now runs on CircleCI.
    We use Webpack. | We replaced Webpack with Vite.
    We have 40 seats. | We now have 55 seats.
    I eat meat. | I don't eat meat anymore.
    Ich wohne in Mainz. | Ich bin nach Erfurt gezogen.
    J'habite à Brest. | J'ai déménagé à Reims.
    Vivo en Murcia. | Me mudé a Gijón.
    我住在苏州。 | 我搬到了厦门。
    横浜に住んでいます。 | 札幌に引っ越しました。
""")
def test_a_statement_that_says_this_very_thing_changed_retires_it(row):
    assert [outcome(*pair) for pair in pairwise(row)] == ["retired"] * (len(row) - 1)


@rows("""
    I live in Ohio. | I live in Columbus.
    I live in Ohio. | I now live in Columbus.
    I live in Leeds. | In the summer I live in Cornwall. | I now live in Whitby at weekends.
    I live in Leeds. | My brother moved to Derby. | I might move to Oslo. | I moved to Joplin for my notes.
    I work at Acme. | I run Acme's GitHub organization. | On Saturdays I work at the library.
    I work at Acme. | I also work at Eastside Library.
    I work at Acme. | I now work at the library on Saturdays. | My wife no longer works at Acme.
    I'm allergic to peanuts. | I'm allergic to cats. | I'm now allergic to mould.
    I'm a nurse. | I'm now a father. | I started a side job at Uber.
    I speak Czech. | I now speak Greek.
    Our staging database is on port 5432. | Our production database is now on port 6543.
    Our gateway board uses the STM32F407. | Our sensor board now uses the STM32F405.
    We have 12 STM32F407 chips in stock. | We now have 30 STM32F405 chips in stock.
    I drink coffee. | I no longer drink coffee after lunch.
    I live in Berlin and have two kids. | I moved to Lisbon.
    I love Berlin. | I moved from Berlin to Lisbon.
    I use tabs in Go. | I now use spaces in Python.
    We use Webpack. | We haven't switched to Vite.
""")
def test_statements_that_can_all_hold_all_stay(row):
    assert [pair for pair in combinations(row, 2) if outcome(*pair) in EFFECTS] == []


@rows("""
    I live in Berlin. | I live in Lisbon.
    I prefer tabs. | I prefer spaces.
    The standup is at 9:30. | The standup is at 10:15.
    My favourite colour is blue. | My favourite colour is green.
    I drive a Corolla. | I sold my car.
    We host on AWS. | We've migrated to GCP.
    I like olives. | I don't like olives.
""")
def test_what_may_be_an_update_is_linked(row):
    assert outcome(*row) == "linked"


@rows("""
    I'm allergic to peanuts. | I'm allergic to cats.
    I like jazz. | I like hiking.
    I live in Leeds. | I work at Acme.
    I have a tortoise. | We now deploy with Helm.
""")
def test_statements_about_different_things_are_not_linked(row):
    assert outcome(*row) == "apart"


def test_no_wording_of_the_benchmark_loses_a_true_statement():
    forbidden = {"replace": ("merged",), "keep": EFFECTS}
    wrong = [
        pair
        for relation, row in read_wordings(WORDINGS)
        if relation in forbidden
        for pair in pairwise(row)
        if outcome(*pair) in forbidden[relation]
    ]
    assert wrong == []


@rows("""
    I live in Ghent | I live in Ghent. | I live in Leeds. | My sister lives in Ghent. | I work in Ghent.
    where I live | I moved to Porto. | My sister lives in Perth. | I work at Acme.
    my address | I live in Ghent. | My email address is ana@example.com. | I have a cat.
    mangoes | I love mangoes. | I love papayas.
    my allergy | I'm allergic to peanuts. | I like peanuts.
    where I work | I work at Norvale. | I live in Leeds.
    the staging port | Our staging database is on port 6543. | Our staging cluster runs in eu-west-1.
    我住在苏州 | 我住在苏州。 | 我喜欢爬山。 | 我住在北京。
""")
def test_a_request_to_forget_names_one_memory_and_not_its_neighbours(row):
    request, named, *others = row
    assert [text for text in (named, *others) if is_about(request, text, cosine(request, text))] == [named]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_server_gives_the_judge_the_earlier_statement_first(world, order):
    said = [("I live in Berlin.", "2026-01-10"), ("I moved to Lisbon.", "2026-03-10")]
    for sentence, at in (said[index] for index in order):
        world.say(sentence, at=at)
    assert texts(world.memories(status="active")) == ["I moved to Lisbon."]


@given(st.text(max_size=60), st.text(max_size=60))
def test_any_text_gets_a_verdict_and_repeats_itself(first, second):
    assert judge(first, second, 0.8) in Verdict
    assert judge(first, first, 1) is Verdict.SAME


@rows("""
    Our API runs on AWS. | Our API now runs on Node. | Our API now runs on Debian.
    The orders are stored in Postgres. | The orders are now stored in Frankfurt.
""")
def test_a_name_of_another_kind_is_linked_and_retires_nothing(row):
    assert {outcome(*pair) for pair in combinations(row, 2)} == {"linked"}
