"""What Mem0 and LangMem keep of a history, through their own code and prompts, with replies from the relay.

They get the dialogue without tool results, one whole session at a time, which is their cheapest and cleanest way.
"""

import json
import re
import sys
from datetime import UTC, datetime

import httpx

from benchmarks.peers.environment import peers_python, running
from benchmarks.peers.model import SharedModel, tokens
from benchmarks.usefulness.relay import relay
from benchmarks.usefulness.store import tokenizer

ROLES = {"human": "user", "assistant": "assistant"}
TOOL_CALLS = (
    'A JSON list of the calls that you make to these tools, each as {"name": ..., "arguments": {...}}'
)
TODAY = "2027-01-04"
_UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){4}[0-9a-f]{8}")


class RelayedModel(SharedModel):
    """Embeds locally, and passes chat to the relay, which has no tool calls: they travel as JSON.

    Random ids and today's date are replaced by fixed ones, so that the replies can be played again.
    """

    def __init__(self, url):
        super().__init__()
        self._url, self.unanswered = url, 0

    def answer(self, request):
        if request.path.endswith("/embeddings"):
            return super().answer(request)
        self.requests.append(request)
        messages, aliases = json.dumps(request.body["messages"]), {}
        messages = _UUID.sub(lambda id: aliases.setdefault(id[0], f"ref{len(aliases):03}"), messages)
        messages = messages.replace(f"Date\\n{datetime.now(UTC):%Y-%m-%d}", f"Date\\n{TODAY}")
        tools = request.body.get("tools")
        wanted = {"reply": TOOL_CALLS, "tools": tools} if tools else request.body.get("response_format")
        body = {"model": "relay", "messages": json.loads(messages), "response_format": wanted}
        response = httpx.post(f"{self._url}/chat/completions", json=body, timeout=None, trust_env=False)
        completion = response.json()
        self.unanswered += not response.is_success
        if response.is_success:
            message = completion["choices"][0]["message"]
            for id, alias in aliases.items():
                message["content"] = message["content"].replace(alias, id)
            if tools:
                message |= {"content": "", "tool_calls": _tool_calls(message["content"])}
        return response.status_code, {}, completion


def _tool_calls(reply):
    calls = [call | {"arguments": json.dumps(call["arguments"])} for call in json.loads(reply)]
    return [{"id": f"c{n}", "type": "function", "function": call} for n, call in enumerate(calls)]


def kept_by(system, sessions, options, replies):
    """Return the user and text of each memory that a peer holds after these sessions, and print its tokens."""
    chats = [
        {
            "user": session.user or "dev",
            "messages": [
                {"role": ROLES[turn.author], "content": turn.text}
                for turn in session.turns
                if turn.text and turn.author in ROLES
            ],
        }
        for session in sorted(sessions, key=lambda session: session.ended_at)
    ]
    with relay(options, replies) as url, RelayedModel(url) as model:
        job = {"url": model.url, "sessions": [chat for chat in chats if chat["messages"]]}
        with running(peers_python(options.environment), system, "extraction", job) as process:
            output = process.stdout.read()
    if model.unanswered:
        sys.exit(f"{model.unanswered} requests of {system} have no reply in {replies}. Use --record.")
    total, cacheable = (round(count / len(sessions)) for count in tokens(model.requests, tokenizer()))
    print(
        f"  {len(model.requests)} calls; prompt tokens a session: {total}, of which {cacheable} can be cached"
    )
    return [tuple(item) for item in json.loads(output.splitlines()[-1])]
