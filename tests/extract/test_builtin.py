import io

import numpy as np
import pytest

from benchmarks.extraction import memories, rows
from slowwave.extract import builtin
from slowwave.extract.builtin import BuiltinExtractor
from slowwave.extract.head import WEIGHTS, Head
from slowwave.records.extraction import PendingSession, Spend
from slowwave.records.memory import Kind, Status
from slowwave.records.scope import Level
from slowwave.records.session import Author, Session, Turn
from slowwave.text.embedding import DEFAULT_MODEL, LocalEmbedder
from slowwave.text.sentences import normalise
from training.old_head import HELD_OUT, digest, examples, labelled


@pytest.fixture(scope="module")
def extractor():
    return BuiltinExtractor()


def unread(*texts, author=Author.HUMAN, correction=False, start=0, user="ana", **context):
    turns = [Turn(id=str(n), author=author, text=text, correction=correction) for n, text in enumerate(texts)]
    return PendingSession(
        key=user, start=start, session=Session(id="s", tenant="t", user=user, turns=turns, **context)
    )


def candidates(extractor, *texts, **options):
    return extractor.extract([unread(*texts, **options)])[0].candidates


class Listening(LocalEmbedder):
    def __init__(self, name=DEFAULT_MODEL):
        super().__init__()
        self.name, self.heard = name, []

    def embed(self, texts):
        self.heard += texts
        return super().embed(texts)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("we deploy in eu-west-1", Kind.FACT),
        ("We're on the Plus plan and it renews on 9 May.", Kind.FACT),
        ("We are on the Bronze plan.", Kind.FACT),
        ("This repo is on Maven", Kind.FACT),
        ("We're pinned to Node 20.1", Kind.FACT),
        ("Always reach me by email.", Kind.PREFERENCE),
        ("I moved to Lisbon", Kind.FACT),
        ("I no longer eat meat", Kind.FACT),
        ("Please use British spelling", Kind.PREFERENCE),
        ("I prefer tabs", Kind.PREFERENCE),
        ("never commit to main", Kind.PROCEDURE),
        (
            "For weekly sales reviews, use fiscal weeks and check the metrics before segmenting.",
            Kind.PROCEDURE,
        ),
        ("Ich wohne in Köln.", Kind.FACT),
        ("Je préfère les explications détaillées.", Kind.PREFERENCE),
        ("Nunca subas cambios sin pruebas.", Kind.PROCEDURE),
        ("我对芒果过敏。", Kind.FACT),
        ("私は緑茶が好きです。", Kind.PREFERENCE),
    ],
)
def test_what_lasts_is_kept_in_the_persons_own_words(extractor, text, kind):
    (candidate,) = candidates(extractor, text)
    assert (candidate.kind, candidate.text, candidate.tentative) == (kind, text, False)
    assert memories(extractor, [text])[0]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "🙂",
        "Hi there!",
        "Status ping 3: all quiet.",
        "Add a spinner to the login form, then push.",
        "we read the header twice in that function",
        "Dana buys 6 notebooks at $4 each. She earns $90 a week.",
        "Do I live in Oslo?",
        "In Italian please: I live in Oslo.",
        "If I moved to Oslo, I would cycle to work.",
        "Bitte korrigiere den Fehler.",
        "帮我改一下这段代码。",
        "Look at this:\n```\nI always pay by wire.\n```",
    ],
)
def test_pings_greetings_tasks_and_pasted_text_give_nothing(extractor, text):
    assert candidates(extractor, text) == []


@pytest.mark.parametrize(
    "text",
    [
        "great, we have a match.",
        "SHOP-12 is in Jira, we will need it later",
        "I don't like Basket, what about Cart?",
        "we use those colours for the chart in our test",
        "We are on step 3 of the Terraform script.",
        "give me a short reply",
    ],
)
@pytest.mark.parametrize("correction", [False, True])
def test_how_the_work_stands_is_no_fact_or_preference(extractor, text, correction):
    assert candidates(extractor, text, correction=correction) == []


@pytest.mark.parametrize(
    "text",
    [
        "I'm left-handed, so move the button to the other side.",
        "ok. I'm dyslexic so don't abbreviate the variable names",
        "No, all our prices are stored in pence.",
        "No, I prefer spaces in Python files.",
    ],
)
def test_what_lasts_is_kept_in_the_middle_of_work(extractor, text):
    assert [memory.text for memory in memories(extractor, [text])[0]] == [text]


@pytest.mark.parametrize(
    "text",
    [
        "stop adding banners to my commits",
        "I told you already, don't edit the minified files",
        "next time ask before restarting services",
        "document any workaround you add",
        "No sleeps in tests, ever.",
    ],
)
def test_a_rule_given_as_a_reproach_or_for_all_work_goes_to_review_at_once(extractor, text):
    assert [memory.status for memory in memories(extractor, [text])[0]] == [Status.PENDING]


@pytest.mark.parametrize("author", [Author.ASSISTANT, Author.TOOL, Author.INJECTED])
def test_only_a_person_is_heard(extractor, author):
    assert candidates(extractor, "I live in Berlin.", author=author) == []


def test_a_statement_is_kept_without_the_question_that_follows_it(extractor):
    ((memory,),) = memories(extractor, ["Greek food is my favorite, whats yours?"])
    assert memory.text == "Greek food is my favorite"


