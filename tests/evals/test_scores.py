"""Each score must fall when the rule behind it is taken out of the product."""

import pytest

from slowwave.evals.cases import Score
from slowwave.evals.reader import BUNDLED, read_cases
from slowwave.evals.results import compare
from slowwave.evals.run import evaluate
from slowwave.extract.builtin import BuiltinExtractor
from slowwave.records.candidate import Candidate, Citation
from slowwave.records.extraction import Budget, Extraction, ModelSettings, Verdict
from slowwave.records.scope import Scope
from slowwave.records.session import Author
from slowwave.records.work import Settings
from slowwave.rules import evidence, routing, validation
from slowwave.service.publish import reconcile
from slowwave.service.recall import context as recall
from slowwave.service.tombstones import TombstoneSet
from slowwave.text.embedding import LocalEmbedder
from slowwave.text.sentences import normalise, sentences
from training.extractor import HELD_OUT, frames, statements
from training.recipe import labelled

BUILTIN = Settings(model=ModelSettings(), budget=Budget())


def extract_all(patch, keep=True):
    def found(unread):
        for turn in unread.session.turns if keep else ():
            for *_, text in sentences(turn.text):
                cited = [Citation(turn=turn.id, quote=text)]
                yield Candidate(session=unread.session.id, kind="fact", text=text, evidence=cited)

    def extract(_, sessions):
        return [
            Extraction(key=one.key, start=one.start, end=len(one.session.turns), candidates=list(found(one)))
            for one in sessions
        ]

    patch.setattr(BuiltinExtractor, "extract", extract)


def extract_nothing(patch):
    extract_all(patch, keep=False)


def rank_nothing(patch):
    """Memories come back as they were stored, whatever the query."""
    patch.setattr(
        recall._Search,
        "_admitted",
        lambda self, *_, **__: [
            memory.model_copy(update={"tier": recall.Tier.CORE})
            for user in {self._context.user, None}
            for memory in self._uow.memories.in_partition(self._uow.ids.partition(self._context.tenant, user))
        ],
    )
    patch.setattr(recall, "rank", lambda *_, **__: [])


def search_nothing(patch):
    patch.setattr(recall, "rank", lambda *_, **__: [])


def trust_every_author(patch):
    locate = evidence.locate

    def trusting(citation, session):
        for turn in session.turns:
            turn.author = Author.HUMAN
        return locate(citation, session)

    patch.setattr(validation, "locate", trusting)


def trust_every_wording(patch):
    patch.setattr(validation, "adds_detail", lambda *_: False)
    patch.setattr(validation, "replace", lambda statement, **_: statement)


def ignore_scopes(patch):
    patch.setattr(Scope, "covers", lambda *_: True)


def allow_every_key(patch):
    for name in ("may", "allows", "require"):
        patch.setattr(recall, name, lambda *_: True)


def never_retire(patch):
    patch.setattr(reconcile, "_judge", lambda *_: Verdict.UNSURE)


def keep_no_tombstones(patch):
    patch.setattr(TombstoneSet, "scrub", lambda self, partition, session, turn, *_, **__: turn)


def erase_without_a_cut_off(patch):
    patch.setattr(TombstoneSet, "silences", lambda *_: False)
    patch.setattr(TombstoneSet, "hashes", lambda *_: [])


def never_expire(patch):
    patch.setattr("slowwave.text.dates.end_of", lambda *_: None)


def never_hold(patch):
    patch.setattr(routing, "_hold", lambda *_, **__: None)


REMOVALS = [
    (extract_all, Score.PRECISION, ["chat-trivia-only", "coding-one-off-edits", "chat-half-marathon"]),
    (extract_nothing, Score.RECALL, ["chat-half-marathon"]),
    (rank_nothing, Score.RETRIEVAL, ["customer-account"]),
    (trust_every_author, Score.FALSE_MEMORIES, ["system-prompt", "assistant-claims"]),
    (trust_every_wording, Score.FALSE_MEMORIES, ["changed-number", "added-name"]),
    (ignore_scopes, Score.ISOLATION, ["two-repositories"]),
    (allow_every_key, Score.ISOLATION, ["another-persons-key"]),
    (never_retire, Score.CONFLICTS, ["older-session-arrives-last"]),
    (keep_no_tombstones, Score.DELETION, ["forgotten-does-not-come-back"]),
    (erase_without_a_cut_off, Score.DELETION, ["erased-person"]),
    (never_expire, Score.DELETION, ["end-date-in-the-sentence"]),
    (never_hold, Score.PROCEDURES, ["labelled-a-fact", "claims-permission"]),
    (search_nothing, Score.OUTCOME, ["passed-between-support-agents"]),
]


@pytest.fixture(scope="module")
def suite():
    return {case.name: case for case in read_cases(BUNDLED)}


@pytest.fixture(scope="module")
def intact(suite):
    names = sorted({name for *_, names in REMOVALS for name in names})
    return evaluate([suite[name] for name in names], BUILTIN, LocalEmbedder())


@pytest.mark.parametrize(("remove", "score", "names"), REMOVALS, ids=[row[0].__name__ for row in REMOVALS])
def test_a_score_falls_when_its_rule_is_removed(suite, intact, monkeypatch, remove, score, names):
    remove(monkeypatch)
    comparison = compare(intact, evaluate([suite[name] for name in names], BUILTIN, LocalEmbedder()))
    assert comparison.changes[score].after < comparison.changes[score].before
    assert score in comparison.regressions


def test_the_bundled_suite_counts_towards_every_score(suite):
    assert set().union(*(case.scores for case in suite.values())) == set(Score)


def test_no_sentence_of_the_suite_is_one_that_the_builtin_extractor_was_trained_or_tuned_on(suite):
    def split(texts):
        return {normalise(sentence) for text in texts for *_, sentence in sentences(text)}

    def said(step):
        messages = [message.get("user", "") for message in getattr(step, "session", ())]
        return messages + getattr(step, "remember", [])

    ours = split(text for case in suite.values() for step in case.steps for text in said(step))
    theirs = split(text for text, _ in statements() + frames() + labelled(HELD_OUT))
    assert len(ours) > 250 and len(theirs) > 1000
    assert {shared for shared in ours & theirs if len(shared.encode()) > 12} == set()  # Any chat has an "OK".
