import numpy as np
import pytest

from slowwave.records.memory import Link, Relation
from slowwave.search.memory_index import MemoryIndex
from slowwave.search.ranking import rank

TEXTS = [
    "I'm allergic to peanuts.",
    "I live in Lisbon.",
    "I prefer tables to charts.",
    "My dog is called Biscuit.",
    "I watch old war films.",
    "Our feature flag is called enable_fast_sync.",
    "The ticket for the migration is PAY-4821.",
    "Ich trinke morgens gern schwarzen Kaffee.",
    "Meine Schwester wohnt in München.",
    "我对花生过敏。",
    "我养了一只猫。",
    "私は毎朝コーヒーを飲みます。",
    "東京に住んでいます。",
    "Я люблю играть в шахматы.",
    "저는 서울에 살고 있습니다.",
]
RELATED = {
    "Where do I live?": "Lisbon",
    "What is my pet's name?": "Biscuit",
    "Which nuts must I avoid?": "peanuts",
    "war": "war films",
    "enable_fast_sync": "enable_fast_sync",
    "fast sync": "enable_fast_sync",
    "pay-4821": "PAY-4821",
    "Before lunch, could you draft a short poem about autumn and mention PAY-4821 in it?": "PAY-4821",
    "Kaffee": "Kaffee",
    "Welchen Kaffee soll ich heute kaufen?": "Kaffee",
    "Munchen": "München",
    "花生": "花生",
    "我对什么过敏？": "花生",
    "猫": "猫",
    "コーヒー": "コーヒー",
    "東京のおすすめは何ですか": "東京",
    "шахматы": "шахматы",
    "서울": "서울",
}
UNRELATED = [
    "How many moons does Jupiter have?",
    "Explain the Riemann hypothesis",
    "What is 17 times 23?",
    "Can you help me with this?",
    "",
    "?!",
    "Wie hoch ist der Eiffelturm?",
    "Ich habe mein Fahrrad in der Garage vergessen.",
    "Quelle est la hauteur de la tour Eiffel ?",
    "今天天气怎么样？",
    "量子力学的基本原理是什么",
    "明日の会議は何時からですか。",
    "ギターの練習方法を教えてください",
    "Какая завтра погода в Москве?",
    "내일 날씨가 어떻습니까?",
]


def indexed(ids, texts, embed):
    return MemoryIndex(dict(zip(ids, zip(texts, embed(texts), strict=True), strict=True)))


def recall(memories, query, embed, limit=5, hidden=(), multilingual=False):
    by_id = {memory.id: memory for memory in memories if memory.text not in hidden}
    index = indexed([memory.id for memory in memories], [memory.text for memory in memories], embed)
    return [
        m.text for m in rank([MemoryIndex(), index], query, embed([query])[0], by_id.get, limit, multilingual)
    ]


@pytest.fixture
def ask(embed, memory):
    return lambda query: recall(list(map(memory, TEXTS)), query, embed)


def test_a_question_or_keyword_finds_its_memory_first(ask):
    firsts = {query: "".join(ask(query)[:1]) for query in RELATED}
    assert {query: first for query, first in firsts.items() if RELATED[query] not in first} == {}


def test_an_unrelated_question_gets_nothing(ask):
    assert {query: found for query in UNRELATED if (found := ask(query))} == {}


def test_a_foreign_keyword_finds_no_other_foreign_text(ask):
    assert [len(ask(query)) for query in ("Kaffee", "花生", "コーヒー", "шахматы")] == [1, 1, 1, 1]


@pytest.mark.parametrize("dimensions", [2, 8, 3072])
def test_keywords_find_what_the_vectors_miss(memory, dimensions):
    def embed(texts):
        return np.eye(dimensions, dtype=np.float32)[[int(text not in TEXTS) for text in texts]]

    assert recall(list(map(memory, TEXTS)), "Lisbon", embed) == ["I live in Lisbon."]


def test_a_multilingual_embedder_is_trusted_with_foreign_text(embed, memory):
    english = {"我养了一只猫。": "I have a cat.", "宠物": "pets"}

    def translating(texts):
        return embed([english.get(text, text) for text in texts])

    found = recall([memory("我养了一只猫。")], "宠物", translating, multilingual=True)
    assert found == ["我养了一只猫。"]


def test_the_later_of_two_values_comes_first(embed, memory):
    old, new = "My best 5K time is 27:12.", "I hope to beat my best 5K time of 25:50 at the spring race."
    for days, expected in (((0, 9), [new, old]), ((9, 0), [old, new])):
        memories = [memory(old, days[0]), memory(new, days[1]), memory("I live in Lisbon.", 20)]
        assert recall(memories, "What is my best 5K time?", embed) == expected


def test_a_later_memory_does_not_pass_one_that_answers_better(embed, memory):
    memories = [memory("I'm allergic to peanuts.", 0), memory("I'm allergic to cats.", 9)]
    assert recall(memories, "Am I allergic to peanuts?", embed)[0] == "I'm allergic to peanuts."


def test_a_later_possible_conflict_comes_first_unless_it_is_hidden(embed, memory):
    new = memory("We switched to Pulumi.", 9)
    links = [Link(id=id, relation=Relation.POSSIBLE_CONFLICT) for id in (new.id, "gone")]
    old = memory("Terraform manages our cloud.", 0, links=links)
    assert recall([old, new], "Terraform", embed) == [new.text, old.text]
    assert recall([old, new], "Terraform", embed, limit=1) == [new.text]
    assert recall([old, new], "Terraform", embed, hidden=[new.text]) == [old.text]


def test_hidden_memories_do_not_crowd_out_a_visible_one(embed, memory):
    memories = [*(memory("I live in Lisbon.", id=str(n)) for n in range(600)), memory("My home is in Porto.")]
    found = recall(memories, "Where do I live?", embed, hidden=["I live in Lisbon."])
    assert found == ["My home is in Porto."]


def test_every_index_is_searched(embed, memory):
    indexes = [indexed(texts, texts, embed) for texts in (TEXTS[:3], TEXTS[3:])]
    found = rank(indexes, "Lisbon Biscuit", embed(["Lisbon Biscuit"])[0], memory, 2)
    assert {each.text for each in found} == {TEXTS[1], TEXTS[3]}


def test_the_latest_of_a_crowded_topic_does_not_pass_the_best_answer(embed, memory):
    cities = ["Rome", "Oslo", "Paris", "Lima", "Cairo", "Quito", "Hanoi", "Perth", "Porto", "Seoul"]
    texts = ["I like to travel.", *(f"I like to travel to {city}." for city in cities)]
    memories = [memory(text, day) for day, text in enumerate(texts)]
    assert recall(memories, "Do I like to travel?", embed)[0] == texts[0]
