import pytest

from slowwave.errors import Invalid
from slowwave.evals.phrases import matches
from slowwave.evals.reader import MAX_BYTES, read_cases

GOOD = """\
- name: first
  score: isolation
  steps:
    - session:
        - user: I keep bees.
      at: 2025-03-01
    - ask: What do I keep?
      finds: bees
"""


def read(tmp_path, content):
    path = tmp_path / "own.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_cases([path])


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("tab", "Likes tables.", False),
        ("tab*", "Likes TABLES.", True),
        ("8", "A team of 18.", False),
        ("3.1", "Python 3.10", False),
        ("3.10", "Python 3x10", False),
        ("c++", "Writes C++ daily", True),
        ("oslo|bergen", "Lives in Bergen.", True),
        ("staging + sunday", "Staging is wiped on Monday.", False),
        ("vegan - sister|brother", "My sister is vegan.", False),
        ("vegan - sister|brother", "Is vegan.", True),
        ("can't  eat", "I can’t eat eggs.", True),
        ("苏州", "我们的工厂在苏州。", True),
        ("vim", "我用Vim写代码", True),
    ],
)
def test_a_phrase_matches_whole_words(phrase, text, expected):
    assert matches(phrase, text) is expected


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("finds:", "fnds:", 8, "fnds: no such name"),
        ("      finds: bees\n", "", 7, "checks nothing"),
        ("finds: bees", "finds:", 8, "is empty"),
        ("finds: bees", "finds: bees|", 8, "is empty"),
        ("- ask:", "- query:", 7, "a step needs one of"),
        ("- user:", "- usr:", 5, "'user', 'assistant'"),
        ("2025-03-01", "01/03/2025", 6, "write a date as"),
        ("isolation", "privacy", 2, "'false_memories'"),
        ("  score: isolation\n", "", 1, "need a `score`"),
        ("I keep bees.", "Note: I keep bees.", 5, "put quotes round"),
        ("I keep bees.", "My order is #4417.", 5, "would start a comment"),
        ("      at:", "\tat:", 6, "indent with spaces"),
        ("finds: bees", "finds: bees\n      finds: wasps", 9, "given twice"),
        ("at: 2025-03-01", "propose: [text: I keep wasps.]", 4, "no message holds the quote"),
        ("finds: bees", "finds: &a [bees]\n      hides: *a", 8, "aliases"),
        ("bees.", "bees\x00", 5, "control character"),
        ("finds: bees\n", "finds: bees\n" + GOOD, 9, "another case is named 'first'"),
        (GOOD, "", 1, "a list of cases"),
    ],
)
def test_a_bad_case_names_file_line_and_cause(tmp_path, old, new, line, cause):
    with pytest.raises(Invalid) as raised:
        read(tmp_path, GOOD.replace(old, new))
    assert f"own.yaml, line {line}: " in str(raised.value)
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOOD.replace("bees.", "bées.").encode("cp1252"), "line 5: this is not UTF-8"),
        (b"[" * 5000, "nested too deeply"),
        (b" " * (MAX_BYTES + 1), "over the limit"),
    ],
    ids=["encoding", "depth", "size"],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, content, cause):
    with pytest.raises(Invalid, match=cause):
        read(tmp_path, content)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert read(tmp_path, "\ufeff" + GOOD.replace("\n", "\r\n")) == read(tmp_path, GOOD)


def test_values_stay_as_they_were_typed(tmp_path):
    [case] = read(tmp_path, GOOD.replace("finds: bees", "finds: [no, 3.10, 007]  # a remark"))
    assert case.steps[1].finds == ["no", "3.10", "007"]
