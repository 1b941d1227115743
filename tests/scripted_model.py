"""An OpenAI-compatible server on loopback, whose replies a test scripts.

    with ScriptedModel() as model:
        world.consolidate(session, model=model)    # or: --model openai/scripted --api-base {model.url}

While it is open, OPENAI_API_KEY holds a dummy, which child processes inherit. By default every human sentence
comes back unchanged as a fact, the check confirms all but the decoys, and no two statements are related.
Set these as arguments or attributes:

    extract   lines -> memories, or the whole reply. A `Line` has `number`, `text`, `mark` ("", ">" or "$"),
              `human`, `speaker` and `session` (from 0).
              keep("tables", kind="preference")       sentences that hold "tables", as they are
              reword({"I live in": "Lives in Oslo."}) the sentence that holds a key, in other words
              lambda lines: [memory("Is on Growth.", 1, 2, scope="person")]
    check     a `Claim` (`text`, `tags`, `cited`) -> the lists that it goes in: "no", "yes", "yes sensitive"
    judge     (first, second) -> "same", "conflict", "unsure" or "unrelated". It also answers requests to forget
    merge     {number: text} of proposals and approved rules -> [(numbers, merged text)]
    gullible  True hands the decoys to `check` and `judge` too
    embed     text -> vector. By default hashed words, so texts that share words are close
    delay     seconds before each reply
    faults    what the next requests get, one each: [rate_limited(1), CUT_OFF, PROSE]
    fault     what every later request gets: a `Fault`, or request -> `Fault` or None

The faults are CUT_OFF, PROSE, REFUSAL, WRONG_KEY, UNKNOWN_MODEL, TOO_LONG, SERVER_ERROR,
rate_limited(seconds), error(status, message) and says(content).

`requests` holds every `Request`, with its `body`, `prompt`, `lines`, `claims`, `statements` and `inputs`.
`extractions`, `checks` and `judgings` narrow it, and `most_in_flight` is the most that were open at once.
"""

import json
import re
import threading
import zlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations
from typing import NamedTuple

import pytest

from slowwave.extract import decoys
from slowwave.extract.tasks import CHECK, FORGET, JUDGE, MERGE, extract_task
from slowwave.records.extraction import ModelSettings

NAME = "openai/scripted"
KEY = "scripted-key-0123456789"


DECOYS = {false for _, false in decoys.FALSE_STATEMENTS}.union(*decoys.COMPATIBLE_STATEMENTS)


class Line(NamedTuple):
    number: int
    text: str
    mark: str
    speaker: str | None
    session: int

    @property
    def human(self):
        return not self.mark


class Claim(NamedTuple):
    number: int
    text: str
    tags: str
    cited: str


@dataclass
class Request:
    path: str
    body: dict
    key: str = ""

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
        for row in self._rows(extract_task()):
            if row.startswith("---"):
                speaker, session = None, session + ("same session" not in row)
            elif row.startswith("@"):
                speaker = row[1:]
            elif match := re.fullmatch(r"(\d+)([>$]?) (.*)", row):
                lines.append(Line(int(match[1]), match[3], match[2], speaker, session))
        return lines

    @property
    def claims(self):
        """The statements to check, decoys included."""
        claims, cited = [], ""
        for row in self._rows(CHECK):
            if match := re.fullmatch(r"(\d+)(?:\.| \[(.*?)\]) (.*)", row):
                claims.append(Claim(int(match[1]), match[3], match[2] or "", cited.strip()))
            else:
                cited = f"{cited}\n{row}" if row else ""
        return claims

    @property
    def statements(self):
        """The statements to judge by number, decoys included."""
        rows = (re.fullmatch(r"(\d+)\*? (.*)", row) for row in self._rows(JUDGE) or self._rows(FORGET))
        return {int(match[1]): match[2] for match in rows}

    @property
    def proposals(self):
        """The proposals and approved rules to merge, by number."""
        return {
            int(number.rstrip("=")): text for number, text in (row.split(" ", 1) for row in self._rows(MERGE))
        }

    def _rows(self, task):
        messages = self.body.get("messages")
        asked = messages and messages[0]["content"].startswith(task.prompt)
        return messages[1]["content"].splitlines() if asked else []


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


def memory(text, *cites, kind="fact", scope="here", **fields):
    return {"cites": list(cites), "kind": kind, "scope": scope, "until": None, "text": text} | fields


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

    def __init__(
        self,
        extract=None,
        judge=None,
        *,
        check=None,
        gullible=False,
        embed=hashed_words,
        delay=0,
        faults=(),
        fault=None,
    ):
        self.check, self.gullible = check or (lambda claim: "yes"), gullible
        self.extract = extract or keep()
        self.merge = lambda proposals: []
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
    def checks(self):
        return [request for request in self.requests if request.claims]

    @property
    def judgings(self):
        return [request for request in self.requests if request.statements]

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
        if claims := request.claims:
            reply = {name: [] for name in CHECK.schema["required"]}
            for claim in claims:
                for name in (self.check(claim) if self._sees(claim.text) else "no").split():
                    reply[name].append(claim.number)
            return reply
        if statements := request.statements:
            reply = {name: [] for name in JUDGE.schema["required"]}
            seen = {number: text for number, text in statements.items() if self._sees(text)}
            for one, other in combinations(seen, 2):
                reply.get(self.judge(seen[one], seen[other]), []).append([one, other])
            return reply
        if proposals := request.proposals:
            return {"merged": [{"from": numbers, "text": text} for numbers, text in self.merge(proposals)]}
        found = self.extract(request.lines)
        return found if isinstance(found, dict) else {"memories": found, "secrets": []}

    def _sees(self, text):
        return self.gullible or text not in DECOYS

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
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        status, headers, reply = self.server.model.answer(Request(self.path, body, key))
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
