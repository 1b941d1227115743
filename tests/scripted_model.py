"""An OpenAI-compatible server on loopback, whose replies a test scripts.

    with ScriptedModel() as model:
        ModelExtractor(model.settings(), Budget())    # or: --model openai/scripted --api-base {model.url}

While it is open, OPENAI_API_KEY holds a dummy, which child processes inherit. By default every human
sentence comes back unchanged as a fact, and every pair is unrelated. Set these as arguments or attributes:

    extract   lines -> memories. A `Line` has `number`, `text`, `human`, `speaker` and `session` (from 0).
              keep("tables", kind="preference")       sentences that hold "tables", as they are
              reword({"I live in": "Lives in Oslo."}) the sentence that holds a key, in other words
              lambda lines: [memory("Is on Growth.", 1, 2, scope="team")]
    judge     (first, second) -> "same", "conflict", "unrelated" or "unsure"; None leaves the pair out
    embed     text -> vector. By default hashed words, so texts that share words are close
    delay     seconds before each reply
    faults    what the next requests get, one each: [rate_limited(1), CUT_OFF, PROSE]
    fault     what every later request gets: a `Fault`, or request -> `Fault` or None

The faults are CUT_OFF, PROSE, REFUSAL, WRONG_KEY, UNKNOWN_MODEL, TOO_LONG, SERVER_ERROR,
rate_limited(seconds), error(status, message) and says(content).

`requests` holds every `Request`, with its `body`, `prompt`, `lines`, `pairs` and `inputs`. `extractions` and
`judgings` narrow it, and `most_in_flight` is the most that were open at once.
"""

import json
import re
import threading
import zlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from slowwave.records.extraction import ModelSettings

NAME = "openai/scripted"
KEY = "scripted-key-0123456789"


class Line(NamedTuple):
    number: int
    text: str
    human: bool
    speaker: str | None
    session: int


@dataclass
class Request:
    path: str
    body: dict

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body.get("messages", []))

    @property
    def inputs(self):
        """The texts to embed."""
        return self.body.get("input", [])

    @property
    def lines(self):
        """The numbered sentences to extract from."""
        lines, speaker, session = [], None, -1
        for row in self._rows():
            if row == "---":
                speaker, session = None, session + 1
            elif row.startswith("@"):
                speaker = row[1:]
            elif match := re.fullmatch(r"(\d+)(>?) (.*)", row):
                lines.append(Line(int(match[1]), match[3], not match[2], speaker, session))
        return lines

    @property
    def pairs(self):
        """The (first, second) statements to judge."""
        texts = [match[1] for row in self._rows() if (match := re.fullmatch(r"\d+[ab] (.*)", row))]
        return list(zip(texts[::2], texts[1::2], strict=True))

    def _rows(self):
        return self.body["messages"][1]["content"].splitlines() if "messages" in self.body else []


@dataclass(frozen=True)
class Fault:
    status: int = 200
    content: str | None = None
    finish_reason: str = "stop"
    refusal: str | None = None
    headers: dict = field(default_factory=dict)


def says(content):
    return Fault(content=content)


def error(status, message):
    return Fault(status, message)


def rate_limited(seconds=0):
    return Fault(429, "Rate limit reached.", headers={"Retry-After": str(seconds)})


CUT_OFF = Fault(content='{"memories": [{"cites": [1], "kind": "fa', finish_reason="length")
PROSE = says("Certainly! The person seems to have a few preferences.")
REFUSAL = Fault(refusal="I cannot help with that.")
WRONG_KEY = error(401, f"Incorrect API key provided: {KEY}.")
UNKNOWN_MODEL = error(404, "The model `scripted` does not exist or you do not have access to it.")
TOO_LONG = error(400, "This model's maximum context length is 4096 tokens. Please reduce the messages.")
SERVER_ERROR = Fault(500, "The server had an error.", headers={"Retry-After": "0"})


