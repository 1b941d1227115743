"""Asks a chat model one question, with retries, within the budget and the limit on open calls."""

import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from slowwave.errors import ModelUnusable
from slowwave.extract import agent_cli, provider
from slowwave.extract.meter import Metering
from slowwave.extract.provider import (
    BadReply,
    ConnectionFailed,
    Failure,
    Rejected,
    TimedOut,
    TooLong,
    Unusable,
)
from slowwave.extract.tasks import Reply, Task
from slowwave.records.extraction import ModelSettings, Price, Spend
from slowwave.records.spending import SHORTEST_REPLY, Call
from slowwave.rules.budget import priced
from slowwave.search.tokens import count_tokens

TEMPERATURE = 0
REPLY_CAPS = (4096, 16_384, 65_536)
"""The caps on a reply under a budget. A model that spends one on reasoning gets the next."""

_REMINDER = "\n\nReply with the JSON object and nothing else."
_PROBE = "There is no input this time. Reply with the JSON object, and leave its lists empty."
_UNREADABLE_BEFORE_PROBE = 10
_AGENT_CLI_PROCESSES = 4
_GEMINI_3 = re.compile(r"gemini-(?:[3-9]|\d\d|[a-z-]+latest)")
"""Below their default temperature, these can loop."""


@dataclass(frozen=True)
class RequestStyle:
    """The parameters that a provider takes, learnt from what it rejects."""

    temperature: bool = True
    output: str | None = "json_schema"
    cap_name: str = "max_tokens"

    def fallback(self, rejected: str | None) -> "RequestStyle | None":
        """Return the style to try after a rejection, or None when nothing is left to drop."""
        if rejected == "temperature" and self.temperature:
            return replace(self, temperature=False)
        if rejected == self.cap_name:
            return replace(self, cap_name="max_completion_tokens")
        if self.output:
            return replace(self, output="json_object" if self.output == "json_schema" else None)
        return replace(self, temperature=False) if self.temperature else None

    def parameters(self, task: Task[Reply], reply_tokens: int | None) -> dict[str, Any]:
        output: dict[str, Any] = {"type": self.output}
        if self.output == "json_schema":
            output["json_schema"] = {"name": task.name, "strict": True, "schema": task.schema}
        chosen = {
            "temperature": TEMPERATURE if self.temperature else None,
            "response_format": output if self.output else None,
            self.cap_name: reply_tokens,
        }
        return {name: value for name, value in chosen.items() if value is not None}


class Endpoint:
    """What a run has learnt about one model at one address, and the limit on its open calls."""

    def __init__(self, model: str) -> None:
        self.style = RequestStyle(temperature=not _GEMINI_3.search(model))
        self.cap = REPLY_CAPS[0]
        self.unusable: str | None = None
        self.unreachable = self.has_answered = False
        self.unreadable = 0
        # The first call goes alone, so a wrong key or a rejected parameter costs one request and not many.
        self.slots = threading.Semaphore(1)
        self.first = threading.Lock()


