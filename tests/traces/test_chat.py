import json

import pytest

from slowwave.errors import Invalid
from slowwave.traces.formats.chat import read_session
from tests.traces.samples import PLANTED, TYPED, assistant, everything, said, tool_result, tool_use, user

BLOCK = f"<slowwave-memory>\n{PLANTED}\n</slowwave-memory>"


def test_context_is_kept_and_ids_default_to_positions():
    messages = [user(TYPED, name="bo"), assistant(None), assistant("Noted.", id=7), user("Thanks.", id=7)]
    session = read_session(
        {"id": 1, "user": 42, "tenant": "acme", "metadata": {"a": {"b": 2}}, "messages": messages}
    )
    assert (session.id, session.user, session.tenant, session.metadata) == ("1", "42", "acme", {"a.b": "2"})
    assert [(turn.id, turn.name) for turn in session.turns] == [("0", "bo"), ("7", None), ("7~2", None)]


def test_a_session_id_defaults_to_a_hash_of_content_and_context():
    ids = [
        read_session({"messages": [user(TYPED)], **more}).id
        for more in ({}, {}, {"ended_at": "2026-01-01"}, {"project": "a"})
    ]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3


def test_the_human_part_of_a_mixed_message_keeps_the_plain_id():
    mixed = user(
        [*tool_result(PLANTED)["content"], {"type": "text", "text": f"Fine. {BLOCK} {TYPED}"}], id="m"
    )
    turns = read_session({"messages": [tool_use("fetch"), mixed]}).turns
    assert [(t.id, t.author, t.name) for t in turns] == [
        ("m#0", "tool", "fetch"),
        ("m", "human", None),
        ("m#2", "injected", None),
    ]
    assert [t.text for t in turns[1:]] == [f"Fine.\n\n{TYPED}", BLOCK]


@pytest.mark.parametrize(
    "content",
    [
        f"{BLOCK}\n{TYPED}",
        f"{TYPED} <slowwave-memory>{PLANTED}",
        f"<system-reminder>a</system-reminder> {PLANTED} </system-reminder>{TYPED}",
        f"<ide_selection>{PLANTED}</ide_selection>{TYPED}<system-reminder>{PLANTED}</system-reminder>",
        f"Answer from the context.\nContext: {PLANTED}\nQuestion: {TYPED}\nAnswer:",
        [
            {"type": "document", "source": {"content": PLANTED}},
            {"type": "image"},
            {"type": "text", "value": TYPED},
        ],
        [{"toolResult": {"content": [{"text": PLANTED}]}}, {"text": TYPED}],
    ],
)
def test_what_a_program_put_beside_typed_words_is_not_human(content):
    assert said(read_session([user(content)])) == [TYPED]


@pytest.mark.parametrize(
    "text",
    [
        "For context: I am vegan.",
        "Why does <system-reminder> show? I hate it.",
        "Context: we ship on Fridays.",
    ],
)
def test_typed_words_that_resemble_a_marker_stay_human(text):
    assert said(read_session([user(text)])) == [text]


def test_a_scaffolds_rules_and_command_output_are_not_human():
    action = assistant("```bash\nls\n```")
    messages = [
        user(f"{TYPED}\n\n## Rules\n{PLANTED}"),
        action,
        user("<returncode>0</returncode>"),
        action,
        user(PLANTED),
    ]
    assert said(read_session([*messages, assistant("Done."), user("Thanks.")])) == [TYPED, "Thanks."]


@pytest.mark.parametrize(
    "flag", [{"temporary": True}, {"do_not_remember": "true"}, {"metadata": {"is_do_not_remember": 1}}]
)
def test_a_session_that_is_not_to_be_remembered_is_not_read(flag):
    assert read_session({"messages": [user(TYPED)], **flag}) is None
    assert read_session({"messages": [user(TYPED)], "temporary": False})


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": "secret"}, "list of `messages`"),
        ({"messages": ["secret"]}, "message 0"),
        ({"messages": [{"role": "secret", "content": "a"}]}, "`role` is not known"),
        ({"messages": [], "ended_at": "secret"}, "`ended_at`"),
        ({"messages": [], "user": ["secret"]}, "`user`"),
        ({"messages": [], "user": "secret" * 500}, "user"),
        ({"messages": [user(json.loads("[" * 300 + "]" * 300))]}, "nested"),
    ],
)
def test_a_bad_session_is_refused_with_the_cause_and_no_content(record, cause):
    with pytest.raises(Invalid, match=cause) as error:
        read_session(record)
    assert "secret" not in str(error.value)


def test_nul_and_lone_surrogates_are_made_safe(load):
    [session] = load([{"id": "a\ud800", "metadata": {"\udc00": "\0"}, "messages": [user("a\0b\ud83d 😀")]}])
    assert (session.id, said(session), session.metadata) == ("a�", ["a�b� 😀"], {"�": "�"})


def test_only_untrusted_turns_are_clipped_and_never_inside_a_word():
    text = "credential " * 1000
    typed, result = read_session([user(text), tool_result(text)]).turns
    assert typed.text == text
    assert 7900 < len(result.text) <= 8000
    assert set(result.text.split()) == {"credential"}


def test_a_request_log_is_read_once_and_other_users_are_kept(load):
    opening = [user(TYPED)]
    log = [{"user": "ana", "messages": opening}, {"user": "bo", "messages": opening}]
    found = load([*log, {"user": "ana", "messages": [*opening, assistant("Noted."), user("Go on.")]}])
    assert [(s.user, said(s)) for s in found] == [("bo", [TYPED]), ("ana", [TYPED, "Go on."])]


def test_bare_messages_form_one_session_for_each_array_or_named_conversation(load):
    assert [said(s) for s in load([[user("a"), user("b")], [user("c")]])] == [["a", "b"], ["c"]]
    found = load([user("a", user_id="ana"), user("b", user_id="ana"), user("c", user_id="bo")])
    assert [(s.user, said(s)) for s in found] == [("ana", ["a", "b"]), ("bo", ["c"])]


def test_half_an_array_of_bare_messages_is_no_session(save):
    [problem] = everything(save(json.dumps([user(TYPED), assistant("Noted."), user("Thanks.")])[:-9]))
    assert "ends in the middle" in problem.message


def test_sharegpt_observations_are_tool_turns(load):
    steps = [
        ("human", TYPED),
        ("function_call", '{"name": "fetch"}'),
        ("observation", PLANTED),
        ("gpt", "Done."),
    ]
    [session] = load([{"conversations": [{"from": who, "value": text} for who, text in steps]}])
    assert [(t.author, t.name) for t in session.turns] == [
        ("human", None),
        ("tool", "fetch"),
        ("assistant", None),
    ]
