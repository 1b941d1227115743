import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave.text.sentences import normalise, own_sentences, sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee uses Python 3.11, e.g. at work.", "I don't."],
        ["I am on plan B.", "We like it!"],
        ["Tea matters to me.", "What about you?"],
        ["Ich ziehe am 3. Mai um.", "Das ist bald."],
        ["我住在北京。", "我喜欢茶。"],
        ["Edit config.yaml first.", "Then run it."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert [sentence.text for sentence in sentences(" ".join(expected))] == expected


def test_a_line_break_ends_a_sentence_unless_it_cuts_one():
    found = sentences("- tabs in Go\n- spaces in Python\nI do not\neat meat")
    assert [sentence.text for sentence in found] == ["tabs in Go", "spaces in Python", "I do not\neat meat"]


@pytest.mark.parametrize(
    "text",
    [
        'My favourite film is "The Third Man".',
        "Always run `make test` first.",
        "I'm 6'2\" and it's my parents' fault.",
        "Note: I live in Oslo.",
        "As I said: I prefer tabs.",
        "Remember this: I am vegan.",
    ],
)
def test_a_quoted_title_or_a_colon_is_part_of_the_persons_sentence(text):
    assert [sentence.text for sentence in own_sentences(text)] == [text]


@pytest.mark.parametrize(
    "paste", ["```\nI love PHP.\n```", "> I love PHP.", "<log>I love PHP.</log>", "ERROR: I love PHP."]
)
def test_own_words_around_a_paste_are_kept(paste):
    found = own_sentences(f"I use Go.\n{paste}\nI like tea.")
    assert [sentence.text for sentence in found] == ["I use Go.", "I like tea."]


@pytest.mark.parametrize(
    "text",
    [
        "Hello,\nI live in Oslo.\nKind regards,\nAna",
        "Hello,\nI live in Oslo.\nBest,\nAna\n\nPS do you ship here?",
        "I live in Oslo.\n\nWhat should I say to a new neighbour?",
        "Name: Ana\nDiet: vegan\nI live in Oslo.",
    ],
)
def test_a_persons_own_letter_or_form_is_theirs(text):
    assert own_sentences(text) == sentences(text)


@given(st.text(st.sampled_from("aI .?\n\"`<>/:。我'") | st.characters(), max_size=80))
def test_every_sentence_is_found_at_its_span(text):
    for sentence in (*sentences(text), *own_sentences(text)):
        assert text[sentence.start : sentence.end] == sentence.text


def test_exact_repeats_ignore_case_spacing_and_typography():
    assert normalise("I  don’t\u200b eat MEAT.") == normalise("i don't eat meat")


@pytest.mark.parametrize(
    "said",
    [
        ["Consider using io.LimitReader for this."],
        ["We use os.Exit here.", "Prefer errors.Is to a comparison."],
        ["I like tea.", "My sister does not."],
    ],
)
def test_a_dotted_name_ends_no_sentence_though_a_missing_space_may(said):
    text = " ".join(said).replace(". My", ".My")
    assert [sentence.text for sentence in own_sentences(text)] == said


@pytest.mark.parametrize(
    "wrapped", ["[Mon 2031-03-03 08:05 UTC] {}", "<task>\n{}\n</task>", "<user_query>{}</user_query>"]
)
def test_what_a_harness_puts_around_a_message_is_no_part_of_it(wrapped):
    assert [sentence.text for sentence in own_sentences(wrapped.format("I use Go."))] == ["I use Go."]