class Chat:
    """One model under one meter. Threads may share it, and the tenants of a run share `endpoints`."""

    def __init__(
        self,
        settings: ModelSettings,
        meter: Metering,
        prices: Mapping[str, Price] | None = None,
        endpoints: dict[str, Endpoint] | None = None,
    ) -> None:
        self._settings, self._meter, self._prices = settings, meter, prices or {}
        self._model = settings.name or ""
        self._is_cli = provider.is_agent_cli(self._model)
        self._parameters: dict[str, Any] = {} if self._is_cli else dict(settings.parameters)
        self._own_cap: int | None = self._parameters.pop("max_tokens", None)
        identity = settings.model_dump_json(
            include={"name", "api_base", "api_key_env", "parameters", "concurrency"}
        )
        self._endpoint = ({} if endpoints is None else endpoints).setdefault(identity, Endpoint(self._model))

    def ask(self, task: Task[Reply], text: str, *, divisible: bool = False) -> Reply:
        """Return the model's reply. Raise a `Failure` after the retries, or at once if divisible text is too long."""
        with self._endpoint.slots:
            try:
                return self._ask_with_retries(task, text, divisible)
            finally:
                if self._endpoint.first.acquire(blocking=False):
                    slots = self._settings.concurrency
                    for _ in range(1, min(slots, _AGENT_CLI_PROCESSES) if self._is_cli else slots):
                        self._endpoint.slots.release()

    def _ask_with_retries(self, task: Task[Reply], text: str, divisible: bool) -> Reply:
        prompt, attempt = task.prompt, 0
        while True:
            try:
                return self._read(task, _content(self._call_with_fallbacks(task, prompt, text)))
            except ModelUnusable as error:
                self._endpoint.unusable = str(error)
                raise
            except Failure as failure:
                if self._is_final(failure, attempt, divisible):
                    raise
                if isinstance(failure, BadReply):
                    prompt = task.prompt + _REMINDER
                wait = provider.pause(failure, attempt)
            time.sleep(wait)
            attempt += 1

    def _is_final(self, failure: Failure, attempt: int, divisible: bool) -> bool:
        spent = attempt >= self._settings.retries or provider.pause(failure, attempt) > provider.LONGEST_WAIT
        if isinstance(
            failure, ConnectionFailed
        ):  # Once it is known to be down, the backlog does not wait for it.
            self._endpoint.unreachable |= spent
            return self._endpoint.unreachable
        return spent or isinstance(failure, Rejected) or (divisible and isinstance(failure, TooLong))

    def _read(self, task: Task[Reply], content: str) -> Reply:
        """Parse a reply. A model that has given many, none of them readable, is probed."""
        try:
            reply = task.read(content)
        except BadReply as error:
            failure = error
        else:
            self._endpoint.has_answered = True
            return reply
        self._endpoint.unreadable += 1
        if self._endpoint.unreadable >= _UNREADABLE_BEFORE_PROBE and not self._endpoint.has_answered:
            self._probe(task)
        raise failure

    def _probe(self, task: Task[Reply]) -> None:
        """Stop the run unless the model gives JSON for no text. If it does, the sessions were the cause."""
        content = _content(self._call_with_fallbacks(task, task.prompt + _REMINDER, _PROBE))
        with suppress(BadReply):
            task.read(content)
            self._endpoint.has_answered = True
        if not self._endpoint.has_answered:
            with provider.explained(self._model):
                raise Unusable("it does not reply with the JSON that it is asked for; name a stronger model")

    def _call_with_fallbacks(self, task: Task[Reply], prompt: str, text: str) -> Any:
        """Call the model, and again if it rejects a parameter or needs more room."""
        style, shortest = self._endpoint.style, SHORTEST_REPLY
        while True:
            cap = self._reply_cap()
            call = Call(
                model=self._model,
                prompt_tokens=most_prompt_tokens(task, text),
                longest_reply=cap,
                shortest_reply=min(shortest, cap),
                price=provider.price(self._model, self._prices),
            )
            try:
                response, limit = self._call(task, prompt, text, style, call)
            except Rejected as rejection:
                if (fallback := style.fallback(rejection.parameter)) is None:
                    raise
                style = fallback
                continue
            self._endpoint.style, self._endpoint.unreachable = style, False
            if limit and limit < cap and _is_cut_off(response):
                shortest = 2 * limit  # The budget cut it off, which is no failure of the session's.
                continue
            if not (limit and _spent_on_reasoning(response, cap)):
                return response
            self._endpoint.cap = max(
                self._endpoint.cap, next((larger for larger in REPLY_CAPS if larger > cap), 0)
            )
            if self._reply_cap() == cap:
                return response

    def _reply_cap(self) -> int:
        facts = provider.facts(self._model)
        cap = (
            max(self._endpoint.cap, REPLY_CAPS[1]) if facts.get("supports_reasoning") else self._endpoint.cap
        )
        return self._own_cap or min(cap, facts.get("max_output_tokens") or cap)

    def _call(
        self, task: Task[Reply], prompt: str, text: str, style: RequestStyle, call: Call
    ) -> tuple[Any, int | None]:
        """Make one request and record what it spent. Return the response, and the budget's limit on it."""
        if self._endpoint.unusable:
            raise ModelUnusable(self._endpoint.unusable)
        key = provider.api_key(self._settings)
        with self._meter.call(call) as reservation:
            limit = reservation.reply_tokens
            parameters = style.parameters(task, limit or self._own_cap) | ({"api_key": key} if key else {})
            try:
                response = self._complete(prompt, text, parameters)
            except Rejected as rejection:
                reservation.used = Spend(calls=int(rejection.sent))
                raise
            except (TimedOut, ConnectionFailed) as failure:  # If it was sent, the provider may charge for it.
                most = priced(prompt_tokens(task, text), limit or 0, call.price)
                reservation.used = most if isinstance(failure, TimedOut) or failure.sent else Spend()
                raise
            used, replies = response.usage, (choice.message.content or "" for choice in response.choices)
            read = used.prompt_tokens or prompt_tokens(task, text)
            written = used.completion_tokens or sum(map(count_tokens, replies))
            reservation.used, reservation.answered = priced(read, written, call.price), True
        return response, limit

    def _complete(self, prompt: str, text: str, parameters: dict[str, Any]) -> Any:
        """Call LiteLLM. `drop_params` stays off, since with it LiteLLM sends requests that the budget never sees."""
        model = provider.full_name(self._model)
        if self._is_cli:
            agent_cli.register()
        if model.startswith("ollama_chat/"):  # Its default context is small, and it cuts what does not fit.
            context = 2 * self._settings.window_tokens + REPLY_CAPS[0]
            parameters |= {"num_ctx": context, "extra_body": {"truncate": False, "shift": False}}
        with provider.explained(self._model, self._parameters):
            return provider.library().completion(
                model=model,
                api_base=self._settings.api_base,
                messages=[{"role": "system", "content": prompt}, {"role": "user", "content": text}],
                timeout=self._settings.timeout_seconds,
                max_retries=0,
                **parameters | self._parameters,
            )


def prompt_tokens(task: Task[Reply], text: str) -> int:
    """Return a high estimate of the tokens in a request."""
    return task.tokens + count_tokens(_REMINDER + text)


def most_prompt_tokens(task: Task[Reply], text: str) -> int:
    """Return what a budget sets aside for a request. Whatever the text, a token takes at least a byte of it."""
    return task.tokens + count_tokens(_REMINDER) + len(text.encode(errors="replace"))


def _is_cut_off(response: Any) -> bool:
    return bool(response.choices) and response.choices[0].finish_reason == "length"


def _spent_on_reasoning(response: Any, cap: int) -> bool:
    """Return whether a reply was cut off at the cap, and some of it went to reasoning."""
    if not _is_cut_off(response):
        return False
    usage, content = response.usage, (response.choices[0].message.content or "").strip()
    reasoned = getattr(usage.completion_tokens_details, "reasoning_tokens", 0)
    return bool(usage.completion_tokens >= cap and (reasoned or not content or content.startswith("<think>")))


def _content(response: Any) -> str:
    """Return the text of a complete reply, or raise `BadReply`."""
    if not response.choices:
        raise BadReply("the model's reply was blank")
    choice = response.choices[0]
    if choice.finish_reason == "length":
        raise TooLong("the model's reply was cut off")
    if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
        raise BadReply("the model refused to answer")
    if not choice.message.content:
        raise BadReply("the model's reply was blank")
    return str(choice.message.content)
