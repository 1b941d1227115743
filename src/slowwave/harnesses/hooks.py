"""The hook that Claude Code and Codex run. Both send the same JSON, and read the same answer."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from slowwave.client import ContextFields, Json
from slowwave.errors import Denied, SlowwaveError
from slowwave.harnesses.conversation import Conversation, error_of, is_typed, leave_out
from slowwave.harnesses.deadline import DeadlineClient
from slowwave.records.enums import LEFT_OUT
from slowwave.runtime.home import Home, login_name
from slowwave.text.plural import plural

START, PROMPT, END = "SessionStart", "UserPromptSubmit", "SessionEnd"
AFTER_COMMAND = {"claude-code": "PostToolUseFailure", "codex": "PostToolUse"}
BUDGETS = {START: 1000, PROMPT: 500}
"""In tokens."""
WAIT_SECONDS = 2
OPENING_SECONDS = 5
"""The opening context may have to wait for the embedder to load."""
STARTUP_SECONDS = 2
WRITE_SECONDS = 8
"""A typed request to remember may have to wait for the classifiers to load."""
_VARIABLES = {"--home": "SLOWWAVE_HOME", "--url": "SLOWWAVE_URL"}


def run_hook(arguments: list[str]) -> None:
    """Answer one event. It always succeeds, since exit status 2 would block the prompt.

    The arguments are `TOOL [--user U] [--tenant T] [--home DIR] [--url URL] [--key-file FILE]`.
    """
    if sys.stdin.isatty():
        print("An agent runs this command. `slowwave setup` installs it.", file=sys.stderr)
        return
    answer: Json = {}
    try:
        tool, *rest = arguments
        options = dict(zip(rest[::2], rest[1::2], strict=True))
        if unknown := options.keys() - {"--user", "--tenant", "--key-file", *_VARIABLES}:
            raise ValueError(f"{min(unknown)} is no option")
        os.environ.update({name: options[option] for option, name in _VARIABLES.items() if option in options})
        if "--key-file" in options:
            os.environ["SLOWWAVE_KEY"] = Path(options["--key-file"]).read_text()
        _handle(json.loads(sys.stdin.buffer.read()), tool, options, answer)
    except Exception as error:  # noqa: BLE001 (no fault of ours may fail the agent's turn)
        print(f"Slowwave's hook did nothing: {type(error).__name__}: {error}", file=sys.stderr)
    if answer:
        print(json.dumps(answer), flush=True)


def _handle(event: Json, tool: str, options: dict[str, str], answer: Json) -> None:
    """Fill in `answer` step by step, so that a later failure loses no announcement."""
    name = event["hook_event_name"]
    if os.environ.get("SLOWWAVE_OFF", "0") not in ("", "0"):
        return leave_out(Home(), event["session_id"])
    error = error_of(event) if name in AFTER_COMMAND.values() else None
    if error is None and name not in (START, PROMPT, END):
        return None
    seconds = OPENING_SECONDS if name == START else WAIT_SECONDS
    client = DeadlineClient(tenant=options.get("--tenant"), timeout=seconds, startup=STARTUP_SECONDS)
    user = options.get("--user") or (None if client.key else login_name())
    if (project := client.project(event.get("cwd") or ".")) == LEFT_OUT:
        return leave_out(client.local, event["session_id"])
    if name == END:  # Both tools give this hook a second or so, in which a long transcript cannot be read.
        if path := event.get("transcript_path"):
            client.start_sender(
                transcript=str(Path(path).expanduser().absolute()), user=user, project=project
            )
        return None
    where, conversation = (
        ContextFields(user=user, project=project, agent=tool),
        Conversation(client.local, event),
    )
    if name == START and event.get("source") not in ("resume", "fork"):
        conversation.reset()
    prompt = event.get("prompt") or ""
    opens_with_remember = re.match(r"\s*(please,? )?remember\b", prompt, re.I)
    if opens_with_remember and client.is_local_operator and is_typed(tool, event):
        _remember(prompt, where, options.get("--tenant"), answer)
    client.follow_renames(project, user)
    if error is None:
        recalled = client.as_agent(tool).recall(
            prompt, budget=BUDGETS[name], known=conversation.known(), **where
        )
        conversation.add([f"{memory['id']}@{memory['version']}" for memory in recalled["memories"]])
    else:
        command, known = str(event["tool_input"].get("command", "")), conversation.known("failure")
        recalled = client.as_agent(tool).lessons(command[:4000], error[-4000:], known, **where)
        conversation.add(recalled["given"], "failure")
    if recalled["context"]:
        answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": recalled["context"]}
    if any(client.spool.glob("*.json")):
        client.start_sender()
    with suppress(Denied):  # A key that reviews nothing.
        if (
            name == START
            and event.get("source") != "compact"
            and (waiting := client.count_proposals(user)["waiting"])
        ):
            # Both tools show this field to the person, and keep it from the model.
            answer["systemMessage"] = (
                f"Slowwave: {plural(waiting, 'proposal')} to review. Run `slowwave review`."
            )
    return None


def _remember(prompt: str, where: ContextFields, tenant: str | None, answer: Json) -> None:
    """Store the prompt's first sentence if it asks to be remembered, and tell the person what became of it."""
    from slowwave.records.candidate import Request
    from slowwave.records.reasons import EXPLANATIONS
    from slowwave.text.cues import requested
    from slowwave.text.redaction import redact
    from slowwave.text.sentences import own_sentences

    sentence = next((each.text for each in own_sentences(prompt[:4000])), "")
    request, text = requested(sentence) or (None, "")
    opens = sentence and prompt.strip().startswith(sentence)
    if not (opens and request is Request.REMEMBER and text) or redact(sentence) != sentence:
        return
    try:
        client = DeadlineClient(tenant=tenant, timeout=WRITE_SECONDS, startup=STARTUP_SECONDS)
        result = client.remember_typed(text, **where)
    except SlowwaveError as error:
        answer["systemMessage"] = (
            f"Slowwave may not have stored this; `slowwave list` shows it if so. {error}"
        )
        return
    answer["systemMessage"] = (
        f"Slowwave has not put this in use. {EXPLANATIONS[result['reason']]} See `slowwave review`."
        if result["reason"]
        else f'Slowwave remembers in this project: "{text}". Undo it with `slowwave forget {result["id"]}`.'
    )
