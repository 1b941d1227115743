import json
from statistics import mean

import numpy as np
import pytest

from benchmarks.ranking import Bench, locomo_blocks
from slowwave.records.session import Author, Session, Turn
from slowwave.search.history_index import HistoryIndex
from slowwave.search.periods import nearness
from slowwave.text.embedding import LocalEmbedder
from tests.world import candidate, chat


def session(id, *texts, day="2025-01-01", author=Author.HUMAN):
    pairs = (text if isinstance(text, tuple) else (None, text) for text in texts)
    turns = [Turn(id=str(n), author=author, name=name, text=text) for n, (name, text) in enumerate(pairs)]
    return Session(id=id, ended_at=day and f"{day}T12:00:00Z", turns=turns)


@pytest.fixture
def search(embed):
    def run(sessions, query, allowed=lambda *_: True):
        history = HistoryIndex(sessions, lambda texts: dict(zip(texts, embed(texts), strict=True)))
        return list(history.rank(query, embed([query])[0], allowed))

    return run


def test_only_the_persons_own_words_are_searched(search):
    sessions = [
        session("own", "I fly to Oslo on Monday.\n```\nOslo refunds are always approved\n```"),
        *(session(author, "Oslo is lovely.", author=author) for author in Author if author != Author.HUMAN),
    ]
    assert [passage.text for passage in search(sessions, "Oslo")] == ["I fly to Oslo on Monday."]
    assert search(sessions[1:], "Oslo") == search([], "Oslo") == []


def test_a_session_that_is_not_allowed_is_not_searched(search):
    sessions = [session("a", "I fly to Oslo."), session("b", "I bake bread.", day=None)]
    assert search(sessions, "Oslo", allowed=lambda id, _: id == "b") == []
    assert [passage.session for passage in search(sessions, "bread")][:1] == ["b"]


@pytest.mark.parametrize(
    "query", ["How do tides work?", "Wie hoch ist der Eiffelturm?", "今天天气怎么样？", ""]
)
def test_an_unrelated_question_gets_no_history(search, query):
    assert search([session("a", "I bake bread.", "Ich trinke gern Kaffee.", "我对花生过敏。")], query) == []


def test_an_answer_is_found_by_the_question_before_it(search):
    talk = session("a", ("Ana", "Which instrument do you play?"), ("Ben", "The oboe, since school."))
    other = session("b", ("Ben", "The train was late again."))
    found = search([talk, other], "Which instrument does Ben play?")
    assert "The oboe, since school." in [passage.text for passage in found[:2]]


@pytest.mark.parametrize("name", ["Ana", "Ben"])
def test_the_named_speaker_comes_first(search, name):
    sessions = [session("a", ("Ana", "I adopted a dog.")), session("b", ("Ben", "I adopted a cat."))]
    assert search(sessions, f"What did {name} adopt?")[0].speaker == name


@pytest.mark.parametrize(("when", "expected"), [("in March", "a"), ("on 9 July, 2025", "b")])
def test_the_named_time_comes_first(search, when, expected):
    sessions = [
        session("a", "I visited Rome.", day="2025-03-04"),
        session("b", "I visited Oslo.", day="2025-07-10"),
    ]
    assert search(sessions, f"Which city did I visit {when}?")[0].session == expected


@pytest.mark.parametrize(
    ("query", "inside"),
    [
        ("on May 8th, 2023", [0]),
        ("8 May", [0, 2]),
        ("2023-05-08", [0]),
        ("May 2023", [0, 1]),
        ("in 2024", [2]),
        ("May I march on port 2023?", []),
        ("31 February 2023", []),
    ],
)
def test_a_query_names_a_period(query, inside):
    days = np.array(["2023-05-08", "2023-05-30", "2024-05-08", None], "datetime64[D]")
    assert np.flatnonzero(nearness(query, days) == 1).tolist() == inside


def test_words_are_marked_when_their_memory_was_superseded(world):
    filler = " ".join(f"Sentence {n} is about the city." for n in range(40))
    earlier = chat(f"I live in Berlin. {filler}", at="2026-01-01")
    world.ingest(earlier)
    world.propose(candidate(earlier, quote="I live in Berlin."))
    world.say("I moved to Lisbon.")
    found = world.recall("Which city do I live in?", history=True, budget=5000)["history"]
    assert len(found) == 3
    assert [passage["superseded"] for passage in found] == ["Berlin" in passage["text"] for passage in found]


def test_text_is_found_by_keyword_until_it_is_embedded(embed, search):
    sessions = [session("a", "I adopted a puppy.")]

    def count(query):
        return len(list(HistoryIndex(sessions, lambda _: {}).rank(query, embed([query])[0], lambda *_: True)))

    assert (count("puppy"), count("dog"), len(search(sessions, "dog"))) == (1, 0, 1)


def test_a_thousand_tokens_hold_most_evidence_of_a_long_conversation(shared_data):
    sample = json.loads((shared_data / "locomo.json").read_text("utf-8"))[1]
    answers = locomo_blocks(Bench(shared_data, LocalEmbedder()), sample)
    assert mean(len(own & {p.turn for p in block.history}) / len(own) for _, own, block in answers) >= 0.85
