"""The scripted model and embedder that all systems share. It answers each in its own format with the same facts."""

import base64
import json
import re
import threading
import time
from os.path import commonprefix

from slowwave.text.embedding import LocalEmbedder
from slowwave.text.memo import clear_memos
from tests.scripted_model import ScriptedModel, memory

_TELLING = 25
"""A sentence or turn of this many characters identifies its session."""


class SharedModel(ScriptedModel):
    """`script` lists, for each session, its turns' texts and its facts, each with the text that it rests on."""

    def __init__(self):
        super().__init__(self._cite)
        self.script = []
        self.embedder_cpu, self._embedding = 0.0, threading.Lock()

    def reset(self):
        """Forget the requests and vectors so far, and count the embedder's CPU seconds from nothing."""
        self.requests.clear()
        self.embedder_cpu = 0.0
        clear_memos()

    def answer(self, request):
        if request.path.endswith("/embeddings"):
            return 200, {}, self._embedded(request)
        if request.body.get("response_format", {}).get("type") == "json_schema":
            return super().answer(request)
        self.requests.append(request)
        facts = self._facts(text_of(request))
        message = {"role": "assistant", "content": json.dumps({"memory": [{"text": fact} for fact in facts]})}
        if tools := request.body.get("tools"):
            name = next(tool["function"]["name"] for tool in tools if tool["function"]["name"] == "Memory")
            calls = [{"name": name, "arguments": json.dumps({"content": fact})} for fact in facts]
            listed = [{"id": f"c{n}", "type": "function", "function": call} for n, call in enumerate(calls)]
            message = {"role": "assistant", "content": None if calls else "Nothing.", "tool_calls": listed}
        return 200, {}, {"id": "scripted", "model": "scripted", "choices": [{"index": 0, "message": message}]}

    def _facts(self, prompt):
        """Of the latest session in the prompt, which may also show the end of the one before."""
        shown = (facts for turns, facts in reversed(self.script) if max(turns, key=len)[:60] in prompt)
        return [fact for fact, _ in next(shown, [])]

    def _cite(self, lines):
        """Each fact cites the sentences of its turn that share words with it."""
        telling = [line for line in lines if len(line.text) >= _TELLING]
        found = []
        for fact, turn in (fact for _, facts in self.script for fact in facts):
            own = sorted(
                (line for line in telling if line.text in turn), key=lambda line: -_shared(fact, line)
            )
            cited = own[:1] + [line for line in own[1:3] if _shared(fact, line) >= 2]
            found += [memory(fact, *sorted(line.number for line in cited))] if cited else []
        return found

    def _embedded(self, request):
        texts = [request.inputs] if isinstance(request.inputs, str) else request.inputs
        with self._embedding:
            start = time.thread_time()
            vectors = LocalEmbedder().embed(texts)
            self.embedder_cpu += time.thread_time() - start
        packed = request.body.get("encoding_format") == "base64"
        encode = (
            (lambda vector: base64.b64encode(vector).decode()) if packed else lambda vector: vector.tolist()
        )
        rows = [
            {"object": "embedding", "index": index, "embedding": encode(vector)}
            for index, vector in enumerate(vectors)
        ]
        return {
            "object": "list",
            "model": "scripted",
            "data": rows,
            "usage": {"prompt_tokens": 0, "total_tokens": 0},
        }


def _shared(fact, line):
    return len(set(re.findall(r"\w{4,}", fact.lower())) & set(re.findall(r"\w{4,}", line.text.lower())))


def text_of(request):
    return "\n".join(str(message.get("content") or "") for message in request.body["messages"])


def tokens(requests, tokenizer):
    """Prompt tokens in all, and those of the opening and the schemas that repeat, which a provider can cache."""
    total = cacheable = 0
    for request in requests:
        body = request.body
        schemas = body.get("tools") or body.get("response_format", {}).get("json_schema", {}).get("schema")
        fixed = len(tokenizer.encode(json.dumps(schemas, separators=(",", ":")))) if schemas else 0
        total += fixed + len(tokenizer.encode(text_of(request)))
        alike = [
            text_of(other) for other in requests[:20] if other.body["messages"][0] == body["messages"][0]
        ]
        opening = commonprefix(alike) if len(alike) > 1 else body["messages"][0]["content"]  # noqa: RUF071
        cacheable += fixed + len(tokenizer.encode(opening))
    return total, cacheable
