"""Each provider's own errors and habits, through LiteLLM to a server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from slowwave.errors import ModelUnusable
from slowwave.extract import chat
from slowwave.extract.meter import OverBudget
from slowwave.extract.provider import BadReply, Outage, Rejected, TimedOut, TooLong
from slowwave.records.extraction import Budget, ModelSettings
from tests.extract.question import Asker

ANSWER = '{"words": ["zebra"]}'
ROOMY = Budget(max_tokens=10**6)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, reply = 200, {}
        if self.path != "/api/show":  # LiteLLM asks Ollama about the model.
            self.server.requests.append(body | {"path": self.path})
            status, reply = self.server.answer(body)
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def completion(content=ANSWER, finish_reason="stop", tokens=5):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content},
        "finish_reason": finish_reason,
    }
    usage = {"prompt_tokens": 9, "completion_tokens": tokens, "total_tokens": 9 + tokens}
    return 200, {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage}


@pytest.fixture
def server(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "GROQ", "OPENROUTER"):
        monkeypatch.setenv(f"{name}_API_KEY", "dummy")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.answer = [], lambda body: completion()
        server.asker = lambda name, budget=None, **settings: Asker(name, budget, api_base=url, **settings)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


USAGE_LIMIT = "You have reached your specified API usage limits."


@pytest.mark.parametrize(
    ("name", "status", "error", "cause"),
    [
        ("openai/m", 429, {"type": "insufficient_quota", "code": "insufficient_quota"}, "no credit"),
        ("anthropic/m", 400, {"type": "invalid_request_error", "message": USAGE_LIMIT}, "spending limit"),
        ("anthropic/m", 429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "spending limit"),
        ("gemini/gemini-2.5-flash", 400, {"details": [{"reason": "API_KEY_INVALID"}]}, "API key"),
        ("groq/m", 400, {"code": "model_decommissioned"}, "retired"),
        ("openrouter/a/m", 402, {"code": 402}, "no credit"),
        ("openrouter/a/m", 403, {"code": 403}, "not allowed"),
    ],
)
def test_an_error_of_the_whole_account_stops_the_run(server, name, status, error, cause):
    server.answer = lambda body: (status, {"error": {"message": "No."} | error})
    with pytest.raises(ModelUnusable, match=cause):
        server.asker(name)()
    assert len(server.requests) == 1


def test_a_code_that_the_error_only_quotes_is_no_cause(server):
    server.answer = lambda body: (400, {"error": {"message": 'Bad input: {"code": "insufficient_quota"}'}})
    with pytest.raises(Rejected):
        server.asker("openai/m")()


def test_an_input_that_openrouter_flags_fails_alone(server):
    flagged = {"code": 403, "message": "Flagged.", "metadata": {"reasons": ["x"], "flagged_input": "wolf"}}
    server.answer = lambda body: (403, {"error": flagged}) if "wolf" in str(body) else completion()
    ask = server.asker("openrouter/a/m", retries=0)
    with pytest.raises(BadReply, match="content filter"):
        ask("I saw a wolf.")
    assert ask() == ["zebra"]


@pytest.mark.parametrize(("name", "temperature"), [("gemini-2.5-flash", 0), ("gemini-3-pro-preview", None)])
def test_gemini_gets_its_temperature_and_its_retry_delay(server, name, temperature):
    wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17s"}
    error = {"code": 429, "message": "Quota.", "status": "RESOURCE_EXHAUSTED", "details": [wait]}
    server.answer = lambda body: (429, {"error": error})
    with pytest.raises(Outage) as raised:
        server.asker(f"gemini/{name}", retries=0)()
    assert raised.value.retry_after == 17
    assert server.requests[0]["generationConfig"].get("temperature") == temperature


@pytest.mark.parametrize("name", ["ollama/m", "ollama_chat/m"])
def test_ollama_gets_a_context_that_holds_a_window_and_may_cut_nothing(server, name):
    reply = {"message": {"role": "assistant", "content": ANSWER}, "done": True, "done_reason": "length"}
    server.answer = lambda body: (200, reply | {"prompt_eval_count": 9, "eval_count": 5})
    with pytest.raises(TooLong, match="cut off"):
        server.asker(name, retries=0, window_tokens=10_000)()
    [request] = server.requests
    assert (request["path"], request["truncate"], request["shift"]) == ("/api/chat", False, False)
    assert request["options"]["num_ctx"] > 10_000 + 4096


def test_a_model_that_spends_the_cap_on_reasoning_gets_a_larger_one(server):
    def answer(body):
        return completion() if body["max_tokens"] > 5000 else completion("", "length", body["max_tokens"])

    server.answer, ask = answer, server.asker("openai/m", ROOMY, retries=0)
    assert ask() == ask() == ["zebra"]
    assert [request["max_tokens"] for request in server.requests] == [4096, 16_384, 16_384]


def test_a_larger_cap_stays_within_the_budget(server):
    server.answer = lambda body: completion("", "length", body["max_tokens"])
    ask = server.asker("openai/m", Budget(max_tokens=10_000))
    with pytest.raises(OverBudget):
        ask()
    assert 9000 < ask.meter.spend.prompt_tokens + ask.meter.spend.completion_tokens <= 10_000


def test_a_known_reasoning_model_starts_with_a_larger_cap(server):
    server.asker("openai/o3", ROOMY)()
    assert server.requests[-1]["max_completion_tokens"] == 16_384


def test_a_model_that_only_replies_in_prose_stops_the_run_early(server):
    server.answer, ask = lambda body: completion("Certainly!"), server.asker("openai/m")
    with pytest.raises(ModelUnusable, match="JSON"):
        for _ in range(20):
            with suppress(BadReply):
                ask()
    assert len(server.requests) == 11


def test_texts_that_draw_prose_do_not_stop_a_model_that_can_answer(server):
    server.answer = lambda body: completion("Certainly!" if "wolf" in str(body) else ANSWER)
    ask = server.asker("openai/m")
    for _ in range(4):
        with pytest.raises(BadReply):
            ask("I saw a wolf.")
    assert ask() == ["zebra"]


def test_a_call_that_times_out_counts_the_most_that_it_can_cost(server):
    ended = threading.Event()
    server.answer = lambda body: ended.wait(10) and completion()
    ask = server.asker("openai/gpt-4o", Budget(max_cost=1), timeout_seconds=0.2, retries=0)
    with pytest.raises(TimedOut):
        ask()
    ended.set()
    spend = ask.meter.spend
    assert spend.prompt_tokens > 0 and spend.completion_tokens == chat.REPLY_CAPS[0] and spend.cost > 0


def test_own_parameters_reach_the_provider_and_a_rejected_one_stops_the_run(server):
    server.asker("openai/o3", ROOMY, parameters={"reasoning_effort": "low", "max_tokens": 30_000})()
    assert {"reasoning_effort": "low", "max_completion_tokens": 30_000}.items() <= server.requests[-1].items()
    with pytest.raises(ModelUnusable, match="reasoning_effort"):
        server.asker("openai/gpt-4o", parameters={"reasoning_effort": "low"})()
    server.answer = lambda body: (400, {"error": {"message": "Out of range.", "param": "top_p"}})
    with pytest.raises(ModelUnusable, match="top_p"):
        server.asker("openai/m", parameters={"top_p": 7})()


@pytest.mark.parametrize("parameters", [{"api_key": "x"}, {"num_retries": 9}, {"max_tokens": "many"}])
def test_a_parameter_that_would_escape_the_budget_or_hold_a_secret_is_refused(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ModelSettings(name="openai/m", parameters=parameters)
