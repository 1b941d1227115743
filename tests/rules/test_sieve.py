import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slowwave.extract import features
from slowwave.rules.language import instructions, lasting, lexicon, topics
from slowwave.rules.meaning import attributes, vocabulary
from slowwave.rules.sieve import Pattern
from slowwave.text import dates, pasted

PIECES = ["a", "ab", "B", " ", "'", "1", "é", r"\b", r"\B", r"\w", r"\W", r"\d", r"\s", ".", "^", "$", "[ab]"]
PIECES += ["[^a]", "(?<![a-z])", "(?![a-z])", "(?<=a)", "(?<= )", "(?=b)", "(?!a)", "(?i:b)", "abababababa"]
SOURCES = st.recursive(
    st.sampled_from(PIECES),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=4).map("".join)
        | st.builds("(?:{}|{}){}".format, inner, inner, st.sampled_from(["", "?", "*", "+", "{2}"]))
    ),
    max_leaves=8,
)
TEXTS = st.lists(st.sampled_from([*"aAbB '1٣éÉ\n", "ab", "abababababa"]), max_size=5).map("".join)


def spans(pattern, text):
    return [match.span() for match in pattern.finditer(text)]


def patterns_in(value):
    if isinstance(value, Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(item)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(SOURCES, st.sampled_from([0, re.I, re.M]), st.lists(TEXTS, min_size=8, max_size=8))
def test_a_sieve_loses_no_match_of_any_pattern(source, flags, texts):
    pattern = Pattern(source, flags)
    assert [spans(pattern, text) for text in texts] == [spans(pattern.regex, text) for text in texts]


def test_a_sieve_loses_no_match_of_our_patterns():
    modules = (features, dates, pasted, instructions, lasting, lexicon, topics, attributes, vocabulary)
    patterns = {
        one
        for module in modules
        for name, value in vars(module).items()
        if name[:2] != "__"
        for one in patterns_in(value)
    }
    files = sorted((Path(__file__).parents[2] / "training" / "sentences").glob("*.txt"))
    texts = [line.lower() for path in files for line in path.read_text("utf-8").splitlines()[::12]]
    assert len(patterns) > 150 and len(texts) > 200
    assert not [
        (one.regex, text) for text in texts for one in patterns if spans(one, text) != spans(one.regex, text)
    ]


@pytest.mark.parametrize(("source", "text"), [(r"\bsaid:", "ſaid:"), (r"\bok\b", "o\u212a"), (r"\d", "٣")])
def test_a_letter_in_disguise_still_matches(source, text):
    assert Pattern(source, re.I).search(text)


def test_a_pattern_is_not_even_compiled_for_text_without_its_words():
    pattern = Pattern(r"\b(?:always|never) \w+")
    assert pattern.search("i live in oslo") is None
    assert "regex" not in vars(pattern)
