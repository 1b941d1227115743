"""One question to a chat model: within the budget and the limit on open calls, retried, and checked."""

import logging
import threading
import time
from dataclasses import dataclass, replace
from typing import Any

from slowwave.errors import ModelUnusable
from slowwave.extract import provider
from slowwave.extract.meter import Meter, priced
from slowwave.extract.provider import BadReply, Failure, Rejected, TooLong, Unreachable
from slowwave.extract.tasks import Reply, Task
from slowwave.records.extraction import ModelSettings, Spend
from slowwave.search.tokens import count_tokens

TEMPERATURE = 0
UNPRICED = "The price of %s is not known, so max_cost limits nothing."
_REMINDER = "\n\nReply with the JSON object and nothing else."


@dataclass(frozen=True)
class Dialect:
    """The parameters that a provider takes, learnt from what it rejects."""

    temperature: bool = True
    output: str | None = "json_schema"
    limit: str = "max_tokens"

    def plainer(self, rejected: str | None) -> "Dialect | None":
        if rejected == "temperature" and self.temperature:
            return replace(self, temperature=False)
        if rejected == self.limit:
            return replace(self, limit="max_completion_tokens")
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
            self.limit: reply_tokens,
        }
        return {name: value for name, value in chosen.items() if value is not None}


class Chat:
    def __init__(self, settings: ModelSettings, meter: Meter) -> None:
        self._settings, self._meter = settings, meter
        self._model = settings.name or ""
        self._dialect = Dialect()
        self._unusable: str | None = None
        self._unreachable = False
        # The first call goes alone, so a wrong key or a rejected parameter costs one request and not many.
        self._slots = threading.Semaphore(1)
        self._first = threading.Lock()
        if meter.limits_cost and provider.price(self._model) is None:
            logging.getLogger(__name__).warning(UNPRICED, self._model)

    def ask(self, task: Task[Reply], text: str, *, divisible: bool = False) -> Reply:
        """Raises a `Failure` once the retries are spent, or at once when divisible text is too long."""
        with self._slots:
            try:
                return self._persist(task, text, divisible)
            finally:
                if self._first.acquire(blocking=False):
                    for _ in range(self._settings.concurrency - 1):
                        self._slots.release()

    def _persist(self, task: Task[Reply], text: str, divisible: bool) -> Reply:
        prompt, attempt = task.prompt, 0
        while True:
            try:
                return task.read(_content(self._negotiate(task, prompt, text)))
            except Failure as failure:
                if self._is_final(failure, attempt, divisible):
                    raise
                if isinstance(failure, BadReply):
                    prompt = task.prompt + _REMINDER
                time.sleep(provider.pause(failure, attempt))
                attempt += 1

    def _is_final(self, failure: Failure, attempt: int, divisible: bool) -> bool:
        spent = attempt >= self._settings.retries or provider.pause(failure, attempt) > provider.LONGEST_WAIT
        if isinstance(failure, Unreachable):  # Once it is known to be down, the backlog does not wait for it.
            self._unreachable |= spent
            return self._unreachable
        return spent or isinstance(failure, Rejected) or (divisible and isinstance(failure, TooLong))

    def _negotiate(self, task: Task[Reply], prompt: str, text: str) -> Any:
        dialect = self._dialect
        while True:
            try:
                response = self._call(task, prompt, text, dialect)
            except Rejected as rejection:
                if (plainer := dialect.plainer(rejection.parameter)) is None:
                    raise
                dialect = plainer
            except ModelUnusable as error:
                self._unusable = str(error)
                raise
            else:
                self._dialect, self._unreachable = dialect, False
                return response

    def _call(self, task: Task[Reply], prompt: str, text: str, dialect: Dialect) -> Any:
        if self._unusable:
            raise ModelUnusable(self._unusable)
        price = provider.price(self._model)
        size = prompt_tokens(task, text) if self._meter.limits_tokens else 0
        with self._meter.call(size, price) as allowance:
            try:
                response = self._complete(prompt, text, dialect.parameters(task, allowance.reply_tokens))
            except Rejected as rejection:
                allowance.used = Spend(calls=int(rejection.sent))
                raise
            used, replies = response.usage, (choice.message.content or "" for choice in response.choices)
            read = used.prompt_tokens or prompt_tokens(task, text)
            allowance.used = priced(read, used.completion_tokens or sum(map(count_tokens, replies)), price)
        return response

    def _complete(self, prompt: str, text: str, parameters: dict[str, Any]) -> Any:
        """Without `drop_params`, with which LiteLLM would send requests that the budget never saw."""
        with provider.explained(self._model):
            return provider.library().completion(
                model=self._model,
                api_base=self._settings.api_base,
                messages=[{"role": "system", "content": prompt}, {"role": "user", "content": text}],
                timeout=self._settings.timeout_seconds,
                max_retries=0,
                **parameters,
            )


def prompt_tokens(task: Task[Reply], text: str) -> int:
    return task.tokens + count_tokens(_REMINDER + text)


def _content(response: Any) -> str:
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
