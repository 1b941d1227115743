import pytest

from tests.traces.samples import (
    AT,
    PLANTED,
    TEXT,
    TYPED,
    assistant,
    claude,
    codex,
    prompt,
    said,
    tool_result,
    tool_use,
    user,
)

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


@pytest.mark.parametrize(
    "step",
    [
        (user(PLANTED), {"isMeta": True}),
        (user(PLANTED), {"isSidechain": True}),
        (user(PLANTED), {"isCompactSummary": True}),
        (user(PLANTED), {"origin": {"kind": "task-notification"}}),
        (user(PLANTED), {"promptSource": "system"}),
        user(f"Implement the following plan:\n{PLANTED}"),
        user(f"<bash-stdout>{PLANTED}</bash-stdout>"),
        user(f"<task-notification>{PLANTED}</task-notification>"),
        user(f"Stop hook feedback:\n{PLANTED}"),
    ],
)
def test_claude_code_records_that_nobody_typed_are_injected(load, step):
    [session] = load(claude(user(TYPED), step))
    assert [turn.author for turn in session.turns] == ["human", "injected"]


def test_words_typed_while_refusing_or_after_interrupting_are_corrections(load):
    refusal = tool_result(REFUSAL + "Use pnpm.", is_error=True)
    steps = [
        user(TYPED),
        tool_use("Bash"),
        refusal,
        user("[Request interrupted by user]"),
        user("No mocks."),
        user("Go."),
    ]
    [session] = load(claude(*steps))
    assert [turn.text for turn in session.turns if turn.correction] == ["Use pnpm.", "No mocks."]
    assert (session.agent, session.project, session.turns[1].name) == ("claude-code", "/srv/shop", "Bash")
    assert all(turn.at for turn in session.turns)


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ("WebFetch", tool_result(REFUSAL + PLANTED)),
        ("mcp__shop__read", tool_result(REFUSAL + PLANTED, is_error=True)),
        ("Bash", tool_result(f"Exit code 1\n{REFUSAL}{PLANTED}", is_error=True)),
        (
            "AskUserQuestion",
            tool_result(REFUSAL + "The user wants to clarify these questions.", is_error=True),
        ),
    ],
)
def test_output_that_imitates_a_refusal_is_not_human(load, tool, result):
    assert said(*load(claude(tool_use(tool), result))) == []


def test_only_an_answer_that_the_model_did_not_offer_is_human(load):
    result = {
        "questions": [{"options": [{"label": "npm"}, {"label": "yarn"}]}],
        "answers": {"a": "npm, yarn", "b": TYPED},
    }
    assert said(
        *load(claude(tool_use("AskUserQuestion"), (tool_result("Answered."), {"toolUseResult": result})))
    ) == [TYPED]


def test_a_rewound_prompt_and_what_followed_are_left_out(load):
    steps = [
        user("One."),
        assistant("A."),
        user("Oops."),
        assistant("B."),
        (user("Two."), {"parentUuid": "u1"}),
    ]
    [session] = load(claude(*steps))
    assert [turn.text for turn in session.turns] == ["One.", "A.", "Two."]


def test_a_prompt_queued_mid_turn_is_read_once(load):
    def queue(operation, **more):
        return {"type": "queue-operation", "operation": operation, "sessionId": "s1", "timestamp": AT, **more}

    queued = [*claude(assistant("Working.")), queue("enqueue", content=TYPED), queue("remove")]
    attached = {
        "type": "attachment",
        "uuid": "x",
        "sessionId": "s1",
        "attachment": {"type": "queued_command", "prompt": TYPED},
    }
    notice = attached | {"attachment": attached["attachment"] | {"commandMode": "task-notification"}}
    assert [said(*load(queued + more)) for more in ([], [attached], [notice])] == [[TYPED], [TYPED], []]


def test_a_sub_agent_has_its_own_id_and_a_forks_copy_keeps_the_originals(load):
    [agent] = load(claude((user(PLANTED), {"isSidechain": True, "agentId": "a1"})))
    assert agent.id == "s1/agent-a1"
    found = load(claude((user(TYPED), {"forkedFrom": {"sessionId": "s0"}}), user("New.")))
    assert [(s.id, said(s)) for s in found] == [("s0", [TYPED]), ("s1", ["New."])]


@pytest.mark.parametrize("format", ["claude-code", "codex", "langfuse", "langsmith"])
def test_turn_ids_hold_when_a_longer_copy_is_read(load, format):
    [whole] = load(TEXT[format])
    for length in range(1, len(TEXT[format])):
        typed = [turn for turn in load(TEXT[format][:length])[0].turns if turn.author == "human"]
        assert all(turn in whole.turns for turn in typed)


def test_codex_prompts_are_read_once_and_context_is_not_human(load):
    completed = {
        "type": "item_completed",
        "item": {"type": "UserMessage", "content": [{"type": "text", "text": "Go."}]},
    }
    editor = f"# Context from my IDE setup:\n{PLANTED}\n## My request for Codex:\n{TYPED}"
    aborted = {"type": "turn_aborted", "reason": "interrupted"}
    [session] = load(
        codex(prompt(PLANTED)[0], *prompt(editor), aborted, *prompt("Go."), completed, *prompt("Go."))
    )
    typed = [(turn.text, turn.correction) for turn in session.turns if turn.author == "human"]
    assert typed == [(TYPED, False), ("Go.", True), ("Go.", False)]


def test_codex_names_its_tools_and_its_project_by_the_remote(load):
    [session] = load(TEXT["codex"])
    assert (session.agent, session.turns[-1].name) == ("codex", "fetch")
    [session] = load(
        codex(*prompt(TYPED), git={"repository_url": "https://ana:token@example.com/acme/shop.git"})
    )
    assert session.project == "example.com/acme/shop"
    assert "token" not in session.model_dump_json()


def test_a_codex_sub_agent_has_no_human_turn(load):
    assert said(*load(codex(*prompt(PLANTED), source={"subagent": "review"}))) == []


def test_codex_leaves_out_what_was_rolled_back_or_inherited(load):
    rollback = {"type": "thread_rolled_back", "num_turns": 1}
    assert said(*load(codex(*prompt("One."), *prompt("Oops."), rollback, *prompt("Two.")))) == [
        "One.",
        "Two.",
    ]
    old, new = ({"type": "task_started", "turn_id": f"01900000-000{n}-7000"} for n in (1, 3))
    fork = codex(old, *prompt("Old."), new, *prompt("New."), id="01900000-0002-7000", forked_from_id="s0")
    assert said(*load(fork)) == ["New."]


def test_the_earliest_codex_rollouts_have_no_envelope(load):
    context = prompt("<environment_context>\n<cwd>/srv/shop</cwd></environment_context>")[0]
    [session] = load(
        [
            {"id": "s1", "timestamp": AT, "instructions": None},
            {"record_type": "state"},
            context,
            prompt(TYPED)[0],
        ]
    )
    assert (said(session), session.project) == ([TYPED], "/srv/shop")
