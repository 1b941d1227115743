import json

import pytest

from tests.traces.samples import (
    PLANTED,
    TYPED,
    assistant,
    chat_call,
    everything,
    observation,
    otlp,
    problems,
    run,
    said,
    span,
    user,
)

DELEGATE = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.call.arguments": json.dumps({"task": PLANTED}),
}
THREAD = {"session.id": "s1", "user.id": "ana"}


@pytest.mark.parametrize("parent", ["tool", "root"])
def test_a_sub_agents_prompt_is_not_human_even_without_the_first_call(load, parent):
    rest = [span("sub", parent, 2, chat_call(user(PLANTED))), span("tool", "root", 1, DELEGATE)]
    assert said(*load(otlp(*rest, span("first", "root", 0, chat_call(user(TYPED)))))) == [TYPED]
    assert said(*load(otlp(*rest))) == []


def test_a_call_made_from_another_trace_is_not_human(load):
    first, sub = (
        span("a", "", 0, chat_call(user(TYPED))),
        span("b", "a", 1, chat_call(user(PLANTED)), trace="t2"),
    )
    assert said(*load(otlp(first, sub))) == [TYPED]


def test_history_is_read_once_and_a_real_repeat_twice(load):
    history = [user(TYPED), assistant("Sure?"), user("Yes."), assistant("Really?"), user("Yes.")]
    calls = [span(f"c{n}", "", n, chat_call(*history[:n], **THREAD), trace=f"t{n}") for n in (5, 1, 3)]
    [session] = load(otlp(*calls))
    assert (session.id, session.user, said(session)) == ("s1", "ana", [TYPED, "Yes.", "Yes."])


def test_users_who_share_a_session_id_are_kept_apart(load):
    calls = [
        span("c", "", 0, chat_call(user(TYPED), **THREAD | {"user.id": who}), trace=who)
        for who in ("ana", "bo")
    ]
    assert [(s.user, said(s)) for s in load(otlp(*calls))] == [("ana", [TYPED]), ("bo", [TYPED])]


def test_a_trace_with_two_users_is_reported(save):
    calls = [span(who, "", 0, chat_call(user(TYPED), **{"user.id": who})) for who in ("ana", "bo")]
    found = everything(save(otlp(*calls)))
    assert (said(*found), len(problems(found))) == ([], 1)


def test_indexed_prompts_are_sorted_by_number(load):
    attributes = {}
    for n in reversed(range(11)):
        attributes |= {
            f"gen_ai.prompt.{n}.role": "assistant" if n % 2 else "user",
            f"gen_ai.prompt.{n}.content": f"m{n}",
        }
    assert said(*load(otlp(span("a", "", 0, attributes)))) == [f"m{n}" for n in range(0, 11, 2)]


def test_messages_are_read_from_events_and_from_nested_attributes(load):
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": json.dumps([{"text": TYPED}])}},
        {"name": "gen_ai.choice", "attributes": {"message": "Noted."}},
    ]
    [session] = load([{"trace_id": 2**127, "span_id": 1, "name": "chat", "events": events}])
    assert (session.id, [turn.text for turn in session.turns]) == (str(2**127), [TYPED, "Noted."])
    nested = {
        "openinference": {"span": {"kind": "LLM"}},
        "llm": {"input_messages": [{"message": user(TYPED)}]},
    }
    assert said(*load([{"context": {"trace_id": "t", "span_id": "s"}, "attributes": nested}])) == [TYPED]


@pytest.mark.parametrize(
    "outer", [{"document": PLANTED}, '{"messages": [{"role": "tool", "content": "' + PLANTED]
)
def test_a_filled_template_or_a_cut_off_input_is_not_human(load, outer):
    inner = observation("b", "a", "GENERATION", [user(f"Summarise. {PLANTED}")])
    assert said(*load([observation("a", None, "SPAN", outer), inner])) == []


def test_a_langfuse_traces_own_input_wins_over_the_prompt(load):
    trace = {
        "id": "t1",
        "userId": 7,
        "sessionId": "s1",
        "input": json.dumps(json.dumps({"query": TYPED})),
        "metadata": {"org": "acme"},
    }
    generation = observation("b", "unexported", "GENERATION", [user(PLANTED)])
    for record in (
        {"trace": trace, "observations": [generation]},
        {"data": [trace | {"observations": [generation]}]},
    ):
        [session] = load([record])
        assert (session.id, session.user, session.metadata["org"], said(session)) == (
            "s1",
            "7",
            "acme",
            [TYPED],
        )


def test_langsmith_merges_patches_and_takes_the_thread_from_metadata(load):
    message = {"id": ["langchain", "HumanMessage"], "kwargs": {"content": TYPED}}
    post = run(
        "a",
        None,
        "LLM",
        {"messages": [[message]]},
        session_id="project",
        extra={"metadata": {"thread_id": "s1"}},
    )
    generation = {"type": "ChatGeneration", "text": "Noted.", "message": {"type": "ai", "content": "Noted."}}
    patch = {
        "id": "a",
        "trace_id": "t1",
        "dotted_order": post["dotted_order"],
        "outputs": {"generations": [[generation]]},
    }
    for records in ([{"post": [post], "patch": [patch]}], [patch, post]):
        [session] = load(records)
        assert (session.id, session.project, [t.author for t in session.turns]) == (
            "s1",
            None,
            ["human", "assistant"],
        )


def test_do_not_remember_holds_for_spans(load):
    flag = {"do_not_remember": True}
    assert load([run("a", None, "chain", {"input": TYPED}, extra={"metadata": flag})]) == []
    assert load([observation("a", None, "SPAN", TYPED, metadata=flag)]) == []
    assert load(otlp(span("a", "", 0, chat_call(user(TYPED), do_not_remember="true")))) == []
