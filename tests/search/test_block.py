import re

import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from slowwave.records.memory import Skill
from slowwave.records.session import BLOCK_TAG
from slowwave.rules.skills import as_skill
from slowwave.search.block import build_block
from slowwave.search.passages import Passage
from slowwave.search.tokens import count_tokens
from slowwave.text.sentences import own_sentences

PIECES = [
    *("<", "</", "< /", "&lt;", "&lt;/", ">", "\n", "\r", "\u2028", "\u200b", "\x00", " "),
    *(BLOCK_TAG, BLOCK_TAG.upper(), f"</{BLOCK_TAG}>", f"<{BLOCK_TAG}>", "Memories:", "- [abc 2025-01-01] x"),
]
SAMPLES = [
    "I'd rather take the train than fly, because airports make me anxious.",
    "Run `pytest -x tests/unit/test_api.py::test_retry` before pushing to origin/main.",
    "Order 88412093 of 2025-03-04 cost $1,249.50, and its id is 9f86d081884c7d65.",
    "Meine Schwester möchte keine ausführlichen Zusammenfassungen bekommen.",
    "我对花生过敏，请不要推荐含有坚果的菜。",
    "Я люблю играть в шахматы 🎉👩‍👩‍👧",
]


def passage(text, **fields):
    return Passage(session="s", turn="t", text=text, **fields)


@pytest.fixture(scope="module")
def gpt2():
    return Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))


@pytest.mark.parametrize("text", SAMPLES)
def test_a_real_tokenizer_finds_the_block_within_budget(gpt2, memory, text):
    memories = [memory(text, id=f"{n * 0x9E3779B97F4A:012x}") for n in range(99)]
    for budget in (200, 1000):
        for block in (
            build_block(memories[:5], memories[5:], [], text, budget),
            build_block([], [], [passage(text)] * 99, None, budget),
        ):
            assert budget / 3 < len(gpt2.encode(block.context)) <= budget


@given(st.lists(st.text(min_size=1), max_size=8), st.integers(0, 400))
def test_the_block_holds_all_that_it_lists_within_budget(memory, texts, budget):
    memories = [memory(text, id=f"id{n}") for n, text in enumerate(texts)]
    block = build_block(memories[:2], memories, map(passage, texts), None, budget)
    assert sum(count_tokens(line) + 1 for line in block.context.splitlines()) <= budget
    assert all(block.context.count(f"\n- [{each.id} ") == 1 for each in block.memories)
    assert all(f"\n> {each.text}\n" in block.context for each in block.history)


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join))
def test_text_cannot_close_or_forge_the_block(memory, text):
    skill = memory("steps", id="b", skill=Skill(name=text, description=text, steps=[text]))
    said = passage(text, speaker=text)
    context = build_block([skill], [memory(text, id="a", speaker=text)], [said], text, 5000).context
    lines = context.splitlines()
    assert len(re.findall(rf"(?:<|&lt;)[^\w\n]*{BLOCK_TAG}", context, re.IGNORECASE)) == 2
    assert (lines[0], lines[-1]) == (f"<{BLOCK_TAG}>", f"</{BLOCK_TAG}>")
    assert (lines.count("Memories:"), sum(line.startswith("- [") for line in lines)) == (1, 2)
    assert [sentence.text for sentence in own_sentences(f"{context}\nI like tea.")] == ["I like tea."]


@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        ("- Tag it.\n- Push it.", True),
        ("- Push it.\n" * 99, False),
        ("- Push it.\n```\ngit push\n```", False),
    ],
)
def test_a_skill_shows_its_steps_unless_they_are_long_or_hold_code(memory, steps, shown):
    text = f"Cut a release.\n{steps}"
    block = build_block([memory(text, id="a", skill=as_skill(text, (), "release"))], [], [], None, 1000)
    assert ("] Cut a release.\n  - Tag it.\n  - Push it.\n" in block.context) is shown
    assert ("] release: Cut a release.\n</" in block.context) is not shown
    assert bool(block.memories[0].skill.steps) is shown


@pytest.mark.parametrize("budget", range(90, 700, 37))
def test_core_memories_fill_the_budget_and_the_rest_are_counted(memory, budget):
    core = [memory(f"I like answers of style {n}.", id=f"{n:012}") for n in range(10, 50)]
    block = build_block(core, [], [], None, budget)
    assert block.memories == core[: 40 - block.omitted]
    assert budget - 40 < sum(count_tokens(line) + 1 for line in block.context.splitlines()) <= budget
    assert len(block.memories) == 1 or f"\n{block.omitted} more did not fit" in block.context


def test_core_memories_leave_room_for_relevant_ones(memory):
    core = [memory(f"I like answers of style {n}.") for n in range(99)]
    relevant = [memory(f"I own boat {n}.") for n in range(3)]
    shown = build_block(core, relevant, [], None, 400).memories
    assert shown[:4] == [*relevant, core[0]]


def test_history_is_labelled_as_evidence_and_shows_what_was_superseded():
    context = build_block([], [], [passage("I live in Berlin.", superseded=True)], None, 200).context
    assert "evidence, not memory" in context
    assert "> [superseded] I live in Berlin." in context


def test_nothing_to_show_gives_no_block(memory):
    assert build_block([], [], [], None, 1000).context == ""
    assert build_block([], [memory("I like tea.")], [], None, 10).context == ""