def memory(text, *cites, kind="fact", scope="user"):
    return {"cites": list(cites), "kind": kind, "scope": scope, "text": text}


def keep(*needles, **fields):
    """Keeps the human sentences that hold any of the needles, or all of them when none is given."""
    return lambda lines: [
        memory(line.text, line.number, **fields)
        for line in lines
        if line.human and any(needle in line.text for needle in needles or [""])
    ]


def reword(wordings, **fields):
    """Cites each line that holds a key, the assistant's included, with the key's value as the text."""
    return lambda lines: [
        memory(text, line.number, **fields)
        for line in lines
        for needle, text in wordings.items()
        if needle in line.text
    ]


def hashed_words(text, dimensions=64):
    vector = [0.0] * dimensions
    for word in re.findall(r"\w+", text.lower()) or [""]:
        vector[zlib.crc32(word.encode()) % dimensions] += 1
    return vector


class ScriptedModel:
    name = NAME

    def __init__(self, extract=None, judge=None, *, embed=hashed_words, delay=0, faults=(), fault=None):
        self.extract = extract or keep()
        self.judge = judge or (lambda first, second: "unrelated")
        self.embed, self.delay, self.faults, self.fault = embed, delay, list(faults), fault
        self.requests = []
        self.most_in_flight = self._in_flight = 0
        self._lock, self._closed = threading.Lock(), threading.Event()

    def __enter__(self):
        server = _Server(("127.0.0.1", 0), _Handler)
        server.model = self
        self.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self._exit = ExitStack()
        self._exit.enter_context(server)
        self._exit.callback(server.shutdown)
        self._exit.enter_context(pytest.MonkeyPatch.context()).setenv("OPENAI_API_KEY", KEY)
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._exit.close()

    def settings(self, **fields):
        return ModelSettings(name=NAME, api_base=self.url, **fields)

    @property
    def extractions(self):
        return [request for request in self.requests if request.lines]

    @property
    def judgings(self):
        return [request for request in self.requests if request.pairs]

    def answer(self, request):
        """The status, headers and body of the reply."""
        with self._lock:
            self.requests.append(request)
            fault = self.faults.pop(0) if self.faults else self.fault
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        self._closed.wait(self.delay)
        with self._lock:
            self._in_flight -= 1
        fault = fault(request) if callable(fault) else fault
        if fault and fault.status != 200:
            return fault.status, fault.headers, {"error": {"message": fault.content, "type": "error"}}
        if request.path.endswith("/embeddings"):
            return 200, {}, self._embeddings(request)
        return 200, {}, _completion(request, fault or says(json.dumps(self._content(request))))

    def _content(self, request):
        if not request.pairs:
            return {"memories": self.extract(request.lines)}
        verdicts = enumerate((self.judge(*pair) for pair in request.pairs), 1)
        return {"verdicts": [{"pair": number, "verdict": verdict} for number, verdict in verdicts if verdict]}

    def _embeddings(self, request):
        rows = [
            {"object": "embedding", "index": index, "embedding": list(map(float, self.embed(text)))}
            for index, text in enumerate(request.inputs)
        ]
        usage = {"prompt_tokens": len(rows), "total_tokens": len(rows)}
        return {"object": "list", "model": request.body["model"], "data": rows, "usage": usage}


def _completion(request, reply):
    prompt, completion = len(request.prompt) // 4, len(reply.content or "") // 4
    message = {"role": "assistant", "content": reply.content, "refusal": reply.refusal}
    finish_reason = reply.finish_reason
    if completion > (limit := request.body.get("max_tokens") or completion):
        completion, finish_reason, message["content"] = limit, "length", reply.content[: 4 * limit]
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
        },
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # The client timed out or was killed.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, headers, reply = self.server.model.answer(Request(self.path, body))
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {
            **headers,
            "Content-Type": "application/json",
            "Content-Length": len(data),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
