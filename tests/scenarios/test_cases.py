"""Small model-labelled cases, each after a fault that users of memory systems have reported."""

import json
from pathlib import Path

import pytest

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
        queued = [memory for memory in world.proposals() if memory["scope"]["user"] == user]
        kept = active + (queued if case["queue_counts"] else [])
        seen = "\n".join(f"[{memory['event_date']}] {memory['text']}" for memory in kept)
    found = [f"lacks {text!r}" for text in case["must_contain"] if text.lower() not in seen.lower()]
    found += [f"holds {text!r}" for text in case["must_not_contain"] if text.lower() in seen.lower()]
    if len(active) > case.get("max_active", len(active)):
        found.append(f"has {len(active)} memories")
    return [f"{case['kind']} of {user} {fault}: {seen!r}" for fault in found]


@pytest.mark.parametrize("kind", sorted({case["kind"] for case in CASES if not case["needs_model"]}))
def test_a_kind_of_case_is_handled_without_a_model(world, kind):
    cases = [case for case in CASES if case["kind"] == kind and not case["needs_model"]]
    assert [fault for case in cases for fault in faults(world, case)] == []
