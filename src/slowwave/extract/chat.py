"""Asks a chat model one question, with retries, within the budget and the limit on open calls."""

import logging
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from slowwave.errors import ModelUnusable
from slowwave.extract import agent_cli, provider
from slowwave.extract.meter import Meter, priced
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
from slowwave.records.extraction import ModelSettings, Spend
from slowwave.search.tokens import count_tokens

TEMPERATURE = 0
UNPRICED = "The price of %s is not known, so max_cost limits nothing."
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


class Chat:
    """One model for the length of one run. Threads may share it."""

    def __init__(self, settings: ModelSettings, meter: Meter) -> None:
        self._settings, self._meter = settings, meter
        self._model = settings.name or ""
        self._is_cli = provider.is_agent_cli(self._model)
        self._parameters: dict[str, Any] = {} if self._is_cli else dict(settings.parameters)
        self._own_cap: int | None = self._parameters.pop("max_tokens", None)
        self._style = RequestStyle(temperature=not _GEMINI_3.search(self._model))
        self._cap = REPLY_CAPS[0]
        self._unusable: str | None = None
        self._unreachable = self._has_answered = False
        self._unreadable = 0
        # The first call goes alone, so a wrong key or a rejected parameter costs one request and not many.
        self._slots = threading.Semaphore(1)
        self._first = threading.Lock()
        if meter.limits_cost and provider.price(self._model) is None:
            logging.getLogger(__name__).warning(UNPRICED, self._model)

    def ask(self, task: Task[Reply], text: str, *, divisible: bool = False) -> Reply:
        """Return the model's reply. Raise a `Failure` after the retries, or at once if divisible text is too long."""
        with self._slots:
            try:
                return self._ask_with_retries(task, text, divisible)
            finally:
                if self._first.acquire(blocking=False):
                    slots = self._settings.concurrency
                    for _ in range(1, min(slots, _AGENT_CLI_PROCESSES) if self._is_cli else slots):
                        self._slots.release()

    def _ask_with_retries(self, task: Task[Reply], text: str, divisible: bool) -> Reply:
        prompt, attempt = task.prompt, 0
        while True:
            try:
                return self._read(task, _content(self._call_with_fallbacks(task, prompt, text)))
            except ModelUnusable as error:
                self._unusable = str(error)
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
            self._unreachable |= spent
            return self._unreachable
        return spent or isinstance(failure, Rejected) or (divisible and isinstance(failure, TooLong))

    def _read(self, task: Task[Reply], content: str) -> Reply:
        """Parse a reply. A model that has given many, none of them readable, is probed."""
        try:
            reply = task.read(content)
        except BadReply as error:
            failure = error
        else:
            self._has_answered = True
            return reply
        self._unreadable += 1
        if self._unreadable >= _UNREADABLE_BEFORE_PROBE and not self._has_answered:
            self._probe(task)
        raise failure

    def _probe(self, task: Task[Reply]) -> None:
        """Stop the run unless the model gives JSON for no text. If it does, the sessions were the cause."""
        content = _content(self._call_with_fallbacks(task, task.prompt + _REMINDER, _PROBE))
        with suppress(BadReply):
            task.read(content)
            self._has_answered = True
        if not self._has_answered:
            with provider.explained(self._model):
                raise Unusable("it does not reply with the JSON that it is asked for; name a stronger model")

    def _call_with_fallbacks(self, task: Task[Reply], prompt: str, text: str) -> Any:
        """Call the model, and again if it rejects a parameter or needs more room to reason."""
        style = self._style
        while True:
            cap = self._reply_cap()
            try:
                response = self._call(task, prompt, text, style, cap)
            except Rejected as rejection:
                if (fallback := style.fallback(rejection.parameter)) is None:
                    raise
                style = fallback
                continue
            self._style, self._unreachable = style, False
            if not (self._meter.limits_tokens and _spent_on_reasoning(response, cap)):
                return response
            self._cap = max(self._cap, next((larger for larger in REPLY_CAPS if larger > cap), 0))
            if self._reply_cap() == cap:
                return response

    def _reply_cap(self) -> int:
        facts = provider.facts(self._model)
        cap = max(self._cap, REPLY_CAPS[1]) if facts.get("supports_reasoning") else self._cap
        return self._own_cap or min(cap, facts.get("max_output_tokens") or cap)

    def _call(self, task: Task[Reply], prompt: str, text: str, style: RequestStyle, cap: int) -> Any:
        """Make one request, and record what it spent."""
        if self._unusable:
            raise ModelUnusable(self._unusable)
        price = provider.price(self._model)
        size = prompt_tokens(task, text) if self._meter.limits_tokens else 0
        with self._meter.call(size, price, cap) as reservation:
            parameters = style.parameters(task, reservation.reply_tokens or self._own_cap)
            try:
                response = self._complete(prompt, text, parameters)
            except Rejected as rejection:
                reservation.used = Spend(calls=int(rejection.sent))
                raise
            except TimedOut:
                reservation.used = priced(prompt_tokens(task, text), reservation.reply_tokens or 0, price)
                raise
            used, replies = response.usage, (choice.message.content or "" for choice in response.choices)
            read = used.prompt_tokens or prompt_tokens(task, text)
            reservation.used = priced(read, used.completion_tokens or sum(map(count_tokens, replies)), price)
        return response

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


def _spent_on_reasoning(response: Any, cap: int) -> bool:
    """Return whether a reply was cut off at the cap, and some of it went to reasoning."""
    if not response.choices or response.choices[0].finish_reason != "length":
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