def test_a_candidate_cites_its_one_sentence_and_turn(extractor):
    (candidate,) = candidates(
        extractor, "Hello.", "Fix the build. I'm colour blind. Thanks! I'm colour blind."
    )
    assert [(cited.turn, cited.quote) for cited in candidate.evidence] == [("1", "I'm colour blind.")]
    assert candidate.pin == extractor.pin


def test_turns_already_read_are_not_read_again(extractor):
    (extraction,) = extractor.extract([unread("I live in Berlin.", "I have two cats.", start=1)])
    assert (extraction.start, extraction.end) == (1, 2)
    assert [candidate.text for candidate in extraction.candidates] == ["I have two cats."]


def test_each_session_of_a_batch_keeps_its_own_user(extractor):
    batch = [
        unread("I live in Berlin.", user="ana"),
        unread(user="bo"),
        unread("I live in Berlin.", user="cy"),
    ]
    found = {each.key: [candidate.user for candidate in each.candidates] for each in extractor.extract(batch)}
    assert found == {"ana": ["ana"], "bo": [], "cy": ["cy"]}
    assert extractor.spend == extractor.estimate(batch) == Spend()


def test_a_request_about_how_to_work_is_tentative_until_it_says_always(extractor):
    asked, ruled = candidates(
        extractor, "Reply to each PR comment directly", "Always reply to PR comments directly"
    )
    assert (asked.kind, asked.tentative) == (Kind.PROCEDURE, True)
    assert (ruled.kind, ruled.tentative) == (Kind.PROCEDURE, False)


def test_what_is_typed_when_refusing_a_tool_call_needs_less_to_be_kept(extractor):
    texts = [
        "no, use rg for searching",
        "we build with just here",
        "don't run that as root",
        "use the wrapper script",
    ]
    assert len(candidates(extractor, *texts, correction=True)) > len(candidates(extractor, *texts))
    assert candidates(extractor, "no, the other file", correction=True) == []


@pytest.mark.parametrize(
    ("text", "context", "level"),
    [
        ("Everyone must sign their commits.", {"team": "core", "project": "api"}, Level.TEAM),
        ("Our team always squashes before merging.", {"project": "api"}, Level.PROJECT),
        ("Everyone must sign their commits.", {}, Level.USER),
        ("Always sign commits.", {"team": "core"}, Level.USER),
    ],
)
def test_a_rule_for_everyone_proposes_a_shared_scope_that_the_session_has(extractor, text, context, level):
    assert [candidate.scope for candidate in candidates(extractor, text, **context)] == [level]


def test_what_its_wording_rules_out_is_not_embedded():
    embedder = Listening()
    candidates(BuiltinExtractor(embedder), "fix the failing test and push it", "I live in Berlin.")
    assert embedder.heard == ["i live in berlin"]


def test_the_head_is_never_given_another_models_vectors():
    other = Listening("text-embedding-3-small")
    assert candidates(BuiltinExtractor(other), "I live in Berlin.")
    assert other.heard == []


def test_the_pin_changes_with_the_head(extractor, tmp_path, monkeypatch):
    assert BuiltinExtractor().pin == extractor.pin
    arrays = dict(np.load(io.BytesIO(WEIGHTS.read_bytes())))
    arrays["bias"][0] += 1
    np.savez(tmp_path / "head.npz", **arrays)
    monkeypatch.setattr(builtin, "WEIGHTS", tmp_path / "head.npz")
    assert BuiltinExtractor().pin != extractor.pin


def test_the_head_was_built_from_todays_sentences_and_features():
    head = Head(WEIGHTS.read_bytes())
    assert (head.embedder, head.trained_on) == (DEFAULT_MODEL, digest(examples())), (
        "python -m training.old_head"
    )


def test_no_held_out_sentence_is_trained_on():
    assert not {normalise(text) for text, _ in examples()} & {
        normalise(text) for text, _ in labelled(HELD_OUT)
    }


def test_at_most_two_in_a_hundred_coding_prompts_are_kept(extractor, shared_data):
    kept = memories(extractor, [row["text"] for row in rows(shared_data, "coding-prompts", "report")])
    assert sum(map(bool, kept)) <= 0.02 * len(kept)


def test_nearly_all_stated_preferences_are_found(extractor, shared_data):
    kept = memories(extractor, [row["preference"] for row in rows(shared_data, "prefeval", "report")])
    assert sum(map(bool, kept)) >= 0.95 * len(kept)


@pytest.mark.parametrize(
    ("turn", "kept"),
    [
        (
            "I prefer rebasing to merge commits. Can you update the branch?",
            "I prefer rebasing to merge commits.",
        ),
        ("Fix the flaky test. Btw, I dislike wildcard imports.", "Btw, I dislike wildcard imports."),
    ],
)
def test_a_taste_is_kept_in_the_middle_of_a_coding_task(extractor, turn, kept):
    assert [candidate.text for candidate in candidates(extractor, turn)] == [kept]


def test_a_short_order_about_each_thing_is_counted_in_case_it_is_repeated(extractor):
    orders = ["Add a changelog entry for each PR.", "Put each change in its own commit."]
    assert [candidate.tentative for candidate in candidates(extractor, *orders)] == [True, True]
    assert candidates(extractor, "Rename each of these files.", "I prefer yours.") == []
