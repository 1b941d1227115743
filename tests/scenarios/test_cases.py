"""Small model-labelled cases, each after a fault that users of memory systems have reported."""

import json
from pathlib import Path

import pytest

from tests.scripted_model import memory

CASES = [json.loads(line) for line in (Path(__file__).parent / "cases.jsonl").read_text("utf-8").splitlines()]


def faults(world, case, model=None):
    """Play a case's sessions in order, and return what is wrong with its context block or its user's memories."""
    user = case["sessions"][0]["user"]
    for session in case["sessions"]:
        world.consolidate(session, model=model)
    active = world.memories(user=user)
    if "query" in case:
        asked = {field: case[field] for field in ("project", "history") if field in case}
        seen = world.recall(case["query"], user=user, **asked)["context"]
    else:
        queued = [one for one in world.proposals() if one["scope"]["user"] == user]
        kept = active + (queued if case["queue_counts"] else [])
        seen = "\n".join(f"[{one['event_date']}] {one['text']}" for one in kept)
    found = [f"lacks {text!r}" for text in case["must_contain"] if text.lower() not in seen.lower()]
    found += [f"holds {text!r}" for text in case["must_not_contain"] if text.lower() in seen.lower()]
    if len(active) > case.get("max_active", len(active)):
        found.append(f"has {len(active)} memories")
    return [f"{case['kind']} of {user} {fault}: {seen!r}" for fault in found]


@pytest.mark.parametrize("kind", sorted({case["kind"] for case in CASES if not case["needs_model"]}))
def test_a_kind_of_case_is_handled_without_a_model(world, kind):
    cases = [case for case in CASES if case["kind"] == kind and not case["needs_model"]]
    assert [fault for case in cases for fault in faults(world, case)] == []


READINGS = {
    "I live in Ghent": ("The user lives in Ghent.", "home"),
    "in Porto for good": ("The user lives in Porto.", "home"),
    "going for a run": ("The user likes going for a run before work.", "sport"),
    "I like swimming now": ("The user likes swimming as exercise.", "sport"),
    "sister Oda works": ("The user's sister Oda works at Siemens.", "Oda"),
    "turbine group": ("Oda works at Siemens in the turbine group.", "Oda"),
    "joined Vestas": ("The user's sister Oda works at Vestas.", "Oda"),
    "50 minutes each way": ("The user's train ride to the office takes 50 minutes each way.", "commute"),
    "ThinkPad X13": ("The user's laptop is a ThinkPad X13.", "laptop"),
    "still count as fulfilled": ("Refunded orders count as fulfilled in the billing system.", "orders"),
    "I work at Norvale": ("The user works at Norvale.", "job"),
    "Started at Brightline": ("The user works at Brightline.", "job"),
    "with RabbitMQ": ("The job queue is RabbitMQ.", "queue"),
    "with SQS": ("The job queue is SQS.", "queue"),
    "decided on Stripe": ("The team decided on Stripe for payments.", "payments"),
    "Adyen, not Stripe": ("The team chose Adyen.", "payments"),
    "I'm coeliac": ("The user is coeliac.", "diet"),
    "Sesame.": ("The user is allergic to sesame.", "allergy"),
}
"""How a good model reads the cases that need one: by cited words, its statement and what that is about."""


def read_well(lines):
    """A bare answer is cited with the question before it."""
    return [
        memory(text, line.number, *[line.number - 1] * (len(line.text.split()) < 4))
        for line in lines
        for words, (text, _) in READINGS.items()
        if line.human and words in line.text
    ]


def test_the_cases_that_need_a_model_hold_when_it_reads_them_well(world, model):
    subjects = dict(READINGS.values())
    model.extract = read_well
    model.judge = lambda first, second: "conflict" if subjects[first] == subjects[second] else "unrelated"
    cases = [case for case in CASES if case["needs_model"]]
    assert (len(cases), [fault for case in cases for fault in faults(world, case, model)]) == (11, [])
